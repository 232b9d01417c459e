; Traps: pieces after whose every placement no safe piece is left to give.
; include: outlook

; Names for suggested rules
; suggest: trap give-a-trap
; suggest: sets-trap set-a-trap
; suggest: not allows-trap give-no-trap
; suggest: not walks-into-trap stay-out-of-traps
; suggest: odd-safe leave-an-odd-number
; suggest: not odd-safe leave-an-even-number

(deftemplate trap "The piece is a trap. Wherever the opponent puts it, they have no safe piece to give."
   (slot piece))

(deftemplate sets-trap "It leaves me a trap to give."
   (slot square))

(deftemplate allows-trap "The piece lets the opponent set a trap."
   (slot piece))

(deftemplate walks-into-trap "It leaves only pieces that let the opponent set a trap."
   (slot square))

(deftemplate odd-safe "It leaves an odd number of safe pieces."
   (slot square))

; These functions picture placements that have not been made: ?placed lists their squares, and
; ?traits the four traits of each piece in turn. Tracks that are still empty are passed over.

(deffunction traits-of (?number)
   (do-for-fact ((?piece piece)) (= ?piece:number ?number) ?piece:traits))

(deffunction safe-after "The pieces that are safe to give after those placements."
   (?placed ?traits ?pieces)
   (bind ?deadly (create$))
   (do-for-all-facts ((?line line)) (= 1 (length$ (difference$ ?line:free ?placed)))
      (bind ?shared ?line:shared)
      (foreach ?square (intersection$ ?line:free ?placed)
         (bind ?last (* 4 (member$ ?square ?placed)))
         (bind ?shared (intersection$ ?shared (subseq$ ?traits (- ?last 3) ?last))))
      (bind ?deadly ?deadly ?shared))
   (without-traits ?pieces ?deadly))

(deffunction is-trap "After those placements, no square for this piece leaves a safe one."
   (?placed ?traits ?piece ?free ?spare)
   (bind ?traits ?traits (traits-of ?piece))
   (bind ?others (delete-member$ ?spare ?piece))
   (foreach ?square (difference$ ?free ?placed)
      (if (> (length$ (safe-after (create$ ?placed ?square) ?traits ?others)) 0) then
         (return FALSE)))
   (> (length$ ?others) 0))

(deffunction has-trap "After those placements, one of the safe pieces is a trap."
   (?placed ?traits ?free ?spare)
   (foreach ?piece (safe-after ?placed ?traits ?spare)
      (if (is-trap ?placed ?traits ?piece ?free ?spare) then (return TRUE)))
   FALSE)

(deffunction lets-them-trap "After those placements, this piece can be placed to set a trap."
   (?placed ?traits ?piece ?free ?spare)
   (bind ?traits ?traits (traits-of ?piece))
   (foreach ?square (difference$ ?free ?placed)
      (if (has-trap (create$ ?placed ?square) ?traits ?free (delete-member$ ?spare ?piece)) then
         (return TRUE)))
   FALSE)

(defrule find-trap "Try each safe piece on every square; late in the game, one step further."
   (declare (salience 960))
   (board (free $?free) (spare $?spare))
   (not (hand))
   (piece (number ?piece&:(member$ ?piece ?spare)))
   (not (deadly (piece ?piece)))
   =>
   (if (is-trap (create$) (create$) ?piece ?free ?spare)
      then (assert (trap (piece ?piece)))
      else (if (and (<= (length$ ?free) 10)
                    (lets-them-trap (create$) (create$) ?piece ?free ?spare))
              then (assert (allows-trap (piece ?piece))))))

(defrule find-trap-square "After each placement, try each piece that is then safe."
   (declare (salience 960))
   (outlook (square ?square) (count ?count&:(< 0 ?count 9)))
   (hand (traits $?traits))
   (board (free $?free) (spare $?spare))
   =>
   (if (has-trap (create$ ?square) ?traits ?free ?spare) then
      (assert (sets-trap (square ?square)))))

(defrule find-walk-into-trap "After each placement, look for a safe piece that sets no trap for me."
   (declare (salience 955))
   (board (free $?free&:(<= (length$ ?free) 9)) (spare $?spare))
   (not (sets-trap))
   (outlook (square ?square) (count ~0) (safe $?safe))
   (hand (traits $?traits))
   =>
   (bind ?escapes FALSE)
   (foreach ?piece ?safe
      (if (not (lets-them-trap (create$ ?square) ?traits ?piece ?free ?spare)) then
         (bind ?escapes TRUE)
         (break)))
   (if (not ?escapes) then (assert (walks-into-trap (square ?square)))))

(defrule find-odd-safe "If we then take turns to give the safe pieces, the last one is mine."
   (declare (salience 950))
   (outlook (square ?square) (count ?count&:(oddp ?count)))
   =>
   (assert (odd-safe (square ?square))))
