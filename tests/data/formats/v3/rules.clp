(defrule ask => (print "A hole? ") (assert (fix (if (eq (read) yes) then patch else pump))))
