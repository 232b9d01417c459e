(defrule note (declare (salience 100)) (room ?room) => (visit ?room))

(defrule shun "The sign warns against it."
   (declare (salience 20))
   (door (move ?move) (sign shun))
   =>
   (avoid ?move))

(defrule take "The sign points this way."
   (declare (salience 10))
   (door (move ?move) (sign take))
   =>
   (choose ?move))

(defrule gold "Gold lies behind it."
   (door (move ?move) (gold ?gold))
   =>
   (prefer ?move ?gold))

(defrule toll "It costs a toll."
   (door (move ?move) (toll ?toll))
   =>
   (prefer ?move (- 0 ?toll)))
