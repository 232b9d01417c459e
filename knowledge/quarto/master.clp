; Sets traps and squeezes, and keeps the last safe piece for itself.
; The weights come from `make weights`.
; include: naive
; include: squeezes

; tune: odd 0 60
; tune: one-or-three 0 60
; tune: last-piece 0 100
; tune: two -100 0
; tune: live-pair 0 60
; tune: shared-trait -40 0
; tune: their-square -40 0
(defglobal
   ?*odd* = 15
   ?*one-or-three* = 6
   ?*last-piece* = 47
   ?*two* = -28
   ?*live-pair* = 9
   ?*shared-trait* = -15
   ?*their-square* = -8)

; Tactics

(defrule give-a-trap "Wherever they put this piece, they must hand me a win."
   (declare (salience 80))
   (trap (piece ?piece))
   =>
   (choose ?piece))

(defrule set-a-trap "From here I can give a piece that makes them hand me a win."
   (declare (salience 80))
   (sets-trap (square ?square))
   =>
   (choose ?square))

(defrule give-a-squeeze "Wherever they put this piece, what they give back lets me set a trap."
   (declare (salience 75))
   (squeeze (piece ?piece))
   =>
   (choose ?piece))

(defrule set-a-squeeze "From here I can give a piece after which they cannot escape a trap."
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

(defrule leave-an-odd-number "If an odd number of pieces is safe to give, the opponent runs out first."
   (declare (salience 60))
   (odd-safe (square ?square))
   =>
   (prefer ?square ?*odd*))

(defrule leave-one-or-three "If one or three safe pieces are left, the opponent can hardly make that count even."
   (declare (salience 60))
   (outlook (square ?square) (count 1|3))
   =>
   (prefer ?square ?*one-or-three*))

(defrule take-the-last-safe-piece "Only one safe piece is left, for me to give, and the board is too full to free another."
   (declare (salience 60))
   (outlook (square ?square) (count 1))
   (board (free $?free&:(<= (length$ ?free) 9)))
   =>
   (prefer ?square ?*last-piece*))

(defrule never-leave-two "Two safe pieces would be left: I would give one, and they would have the last."
   (declare (salience 60))
   (outlook (square ?square) (count 2))
   =>
   (prefer ?square ?*two*))

(defrule cramp-them "Give the piece that they can place safely on the fewest squares."
   (declare (salience 50))
   (after-outlook (move ?piece) (count ~0))
   =>
   (prefer ?piece ?*their-square*))

; The lines

(defrule keep-lines-alive "Two pieces in a line that share a trait can become a trap later."
   (declare (salience 50))
   (hand (traits $?traits))
   (line (pieces 1) (shared $?shared) (free $? ?square $?))
   (test (> (length$ (intersection$ ?shared ?traits)) 0))
   =>
   (prefer ?square ?*live-pair*))

(defrule share-few-traits "Each trait that the piece shares with its line uses up safe pieces too early."
   (declare (salience 50))
   (hand (traits $? ?trait $?))
   (line (pieces 1|2) (shared $? ?trait $?) (free $? ?square $?))
   =>
   (prefer ?square ?*shared-trait*))
