; What each side may hope for later in a game with gravity: its lines, its rows and its threats.
;
; When the other columns are full, the players must take turns in the last one. On a board with an
; even number of rows, that gives the odd rows to whoever began, and the even rows to the other.
; Those are a side's good rows.
; include: stacks

(deftemplate good-rows "The free squares that lie on this side's good rows."
   (slot side (allowed-symbols me them))
   (multislot squares))

(deftemplate safe "This side can play here without opening a win for the other."
   (slot side (allowed-symbols me them))
   (slot square))

(deftemplate must-block "The other side would win here on its next move."
   (slot side (allowed-symbols me them))
   (slot square))

(deftemplate sure-double-threat "This side would make two threats here, and nothing prevents it."
   (slot side (allowed-symbols me them))
   (slot square))

(deftemplate undercut "This side cannot use the square, because the other would win below it first."
   (slot side (allowed-symbols me them))
   (slot square))

(deftemplate waiting-win "This side would win here, but the square cannot be played yet."
   (slot side (allowed-symbols me them))
   (slot square)
   (slot row (allowed-symbols good bad undercut)))

(deftemplate two-storey-win "This side would win here, and also on the square above."
   (slot side (allowed-symbols me them))
   (slot square))

(deftemplate next-threat "This side could safely make a new threat here."
   (slot side (allowed-symbols me them))
   (slot square)
   (slot kind (allowed-symbols forcing good-row bad-row)))

(deftemplate near-two-storey "One more disc could give this side a win next to one that it has."
   (slot side (allowed-symbols me them))
   (slot square))

(deftemplate open-slant "An open row or diagonal that lacks two or three discs."
   (slot side (allowed-symbols me them))
   (multislot free))

(deftemplate prospect "This side has so many prospects of this kind. It also says where they are."
   (slot side  (allowed-symbols me them))
   (slot kind  (allowed-symbols lacking-three on-good-rows lacking-two footholds safe))   ; see tally
   (slot count (type INTEGER))
   (slot where (type STRING)))   ; squares, or for each line the squares that it lacks, then a /

(deftemplate tally "The counts of all five kinds of prospect."
   (slot side          (allowed-symbols me them))
   (slot lacking-three (type INTEGER))    ; open rows and diagonals that lack three discs
   (slot on-good-rows  (type INTEGER))    ; of those, the ones that need no square of a bad row
   (slot lacking-two   (type INTEGER))    ; open rows and diagonals that lack two discs
   (slot footholds     (type INTEGER))    ; squares on good rows that one disc could make a win
   (slot safe          (type INTEGER)))   ; columns that it can play safely

(deftemplate foothold "One more disc could make this square a win, and it lies on a good row."
   (slot side (allowed-symbols me them))
   (slot square))

(defrule find-good-rows "Whoever began has the odd rows, and the other has the even ones."
   (declare (salience 965))
   (side-to-move (side ?mover))
   (board (mine $?mine) (theirs $?theirs) (free $?free))
   =>
   (bind ?odd (create$))
   (do-for-all-facts ((?place place)) (oddp ?place:height)
      (bind ?odd ?odd ?place:square))
   (bind ?i-began (eq (eq ?mover me) (= (length$ ?mine) (length$ ?theirs))))
   (assert (good-rows (side (if ?i-began then me else them)) (squares (intersection$ ?free ?odd)))
           (good-rows (side (if ?i-began then them else me)) (squares (difference$ ?free ?odd)))))

(defrule find-safe "No win of the other side lies on the square above."
   (declare (salience 955))
   (good-rows (side ?side))
   (playable (square ?square))
   (not (under-win (side ~?side) (square ?square)))
   =>
   (assert (safe (side ?side) (square ?square))))

(defrule find-must-block "A win of the other side is within reach."
   (declare (salience 955))
   (win (side ?other) (square ?square))
   (playable (square ?square))
   =>
   (assert (must-block (side (if (eq ?other me) then them else me)) (square ?square))))

(defrule find-undercut "The square lies above a win of the other side that cannot be blocked yet."
   (declare (salience 955))
   (win (side ?other) (square ?win))
   (not (playable (square ?win)))
   (place (square ?win) (column ?column) (height ?low))
   (place (column ?column) (height ?high&:(> ?high ?low)) (square ?square))
   =>
   (assert (undercut (side (if (eq ?other me) then them else me)) (square ?square))))

(defrule find-waiting-win "A win that is out of reach counts by its row."
   (declare (salience 950))
   (win (side ?side) (square ?square))
   (not (playable (square ?square)))
   (not (undercut (side ?side) (square ?square)))
   (good-rows (side ?side) (squares $?good))
   =>
   (assert (waiting-win (side ?side) (square ?square)
                        (row (if (member$ ?square ?good) then good else bad)))))

(defrule find-undercut-win "The other side would win lower in this column."
   (declare (salience 950))
   (win (side ?side) (square ?square))
   (undercut (side ?side) (square ?square))
   =>
   (assert (waiting-win (side ?side) (square ?square) (row undercut))))

