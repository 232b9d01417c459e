; Perfect tic-tac-toe in six rules: every move that it might play is optimal.
; include: forks

(defrule win "I have two in a line: take the third."
   (declare (salience 60))
   (win (side me) (square ?square))
   =>
   (choose ?square))

(defrule block "The opponent has two in a line: take the third."
   (declare (salience 50))
   (win (side them) (square ?square))
   =>
   (choose ?square))

(defrule fork "Make two threats at once: they can block only one."
   (declare (salience 40))
   (fork (side me) (square ?square))
   =>
   (choose ?square))

(defrule spoil-two "Spoil two of their lines at once, if that makes no threat and allows no fork."
   (declare (salience 30))
   (fork (side them) (square ?square))
   (not (threat (side me) (square ?square)))
   (not (allows-fork (square ?square)))
   =>
   (choose ?square))

(defrule force-a-fork "Make a threat whose forced reply leaves me a fork."
   (declare (salience 20))
   (build-up (side me) (square ?square))
   =>
   (choose ?square))

(defrule play-safe "Allow the opponent neither a fork nor a threat that leads to one."
   (declare (salience 10))
   (candidate (move ?square))
   (not (allows-fork (square ?square)))
   (not (allows-build-up (square ?square)))
   =>
   (choose ?square))
