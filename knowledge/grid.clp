; General ideas for any game on a grid. Only those that a strategy uses are worked out.
;
; Most ideas count something for both sides. They have the same four slots: mine, theirs, the lead,
; which is mine less theirs, and the squares that were counted. So one rule weighs an idea:
;
;   (after-corners (move ?move) (lead ?lead)) => (prefer ?move (* ?lead 30))

(deffunction surplus "How many more squares the first list has." (?own ?other)
   (- (length$ ?own) (length$ ?other)))

(deffunction sign-of "1 for me, and -1 for them." (?side)
   (if (eq ?side me) then 1 else -1))

(deffunction share "The count, if it belongs to this side." (?side ?owner ?count)
   (if (eq ?side ?owner) then ?count else 0))

; The phase of the game

(deftemplate phase "How far the game has got, judged by how the number of pieces has changed."
   (slot progress (type FLOAT))   ; 0.0 at the start, and 1.0 on a full or an empty board
   (slot name     (allowed-symbols opening middle ending)))

(defrule find-phase "A board fills up in some games, and empties in others."
   (declare (salience 960))
   (board (free $?free))
   (size (rows ?rows) (columns ?columns) (pieces-at-start ?start))
   =>
   (bind ?gained (- (* ?rows ?columns) (length$ ?free) ?start))
   (bind ?room (if (> ?gained 0) then (- (* ?rows ?columns) ?start) else (max ?start 1)))
   (bind ?progress (/ (abs ?gained) ?room))
   (assert (phase (progress ?progress)
                  (name (nth$ (min 3 (+ 1 (integer (* 3 ?progress)))) (create$ opening middle ending))))))

(deffunction by-phase "A weight that slides from its first number to its second as the game goes on."
   (?weight)
   (bind ?progress (fact-slot-value (nth$ 1 (find-fact ((?phase phase)) TRUE)) progress))
   (bind ?now (+ (* (- 1 ?progress) (nth$ 1 ?weight)) (* ?progress (nth$ 2 ?weight))))
   (if (integerp (+ (expand$ ?weight))) then (round ?now) else ?now))

; Material

(deftemplate material "Pieces. All kinds count alike."
   (slot mine   (type INTEGER))
   (slot theirs (type INTEGER))
   (slot lead   (type INTEGER)))

(defrule count-material "Count each side's pieces."
   (declare (salience 950))
   (board (mine $?mine) (theirs $?theirs))
   =>
   (assert (material (mine (length$ ?mine)) (theirs (length$ ?theirs))
                     (lead (surplus ?mine ?theirs)))))

(deftemplate army "Pieces of this kind."
   (slot kind)
   (slot mine   (type INTEGER))
   (slot theirs (type INTEGER))
   (slot lead   (type INTEGER))
   (multislot squares))

(deffunction squares-of "Where a side's pieces of one kind stand." (?side ?kind)
   (bind ?squares (create$))
   (do-for-fact ((?each pieces)) (and (eq ?each:side ?side) (eq ?each:kind ?kind))
      (bind ?squares ?each:squares))
   ?squares)

(defrule count-army "Count each kind of piece that is on the board."
   (declare (salience 950))
   (pieces (side ~nobody) (kind ?kind))
   =>
   (bind ?own (squares-of me ?kind))
   (bind ?other (squares-of them ?kind))
   (assert (army (kind ?kind) (mine (length$ ?own)) (theirs (length$ ?other))
                 (lead (surplus ?own ?other)) (squares ?own ?other))))

; Where the pieces stand

(deftemplate corners "Pieces in the corners."
   (slot mine   (type INTEGER))
   (slot theirs (type INTEGER))
   (slot lead   (type INTEGER))
   (multislot squares))

(defrule count-corners "Count each side's pieces in the region corner."
   (declare (salience 950))
   (board (mine $?mine) (theirs $?theirs))
   (region (name corner) (squares $?squares))
   =>
   (bind ?own (intersection$ ?squares ?mine))
   (bind ?other (intersection$ ?squares ?theirs))
   (assert (corners (mine (length$ ?own)) (theirs (length$ ?other)) (lead (surplus ?own ?other))
                    (squares (union$ ?own ?other)))))

