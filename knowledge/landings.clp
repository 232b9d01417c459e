; With gravity, a move is a column. This joins facts about moves to facts about squares.

(deftemplate landing "A disc that is played in this column lands on this square."
   (slot move)
   (slot square))

(defrule find-landing "Each column that is not full has one square that can be played."
   (declare (salience 970))
   (board (playable $? ?square $?))
   (place (square ?square) (column ?column))
   =>
   (assert (landing (move (+ ?column 1)) (square ?square))))
