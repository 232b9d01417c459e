; It rolls three times in a turn of Pig, and then holds. The facts do not say how often it rolled.
; memory: rolls

(defrule new-turn
   (declare (salience 20))
   (table (pot 0))
   ?old <- (rolls ?n&~0)
   (not (decided))
   =>
   (retract ?old))

(defrule first-roll
   (declare (salience 10))
   (not (rolls ?))
   =>
   (assert (rolls 0)))

(defrule roll
   (not (decided))
   ?old <- (rolls ?n&:(< ?n 3))
   =>
   (assert (decided))
   (retract ?old)
   (assert (rolls (+ ?n 1)))
   (prefer roll 1))

(defrule hold
   (not (decided))
   (rolls 3)
   =>
   (prefer hold 1))
