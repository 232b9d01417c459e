; As naive, and makes lines of three whenever it can afford to. After srrmtt/CI-Exam-quarto.
; include: naive
; include: outlook

(defrule take-a-risk "Make three in a line that share a trait, if a safe piece is left to give."
   (declare (salience 40))
   (makes-three (square ?square))
   (outlook (square ?square) (count ~0))
   =>
   (choose ?square))
