; Sets traps and squeezes, and keeps the last safe piece for itself.
; include: naive
; include: squeezes

; tune: odd 0 60
; tune: fewer 0 20
; tune: one-or-three 0 60
; tune: last-piece 0 100
; tune: two -100 0
; tune: live-pair 0 60
; tune: shared-trait -40 0
; tune: their-square -40 0
(defglobal
   ?*odd* = 5
   ?*fewer* = 3
   ?*one-or-three* = 18
   ?*last-piece* = 25
   ?*two* = -26
   ?*live-pair* = 19
   ?*shared-trait* = -9
   ?*their-square* = -13)

; Tactics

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

(defrule give-a-squeeze "Wherever they put this piece, what they give back lets me set a trap."
   (declare (salience 75))
   (squeeze (piece ?piece))
   =>
   (choose ?piece))

(defrule set-a-squeeze "Place so that there is a squeeze to give."
   (declare (salience 75))
   (after-squeeze (move ?square))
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
   (prefer ?piece -1000))

(defrule stay-out-of-traps "From here, whatever I give lets them trap me."
   (declare (salience 70))
   (walks-into-trap (square ?square))
   =>
   (prefer ?square -1000))

; The count of safe pieces

(defrule leave-an-odd-number "With an odd number of safe pieces, the opponent runs out first."
   (declare (salience 60))
   (odd-safe (square ?square))
   =>
   (prefer ?square ?*odd*))

(defrule leave-one-or-three "A small odd number is hard for them to change."
   (declare (salience 60))
   (outlook (square ?square) (count 1|3))
   =>
   (prefer ?square ?*one-or-three*))

(defrule take-the-last-safe-piece "Late in the game, they have few squares to make room with."
   (declare (salience 60))
   (outlook (square ?square) (count 1))
   (board (free $?free&:(<= (length$ ?free) 9)))
   =>
   (prefer ?square ?*last-piece*))

(defrule never-leave-two "I would give one, and they would have the last."
   (declare (salience 60))
   (outlook (square ?square) (count 2))
   =>
   (prefer ?square ?*two*))

(defrule leave-few "The fewer safe pieces, the sooner the count is settled."
   (declare (salience 50))
   (outlook (square ?square) (count ?count&~0))
   =>
   (prefer ?square (* (- 16 ?count) ?*fewer*)))

(defrule cramp-them "Give the piece that they can place safely on the fewest squares."
   (declare (salience 50))
   (after-outlook (move ?piece) (count ~0))
   =>
   (prefer ?piece ?*their-square*))

; The lines

(defrule keep-lines-alive "Pairs that share a trait are what traps are made of."
   (declare (salience 50))
   (hand (traits $?traits))
   (line (pieces 1) (shared $?shared) (free $? ?square $?))
   (test (> (length$ (intersection$ ?shared ?traits)) 0))
   =>
   (prefer ?square ?*live-pair*))

(defrule share-few-traits "A line that shares many traits turns sharp too early."
   (declare (salience 50))
   (hand (traits $? ?trait $?))
   (line (pieces 1|2) (shared $? ?trait $?) (free $? ?square $?))
   =>
   (prefer ?square ?*shared-trait*))
