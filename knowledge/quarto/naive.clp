; Wins if it can, and gives no piece that wins at once. After srrmtt/CI-Exam-quarto.
; include: dangers

(defrule win "The piece in hand completes a line."
   (declare (salience 90))
   (win (square ?square))
   =>
   (choose ?square))

(defrule give-no-win "This piece would let the opponent complete a line."
   (declare (salience 90))
   (deadly (piece ?piece))
   =>
   (avoid ?piece))