(defrule find-two-storey-win "Blocking the lower win opens the upper one."
   (declare (salience 950))
   (win (side ?side) (square ?square))
   (not (win (side ~?side) (square ?square)))
   (not (undercut (side ?side) (square ?square)))
   (place (square ?square) (above ?above))
   (win (side ?side) (square ?above))
   =>
   (assert (two-storey-win (side ?side) (square ?square))))

(defrule find-climb "Playing under a two-storey win is a double threat."
   (declare (salience 945))
   (two-storey-win (side ?side) (square ?win))
   (place (above ?win) (square ?square))
   (playable (square ?square))
   =>
   (assert (double-threat (side ?side) (square ?square))))

(defrule find-sure-double-threat "The square is safe, and this side need not block elsewhere."
   (declare (salience 940))
   (double-threat (side ?side) (square ?square))
   (safe (side ?side) (square ?square))
   (not (must-block (side ?side) (square ~?square)))
   =>
   (assert (sure-double-threat (side ?side) (square ?square))))

(defrule find-next-threat "A safe square makes a threat that this side does not have yet."
   (declare (salience 945))
   (safe (side ?side) (square ?square))
   (threat (side ?side) (square ?square) (reply ?reply))
   (not (win (side ?side) (square ?reply)))
   (place (square ?square) (above ?above))
   (board (playable $?playable))
   (good-rows (side ?side) (squares $?good))
   =>
   (bind ?kind (if (member$ ?reply ?good) then good-row else bad-row))
   (if (member$ ?reply (create$ ?above ?playable)) then (bind ?kind forcing))
   (assert (next-threat (side ?side) (square ?square) (kind ?kind))))

(defrule find-foothold "A line that lacks two discs needs this square, which is on a good row."
   (declare (salience 945))
   (good-rows (side ?side) (squares $?good))
   (threat (side ?side) (reply ?square&:(member$ ?square ?good)))
   (not (playable (square ?square)))
   (not (undercut (side ?side) (square ?square)))
   =>
   (assert (foothold (side ?side) (square ?square))))

(defrule find-near-two-storey "A line that lacks two discs passes just above or below a win."
   (declare (salience 945))
   (waiting-win (side ?side) (square ?win))
   (or (place (square ?win) (above ?square))
       (place (above ?win) (square ?square)))
   (threat (side ?side) (reply ?square))
   =>
   (assert (near-two-storey (side ?side) (square ?square))))

(defrule my-open-slant "A column is too easily blocked to count."
   (declare (salience 945))
   (line (kind ~column) (theirs 0) (free $?free&:(<= 2 (length$ ?free) 3)))
   =>
   (assert (open-slant (side me) (free ?free))))

(defrule their-open-slant "A column is too easily blocked to count."
   (declare (salience 945))
   (line (kind ~column) (mine 0) (free $?free&:(<= 2 (length$ ?free) 3)))
   =>
   (assert (open-slant (side them) (free ?free))))

(deffunction assert-prospect "Each of the things that are counted takes so many words."
   (?side ?kind ?words ?where)
   (assert (prospect (side ?side) (kind ?kind) (count (div (length$ ?where) ?words))
                     (where (implode$ ?where)))))

(defrule list-open-lines "List the rows and diagonals that only this side has entered."
   (declare (salience 940))
   (good-rows (side ?side) (squares $?good))
   (board (playable $?playable))
   =>
   (bind ?easy ?good ?playable)
   (bind ?three (create$))
   (bind ?on-good-rows (create$))
   (bind ?two (create$))
   (do-for-all-facts ((?line open-slant)) (eq ?line:side ?side)
      (bind ?free ?line:free)
      (if (= (length$ ?free) 2)
         then (bind ?two ?two ?free /)
         else (bind ?three ?three ?free /)
              (if (subsetp ?free ?easy) then (bind ?on-good-rows ?on-good-rows ?free /))))
   (assert-prospect ?side lacking-three 4 ?three)
   (assert-prospect ?side on-good-rows 4 ?on-good-rows)
   (assert-prospect ?side lacking-two 3 ?two))

(defrule list-good-squares "List this side's footholds, and the squares that it can play safely."
   (declare (salience 940))
   (good-rows (side ?side))
   =>
   (bind ?footholds (create$))
   (do-for-all-facts ((?each foothold)) (eq ?each:side ?side)
      (bind ?footholds ?footholds ?each:square))
   (bind ?safe (create$))
   (do-for-all-facts ((?each safe)) (eq ?each:side ?side)
      (bind ?safe ?safe ?each:square))
   (assert-prospect ?side footholds 1 ?footholds)
   (assert-prospect ?side safe 1 ?safe))

(defrule count-prospects "Put a side's five counts into one fact."
   (declare (salience 940))
   (prospect (side ?side) (kind lacking-three) (count ?three))
   (prospect (side ?side) (kind on-good-rows) (count ?on-good-rows))
   (prospect (side ?side) (kind lacking-two) (count ?two))
   (prospect (side ?side) (kind footholds) (count ?footholds))
   (prospect (side ?side) (kind safe) (count ?safe))
   =>
   (assert (tally (side ?side) (lacking-three ?three) (on-good-rows ?on-good-rows)
                  (lacking-two ?two) (footholds ?footholds) (safe ?safe))))
