; Perfect Nim, after Bouton.
; include: sums

(defrule balance "Leave the heaps balanced: whatever they take upsets that again."
   (balances (move ?move))
   =>
   (choose ?move))
