; What I alone know of my cards: the common notes, less the cards that I see in the other hands.
; include: notes

(deftemplate my-card "What one of my cards can be."
   (slot slot  (type INTEGER))
   (slot card  (type INTEGER))
   (slot clued (allowed-symbols no yes))
   (multislot could-be))

(deftemplate mine-is "What I make of one of my cards."
   (slot slot    (type INTEGER))
   (slot verdict (allowed-symbols playable trash worth-a-try)))

(deffunction percent "The share of a card's identities that are among these." (?could-be ?these)
   (div (* 100 (length$ (intersection$ ?could-be ?these))) (length$ ?could-be)))

(defrule start-counting "My cards are among those that have not been played or discarded."
   (declare (salience 949))
   (remaining $?remaining)
   =>
   (assert (unseen ?remaining)))

(defrule count-a-card "A card that I see in another hand is not in mine."
   (declare (salience 949))
   (card (id ?card) (holder ~me) (identity ?identity))
   (not (seen ?card))
   ?unseen <- (unseen $?before ?identity $?after)
   =>
   (retract ?unseen)
   (assert (seen ?card) (unseen ?before ?after)))

(defrule my-card "My card is one that the conventions allow, and of which a copy is unseen."
   (declare (salience 948))
   (unseen $?unseen)
   (card (id ?card) (holder me) (slot ?slot))
   (note (card ?card) (clued ?clued) (believed $?believed&:(overlap ?believed ?unseen)))
   =>
   (assert (my-card (slot ?slot) (card ?card) (clued ?clued)
                    (could-be (intersection$ ?believed ?unseen)))))

(defrule my-card-is-not-as-promised "I see all that it should be, so I trust only the clues' words."
   (declare (salience 948))
   (unseen $?unseen)
   (card (id ?card) (holder me) (slot ?slot))
   (note (card ?card) (clued ?clued) (possible $?possible) (believed $?believed))
   (test (not (overlap ?believed ?unseen)))
   =>
   (assert (my-card (slot ?slot) (card ?card) (clued ?clued)
                    (could-be (intersection$ ?possible ?unseen)))))

(defrule mine-is-playable "All that my card can be is playable."
   (declare (salience 947))
   (playable $?playable)
   (my-card (slot ?slot) (could-be $?could-be&:(subsetp ?could-be ?playable)))
   =>
   (assert (mine-is (slot ?slot) (verdict playable))))

(defrule mine-is-playable-by-good-touch "My card was clued, and is playable unless it is trash."
   (declare (salience 946))
   (not (last-life))
   (table (deck ~0))
   (playable $?playable)
   (useful $?useful)
   (my-card (slot ?slot) (clued yes) (could-be $?could-be&:(overlap ?could-be ?playable)))
   (test (subsetp (intersection$ ?could-be ?useful) ?playable))
   (not (mine-is (slot ?slot)))
   =>
   (assert (mine-is (slot ?slot) (verdict playable))))

(defrule mine-is-trash "No firework needs anything that my card can be."
   (declare (salience 947))
   (useful $?useful)
   (my-card (slot ?slot) (could-be $?could-be&:(not (overlap ?could-be ?useful))))
   =>
   (assert (mine-is (slot ?slot) (verdict trash))))

(defrule mine-is-worth-a-try "It may be playable, and on my last turn a misplay would end nothing."
   (declare (salience 946))
   (table (deck 0) (lives ~1))
   (playable $?playable)
   (my-card (slot ?slot) (could-be $?could-be&:(overlap ?could-be ?playable)))
   (not (mine-is (slot ?slot)))
   =>
   (assert (mine-is (slot ?slot) (verdict worth-a-try))))

(defrule lowest-rank "The lowest rank at which my card would be played."
   (declare (salience 945))
   (mine-is (slot ?slot) (verdict playable))
   (my-card (slot ?slot) (could-be $?could-be))
   (playable $?playable)
   (names ?rank&:(integerp ?rank) $?named&:(overlap ?named (intersection$ ?could-be ?playable)))
   (not (names ?lower&:(integerp ?lower)&:(< ?lower ?rank)
               $?others&:(overlap ?others (intersection$ ?could-be ?playable))))
   =>
   (assert (lowest-rank ?slot ?rank)))
