; As naive, and fills up lines of three. After srrmtt/CI-Exam-quarto.
; include: naive

(defrule block "This line already holds three pieces: fill it."
   (declare (salience 50))
   (line (pieces 3) (free ?square))
   =>
   (choose ?square))
