; What every game on a grid asserts.

(deftemplate square "One square of the board."
   (slot coord_x (type INTEGER))    ; row, 0 at the top
   (slot coord_y (type INTEGER))    ; column
   (slot type    (type INTEGER))    ; 0 empty, 1 the opponent's, 2 mine; in Quarto, 1 is any piece
   (slot chosen  (type INTEGER)))   ; priority, starts at 0; the highest is played

(deftemplate track "Squares that make a win when they are filled. Fixed for the whole game."
   (slot kind (allowed-symbols row column diagonal other-diagonal))
   (multislot squares))
