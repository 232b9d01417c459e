; Follows the game turn by turn, and knows which cards are playable, useful and critical.
;
; A clue means what it meant when it was given, so the libraries go through the turns in order.
; (clock TURN) is the turn that they have reached. Memory saves them from starting at the deal.
;
; (needs COLOUR IDENTITY...)   what a firework still needs and can get, lowest first
; (remaining IDENTITY...)      the cards in the hands and the deck, once for each copy
; (last-copies IDENTITY...)    the identities that have no spare copy
; (playable IDENTITY...), (useful IDENTITY...) and (critical IDENTITY...) follow from those.
; memory: clock needs remaining last-copies

(deffacts identities "The cards that each clue names."
   (names red r1 r2 r3 r4 r5)
   (names yellow y1 y2 y3 y4 y5)
   (names green g1 g2 g3 g4 g5)
   (names white w1 w2 w3 w4 w5)
   (names blue b1 b2 b3 b4 b5)
   (names 1 r1 y1 g1 w1 b1)
   (names 2 r2 y2 g2 w2 b2)
   (names 3 r3 y3 g3 w3 b3)
   (names 4 r4 y4 g4 w4 b4)
   (names 5 r5 y5 g5 w5 b5))

(deffunction overlap "Whether two lists have a member in common." (?these ?those)
   (> (length$ (intersection$ ?these ?those)) 0))

(defrule new-game "Every firework needs all five ranks, and only the 5s have no second copy."
   (declare (salience 1000))
   (not (clock ?))
   =>
   (assert (clock 0)
           (needs red r1 r2 r3 r4 r5)
           (needs yellow y1 y2 y3 y4 y5)
           (needs green g1 g2 g3 g4 g5)
           (needs white w1 w2 w3 w4 w5)
           (needs blue b1 b2 b3 b4 b5)
           (last-copies r5 y5 g5 w5 b5)
           (remaining r1 r1 r1 r2 r2 r3 r3 r4 r4 r5
                      y1 y1 y1 y2 y2 y3 y3 y4 y4 y5
                      g1 g1 g1 g2 g2 g3 g3 g4 g4 g5
                      w1 w1 w1 w2 w2 w3 w3 w4 w4 w5
                      b1 b1 b1 b2 b2 b3 b3 b4 b4 b5)))

(defrule one-copy-fewer "A card that is played or discarded is in no hand and not in the deck."
   (declare (salience 995))
   (clock ?turn)
   (spent (turn ?turn) (identity ?identity))
   (not (counted ?turn))
   ?remaining <- (remaining $?before ?identity $?after)
   =>
   (retract ?remaining)
   (assert (counted ?turn) (remaining ?before ?after)))

(defrule firework-grows "Once a card is played, its firework needs the next."
   (declare (salience 990))
   (clock ?turn)
   (spent (turn ?turn) (identity ?identity) (how played))
   ?needs <- (needs ?colour ?identity $?higher)
   =>
   (retract ?needs)
   (assert (needs ?colour ?higher)))

(defrule last-copy "One copy of the discarded card is left."
   (declare (salience 990))
   (clock ?turn)
   (spent (turn ?turn) (identity ?identity) (how ~played))
   (remaining $? ?identity $?)
   (not (remaining $? ?identity ?identity $?))
   ?last <- (last-copies $?others&:(not (member$ ?identity ?others)))
   =>
   (retract ?last)
   (assert (last-copies ?others ?identity)))

(defrule firework-is-cut-short "With every copy of a card lost, the higher ones are trash."
   (declare (salience 990))
   (clock ?turn)
   (spent (turn ?turn) (identity ?identity) (how ~played))
   (not (remaining $? ?identity $?))
   ?needs <- (needs ?colour $?lower ?identity $?)
   =>
   (retract ?needs)
   (assert (needs ?colour ?lower)))

(defrule two-strikes "After two misplays, a third would lose the game."
   (declare (salience 990))
   (spent (turn ?first) (how misplayed))
   (spent (turn ?second&:(> ?second ?first)) (how misplayed))
   (clock ?turn&:(>= ?turn ?second))
   =>
   (assert (last-life)))

(defrule playable-and-useful "A card is useful if a firework needs it, and playable if next."
   (declare (salience 985))
   (logical (needs red $?r)
            (needs yellow $?y)
            (needs green $?g)
            (needs white $?w)
            (needs blue $?b))
   =>
   (assert (useful ?r ?y ?g ?w ?b)
           (playable (first$ ?r) (first$ ?y) (first$ ?g) (first$ ?w) (first$ ?b))))

(defrule critical "The last copy of a useful card is critical."
   (declare (salience 985))
   (logical (useful $?useful)
            (last-copies $?last))
   =>
   (assert (critical (intersection$ ?useful ?last))))

(defrule next-turn "All that happened on this turn is understood."
   (declare (salience 950))
   ?clock <- (clock ?turn)
   (table (turn ?now&:(< ?turn ?now)))
   =>
   (retract ?clock)
   (assert (clock (+ ?turn 1))))
