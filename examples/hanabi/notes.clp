; What each player believes of their own cards. It rests on public facts alone, so everyone at the
; table keeps the same notes. Facts that are derived under `logical` go when their reasons go.
; include: fireworks
; memory: note

(deftemplate note "What is commonly known of a card in a hand."
   (slot card (type INTEGER))
   (slot holder)
   (slot clued (allowed-symbols no yes))
   (multislot possible)    ; the identities that the words of the clues allow
   (multislot believed))   ; those of them that the conventions allow

; In the next four, `when` is now, or the id of a clue for how things stand after it.

(deftemplate belief "A note, as it is now or as a clue leaves it."
   (slot when)
   (slot card (type INTEGER))
   (slot holder)
   (slot clued (allowed-symbols no yes))
   (multislot possible)
   (multislot believed))

(deftemplate looks "The holder takes this card to be playable, or to be trash."
   (slot when)
   (slot card (type INTEGER))
   (slot holder)
   (slot like (allowed-symbols playable trash)))

(deftemplate loaded "This player has something safe to do, and so will not discard their chop."
   (slot when)
   (slot holder))

(deftemplate chop "The card that this player discards if they have nothing better to do."
   (slot when)
   (slot card (type INTEGER))
   (slot holder))

(defrule new-card "A card that has just been drawn could be any that remains."
   (declare (salience 988))
   (clock ?turn)
   (draw (turn ?turn) (by ?holder) (card ?card))
   (remaining $?remaining)
   =>
   (bind ?any (union$ ?remaining (create$)))
   (assert (note (card ?card) (holder ?holder) (possible ?any) (believed ?any))))

(defrule spent-card "A card that has left its hand needs no note."
   (declare (salience 988))
   (clock ?turn)
   (spent (turn ?turn) (card ?card))
   ?note <- (note (card ?card))
   =>
   (retract ?note))

(defrule cross-off "No card in a hand can be one whose copies are all played or discarded."
   (declare (salience 987))
   (clock ?turn)
   (spent (turn ?turn) (identity ?identity))
   (not (remaining $? ?identity $?))
   ?note <- (note (possible $?before ?identity $?after) (believed $?believed))
   =>
   (modify ?note (possible ?before ?after) (believed (delete-member$ ?believed ?identity))))

(defrule start-afresh "The card is nothing that we believed, so only the words of the clues hold."
   (declare (salience 987))
   ?note <- (note (possible $?possible) (believed))
   =>
   (modify ?note (believed ?possible)))

(defrule recall "A player believes what the note on the card says."
   (declare (salience 980))
   (logical (note (card ?card) (holder ?holder) (clued ?clued) (possible $?p) (believed $?b)))
   =>
   (assert (belief (when now) (card ?card) (holder ?holder) (clued ?clued)
                   (possible ?p) (believed ?b))))

(defrule known-playable "Whatever this card is, it can be played."
   (declare (salience 975))
   (logical (playable $?playable)
            (belief (when ?when) (card ?card) (holder ?holder) (believed $?believed))
            (test (subsetp ?believed ?playable)))
   =>
   (assert (looks (when ?when) (card ?card) (holder ?holder) (like playable))))

(defrule good-touch "We clue only useful cards, so a card that is playable or trash is playable."
   (declare (salience 974))
   (logical (not (last-life))
            (playable $?playable)
            (useful $?useful)
            (belief (when ?when) (card ?card) (holder ?holder) (clued yes) (believed $?believed))
            (test (overlap ?believed ?playable))
            (test (not (subsetp ?believed ?playable)))
            (test (subsetp (intersection$ ?believed ?useful) ?playable)))
   =>
   (assert (looks (when ?when) (card ?card) (holder ?holder) (like playable))))

(defrule known-trash "Whatever this card is, no firework needs it."
   (declare (salience 975))
   (logical (useful $?useful)
            (belief (when ?when) (card ?card) (holder ?holder) (believed $?believed))
            (test (not (overlap ?believed ?useful))))
   =>
   (assert (looks (when ?when) (card ?card) (holder ?holder) (like trash))))

(defrule loaded "A player who knows of a playable card or of trash is loaded."
   (declare (salience 970))
   (logical (looks (when ?when) (holder ?holder)))
   =>
   (assert (loaded (when ?when) (holder ?holder))))

(defrule chop "The chop is the oldest card that no clue has touched."
   (declare (salience 970))
   (logical (belief (when ?when) (holder ?holder) (clued no) (card ?card))
            (not (belief (when ?when) (holder ?holder) (clued no) (card ?older&:(< ?older ?card)))))
   =>
   (assert (chop (when ?when) (card ?card) (holder ?holder))))
