; The three verbs. Every rule base has them without asking.
;
; A move is written as in the game's notation (1,1), as its parts (?row ?column), or as the
; address of its fact (?s, after ?s <- (square ...)). Unlike modify, a verb re-triggers no rule.

(deffunction prefer "Add to a move's priority, and go on. The amount comes last."
   (?move ?amount $?more)
   (expert-prefer ?move ?amount ?more))

(deffunction choose "Keep a move. The other rules of this salience still fire; lower ones don't."
   (?move $?more)
   (expert-choose ?move ?more))

(deffunction avoid "Drop a move, unless every move still in the running is avoided."
   (?move $?more)
   (expert-avoid ?move ?more))
