; What placing the piece in hand would leave.
; include: dangers

; Names for suggested rules
; suggest: makes-three make-three
; suggest: not makes-three make-no-three
; suggest: not outlook 0 keep-a-safe-piece
; suggest: outlook leave-?count-safe-pieces

(deftemplate makes-three "It makes three in a line that share a trait."
   (slot square))

(deftemplate outlook "It leaves so many safe pieces. That is after the piece in hand goes on this square."
   (slot square)
   (slot count (type INTEGER))
   (multislot safe))

(deffunction without-traits "Those of the pieces that have none of the traits."
   (?pieces ?traits)
   (if (= (length$ ?traits) 0) then (return ?pieces))
   (do-for-all-facts ((?trait trait)) (member$ ?trait:name ?traits)
      (bind ?pieces (difference$ ?pieces ?trait:pieces)))
   ?pieces)

(deffunction deadly-traits-after "The traits that win, once a piece with these is on the square."
   (?square ?traits)
   (bind ?deadly (create$))
   (do-for-all-facts ((?line line)) (> ?line:pieces 1)
      (if (member$ ?square ?line:free)
         then (if (= ?line:pieces 2) then (bind ?deadly ?deadly (intersection$ ?line:shared ?traits)))
         else (if (= ?line:pieces 3) then (bind ?deadly ?deadly ?line:shared))))
   ?deadly)

(defrule find-three "Two in a line share a trait with the piece in hand."
   (declare (salience 980))
   (line (pieces 2) (shared $? ?trait $?) (free ?one ?other))
   (hand (traits $? ?trait $?))
   =>
   (assert (makes-three (square ?one)) (makes-three (square ?other))))

(defrule look-ahead "Try the piece in hand on each free square."
   (declare (salience 970))
   (hand (traits $?traits))
   (board (free $? ?square $?) (spare $?spare))
   (not (win))
   =>
   (bind ?safe (without-traits ?spare (deadly-traits-after ?square ?traits)))
   (assert (outlook (square ?square) (count (length$ ?safe)) (safe ?safe))))
