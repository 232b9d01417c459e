; Whose turn it is. Any game asserts these for a rule base that includes this file.

(deftemplate side-to-move "It is this side's turn. That is me, except in a position after a move."
   (slot side (allowed-symbols me them chance)))

(deftemplate game-over "The game has ended. That can be so only in a position after a move."
   (slot winner (allowed-symbols me them nobody)))
