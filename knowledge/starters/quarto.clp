; A strategy to build on. A move is a square to place on, or a piece to give.
;
;   (choose ?move)      keep this move; rules of a lower salience then do not fire
;   (prefer ?move 2)    add 2 to its priority
;   (avoid ?move)       drop it, unless every move is avoided
;
; The line below derives facts to match, and `expert explain --all` shows each as it is made.
; include: outlook

(defrule win "The piece in hand completes a line."
   (declare (salience 90))
   (win (square ?square))
   =>
   (choose ?square))

(defrule give-no-win "This piece would let the opponent complete a line."
   (declare (salience 90))
   (deadly (piece ?piece))
   =>
   (avoid ?piece))

; Next, try a rule that avoids each square with (outlook (square ?square) (count 0)).