(deftemplate edges "Pieces on the edges. The corners do not count."
   (slot mine   (type INTEGER))
   (slot theirs (type INTEGER))
   (slot lead   (type INTEGER))
   (multislot squares))

(defrule count-edges "Count each side's pieces in the region edge."
   (declare (salience 950))
   (board (mine $?mine) (theirs $?theirs))
   (region (name edge) (squares $?squares))
   =>
   (bind ?own (intersection$ ?squares ?mine))
   (bind ?other (intersection$ ?squares ?theirs))
   (assert (edges (mine (length$ ?own)) (theirs (length$ ?other)) (lead (surplus ?own ?other))
                  (squares (union$ ?own ?other)))))

(deftemplate centre "Pieces in the centre."
   (slot mine   (type INTEGER))
   (slot theirs (type INTEGER))
   (slot lead   (type INTEGER))
   (multislot squares))

(defrule count-centre "Count each side's pieces in the region centre."
   (declare (salience 950))
   (board (mine $?mine) (theirs $?theirs))
   (region (name centre) (squares $?squares))
   =>
   (bind ?own (intersection$ ?squares ?mine))
   (bind ?other (intersection$ ?squares ?theirs))
   (assert (centre (mine (length$ ?own)) (theirs (length$ ?other)) (lead (surplus ?own ?other))
                   (squares (union$ ?own ?other)))))

(deftemplate beside-free-corner "Edge pieces next to a free corner."
   (slot mine   (type INTEGER))
   (slot theirs (type INTEGER))
   (slot lead   (type INTEGER))
   (multislot squares))

(defrule count-beside-free-corner "Only the corners that are still free count."
   (declare (salience 950))
   (board (mine $?mine) (theirs $?theirs) (free $?free))
   =>
   (bind ?risky (create$))
   (do-for-all-facts ((?corner corner)) (member$ ?corner:square ?free)
      (bind ?risky ?risky ?corner:beside))
   (bind ?own (intersection$ ?risky ?mine))
   (bind ?other (intersection$ ?risky ?theirs))
   (assert (beside-free-corner (mine (length$ ?own)) (theirs (length$ ?other)) (lead (surplus ?own ?other))
                               (squares (union$ ?own ?other)))))

(deftemplate diagonal-to-free-corner "Pieces that touch a free corner diagonally."
   (slot mine   (type INTEGER))
   (slot theirs (type INTEGER))
   (slot lead   (type INTEGER))
   (multislot squares))

(defrule count-diagonal-to-free-corner "Only the corners that are still free count."
   (declare (salience 950))
   (board (mine $?mine) (theirs $?theirs) (free $?free))
   =>
   (bind ?risky (create$))
   (do-for-all-facts ((?corner corner)) (member$ ?corner:square ?free)
      (bind ?risky ?risky ?corner:diagonal))
   (bind ?own (intersection$ ?risky ?mine))
   (bind ?other (intersection$ ?risky ?theirs))
   (assert (diagonal-to-free-corner (mine (length$ ?own)) (theirs (length$ ?other)) (lead (surplus ?own ?other))
                                    (squares (union$ ?own ?other)))))

(deftemplate back-row "Pieces at home on the back row."
   (slot mine   (type INTEGER))
   (slot theirs (type INTEGER))
   (slot lead   (type INTEGER))
   (multislot squares))

(defrule count-back-row "Each side has its own back row."
   (declare (salience 950))
   (board (mine $?mine) (theirs $?theirs))
   (heading (side me) (direction ?my-way))
   (heading (side them) (direction ?their-way))
   (rank (heading ?my-way) (forward 0) (squares $?my-row))
   (rank (heading ?their-way) (forward 0) (squares $?their-row))
   =>
   (bind ?own (intersection$ ?my-row ?mine))
   (bind ?other (intersection$ ?their-row ?theirs))
   (assert (back-row (mine (length$ ?own)) (theirs (length$ ?other)) (lead (surplus ?own ?other))
                     (squares (union$ ?own ?other)))))

(deftemplate advance "Steps forward. They are summed over all the pieces."
   (slot mine   (type INTEGER))
   (slot theirs (type INTEGER))
   (slot lead   (type INTEGER)))

