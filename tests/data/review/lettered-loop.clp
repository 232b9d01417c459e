; Tic-tac-toe with its own game loop, lettered columns, and a template for the move.
(deftemplate mark (slot who) (slot column) (slot row))

(deffacts board
   (free a 1) (free b 1) (free c 1) (free a 2) (free b 2) (free c 2) (free a 3) (free b 3) (free c 3))

(defrule who-starts
   =>
   (printout t "Do you start? ")
   (assert (turn (if (eq (readline) "yes") then human else machine))))

(defrule ask
   ?turn <- (turn human)
   =>
   (printout t "Square? ")
   (bind ?words (explode$ (readline)))
   (retract ?turn)
   (assert (mark (who human) (column (nth$ 1 ?words)) (row (nth$ 2 ?words)))))

(defrule land
   (declare (salience 100))
   (mark (who ?who) (column ?column) (row ?row))
   ?free <- (free ?column ?row)
   =>
   (printout t ?who " plays " ?column " " ?row crlf)
   (retract ?free)
   (assert (turn (if (eq ?who human) then machine else human))))

(defrule same-column "Stay in the column of one of their marks."
   (declare (salience 10))
   ?turn <- (turn machine)
   (mark (who human) (column ?column))
   (free ?column ?row)
   =>
   (retract ?turn)
   (assert (mark (who machine) (column ?column) (row ?row))))

(defrule anywhere
   ?turn <- (turn machine)
   (free ?column ?row)
   =>
   (retract ?turn)
   (assert (mark (who machine) (column ?column) (row ?row))))
