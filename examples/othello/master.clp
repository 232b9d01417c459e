; Othello by weighing the position after each move. It plays othello.py and openspiel:othello.
; include: grid

; The weights come from `make weights`. Each range keeps the sign that the rule's sentence claims.
; A weight with two numbers slides from the first to the second as the board fills.
; tune: corner 0 1000
; tune: anchored 0 300
; tune: open-corner 0 600
; tune: x-square -800 0
; tune: c-square -500 0
; tune: frontier -200 0
; tune: together 0 100
; tune: bait 0 300
; tune: exposed -300 0
; tune: edge 0 200
; tune: centre 0 100
; tune: early-discs -300 0
; tune: late-discs 0 400
; tune: their-pass 0 1000
(defglobal
   ?*corner* = (create$ 1000 169)
   ?*anchored* = (create$ 13 74)
   ?*open-corner* = (create$ 298 374)
   ?*x-square* = (create$ -749 0)
   ?*c-square* = (create$ -81 -142)
   ?*frontier* = (create$ 0 -80)
   ?*together* = (create$ 0 6)
   ?*bait* = 20
   ?*exposed* = -135
   ?*edge* = (create$ 17 4)
   ?*centre* = (create$ 25 2)
   ?*early-discs* = -43
   ?*late-discs* = 136
   ?*their-pass* = 644)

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

(defrule stay-inside "My discs next to free squares are what gives them moves."
   (after-frontier (move ?move) (lead ?lead&~0))
   =>
   (prefer ?move (* ?lead (by-phase ?*frontier*))))

(defrule stay-together "Discs that stand side by side protect each other."
   (after-friends-beside (move ?move) (lead ?lead&~0))
   =>
   (prefer ?move (* ?lead (by-phase ?*together*))))

(defrule offer-discs-early "Early on, let them turn many discs over: each of theirs gives me moves."
   (phase (progress ?progress&:(< ?progress 0.4)))
   (after-prey (move ?move) (theirs ?discs&~0))
   =>
   (prefer ?move (* ?discs (round (* (- 0.4 ?progress) ?*bait*)))))

(defrule expose-few-discs "Later, the more of my discs they can turn over, the freer their choice."
   (phase (progress ?progress&:(> ?progress 0.4)))
   (after-prey (move ?move) (theirs ?discs&~0))
   =>
   (prefer ?move (* ?discs (round (* (- ?progress 0.4) ?*exposed*)))))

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

(defrule keep-few-discs "Until the ending, the side with fewer discs has more moves."
   (phase (progress ?progress&:(< ?progress 0.7)))
   (after-material (move ?move) (lead ?lead&~0))
   =>
   (prefer ?move (* ?lead (round (* (- 0.7 ?progress) ?*early-discs*)))))

(defrule count-discs "In the end, the most discs win."
   (phase (progress ?progress&:(> ?progress 0.7)))
   (after-material (move ?move) (lead ?lead&~0))
   =>
   (prefer ?move (* ?lead (round (* (- ?progress 0.7) ?*late-discs*)))))
