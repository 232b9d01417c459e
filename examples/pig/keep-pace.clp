; "Keep pace and end race", a strategy of Todd Neller and Clifton Presser.

(defrule end-race "Somebody is within 29 of the goal, so go for it in this turn."
   (declare (salience 10))
   (goal ?goal)
   (table (mine ?mine) (theirs ?theirs))
   (test (<= (- ?goal (max ?mine ?theirs)) 29))
   =>
   (choose roll))

(defrule keep-pace "Hold at 21, or one point later for every 8 that we are behind."
   (table (mine ?mine) (theirs ?theirs) (pot ?pot))
   =>
   (choose (if (< ?pot (+ 21 (round (/ (- ?theirs ?mine) 8)))) then roll else hold)))
