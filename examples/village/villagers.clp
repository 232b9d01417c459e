; What each villager does. A move is a villager's id and an action.

; tune: sight 0 10
; tune: hungry 1 20
(defglobal
   ?*sight* = 2
   ?*hungry* = 8)

(defrule see-wolf "A wolf is within sight."
   (declare (salience 100))
   (wolf (pos-x ?wx) (pos-y ?wy))
   (villager (id ?id) (pos-x ?x&:(<= (abs (- ?x ?wx)) ?*sight*)) (pos-y ?y))
   (test (<= (abs (- ?y ?wy)) ?*sight*))
   =>
   (assert (in-danger ?id)))

(defrule fight "An armed villager drives the wolf off."
   (declare (salience 30))
   (in-danger ?id)
   (villager (id ?id) (armed TRUE))
   =>
   (choose ?id fight))

(defrule flee "Anyone else runs."
   (declare (salience 20))
   (in-danger ?id)
   =>
   (choose ?id flee))

(defrule eat "A hungry villager eats, when it is safe."
   (declare (salience 10))
   (villager (id ?id) (hunger ?hunger&:(>= ?hunger ?*hungry*)))
   =>
   (choose ?id eat))
