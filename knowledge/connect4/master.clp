; Connect Four by tactics first, and then by judging the position after each move.
; The weights come from `make weights`.
; include: prospects

; tune: begun-line 0 60
; tune: half-line 0 60
; tune: foothold 0 60
; tune: safe-column 0 60
; tune: good-threat 0 200
; tune: bad-threat 0 200
; tune: undercut-threat 0 200
; tune: two-storey 0 200
; tune: their-line -60 0
; tune: their-easy-line -60 0
; tune: their-foothold -60 0
; tune: their-forcing-move -200 0
; tune: their-next-good-threat -200 0
; tune: their-next-bad-threat -200 0
; tune: their-good-threat -200 0
; tune: their-near-two-storey -200 0
(defglobal
   ?*begun-line* = 9
   ?*half-line* = 20
   ?*foothold* = 8
   ?*safe-column* = 17
   ?*good-threat* = 150
   ?*bad-threat* = 47
   ?*undercut-threat* = 49
   ?*two-storey* = 10
   ?*their-line* = -10
   ?*their-easy-line* = -8
   ?*their-foothold* = -2
   ?*their-forcing-move* = -16
   ?*their-next-good-threat* = -43
   ?*their-next-bad-threat* = -20
   ?*their-good-threat* = -72
   ?*their-near-two-storey* = -7)

; Tactics

(defrule win "This completes a line of mine."
   (declare (salience 90))
   (must-block (side them) (square ?square))
   =>
   (choose ?square))

(defrule block "They would complete a line here."
   (declare (salience 80))
   (must-block (side me) (square ?square))
   =>
   (choose ?square))

(defrule never-under-their-win "They would win on the square above."
   (declare (salience 70))
   (under-win (side them) (square ?square))
   =>
   (avoid ?square))

(defrule double-threat "Make two threats at once: they can stop only one."
   (declare (salience 60))
   (double-threat (side me) (square ?square))
   =>
   (choose ?square))

(defrule allow-no-double-threat "They could then make two threats at once, and nothing stops them."
   (declare (salience 50))
   (after-sure-double-threat (move ?move) (side them) (square ?square))
   =>
   (prefer ?move -1000))

; What I have after the move

(defrule begin-lines "Each row or diagonal that only I have entered may become a win."
   (after-prospect (move ?move) (side me) (kind lacking-three) (count ?count&~0))
   =>
   (prefer ?move (* ?count ?*begun-line*)))

(defrule extend-lines "A line with two of my discs is halfway to a threat."
   (after-prospect (move ?move) (side me) (kind lacking-two) (count ?count&~0))
   =>
   (prefer ?move (* ?count ?*half-line*)))

(defrule aim-at-good-rows "Aim lines at my good rows, which are the odd ones if I began."
   (after-prospect (move ?move) (side me) (kind footholds) (count ?count&~0))
   =>
   (prefer ?move (* ?count ?*foothold*)))

(defrule keep-waiting-moves "Whoever runs out of safe columns first must open the other's win."
   (after-prospect (move ?move) (side me) (kind safe) (count ?count&~0))
   =>
   (prefer ?move (* ?count ?*safe-column*)))

(defrule threat-on-a-good-row "A threat on one of my good rows wins once the other columns are full."
   (after-waiting-win (move ?move) (side me) (row good))
   =>
   (prefer ?move ?*good-threat*))

(defrule threat-on-a-bad-row "Any threat closes the squares above it to them."
   (after-waiting-win (move ?move) (side me) (row bad))
   =>
   (prefer ?move ?*bad-threat*))

(defrule threat-above-theirs "A threat above one of theirs counts only once theirs is gone."
   (after-waiting-win (move ?move) (side me) (row undercut))
   =>
   (prefer ?move ?*undercut-threat*))

(defrule two-storey-threat "With one win on top of another, I only have to fill the column."
   (after-two-storey-win (move ?move) (side me))
   =>
   (prefer ?move ?*two-storey*))

; What they have after the move

(defrule cut-their-lines "Each row or diagonal that only they have entered may become their win."
   (after-prospect (move ?move) (side them) (kind lacking-three) (count ?count&~0))
   =>
   (prefer ?move (* ?count ?*their-line*)))

(defrule cut-lines-on-their-rows "A line on their good rows fills up for them in the endgame."
   (after-prospect (move ?move) (side them) (kind on-good-rows) (count ?count&~0))
   =>
   (prefer ?move (* ?count ?*their-easy-line*)))

(defrule deny-their-good-rows
   "Their lines should not aim at their good rows, the odd ones if they began."
   (after-prospect (move ?move) (side them) (kind footholds) (count ?count&~0))
   =>
   (prefer ?move (* ?count ?*their-foothold*)))

(defrule allow-no-forcing-move "A threat that I must answer at once lets them choose my move."
   (after-next-threat (move ?move) (side them) (kind forcing))
   =>
   (prefer ?move ?*their-forcing-move*))

(defrule allow-no-good-threat "They could answer with a threat on one of their good rows."
   (after-next-threat (move ?move) (side them) (kind good-row))
   =>
   (prefer ?move ?*their-next-good-threat*))

(defrule allow-no-bad-threat "They could answer with a threat, though on a row that is good for me."
   (after-next-threat (move ?move) (side them) (kind bad-row))
   =>
   (prefer ?move ?*their-next-bad-threat*))

(defrule undercut-their-threat
   "Their threat on one of their good rows wins the endgame, unless I make one below it."
   (after-waiting-win (move ?move) (side them) (row good))
   =>
   (prefer ?move ?*their-good-threat*))

(defrule allow-no-two-storey-threat "They are building a second win next to one that they have."
   (after-near-two-storey (move ?move) (side them))
   =>
   (prefer ?move ?*their-near-two-storey*))
