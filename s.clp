; Written by expert suggest.
; include: turns
; search: 60

; tune: seek-my-store-seeds 0 328
(defglobal ?*seek-my-store-seeds* = 82)

; Matters in 348 of 596 positions.
(defrule seek-my-store-seeds "Aim for a higher store seeds for me."
   (declare (salience 80))
   (after-store (move ?move) (side me) (seeds ?seeds&~0))
   =>
   (prefer ?move (* ?seeds ?*seek-my-store-seeds*)))

; tune: limit-their-side-to-move -800 0
(defglobal ?*limit-their-side-to-move* = -200)

; Matters in 262 of 596 positions.
(defrule limit-their-side-to-move "Think less of a move after which it is their turn."
   (declare (salience 70))
   (after-side-to-move (move ?move) (side them))
   =>
   (prefer ?move ?*limit-their-side-to-move*))

; tune: limit-their-store-seeds -316 0
(defglobal ?*limit-their-store-seeds* = -79)

; Matters in 232 of 596 positions.
(defrule limit-their-store-seeds "Aim for a lower store seeds for the opponent."
   (declare (salience 60))
   (after-store (move ?move) (side them) (seeds ?seeds&~0))
   =>
   (prefer ?move (* ?seeds ?*limit-their-store-seeds*)))

; tune: seek-their-pit-seeds 0 24.8
(defglobal ?*seek-their-pit-seeds* = 6.2)

; Matters in 59 of 596 positions.
(defrule seek-their-pit-seeds "Aim for a higher pit seeds for the opponent."
   (declare (salience 50))
   (after-pit (move ?move) (side them) (seeds ?seeds&~0))
   =>
   (prefer ?move (* ?seeds ?*seek-their-pit-seeds*)))

; tune: avoid-my-pit-seeds -11.6 0
(defglobal ?*avoid-my-pit-seeds* = -2.9)

; Matters in 25 of 596 positions.
(defrule avoid-my-pit-seeds "Aim for a lower pit seeds for me."
   (declare (salience 40))
   (after-pit (move ?move) (side me) (seeds ?seeds&~0))
   =>
   (prefer ?move (* ?seeds ?*avoid-my-pit-seeds*)))
