; What each clue that I may give would do. I see the cards, so I can tell if it would be read truly.
;
; (new-play CLUE)            the clue gains a play
; (played-twice CLUE CARD)   it makes a second copy look playable
; include: clues
; include: counting

(deftemplate gets-played "The clue makes a card look playable that did not."
   (slot clue)
   (slot card (type INTEGER))
   (slot identity))

(deftemplate newly-touches "The clue is the first to touch this card."
   (slot clue)
   (slot card (type INTEGER))
   (slot identity))

(deftemplate in-danger "The next player is about to discard a card that we want."
   (slot when)   ; now, or after this clue
   (slot card (type INTEGER))
   (slot as   (allowed-symbols critical playable two)))

(deftemplate next-discard "The card that the next player is about to discard."
   (slot when)
   (slot card (type INTEGER))
   (slot identity))

(defrule gets-played "After this clue the receiver would play the card."
   (declare (salience 945))
   (candidate (move ?clue))
   (looks (when ?clue) (card ?card) (like playable))
   (not (looks (when now) (card ?card) (like playable)))
   (card (id ?card) (identity ?identity))
   =>
   (assert (gets-played (clue ?clue) (card ?card) (identity ?identity))))

(defrule newly-touches "This clue touches a card that had no clue."
   (declare (salience 945))
   (candidate (move ?clue))
   (clue (id ?clue) (touches $? ?card $?))
   (note (card ?card) (clued no))
   (card (id ?card) (identity ?identity))
   =>
   (assert (newly-touches (clue ?clue) (card ?card) (identity ?identity))))

(defrule copy-is-already-promised "Another copy of the card is going to be played anyway."
   (declare (salience 944))
   (gets-played (clue ?clue) (card ?card) (identity ?identity))
   (card (id ?other&~?card) (identity ?identity))
   (looks (when now) (card ?other) (like playable))
   =>
   (assert (played-twice ?clue ?card)))

(defrule both-copies-are-promised "The clue makes two copies of one card look playable."
   (declare (salience 944))
   (gets-played (clue ?clue) (card ?card) (identity ?identity))
   (gets-played (clue ?clue) (card ?other&:(> ?other ?card)) (identity ?identity))
   =>
   (assert (played-twice ?clue ?card)))

(defrule new-play "The clue gets a playable card played that nobody was going to play."
   (declare (salience 943))
   (gets-played (clue ?clue) (card ?card) (identity ?identity))
   (playable $? ?identity $?)
   (not (played-twice ?clue ?card))
   (not (my-card (could-be ?identity)))
   =>
   (assert (new-play ?clue)))

(defrule next-discard "The next player has nothing else to do, so they will discard their chop."
   (declare (salience 945))
   (table (deck ~0))
   (chop (when ?when) (holder next) (card ?card))
   (not (loaded (when ?when) (holder next)))
   (card (id ?card) (identity ?identity))
   =>
   (assert (next-discard (when ?when) (card ?card) (identity ?identity))))

(defrule critical-on-chop "They would discard the last copy of a card that we need."
   (declare (salience 944))
   (next-discard (when ?when) (card ?card) (identity ?identity))
   (critical $? ?identity $?)
   =>
   (assert (in-danger (when ?when) (card ?card) (as critical))))

(defrule playable-on-chop "They would discard a playable card, and I know of no other copy."
   (declare (salience 943))
   (next-discard (when ?when) (card ?card) (identity ?identity))
   (playable $? ?identity $?)
   (not (card (id ~?card) (identity ?identity)))
   (not (my-card (could-be ?identity)))
   (not (in-danger (when ?when)))
   =>
   (assert (in-danger (when ?when) (card ?card) (as playable))))

(defrule two-on-chop "They would discard a 2 that we need, and I know of no other copy."
   (declare (salience 942))
   (next-discard (when ?when) (card ?card) (identity ?identity))
   (names 2 $? ?identity $?)
   (useful $? ?identity $?)
   (not (card (id ~?card) (identity ?identity)))
   (not (my-card (could-be ?identity)))
   (not (in-danger (when ?when)))
   =>
   (assert (in-danger (when ?when) (card ?card) (as two))))
