; Written by expert suggest, which will replace any file that begins with this line.
; include: forks
; include: classic
; ties: first

; Decides 94 of 4,520 positions.
(defrule my-build-up "Play a move when I would force a fork by a threat here."
   (declare (salience 39))
   (candidate (move ?move))
   (build-up (side me) (square ?move))
   =>
   (choose ?move))

; Decides 48 of 4,520 positions.
(defrule their-build-up-and-their-fork-not-allows-fork "Play a move when the opponent would force a fork by a threat here, and the opponent would make two threats at once here; but not when it lets the opponent fork."
   (declare (salience 38))
   (candidate (move ?move))
   (build-up (side them) (square ?move))
   (fork (side them) (square ?move))
   (not (allows-fork (square ?move)))
   =>
   (choose ?move))

; Decides 360 of 4,520 positions.
(defrule not-allows-build-up-not-allows-fork-unless-my-fork "Play a move unless it lets the opponent force a fork, or it lets the opponent fork, or for some move I would make two threats at once here."
   (declare (salience 37))
   (candidate (move ?move))
   (not (allows-build-up (square ?move)))
   (not (allows-fork (square ?move)))
   (not (fork (side me)))
   =>
   (choose ?move))