(deffunction steps-forward "The sum of how far these pieces have come." (?pieces ?way)
   (bind ?sum 0)
   (do-for-all-facts ((?rank rank)) (eq ?rank:heading ?way)
      (bind ?sum (+ ?sum (* ?rank:forward (length$ (intersection$ ?rank:squares ?pieces))))))
   ?sum)

(defrule count-advance "Add up how far each side's pieces have come."
   (declare (salience 950))
   (board (mine $?mine) (theirs $?theirs))
   (heading (side me) (direction ?my-way))
   (heading (side them) (direction ?their-way))
   =>
   (bind ?own (steps-forward ?mine ?my-way))
   (bind ?other (steps-forward ?theirs ?their-way))
   (assert (advance (mine ?own) (theirs ?other) (lead (- ?own ?other)))))

(deftemplate furthest "Steps forward with the foremost piece."
   (slot mine   (type INTEGER))
   (slot theirs (type INTEGER))
   (slot lead   (type INTEGER))
   (multislot squares))

(deffunction foremost "How far the foremost of these pieces have come, and then their squares."
   (?pieces ?way)
   (bind ?found (create$ 0))
   (do-for-all-facts ((?rank rank)) (eq ?rank:heading ?way)
      (bind ?here (intersection$ ?rank:squares ?pieces))
      (if (> (length$ ?here) 0) then (bind ?found (create$ ?rank:forward ?here))))
   ?found)

(defrule count-furthest "Find each side's foremost piece."
   (declare (salience 950))
   (board (mine $?mine) (theirs $?theirs))
   (heading (side me) (direction ?my-way))
   (heading (side them) (direction ?their-way))
   =>
   (bind ?own (foremost ?mine ?my-way))
   (bind ?other (foremost ?theirs ?their-way))
   (assert (furthest (mine (nth$ 1 ?own)) (theirs (nth$ 1 ?other))
                     (lead (- (nth$ 1 ?own) (nth$ 1 ?other))) (squares (rest$ ?own) (rest$ ?other)))))

; What the pieces touch

(deffunction touched "The neighbours of these squares, on the sides or diagonally, once for each."
   (?squares ?how)
   (bind ?found (create$))
   (do-for-all-facts ((?each neighbours)) (member$ ?each:square ?squares)
      (bind ?found ?found (fact-slot-value ?each ?how)))
   ?found)

(deffunction links "Each of these pieces, once for every one of them that it touches."
   (?pieces ?how)
   (bind ?found (create$))
   (do-for-all-facts ((?each neighbours)) (member$ ?each:square ?pieces)
      (bind ?found ?found (intersection$ (fact-slot-value ?each ?how) ?pieces)))
   ?found)

(deftemplate frontier "Pieces that touch a free square."
   (slot mine   (type INTEGER))
   (slot theirs (type INTEGER))
   (slot lead   (type INTEGER))
   (multislot squares))

(defrule count-frontier "Find the pieces around the free squares."
   (declare (salience 950))
   (board (mine $?mine) (theirs $?theirs) (free $?free))
   =>
   (bind ?open (create$))
   (do-for-all-facts ((?each neighbours))
      (and (not (member$ ?each:square ?free))
           (or (> (length$ (intersection$ ?each:diagonal ?free)) 0) (> (length$ (intersection$ ?each:beside ?free)) 0)))
      (bind ?open ?open ?each:square))
   (bind ?own (intersection$ ?mine ?open))
   (bind ?other (intersection$ ?theirs ?open))
   (assert (frontier (mine (length$ ?own)) (theirs (length$ ?other)) (lead (surplus ?own ?other))
                     (squares (union$ ?own ?other)))))

(deftemplate friends-beside "Pieces that stand side by side. Each link between two of one side counts."
   (slot mine   (type INTEGER))
   (slot theirs (type INTEGER))
   (slot lead   (type INTEGER))
   (multislot squares))

