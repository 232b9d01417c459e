; A strategy to build on. You are always "me", whichever side you play.
;
;   (choose ?square)      keep this move; rules of a lower salience then do not fire
;   (prefer ?square 2)    add 2 to its priority
;   (avoid ?square)       drop it, unless every move is avoided
;
; The line below derives facts to match, and `expert explain --all` shows each as it is made.
; include: forks

(defrule win "This completes a line of mine."
   (declare (salience 90))
   (win (side me) (square ?square))
   =>
   (choose ?square))

; Next, try a rule that blocks: copy the one above, with (side them) and a lower salience.

(defrule centre "The more lines pass through a square, the more it is worth."
   (declare (salience 10))
   (board (playable $? ?square $?))
   (place (square ?square) (tracks ?tracks))
   =>
   (prefer ?square ?tracks))
