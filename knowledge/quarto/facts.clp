; What Quarto asserts. A piece is a number from 0 to 15, and has four of the eight traits:
; tall or short, coloured or plain, solid or hollow, square or round.

(deftemplate board "What is left to play."
   (multislot free)     ; squares
   (multislot spare))   ; pieces that are neither on the board nor in hand

(deftemplate hand "The piece to place. When a piece is to be given, there is no such fact."
   (slot piece (type INTEGER))
   (multislot traits))

(deftemplate cell "A piece on the board."
   (slot square)
   (slot piece (type INTEGER))
   (multislot traits))

(deftemplate piece "A piece and its traits. Fixed for the whole game."
   (slot number (type INTEGER))
   (multislot traits))

(deftemplate trait "The eight pieces that have a trait. Fixed for the whole game."
   (slot name)
   (multislot pieces))