(defrule count-friends-beside "Each pair counts twice."
   (declare (salience 950))
   (board (mine $?mine) (theirs $?theirs))
   =>
   (bind ?own (links ?mine beside))
   (bind ?other (links ?theirs beside))
   (assert (friends-beside (mine (length$ ?own)) (theirs (length$ ?other)) (lead (surplus ?own ?other))
                           (squares (union$ ?own ?other)))))

(deftemplate friends-diagonal "Pieces that touch each other diagonally. Each link counts."
   (slot mine   (type INTEGER))
   (slot theirs (type INTEGER))
   (slot lead   (type INTEGER))
   (multislot squares))

(defrule count-friends-diagonal "Each pair counts twice."
   (declare (salience 950))
   (board (mine $?mine) (theirs $?theirs))
   =>
   (bind ?own (links ?mine diagonal))
   (bind ?other (links ?theirs diagonal))
   (assert (friends-diagonal (mine (length$ ?own)) (theirs (length$ ?other)) (lead (surplus ?own ?other))
                             (squares (union$ ?own ?other)))))

(deftemplate enemies-beside "Pieces that have an enemy beside them."
   (slot mine   (type INTEGER))
   (slot theirs (type INTEGER))
   (slot lead   (type INTEGER))
   (multislot squares))

(defrule count-enemies-beside "Find the pieces beside each side's."
   (declare (salience 950))
   (board (mine $?mine) (theirs $?theirs))
   =>
   (bind ?own (intersection$ ?mine (touched ?theirs beside)))
   (bind ?other (intersection$ ?theirs (touched ?mine beside)))
   (assert (enemies-beside (mine (length$ ?own)) (theirs (length$ ?other)) (lead (surplus ?own ?other))
                           (squares (union$ ?own ?other)))))

(deftemplate enemies-diagonal "Pieces that touch an enemy diagonally."
   (slot mine   (type INTEGER))
   (slot theirs (type INTEGER))
   (slot lead   (type INTEGER))
   (multislot squares))

(defrule count-enemies-diagonal "Find the pieces diagonal to each side's."
   (declare (salience 950))
   (board (mine $?mine) (theirs $?theirs))
   =>
   (bind ?own (intersection$ ?mine (touched ?theirs diagonal)))
   (bind ?other (intersection$ ?theirs (touched ?mine diagonal)))
   (assert (enemies-diagonal (mine (length$ ?own)) (theirs (length$ ?other)) (lead (surplus ?own ?other))
                             (squares (union$ ?own ?other)))))

(deftemplate lone-pieces "Pieces that have no other piece beside them."
   (slot mine   (type INTEGER))
   (slot theirs (type INTEGER))
   (slot lead   (type INTEGER))
   (multislot squares))

(defrule count-lone-pieces "A neighbour of either side counts."
   (declare (salience 950))
   (board (mine $?mine) (theirs $?theirs))
   =>
   (bind ?near (touched (create$ ?mine ?theirs) beside))
   (bind ?own (difference$ ?mine ?near))
   (bind ?other (difference$ ?theirs ?near))
   (assert (lone-pieces (mine (length$ ?own)) (theirs (length$ ?other)) (lead (surplus ?own ?other))
                        (squares ?own ?other))))

; What the side to move could do. After my move, that is usually the opponent.

(deftemplate mobility "Moves to choose from. Only the side to move has any, and a pass is none."
   (slot mine   (type INTEGER))
   (slot theirs (type INTEGER))
   (slot lead   (type INTEGER))
   (multislot squares))

(defrule count-mobility "The other side has none until its turn."
   (declare (salience 950))
   (reach (side ?side) (moves ?count) (squares $?squares))
   =>
   (assert (mobility (mine (share me ?side ?count)) (theirs (share them ?side ?count))
                     (lead (* (sign-of ?side) ?count)) (squares ?squares))))

(deftemplate corners-in-reach "Corners within reach. Only the side to move has any."
   (slot mine   (type INTEGER))
   (slot theirs (type INTEGER))
   (slot lead   (type INTEGER))
   (multislot squares))

(defrule count-corners-in-reach "Look for corners among the squares in reach."
   (declare (salience 950))
   (reach (side ?side) (squares $?reached))
   (region (name corner) (squares $?corners))
   =>
   (bind ?squares (intersection$ ?corners ?reached))
   (bind ?count (length$ ?squares))
   (assert (corners-in-reach (mine (share me ?side ?count)) (theirs (share them ?side ?count))
                             (lead (* (sign-of ?side) ?count)) (squares ?squares))))

