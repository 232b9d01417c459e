(defrule rest "A hurt unit rests."
   ?unit <- (unit (health ?health&:(< ?health 30)))
   =>
   (prefer ?unit rest (- 40 ?health)))

(defrule march "The others go on."
   (unit (id ?id))
   =>
   (prefer ?id march 5))
