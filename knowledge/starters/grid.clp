; A strategy to build on, for a game on a grid. You are always "me", whichever side you play.
;
;   (choose ?move)      keep this move; rules of a lower salience then do not fire
;   (prefer ?move 2)    add 2 to its priority
;   (avoid ?move)       drop it, unless every move is avoided
;
; The library below counts ideas such as corners, mobility and advance. An after- fact gives an
; idea in the position after a move, and `expert explain --facts` lists them all.
; include: grid

; `expert tune` finds better values for the numbers that are marked like this. A range that ends at
; 0 keeps the rule's sentence true.
; tune: material 0 20
; tune: mobility 0 20
(defglobal
   ?*material* = 5
   ?*mobility* = 1)

(defrule win "This move wins the game."
   (declare (salience 90))
   (ending (move ?move) (winner me))
   =>
   (choose ?move))

(defrule allow-no-win "They could then win at once."
   (after-can-win (move ?move) (side them))
   =>
   (avoid ?move))

(defrule gain-material "Have more pieces than they have."
   (after-material (move ?move) (lead ?lead))
   =>
   (prefer ?move (* ?lead ?*material*)))

(defrule leave-few-moves "The fewer moves they have, the sooner they must make a bad one."
   (after-mobility (move ?move) (lead ?lead))
   =>
   (prefer ?move (* ?lead ?*mobility*)))
