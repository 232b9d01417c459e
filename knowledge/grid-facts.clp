; What every game on a grid asserts. "me" is the side to move, also in an after- fact.

; The position

(deftemplate board "The whole position in one fact."
   (multislot mine)
   (multislot theirs)
   (multislot free))

(deftemplate cell "What stands on one square."
   (slot square)
   (slot side (allowed-symbols me them nobody))
   (slot kind)                      ; none on an empty square
   (slot forward (type INTEGER)))   ; 0 on my back row

(deftemplate pieces "Where the pieces of one side and kind stand."
   (slot side (allowed-symbols me them nobody))
   (slot kind)
   (multislot squares))

(deftemplate heading "Which way is forward for a side."
   (slot side      (allowed-symbols me them))
   (slot direction (allowed-symbols up down left right)))

; The moves of the side whose turn it is

(deftemplate motion "Where a move starts and lands."
   (slot move)
   (slot side (allowed-symbols me them))
   (slot from)   ; none for a placement or a pass
   (slot to))    ; none for a pass

(deftemplate reach "How many moves land on a square, and which squares those are."
   (slot side  (allowed-symbols me them))
   (slot moves (type INTEGER))
   (multislot squares))

(deftemplate capture "A piece that a move takes or turns over."
   (slot move)
   (slot side (allowed-symbols me them))   ; the side that moves
   (slot square)
   (slot kind)
   (slot how (allowed-symbols taken turned)))

(deftemplate ending "A move that ends the game."
   (slot move)
   (slot side   (allowed-symbols me them))
   (slot winner (allowed-symbols me them nobody)))

; The geometry, which is fixed for the whole game

(deftemplate size "The size of the board."
   (slot rows            (type INTEGER))
   (slot columns         (type INTEGER))
   (slot pieces-at-start (type INTEGER)))

(deftemplate place "Where a square lies."
   (slot square)
   (slot row    (type INTEGER))   ; 0 at the top
   (slot column (type INTEGER))   ; 0 at the left
   (slot region (allowed-symbols corner edge inner centre)))

(deftemplate region "The squares of one region. The centre is the middle half in both directions."
   (slot name (allowed-symbols corner edge inner centre))
   (multislot squares))

(deftemplate corner "A corner, and the squares that touch it."
   (slot square)
   (multislot beside)
   (multislot diagonal))

(deftemplate neighbours "The squares that touch a square."
   (slot square)
   (multislot beside)
   (multislot diagonal))

(deftemplate neighbour "The next square in one direction, as the board is drawn."
   (slot square)
   (slot direction (allowed-symbols up down left right up-left up-right down-left down-right))
   (slot to))

(deftemplate rank "The squares that lie equally far forward, for a side with this heading."
   (slot heading (allowed-symbols up down left right))
   (slot forward (type INTEGER))
   (multislot squares))

(deftemplate ray "A whole row, column or diagonal, in order."
   (slot kind (allowed-symbols row column diagonal other-diagonal))
   (multislot squares))
