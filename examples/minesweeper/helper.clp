(defrule all-are-mines "A clue has as many mines as hidden squares."
   (declare (salience 20))
   (clue (mines ?mines) (hidden $?hidden&:(= (length$ ?hidden) ?mines)))
   =>
   (foreach ?square ?hidden (assert (mine ?square))))

(defrule count-off "A known mine leaves a smaller clue."
   (declare (salience 20))
   (mine ?square)
   (clue (mines ?mines) (hidden $?before ?square $?after))
   =>
   (assert (clue (mines (- ?mines 1)) (hidden ?before ?after))))

(defrule all-are-safe "All of a clue's mines are found, so its other squares are safe."
   (clue (mines 0) (hidden $? ?square $?))
   =>
   (choose ?square))
