(deffacts first (count 0))
(defrule count ?c <- (count ?n) (not (counted)) => (retract ?c) (assert (counted) (count (+ ?n 1))))
(defrule pair ?a <- (die (pips ?p)) ?b <- (die (pips ?p)) (test (neq ?a ?b)) => (choose keep))
(defrule weigh (count ?n) (counted) => (prefer roll (+ ?n 1)))
