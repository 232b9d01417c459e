; Wins if it can, and otherwise says nothing.
; include: lines

(defrule win "I have two in a line: take the third."
   (line (theirs 0) (free ?square))
   =>
   (choose ?square))
