; Forks, and the moves that lead to them, for k-in-a-row games without gravity.
; include: threats

(deftemplate fork "This side would make two threats at once here."
   (slot side (allowed-symbols me them))
   (slot square)
   (multislot replies))

(deftemplate build-up "This side would force a fork by a threat here."
   (slot side (allowed-symbols me them))
   (slot square)
   (slot reply)
   (slot fork)
   (multislot needs))   ; the other squares that must stay free

(deftemplate allows-fork "It lets the opponent fork."
   (slot square))

(deftemplate allows-build-up "It lets the opponent force a fork."
   (slot square))

(defrule find-fork "Two threats start from one square."
   (declare (salience 970))
   (threat (side ?side) (square ?square) (reply ?one))
   (threat (side ?side) (square ?square) (reply ?other&:(< (str-compare ?one ?other) 0)))
   =>
   (assert (fork (side ?side) (square ?square) (replies ?one ?other))))

(defrule find-build-up "The threat opens a second line through a square that already has one."
   (declare (salience 960))
   (threat (side ?side) (square ?square) (reply ?reply))
   (open-line (side ?side) (free $?free&:(= (length$ ?free) 3)&:(member$ ?square ?free)))
   (test (not (member$ ?reply ?free)))
   (threat (side ?side) (square ?fork&~?square&:(member$ ?fork ?free))
           (reply ?last&~?reply&:(not (member$ ?last ?free))))
   ; The reply must not be a threat that draws this side away from its fork.
   (not (threat (side ~?side) (square ?reply) (reply ~?square&~?fork)))
   =>
   (assert (build-up (side ?side) (square ?square) (reply ?reply) (fork ?fork)
                     (needs ?last (delete-member$ ?free ?square ?fork)))))

(defrule find-allows-fork "My move leaves their fork whole, and forces no reply elsewhere."
   (declare (salience 950))
   (fork (side them) (square ?fork) (replies $?replies))
   (board (playable $? ?square&~?fork&:(not (member$ ?square ?replies)) $?))
   (not (threat (side me) (square ?square) (reply ~?fork)))
   =>
   (assert (allows-fork (square ?square))))

(defrule find-allows-build-up "My move leaves their build-up whole, and gives me no way out."
   (declare (salience 950))
   (build-up (side them) (square ?start) (reply ?reply) (fork ?fork) (needs $?needs))
   (board (playable $? ?square&~?start&~?reply&~?fork&:(not (member$ ?square ?needs)) $?))
   (not (threat (side me) (square ?square) (reply ~?start)))
   ; With this square, my forced reply must not become a threat of its own.
   (not (open-line (side me)
                   (free $?free&:(subsetp (create$ ?square ?reply) ?free)
                               &:(not (member$ ?start ?free))
                               &:(not (member$ ?fork ?free)))))
   =>
   (assert (allows-build-up (square ?square))))
