; What tic-tac-toe, Connect Four and their kin assert. A square is named row,column, as in 1,1.

(deftemplate board "The whole position in one fact."
   (multislot mine)
   (multislot theirs)
   (multislot free)
   (multislot playable))   ; the free squares that a move can reach now

(deftemplate place "Where a square lies. Fixed for the whole game."
   (slot square)
   (slot row    (type INTEGER))    ; 0 at the top
   (slot column (type INTEGER))    ; 0 at the left
   (slot height (type INTEGER))    ; 1 at the bottom
   (slot above)                    ; with gravity, the square that this one opens; else none
   (slot tracks (type INTEGER)))   ; how many tracks pass through it
