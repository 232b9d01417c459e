; Which lines share a trait, and which pieces are safe to give.

; Names for suggested rules
; suggest: win complete-a-line
; suggest: not deadly give-a-safe-piece
; suggest: line 3 block-a-line
; suggest: line 2 join-a-pair
; suggest: not line 2 leave-pairs-alone
; suggest: line 1 start-a-pair

(deftemplate line "A line with so many pieces. It is a track that is begun and not yet full."
   (slot pieces (type INTEGER))
   (multislot shared)   ; the traits that all its pieces have
   (multislot free))

(deftemplate win "The piece in hand completes a line here."
   (slot square))

(deftemplate deadly "The piece would let the opponent complete a line."
   (slot piece))

(defrule read-line "Find what the pieces on each track have in common."
   (declare (salience 1000))
   (board (free $?empty))
   (track (squares $?squares))
   =>
   (bind ?free (intersection$ ?squares ?empty))
   (if (< 0 (length$ ?free) 4) then
      (bind ?shared FALSE)
      (do-for-all-facts ((?cell cell)) (member$ ?cell:square ?squares)
         (bind ?shared (if ?shared then (intersection$ ?shared ?cell:traits) else ?cell:traits)))
      (assert (line (pieces (- 4 (length$ ?free))) (shared ?shared) (free ?free)))))

(defrule find-win "Three in a line share a trait with the piece in hand."
   (declare (salience 990))
   (line (pieces 3) (shared $? ?trait $?) (free ?square))
   (hand (traits $? ?trait $?))
   =>
   (assert (win (square ?square))))

(defrule find-deadly "Three in a line share a trait with these spare pieces."
   (declare (salience 990))
   (line (pieces 3) (shared $? ?trait $?))
   (not (hand))
   (trait (name ?trait) (pieces $?pieces))
   (board (spare $?spare))
   =>
   (foreach ?piece (intersection$ ?pieces ?spare)
      (assert (deadly (piece ?piece)))))
