; Right result: without --game, an ordinary (read) is no fault, or is noted once for the file.
(defrule ask => (assert (name (read))) (assert (age (read))))
