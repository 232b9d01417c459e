; Hanabi by convention. Every rule adds to the priority of a move, and the highest is played.
; Roughly: save a critical card, play, give a play clue, save a 2, discard trash, discard the chop.
;
; notes.clp says what a chop is, clues.clp what a clue means, and effects.clp what it would do.
; include: effects

; The weights come from `make weights`.
; tune: play-a-playable-card 0 1060
; tune: gets-both-copies-played -1000 0
; tune: critical-save 0 2000
; tune: two-save 0 400
; tune: playable-save 0 300
; tune: exposes-a-critical-card -2000 0
; tune: exposes-a-good-card -350 0
; tune: give-a-play-clue 0 740
; tune: clue-before-the-last-round 0 600
; tune: a-clue-costs-a-token -120 0
; tune: touch-useful-cards 0 100
; tune: touch-critical-cards 0 210
; tune: bad-touch -100 0
; tune: reveal-trash 0 100
; tune: discard-trash 0 300
; tune: discard-the-chop 0 200
; tune: keep-the-other-cards -400 0
; tune: stall-at-low-pace -400 0
(defglobal
   ?*play-a-playable-card* = 821
   ?*gets-both-copies-played* = -484
   ?*critical-save* = 927
   ?*two-save* = 249
   ?*playable-save* = 211
   ?*exposes-a-critical-card* = -670
   ?*exposes-a-good-card* = -195
   ?*give-a-play-clue* = 631
   ?*clue-before-the-last-round* = 165
   ?*a-clue-costs-a-token* = -21
   ?*touch-useful-cards* = 41
   ?*touch-critical-cards* = 89
   ?*bad-touch* = -69
   ?*reveal-trash* = 6
   ?*discard-trash* = 261
   ?*discard-the-chop* = 123
   ?*keep-the-other-cards* = -31
   ?*stall-at-low-pace* = -264)

;;; Playing

(defrule play-a-playable-card "I know that this card is playable. Lower ranks go first."
   (mine-is (slot ?slot) (verdict playable))
   (lowest-rank ?slot ?rank)
   =>
   (prefer play ?slot (- ?*play-a-playable-card* (* 30 ?rank))))

(defrule play-on-the-last-turn "This is my last turn, and nothing is worth more than a point."
   (table (deck 0))
   (mine-is (slot ?slot) (verdict playable))
   =>
   (prefer play ?slot 2000))

(defrule last-turn-gamble "On my last turn a spare life is free, so I try my likeliest card."
   (mine-is (slot ?slot) (verdict worth-a-try))
   (my-card (slot ?slot) (could-be $?could-be))
   (playable $?playable)
   =>
   (prefer play ?slot (+ 1500 (percent ?could-be ?playable))))

(defrule no-blind-play "I have no reason to think that this card is playable."
   (my-card (slot ?slot))
   (not (mine-is (slot ?slot) (verdict playable|worth-a-try)))
   =>
   (avoid play ?slot)
   (prefer play ?slot -2000))   ; If every move is avoided, a misleading clue is the lesser evil.

;;; Clues that must not be given

(defrule never-mislead "The receiver would take this card for something that it is not."
   (candidate (move ?clue))
   (belief (when ?clue) (card ?card) (believed $?after))
   (card (id ?card) (identity ?identity&:(not (member$ ?identity ?after))))
   (note (card ?card) (believed $?before&:(member$ ?identity ?before)))
   =>
   (avoid ?clue))

(defrule never-cause-a-misplay "The receiver would play this card, and it is not playable."
   (gets-played (clue ?clue) (identity ?identity))
   (not (playable $? ?identity $?))
   =>
   (avoid ?clue))

(defrule gets-both-copies-played "The receiver could not tell that this is a second copy."
   (played-twice ?clue ?card)
   (belief (when ?clue) (card ?card) (believed $?believed&:(> (length$ ?believed) 1)))
   =>
   (prefer ?clue ?*gets-both-copies-played*))

;;; Save clues

(defrule critical-save "The next player would discard a critical card, and this clue stops that."
   (in-danger (when now) (card ?card) (as critical))
   (candidate (move ?clue))
   (clue (id ?clue) (to next))
   (not (in-danger (when ?clue) (card ?card)))
   =>
   (prefer ?clue ?*critical-save*))

(defrule two-save "The next player would discard the only 2 in sight, and this clue stops that."
   (in-danger (when now) (card ?card) (as two))
   (candidate (move ?clue))
   (clue (id ?clue) (to next))
   (not (in-danger (when ?clue) (card ?card)))
   =>
   (prefer ?clue ?*two-save*))

