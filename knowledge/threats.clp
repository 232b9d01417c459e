; Wins and threats of both sides, for any k-in-a-row game.
; include: lines

(deftemplate win "This side would complete a line here."
   (slot side (allowed-symbols me them))
   (slot square))

(deftemplate threat "This side would make a threat here. The line would then lack only the reply."
   (slot side (allowed-symbols me them))
   (slot square)
   (slot reply))

(deftemplate open-line "A line that only this side can still fill. It lacks three squares at most."
   (slot side (allowed-symbols me them))
   (multislot free))

(defrule my-open-line "The opponent has no mark on this line, and it lacks three at most."
   (declare (salience 990))
   (line (theirs 0) (free $?free&:(<= (length$ ?free) 3)))
   =>
   (assert (open-line (side me) (free ?free))))

(defrule their-open-line "I have no mark on this line, and it lacks three at most."
   (declare (salience 990))
   (line (mine 0) (free $?free&:(<= (length$ ?free) 3)))
   =>
   (assert (open-line (side them) (free ?free))))

(defrule find-win "An open line lacks one square."
   (declare (salience 980))
   (open-line (side ?side) (free ?square))
   =>
   (assert (win (side ?side) (square ?square))))

(defrule find-threat "An open line lacks two squares: either one threatens the other."
   (declare (salience 980))
   (open-line (side ?side) (free ?one ?other))
   =>
   (assert (threat (side ?side) (square ?one) (reply ?other))
           (threat (side ?side) (square ?other) (reply ?one))))
