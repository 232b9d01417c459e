; include: stacks
; ties: first

(defrule block "The opponent would win here."
   (win (side them) (square ?square))
   (playable (square ?square))
   =>
   (choose ?square))
