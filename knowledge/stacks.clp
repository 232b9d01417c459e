; What gravity adds to threats: a square can be played only once those below it are taken.
; include: threats
; include: turns

(deftemplate playable "It can be played now."
   (slot square))

(deftemplate under-win "This side would win on the square above."
   (slot side (allowed-symbols me them))
   (slot square))

(deftemplate double-threat "This side would make two threats here. Only one of them can be stopped."
   (slot side (allowed-symbols me them))
   (slot square))

(deftemplate lasting-threat "This side would make a threat here, on this row, that cannot be blocked yet."
   (slot side (allowed-symbols me them))
   (slot square)
   (slot reply)
   (slot row (allowed-symbols good bad)))   ; good where filling the board hands it to this side

(defrule find-playable "List the squares that are within reach."
   (declare (salience 970))
   (board (playable $? ?square $?))
   =>
   (assert (playable (square ?square))))

(defrule find-under-win "The square above this one completes a line."
   (declare (salience 960))
   (playable (square ?square))
   (place (square ?square) (above ?above))
   (win (side ?side) (square ?above))
   =>
   (assert (under-win (side ?side) (square ?square))))

(defrule find-two-open-threats "Two threats from one square, both within reach at once."
   (declare (salience 950))
   (playable (square ?square))
   (place (square ?square) (above ?above))
   (threat (side ?side) (square ?square) (reply ?one))
   (playable (square ?one))
   (or (and (threat (side ?side) (square ?square) (reply ?other&~?one))
            (or (playable (square ?other)) (test (eq ?other ?above))))
       (win (side ?side) (square ?above)))
   =>
   (assert (double-threat (side ?side) (square ?square))))

(defrule find-stacked-threats "The forced reply opens a winning square just above it."
   (declare (salience 950))
   (playable (square ?square))
   (place (square ?square) (above ?above))
   (threat (side ?side) (square ?square) (reply ?reply))
   (or (playable (square ?reply)) (test (eq ?reply ?above)))
   (place (square ?reply) (above ?next))
   (or (win (side ?side) (square ?next)) (threat (side ?side) (square ?square) (reply ?next)))
   =>
   (assert (double-threat (side ?side) (square ?square))))

(defrule find-lasting-threat "Whoever began gets the odd rows at the end; the other, the even."
   (declare (salience 940))
   (playable (square ?square))
   (place (square ?square) (above ?above))
   (threat (side ?side) (square ?square) (reply ?reply&~?above))
   (not (playable (square ?reply)))
   (not (win (side ?side) (square ?reply)))
   (place (square ?reply) (height ?height))
   (board (mine $?mine) (theirs $?theirs))
   =>
   (bind ?mover (if (any-factp ((?turn side-to-move)) (eq ?turn:side them)) then them else me))
   (bind ?began (eq (eq ?side ?mover) (= (length$ ?mine) (length$ ?theirs))))
   (assert (lasting-threat (side ?side) (square ?square) (reply ?reply)
                           (row (if (eq ?began (oddp ?height)) then good else bad)))))
