; The priority rules known from aleferu/tic-tac-toe-clips, flaws included: it can be beaten.
; The first tier that applies decides.
; include: lines
; ties: first

(defrule row_victory "I have two in a row: take the third."
   (declare (salience 60))
   (line (kind row) (theirs 0) (free ?square))
   =>
   (choose ?square))

(defrule column_victory "I have two in a column: take the third."
   (declare (salience 60))
   (line (kind column) (theirs 0) (free ?square))
   =>
   (choose ?square))

(defrule diagonal_victory "I have two in the diagonal: take the third."
   (declare (salience 60))
   (line (kind diagonal) (theirs 0) (free ?square))
   =>
   (choose ?square))

(defrule other_diagonal_victory "I have two in the other diagonal: take the third."
   (declare (salience 60))
   (line (kind other-diagonal) (theirs 0) (free ?square))
   =>
   (choose ?square))

(defrule row_prevent_defeat "The opponent has two in a row: take the third."
   (declare (salience 50))
   (line (kind row) (mine 0) (free ?square))
   =>
   (choose ?square))

(defrule column_prevent_defeat "The opponent has two in a column: take the third."
   (declare (salience 50))
   (line (kind column) (mine 0) (free ?square))
   =>
   (choose ?square))

(defrule diagonal_prevent_defeat "The opponent has two in the diagonal: take the third."
   (declare (salience 50))
   (line (kind diagonal) (mine 0) (free ?square))
   =>
   (choose ?square))

(defrule other_diagonal_prevent_defeat "The opponent has two in the other diagonal: take the third."
   (declare (salience 50))
   (line (kind other-diagonal) (mine 0) (free ?square))
   =>
   (choose ?square))

(defrule row_threaten_win "I have one in a row that is open: a second threatens to win."
   (declare (salience 40))
   (line (kind row) (theirs 0) (free ?one ?other))
   =>
   (prefer ?one 1)
   (prefer ?other 1))

(defrule column_threaten_win "I have one in a column that is open: a second threatens to win."
   (declare (salience 40))
   (line (kind column) (theirs 0) (free ?one ?other))
   =>
   (prefer ?one 1)
   (prefer ?other 1))

(defrule diagonal_threaten_win "I have one in the diagonal that is open: a second threatens to win."
   (declare (salience 40))
   (line (kind diagonal) (theirs 0) (free ?one ?other))
   =>
   (prefer ?one 1)
   (prefer ?other 1))

(defrule other_diagonal_threaten_win "I have one in the other diagonal that is open: a second threatens to win."
   (declare (salience 40))
   (line (kind other-diagonal) (theirs 0) (free ?one ?other))
   =>
   (prefer ?one 1)
   (prefer ?other 1))

(defrule multiple_win_threats "The threats are counted: play where there are most."
   (declare (salience 35))
   (line (theirs 0) (free ? ?))
   =>
   (halt))

(defrule row_stop_threat_defeat "The opponent has one in a row that is open: spoil it."
   (declare (salience 30))
   (line (kind row) (mine 0) (free ?one ?other))
   =>
   (prefer ?one 1)
   (prefer ?other 1))

(defrule column_stop_threat_defeat "The opponent has one in a column that is open: spoil it."
   (declare (salience 30))
   (line (kind column) (mine 0) (free ?one ?other))
   =>
   (prefer ?one 1)
   (prefer ?other 1))

(deffunction diagonal-weight "The centre counts double." (?square)
   (if (eq ?square 1,1) then 2 else 1))

(defrule diagonal_stop_threat_defeat "The opponent has one in the diagonal that is open: spoil it."
   (declare (salience 30))
   (line (kind diagonal) (mine 0) (free ?one ?other))
   =>
   (prefer ?one (diagonal-weight ?one))
   (prefer ?other (diagonal-weight ?other)))

(defrule other_diagonal_stop_threat_defeat "The opponent has one in the other diagonal that is open: spoil it."
   (declare (salience 30))
   (line (kind other-diagonal) (mine 0) (free ?one ?other))
   =>
   (prefer ?one (diagonal-weight ?one))
   (prefer ?other (diagonal-weight ?other)))

(defrule first_turn "The board is empty: take the centre."
   (declare (salience 20))
   (board (mine) (theirs))
   =>
   (choose 1,1))

(defrule any_free_square "Nothing else applies: any free square will do."
   (declare (salience 10))
   (board (playable $?squares))
   (not (line (mine 0) (free ? ?)))
   =>
   (foreach ?square ?squares (choose ?square)))
