; The opponent in duel.js. Edit it while the game runs: the next decision uses the new rules.

(deftemplate fighter
   (slot side)
   (slot health)
   (slot potions))

(defrule finish "One more blow ends it."
   (declare (salience 10))
   (fighter (side them) (health ?health&:(<= ?health 6)))
   =>
   (choose strike))

(defrule heal "Drink before their next blow could be the last."
   (fighter (side me) (health ?health&:(<= ?health 6)) (potions ~0))
   =>
   (choose drink))

(defrule press-on "Otherwise, attack."
   =>
   (prefer strike 1))
