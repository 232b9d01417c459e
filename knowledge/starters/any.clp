; A strategy to build on. Rules match the facts that the game's `facts` method gives.
;
;   (choose ?move)      keep this move; rules of a lower salience then do not fire
;   (prefer ?move 2)    add 2 to its priority
;   (avoid ?move)       drop it, unless every move is avoided

(defrule any-move "Every move is as good as another, so far."
   (declare (salience 10))
   (candidate (move ?move))
   =>
   (prefer ?move 1))
