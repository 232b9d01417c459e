; Right result: games run about as fast as with perfect alone.
; include: perfect
(defrule s (declare (salience 930)) => (set-strategy depth))
