; What Hanabi asserts: all that the player to move can see, and all that has happened in public.
;
; The players are me, next, second, third and fourth, in the order of play. A card has an id from
; 1 to 50 in the order of drawing, so a higher id is a newer card. Its identity is its colour and
; rank, such as r2. Turns count from 1.

(deftemplate table "The turn that I am to take, and the tokens and cards that are left."
   (slot turn    (type INTEGER))
   (slot clues   (type INTEGER))
   (slot lives   (type INTEGER))
   (slot deck    (type INTEGER))
   (slot players (type INTEGER)))

(deftemplate firework "The highest rank that has been played in a colour, or 0."
   (slot colour)
   (slot height (type INTEGER)))

(deftemplate card "A card in a hand."
   (slot id (type INTEGER))
   (slot holder)
   (slot slot (type INTEGER))   ; 1 is the newest
   (slot identity))             ; unknown in my own hand

(deftemplate draw "A card was drawn. The deal is turn 0."
   (slot turn (type INTEGER))
   (slot by)
   (slot card (type INTEGER)))

(deftemplate spent "A card left a hand, and everyone saw it."
   (slot turn (type INTEGER))
   (slot by)
   (slot card (type INTEGER))
   (slot identity)
   (slot how (allowed-symbols played misplayed discarded)))

(deftemplate clue "A clue that was given, or one that I may give on this turn."
   (slot id)   ; the turn of a clue that was given; the move of one that I may give
   (slot turn (type INTEGER))
   (slot by)
   (slot to)
   (slot kind (allowed-symbols colour rank))
   (slot value)
   (multislot touches))
