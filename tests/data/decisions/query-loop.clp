; Right result: a time limit error in the caller's own process.
(deftemplate n (slot v))
(deffacts d (n (v 0)))
(defrule grow => (do-for-all-facts ((?f n)) TRUE (assert (n (v (+ ?f:v 1))))))