(defrule playable-save "The next player would discard a playable card, and this clue stops that."
   (in-danger (when now) (card ?card) (as playable))
   (candidate (move ?clue))
   (clue (id ?clue) (to next))
   (not (in-danger (when ?clue) (card ?card)))
   =>
   (prefer ?clue ?*playable-save*))

(defrule exposes-a-critical-card "After this clue the chop would move to a critical card."
   (candidate (move ?clue))
   (in-danger (when ?clue) (card ?card) (as critical))
   (not (in-danger (when now) (card ?card)))
   =>
   (prefer ?clue ?*exposes-a-critical-card*))

(defrule exposes-a-good-card "After this clue the chop would move to a 2 or a playable card."
   (candidate (move ?clue))
   (in-danger (when ?clue) (card ?card) (as two|playable))
   (not (in-danger (when now) (card ?card)))
   =>
   (prefer ?clue ?*exposes-a-good-card*))

;;; Play clues, and what makes one clue better than another

(defrule give-a-play-clue "This clue gets a card played."
   (new-play ?clue)
   =>
   (prefer ?clue ?*give-a-play-clue*))

(defrule clue-before-the-last-round "The next player's last turn is near, and they have no play."
   (table (deck 0|1))
   (not (looks (when now) (holder next) (like playable)))
   (new-play ?clue)
   =>
   (prefer ?clue ?*clue-before-the-last-round*))

(defrule a-clue-costs-a-token "A clue that does nothing is worse than a discard."
   (candidate (move ?clue))
   (clue (id ?clue))
   =>
   (prefer ?clue ?*a-clue-costs-a-token*))

(defrule touch-useful-cards "The clue also keeps a useful card from being discarded."
   (newly-touches (clue ?clue) (identity ?identity))
   (useful $? ?identity $?)
   =>
   (prefer ?clue ?*touch-useful-cards*))

(defrule touch-critical-cards "Touching a critical card now spares a save clue later."
   (newly-touches (clue ?clue) (identity ?identity))
   (critical $? ?identity $?)
   =>
   (prefer ?clue ?*touch-critical-cards*))

(defrule bad-touch "The clue touches trash, which its holder would keep."
   (newly-touches (clue ?clue) (card ?card) (identity ?identity))
   (not (useful $? ?identity $?))
   (not (looks (when ?clue) (card ?card) (like trash)))
   =>
   (prefer ?clue ?*bad-touch*))

(defrule reveal-trash "The clue shows the receiver a safe discard."
   (candidate (move ?clue))
   (looks (when ?clue) (card ?card) (like trash))
   (not (looks (when now) (card ?card) (like trash)))
   =>
   (prefer ?clue ?*reveal-trash*))

(defrule narrow-it-down "Each identity that the clue rules out for a card is worth a little."
   (candidate (move ?clue))
   (belief (when ?clue) (card ?card) (believed $?after))
   (note (card ?card) (believed $?before))
   (test (< (length$ ?after) (length$ ?before)))
   =>
   (prefer ?clue (- (length$ ?before) (length$ ?after))))

;;; Discarding

(defrule discard-trash "No firework needs this card."
   (table (clues ~8))
   (mine-is (slot ?slot) (verdict trash))
   =>
   (prefer discard ?slot ?*discard-trash*))

(defrule discard-the-chop "Nobody has saved my oldest unclued card, so it can go."
   (table (clues ~8))
   (chop (when now) (holder me) (card ?card))
   (my-card (slot ?slot) (card ?card))
   (not (mine-is (slot ?slot) (verdict trash)))
   =>
   (prefer discard ?slot ?*discard-the-chop*))

(defrule keep-the-other-cards "Any other discard is a sacrifice, the more so if it may be critical."
   (table (clues ~8))
   (my-card (slot ?slot) (card ?card) (could-be $?could-be))
   (not (chop (when now) (card ?card)))
   (not (mine-is (slot ?slot) (verdict trash)))
   (critical $?critical)
   (useful $?useful)
   =>
   (prefer discard ?slot (- ?*keep-the-other-cards* (* 5 (percent ?could-be ?critical)) (percent ?could-be ?useful))))

(defrule stall-at-low-pace "Few turns are left for the cards that we need, and a discard loses one."
   (table (clues ~8) (deck ?deck) (players ?players))
   (useful $?useful)
   (test (<= (+ ?deck ?players) (+ (length$ ?useful) 1)))
   (my-card (slot ?slot))
   =>
   (prefer discard ?slot ?*stall-at-low-pace*))
