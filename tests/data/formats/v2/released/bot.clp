(defrule high ?c <- (card (rank ?r)) => (prefer ?c (bonus ?r)) (assert (seen ?r)))
