; Cuatro en raya, in the shape that university courses hand out: it brings its own board,
; reads the person's moves from the keyboard, and answers by asserting (Juega M column).

(deffacts tablero-inicial
   (Turno J))

(defrule turno-humano
   ?turno <- (Turno J)
   =>
   (loop-for-count (?f 1 6)
      (loop-for-count (?c 1 7)
         (if (not (any-factp ((?t Tablero)) (eq (subseq$ ?t:implied 2 3) (create$ ?f ?c)))) then
            (assert (Tablero Juego ?f ?c _)))))
   (printout t "Columna: ")
   (retract ?turno)
   (assert (Juega J (read))))

(defrule caeria "Where a disc would land."
   (declare (salience 100))
   (Tablero Juego ?f ?c _)
   (not (Tablero Juego =(+ ?f 1) ?c _))
   =>
   (assert (Caeria ?f ?c)))

(defrule tres-en-columna "Three in a column, of either side: take the fourth."
   (declare (salience 10))
   ?turno <- (Turno M)
   (Caeria ?f ?c)
   (Tablero Juego =(+ ?f 1) ?c ?marca&~_)
   (Tablero Juego =(+ ?f 2) ?c ?marca)
   (Tablero Juego =(+ ?f 3) ?c ?marca)
   =>
   (retract ?turno)
   (assert (Juega M ?c)))

(defrule centro "Otherwise, play as near the centre as there is room."
   ?turno <- (Turno M)
   (Caeria ? ?c)
   (not (Caeria ? ?otra&:(< (abs (- ?otra 4)) (abs (- ?c 4)))))
   =>
   (retract ?turno)
   (assert (Juega M ?c)))

(defrule coloca "Drop the disc, and pass the turn."
   (declare (salience 9999))
   ?jugada <- (Juega ?marca ?c)
   ?caeria <- (Caeria ?f ?c)
   ?casilla <- (Tablero Juego ?f ?c _)
   =>
   (retract ?jugada ?caeria ?casilla)
   (printout t ?marca " juega en " ?c crlf)
   (assert (Tablero Juego ?f ?c ?marca) (Turno (if (eq ?marca M) then J else M))))
