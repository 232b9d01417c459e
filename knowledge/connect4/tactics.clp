; Connect Four by tactics alone: wins, blocks, double threats, odd and even threats, the centre.
; It drops bad moves more readily than it picks good ones, so that an advisor has room to choose.
; include: stacks

(defrule win "This completes a line of mine."
   (declare (salience 90))
   (win (side me) (square ?square))
   (playable (square ?square))
   =>
   (choose ?square))

(defrule block "The opponent would complete a line here."
   (declare (salience 80))
   (win (side them) (square ?square))
   (playable (square ?square))
   =>
   (choose ?square))

(defrule never-under-their-win "The opponent would win on the square above."
   (declare (salience 70))
   (under-win (side them) (square ?square))
   =>
   (avoid ?square))

(defrule double-threat "Make two threats at once: they can stop only one."
   (declare (salience 60))
   (double-threat (side me) (square ?square))
   =>
   (choose ?square))

(defrule stop-a-double-threat "Take the square from which they would make two threats."
   (declare (salience 50))
   (double-threat (side them) (square ?square))
   =>
   (choose ?square))

(defrule keep-my-threat "Playing under my own winning square lets them block it."
   (declare (salience 40))
   (under-win (side me) (square ?square))
   =>
   (prefer ?square -4))

(defrule threat-on-my-row "The first threat on my row, odd if I began and else even, wins the endgame."
   (declare (salience 30))
   (lasting-threat (side me) (square ?square) (reply ?reply) (row good))
   (not (win))
   (place (square ?reply) (height ?height&:(<= ?height 3)))
   =>
   (prefer ?square 2))

(defrule centre "Most lines pass through the middle: open there."
   (declare (salience 10))
   (board (mine))
   (playable (square ?square))
   (place (square ?square) (tracks ?tracks))
   =>
   (prefer ?square ?tracks))

(defrule off-the-rim "Early on, a square with few lines through it wastes a move."
   (declare (salience 10))
   (board (mine $?mine&:(< 0 (length$ ?mine) 6)))
   (playable (square ?square))
   (place (square ?square) (tracks ?tracks&:(< ?tracks 4)))
   =>
   (prefer ?square -1))
