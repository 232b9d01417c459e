; Connect Four with its own game loop. Its moves depend on the order of the game, not only on the board.
(defglobal ?*turns* = 0)

(deffacts board
   (height 1 0) (height 2 0) (height 3 0) (height 4 0) (height 5 0) (height 6 0) (height 7 0))

(defrule who-starts
   =>
   (printout t "Who starts? ")
   (assert (turn (read))))

(defrule ask
   ?turn <- (turn human)
   =>
   (printout t "Column? ")
   (retract ?turn)
   (assert (drop human (read))))

(defrule land
   (declare (salience 100))
   ?drop <- (drop ?who ?column)
   ?old <- (height ?column ?height)
   =>
   (printout t ?who " plays " ?column crlf)
   (retract ?drop ?old)
   (bind ?*turns* (+ ?*turns* 1))
   (assert (height ?column (+ ?height 1)) (played ?*turns* ?who ?column))
   (assert (turn (if (eq ?who human) then machine else human))))

(defrule echo "Play where they played the time before last."
   (declare (salience 10))
   ?turn <- (turn machine)
   (played ?when human ?column)
   (played =(+ ?when 2) human ?)
   (not (played ?later&:(> ?later (+ ?when 2)) ? ?))
   (height ?column ?height&:(< ?height 6))
   =>
   (retract ?turn)
   (assert (drop machine ?column)))

(defrule newest-column "Otherwise the column that changed last."
   ?turn <- (turn machine)
   (height ?column ?height&:(< ?height 6))
   =>
   (retract ?turn)
   (assert (drop machine ?column)))
