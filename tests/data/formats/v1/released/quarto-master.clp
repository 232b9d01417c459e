; Sets traps, and keeps the last safe piece for itself.
; include: naive
; include: traps

(defrule give-a-trap "Wherever they put this piece, they must hand me a win."
   (declare (salience 80))
   (trap (piece ?piece))
   =>
   (choose ?piece))

(defrule set-a-trap "Place so that there is such a piece to give."
   (declare (salience 80))
   (sets-trap (square ?square))
   =>
   (choose ?square))

(defrule keep-a-safe-piece "Here I would have no safe piece left to give."
   (declare (salience 70))
   (outlook (square ?square) (count 0))
   =>
   (avoid ?square))

(defrule give-no-trap "They could place this piece so as to trap me."
   (declare (salience 70))
   (allows-trap (piece ?piece))
   =>
   (prefer ?piece -50))

(defrule stay-out-of-traps "From here, whatever I give lets them trap me."
   (declare (salience 70))
   (walks-into-trap (square ?square))
   =>
   (prefer ?square -50))

(defrule leave-an-odd-number "With an odd number of safe pieces, the opponent runs out first."
   (declare (salience 60))
   (odd-safe (square ?square))
   =>
   (prefer ?square 20))

(defrule leave-few "The fewer safe pieces, the sooner the count is settled."
   (declare (salience 50))
   (outlook (square ?square) (count ?count&~0))
   =>
   (prefer ?square (- 16 ?count)))

(defrule keep-lines-alive "Lines that share a trait are what traps are made of."
   (declare (salience 50))
   (hand (traits $? ?trait $?))
   (line (pieces 1|2) (shared $? ?trait $?) (free $? ?square $?))
   =>
   (prefer ?square 1))