(deftemplate prey "Pieces to capture. Only the side to move has any."
   (slot mine   (type INTEGER))
   (slot theirs (type INTEGER))
   (slot lead   (type INTEGER))
   (multislot squares))

(defrule count-prey "A piece counts once, however many moves capture it."
   (declare (salience 950))
   (heading (side ?side))
   (exists (capture (side ?side)))
   =>
   (bind ?squares (create$))
   (do-for-all-facts ((?capture capture)) (not (member$ ?capture:square ?squares))
      (bind ?squares ?squares ?capture:square))
   (bind ?count (length$ ?squares))
   (assert (prey (mine (share me ?side ?count)) (theirs (share them ?side ?count))
                 (lead (* (sign-of ?side) ?count)) (squares ?squares))))

(deftemplate can-win "This side can win at once. It is that side's turn."
   (slot side (allowed-symbols me them)))

(defrule find-can-win "One of the moves ends the game in favour of its player."
   (declare (salience 950))
   (ending (side ?side) (winner ?side))
   =>
   (assert (can-win (side ?side))))

; Rows of pieces

(deftemplate row-of "It lands next to so many of this side's pieces in one unbroken line."
   (slot move)
   (slot side   (allowed-symbols me them))
   (slot length (type INTEGER))
   (multislot squares))

(deffunction run-through "The pieces that stretch away from a place in a ray, on both sides."
   (?before ?after ?pieces)
   (bind ?first (+ (length$ ?before) 1))
   (while (and (> ?first 1) (member$ (nth$ (- ?first 1) ?before) ?pieces))
      (bind ?first (- ?first 1)))
   (bind ?last 0)
   (while (and (< ?last (length$ ?after)) (member$ (nth$ (+ ?last 1) ?after) ?pieces))
      (bind ?last (+ ?last 1)))
   (create$ (subseq$ ?before ?first (length$ ?before)) (subseq$ ?after 1 ?last)))

(defrule find-row "Look along each line through the square on which a move lands."
   (declare (salience 950))
   (board (mine $?mine) (theirs $?theirs))
   (ray (squares $?before ?to $?after))
   (motion (move ?move) (from ?from) (to ?to))
   =>
   (foreach ?side (create$ me them)
      (bind ?pieces (delete-member$ (if (eq ?side me) then ?mine else ?theirs) ?from))
      (bind ?run (run-through ?before ?after ?pieces))
      (if (> (length$ ?run) 0) then
         (assert (row-of (move ?move) (side ?side) (length (length$ ?run)) (squares ?run))))))

(deftemplate open-line "A line of so many of this side's pieces that can grow at these ends."
   (slot side   (allowed-symbols me them))
   (slot length (type INTEGER))   ; 2, 3, or 4 for any longer one
   (slot ends   (allowed-symbols one both))
   (multislot squares))

(defrule find-open-lines "Look along every row, column and diagonal."
   (declare (salience 950))
   (board (mine $?mine) (theirs $?theirs) (free $?free))
   =>
   (foreach ?side (create$ me them)
      (bind ?pieces (if (eq ?side me) then ?mine else ?theirs))
      (do-for-all-facts ((?ray ray)) (> (length$ (intersection$ ?ray:squares ?pieces)) 1)
         (bind ?first 1)
         (foreach ?square (create$ ?ray:squares none)
            (if (not (member$ ?square ?pieces)) then
               (if (> (- ?square-index ?first) 1) then
                  (bind ?ends (create$ (subseq$ ?ray:squares (- ?first 1) (- ?first 1)) ?square))
                  (bind ?open (length$ (intersection$ ?ends ?free)))
                  (if (> ?open 0) then
                     (assert (open-line (side ?side) (length (min 4 (- ?square-index ?first)))
                                        (ends (if (= ?open 1) then one else both))
                                        (squares (subseq$ ?ray:squares ?first (- ?square-index 1)))))))
               (bind ?first (+ ?square-index 1)))))))
