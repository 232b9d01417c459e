; Lines, for any k-in-a-row game.

(deftemplate line "A line of this kind. It is a track, with the marks on it counted."
   (slot kind   (allowed-symbols row column diagonal other-diagonal))
   (slot mine   (type INTEGER))   ; how many of its squares each side holds
   (slot theirs (type INTEGER))
   (multislot free))

(defrule count-line "Count the marks on each track."
   (declare (salience 1000))
   (board (mine $?mine) (theirs $?theirs) (free $?free))
   (track (kind ?kind) (squares $?squares))
   =>
   (assert (line (kind ?kind)
                 (mine (length$ (intersection$ ?squares ?mine)))
                 (theirs (length$ (intersection$ ?squares ?theirs)))
                 (free (intersection$ ?squares ?free)))))
