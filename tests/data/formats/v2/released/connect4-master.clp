; Connect Four by tactics first, and then by judging the position after each move.
; The weights were fitted with expert tune.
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
   ?*begun-line* = 14
   ?*half-line* = 29
   ?*foothold* = 9
   ?*safe-column* = 36
   ?*good-threat* = 134
   ?*bad-threat* = 79
   ?*undercut-threat* = 40
   ?*two-storey* = 47
   ?*their-line* = -16
   ?*their-easy-line* = -13
   ?*their-foothold* = -20
   ?*their-forcing-move* = -22
   ?*their-next-good-threat* = -80
   ?*their-next-bad-threat* = -40
   ?*their-good-threat* = -40
   ?*their-near-two-storey* = -46)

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
   (after-double-threat (move ?move) (side them) (square ?square))
   (after-safe (move ?move) (side them) (square ?square))
   (not (after-must-block (move ?move) (side them) (square ~?square)))
   =>
   (prefer ?move -1000))

; What I have after the move

(defrule begin-lines "Each row or diagonal that only I have entered may become a win."
   (after-tally (move ?move) (side me) (lacking-three ?count&~0))
   =>
   (prefer ?move (* ?count ?*begun-line*)))

(defrule extend-lines "A line with two of my discs is halfway to a threat."
   (after-tally (move ?move) (side me) (lacking-two ?count&~0))
   =>
   (prefer ?move (* ?count ?*half-line*)))

(defrule aim-at-good-rows "My lines should end on the rows that the endgame gives to me."
   (after-tally (move ?move) (side me) (footholds ?count&~0))
   =>
   (prefer ?move (* ?count ?*foothold*)))

(defrule keep-waiting-moves "Whoever runs out of safe columns first must open the other's win."
   (after-tally (move ?move) (side me) (safe ?count&~0))
   =>
   (prefer ?move (* ?count ?*safe-column*)))

(defrule threat-on-a-good-row "A threat on my own row wins the endgame."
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
   (after-tally (move ?move) (side them) (lacking-three ?count&~0))
   =>
   (prefer ?move (* ?count ?*their-line*)))

(defrule cut-lines-on-their-rows "They fill a line on their own rows just by waiting."
   (after-tally (move ?move) (side them) (on-good-rows ?count&~0))
   =>
   (prefer ?move (* ?count ?*their-easy-line*)))

(defrule deny-their-good-rows
   "Their lines should not end on the rows that the endgame gives to them."
   (after-tally (move ?move) (side them) (footholds ?count&~0))
   =>
   (prefer ?move (* ?count ?*their-foothold*)))

(defrule allow-no-forcing-move "A threat that I must answer at once lets them choose my move."
   (after-next-threat (move ?move) (side them) (kind forcing))
   =>
   (prefer ?move ?*their-forcing-move*))

(defrule allow-no-good-threat "They could answer with a threat on their own row."
   (after-next-threat (move ?move) (side them) (kind good-row))
   =>
   (prefer ?move ?*their-next-good-threat*))

(defrule allow-no-bad-threat "They could answer with a threat on my row."
   (after-next-threat (move ?move) (side them) (kind bad-row))
   =>
   (prefer ?move ?*their-next-bad-threat*))

(defrule undercut-their-threat
   "Their threat on their own row wins the endgame, unless I make one below it."
   (after-waiting-win (move ?move) (side them) (row good))
   =>
   (prefer ?move ?*their-good-threat*))

(defrule allow-no-two-storey-threat "They are building a second win next to one that they have."
   (after-near-two-storey (move ?move) (side them))
   =>
   (prefer ?move ?*their-near-two-storey*))
