; Blocks as block does, and otherwise plays as risky. After srrmtt/CI-Exam-quarto.
; include: block
; include: risky
