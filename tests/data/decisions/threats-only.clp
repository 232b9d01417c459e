; Right result: explain works on a 26 by 26 board with k 5.
; include: threats
(defrule w (win (side me) (square ?s)) => (choose ?s))
