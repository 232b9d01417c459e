; Squeezes: pieces that force the opponent to walk into a trap.
; include: traps

; Names for suggested rules
; suggest: squeeze squeeze-them

(deftemplate squeeze "The piece is a squeeze. Wherever it goes, whatever comes back lets me trap."
   (slot piece))

(deffunction is-squeeze "No square for this piece leaves a safe one that sets no trap."
   (?piece ?free ?spare)
   (bind ?traits (traits-of ?piece))
   (bind ?others (delete-member$ ?spare ?piece))
   (foreach ?square ?free
      (foreach ?reply (safe-after (create$ ?square) ?traits ?others)
         (if (not (lets-them-trap (create$ ?square) ?traits ?reply ?free ?others)) then
            (return FALSE))))
   (> (length$ ?others) 0))

(defrule find-squeeze "Late in the game, try each safe piece."
   (declare (salience 950))
   (board (free $?free&:(<= (length$ ?free) 7)) (spare $?spare))
   (not (hand))
   (piece (number ?piece&:(member$ ?piece ?spare)))
   (not (deadly (piece ?piece)))
   =>
   (if (is-squeeze ?piece ?free ?spare) then (assert (squeeze (piece ?piece)))))
