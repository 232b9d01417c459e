; What a clue means. The same rules read the clues that were given and those that I might give, so
; the giver and the receiver cannot disagree. The meanings are tried from the top down.
; A meaning narrows what the receiver believes of the card that it is about.
; include: notes

(deftemplate meaning "How the receiver reads a clue, and the card that it is about."
   (slot clue)
   (slot is   (allowed-symbols fix fill-in save play))
   (slot card (type INTEGER)))

(deftemplate focus-candidate "A card that the clue could be asking its holder to play."
   (slot clue)
   (slot card (type INTEGER)))

;;; What the clue says

(defrule touched "A card that the clue touches has that colour or rank."
   (declare (salience 982))
   (clock ?turn)
   (clue (turn ?turn) (id ?clue) (value ?value) (touches $? ?card $?))
   (names ?value $?named)
   (note (card ?card) (holder ?holder) (possible $?possible) (believed $?believed))
   =>
   (assert (belief (when ?clue) (card ?card) (holder ?holder) (clued yes)
                   (possible (intersection$ ?possible ?named))
                   (believed (intersection$ ?believed ?named)))))

(defrule not-touched "The other cards in that hand do not have that colour or rank."
   (declare (salience 982))
   (clock ?turn)
   (clue (turn ?turn) (id ?clue) (to ?holder) (value ?value) (touches $?touched))
   (names ?value $?named)
   (note (card ?card&:(not (member$ ?card ?touched))) (holder ?holder) (clued ?clued)
         (possible $?possible) (believed $?believed))
   =>
   (assert (belief (when ?clue) (card ?card) (holder ?holder) (clued ?clued)
                   (possible (difference$ ?possible ?named))
                   (believed (difference$ ?believed ?named)))))

;;; What the clue implies

(defrule fix-clue "A clue that contradicts what was believed of a card only corrects that."
   (declare (salience 981))
   ?belief <- (belief (when ?clue) (card ?card) (possible $?possible) (believed))
   =>
   (modify ?belief (believed ?possible))
   (assert (meaning (clue ?clue) (is fix) (card ?card))))

(defrule fix-clue-stops-a-play "A clue that stops a card from being played means no more."
   (declare (salience 968))
   (clock ?turn)
   (clue (turn ?turn) (id ?clue) (to ?holder))
   (looks (when now) (holder ?holder) (card ?card) (like playable))
   (not (looks (when ?clue) (card ?card) (like playable)))
   (not (meaning (clue ?clue)))
   =>
   (assert (meaning (clue ?clue) (is fix) (card ?card))))

(defrule fill-in-clue "A clue whose very words make a card playable promises nothing else."
   (declare (salience 966))
   (clock ?turn)
   (clue (turn ?turn) (id ?clue) (touches $? ?card $?))
   (not (meaning (clue ?clue)))
   (not (looks (when now) (card ?card) (like playable)))
   (playable $?playable)
   (belief (when ?clue) (card ?card) (believed $?believed&:(subsetp ?believed ?playable)))
   =>
   (assert (meaning (clue ?clue) (is fill-in) (card ?card))))

(defrule save-clue "A rank clue on a chop about to go says that it is critical, a 2, or playable."
   (declare (salience 964))
   (clock ?turn)
   (clue (turn ?turn) (id ?clue) (kind rank) (to ?holder) (touches $? ?card $?))
   (chop (when now) (card ?card))
   (not (loaded (when now) (holder ?holder)))
   (not (meaning (clue ?clue)))
   (worth-saving $?worth)
   (playable $?playable)
   ?belief <- (belief (when ?clue) (card ?card) (believed $?believed&:(overlap ?believed ?worth)))
   =>
   (assert (meaning (clue ?clue) (is save) (card ?card)))
   (modify ?belief (believed (intersection$ ?believed (create$ ?worth ?playable)))))

(defrule worth-saving "We save critical cards, and 2s that are still needed."
   (declare (salience 984))
   (logical (critical $?critical)
            (useful $?useful))
   (names 2 $?twos)
   =>
   (assert (worth-saving (union$ ?critical (intersection$ ?twos ?useful)))))

(defrule could-be-the-focus "The clue touches a card that may be playable, and did not look it."
   (declare (salience 962))
   (clock ?turn)
   (clue (turn ?turn) (id ?clue) (touches $? ?card $?))
   (not (meaning (clue ?clue)))
   (not (looks (when now) (card ?card) (like playable)))
   (playable $?playable)
   (belief (when ?clue) (card ?card) (believed $?believed&:(overlap ?believed ?playable)))
   =>
   (assert (focus-candidate (clue ?clue) (card ?card))))

(defrule focus "The focus is the newest touched card that may be playable."
   (declare (salience 960))
   (focus-candidate (clue ?clue) (card ?card))
   (not (focus-candidate (clue ?clue) (card ?newer&:(> ?newer ?card))))
   =>
   (assert (focus ?clue ?card)))

(defrule play-clue "Any other clue says that its focus is playable."
   (declare (salience 960))
   (focus ?clue ?card)
   (not (meaning (clue ?clue)))
   (playable $?playable)
   ?belief <- (belief (when ?clue) (card ?card) (believed $?believed))
   =>
   (assert (meaning (clue ?clue) (is play) (card ?card)))
   (modify ?belief (believed (intersection$ ?believed ?playable))))

(defrule take-note "The clue was given, so everyone writes down what it told."
   (declare (salience 998))
   (clock ?turn)
   (clue (turn =(- ?turn 1)) (id ?clue))
   ?belief <- (belief (when ?clue) (card ?card) (clued ?clued) (possible $?p) (believed $?b))
   ?note <- (note (card ?card))
   =>
   (retract ?belief)
   (modify ?note (clued ?clued) (possible ?p) (believed ?b)))
