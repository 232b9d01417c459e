; Othello by weighing the position after each move. It plays othello.py and openspiel:othello.
; include: grid

; The weights come from expert tune; see `make weights`.
; A weight with two numbers slides from the first to the second as the board fills.
; tune: corner -200 1000
; tune: anchored -100 300
; tune: open-corner -100 600
; tune: x-square -800 100
; tune: c-square -500 100
; tune: mobility -50 200
; tune: frontier -200 50
; tune: together -100 100
; tune: exposed -100 100
; tune: edge -200 200
; tune: centre -100 100
; tune: discs -200 200
; tune: their-pass 0 1000
(defglobal
   ?*corner* = (create$ 1000 239)
   ?*anchored* = (create$ 22 63)
   ?*open-corner* = (create$ 369 392)
   ?*x-square* = (create$ -671 -36)
   ?*c-square* = (create$ -181 -64)
   ?*mobility* = (create$ 26 -36)
   ?*frontier* = (create$ 41 -95)
   ?*together* = (create$ 0 13)
   ?*exposed* = (create$ 47 -72)
   ?*edge* = (create$ 96 -13)
   ?*centre* = (create$ 9 5)
   ?*discs* = (create$ -70 27)
   ?*their-pass* = 244)

(deftemplate anchored "Discs on an edge, in an unbroken line from a corner of their own colour."
   (slot lead (type INTEGER))
   (multislot squares))

(deffunction anchored-on "Those of the discs that stretch along this edge from either end."
   (?edge ?discs)
   (run-through ?edge ?edge ?discs))

(defrule find-anchored "No move can turn these discs over."
   (declare (salience 900))
   (corners (squares $?corners&:(> (length$ ?corners) 0)))
   (board (mine $?mine) (theirs $?theirs))
   =>
   (bind ?own (create$))
   (bind ?other (create$))
   (do-for-all-facts ((?ray ray))
      (and (member$ ?ray:kind (create$ row column))
           (> (length$ (intersection$ ?corners ?ray:squares)) 0))
      (bind ?own (union$ ?own (anchored-on ?ray:squares ?mine)))
      (bind ?other (union$ ?other (anchored-on ?ray:squares ?theirs))))
   (assert (anchored (lead (surplus ?own ?other)) (squares ?own ?other))))

(defrule take-corners "A corner can never be turned over."
   (after-corners (move ?move) (lead ?lead&~0))
   =>
   (prefer ?move (* ?lead (by-phase ?*corner*))))

(defrule build-from-corners "Discs that stretch along an edge from my corner are mine for good."
   (after-anchored (move ?move) (lead ?lead&~0))
   =>
   (prefer ?move (* ?lead (by-phase ?*anchored*))))

(defrule give-no-corner "They could take a corner at once."
   (after-corners-in-reach (move ?move) (lead ?lead&~0))
   =>
   (prefer ?move (* ?lead (by-phase ?*open-corner*))))

(defrule keep-off-x-squares "A disc diagonally next to a free corner opens the way to it."
   (after-diagonal-to-free-corner (move ?move) (lead ?lead&~0))
   =>
   (prefer ?move (* ?lead (by-phase ?*x-square*))))

(defrule keep-off-c-squares "A disc on the edge beside a free corner can be attacked along the edge."
   (after-beside-free-corner (move ?move) (lead ?lead&~0))
   =>
   (prefer ?move (* ?lead (by-phase ?*c-square*))))

(defrule leave-few-moves "With few moves to choose from, they must soon play a bad one."
   (after-mobility (move ?move) (lead ?lead&~0))
   =>
   (prefer ?move (* ?lead (by-phase ?*mobility*))))

(defrule stay-inside "My discs next to free squares are what gives them moves."
   (after-frontier (move ?move) (lead ?lead&~0))
   =>
   (prefer ?move (* ?lead (by-phase ?*frontier*))))

(defrule stay-together "Discs that stand side by side protect each other."
   (after-friends-beside (move ?move) (lead ?lead&~0))
   =>
   (prefer ?move (* ?lead (by-phase ?*together*))))

(defrule expose-few-discs "The more of my discs they can turn over next, the freer their choice."
   (after-prey (move ?move) (theirs ?discs&~0))
   =>
   (prefer ?move (* ?discs (by-phase ?*exposed*))))

(defrule make-them-pass "They have no square to play on, so I move twice."
   (after-mobility (move ?move) (mine 0) (theirs 0))
   =>
   (prefer ?move ?*their-pass*))

(defrule hold-edges "A disc on an edge can be turned over only along that edge."
   (after-edges (move ?move) (lead ?lead&~0))
   =>
   (prefer ?move (* ?lead (by-phase ?*edge*))))

(defrule hold-the-centre "Discs in the centre give me moves in every direction."
   (after-centre (move ?move) (lead ?lead&~0))
   =>
   (prefer ?move (* ?lead (by-phase ?*centre*))))

(defrule count-discs "Few discs are an advantage early on, but in the end the most discs win."
   (after-material (move ?move) (lead ?lead&~0))
   =>
   (prefer ?move (* ?lead (by-phase ?*discs*))))
