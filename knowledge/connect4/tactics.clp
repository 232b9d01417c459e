; Connect Four by tactics alone: wins, blocks, double threats, odd and even threats, the centre.
; include: stacks

(defrule win "This completes a line of mine."
   (declare (salience 90))
   (win (side me) (square ?square))
   (playable (square ?square))
   =>
   (choose ?square))

(defrule block "The opponent would complete a line here."
   (declare (salience 80))
   (win (side them) (square ?square))
   (playable (square ?square))
   =>
   (choose ?square))

(defrule never-under-their-win "The opponent would win on the square above."
   (declare (salience 70))
   (under-win (side them) (square ?square))
   =>
   (avoid ?square))

(defrule double-threat "Make two threats at once: they can stop only one."
   (declare (salience 60))
   (double-threat (side me) (square ?square))
   =>
   (choose ?square))

(defrule stop-a-double-threat "Take the square from which they would make two threats."
   (declare (salience 50))
   (double-threat (side them) (square ?square))
   =>
   (choose ?square))

(defrule keep-my-threat "Playing under my own winning square lets them block it."
   (declare (salience 40))
   (under-win (side me) (square ?square))
   =>
   (prefer ?square -40))

(defrule threat-on-my-row "A threat on my row, odd if I began and else even, wins the endgame."
   (declare (salience 30))
   (lasting-threat (side me) (square ?square) (row good))
   =>
   (prefer ?square 12))

(defrule threat-on-their-row "Any threat that lasts takes a column from them."
   (declare (salience 30))
   (lasting-threat (side me) (square ?square) (row bad))
   =>
   (prefer ?square 4))

(defrule spoil-their-threat "Here they would make a threat on their own row."
   (declare (salience 30))
   (lasting-threat (side them) (square ?square) (row good))
   =>
   (prefer ?square 8))

(defrule centre "The more lines pass through a square, the more it is worth."
   (declare (salience 10))
   (playable (square ?square))
   (place (square ?square) (tracks ?tracks))
   =>
   (prefer ?square ?tracks))
