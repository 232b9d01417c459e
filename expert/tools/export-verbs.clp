; Each of these lists has one entry for each move.
(defglobal
   ?*expert-moves* = (create$)        ; As expert-decide returns it.
   ?*expert-names* = (create$)        ; As expert-name spells it.
   ?*expert-units* = (create$)        ; The first field if each unit gets a move, and else nil.
   ?*expert-priorities* = (create$)
   ?*expert-roundings* = (create$)    ; What adding floats has lost, so that their order cannot matter.
   ?*expert-tiers* = (create$)        ; The highest salience that chose it, or nil.
   ?*expert-avoided* = (create$))

(defglobal
   ?*expert-chosen* = (create$)       ; The places of the chosen moves in those lists.
   ?*expert-salience* = 0             ; Of the rule that is firing.
   ?*expert-each* = FALSE
   ?*expert-focus* = (progn (clear-focus-stack) (focus MAIN))  ; A reset can set off auto-focus.
   ?*expert-any-move* = FALSE)        ; Without candidates, the rules may name any move.

(deffunction expert-name "Fields as one string, which is the same for 1 and 1.0, and for a and \"a\"."
   ($?fields)
   (bind ?name "")
   (foreach ?field ?fields
      (if (and (floatp ?field) (< (abs ?field) 1e15) (= ?field (integer ?field))) then
         (bind ?name (str-cat ?name " " (integer ?field)))
       else
         (bind ?name (str-cat ?name " " ?field))))
   (if ?*expert-game* then (str-replace ?name "," " ") else ?name))

(deffunction expert-fields "The words of a verb, with each fact as its key, or as its kind and key."
   (?way $?words)
   (bind ?fields (create$))
   (foreach ?word ?words
      (if (fact-addressp ?word) then
         (bind ?key (create$))
         (foreach ?slot (expert-key-slots ?word)
            (bind ?key (create$ ?key (fact-slot-value ?word ?slot))))
         (bind ?kind (if (eq ?way kind) then (fact-relation ?word) else (create$)))
         (bind ?fields (create$ ?fields ?kind ?key))
       else
         (bind ?fields (create$ ?fields ?word))))
   ?fields)

(deffunction expert-offer "Add a move to the lists, and return its place."
   ($?move)
   (bind ?*expert-moves* ?*expert-moves*
      (if (= (length$ ?move) 1) then ?move else (implode$ ?move)))
   (bind ?*expert-names* ?*expert-names* (expert-name ?move))
   (bind ?*expert-units* ?*expert-units* (if ?*expert-each* then (nth$ 1 ?move) else nil))
   (bind ?*expert-priorities* ?*expert-priorities* 0)
   (bind ?*expert-roundings* ?*expert-roundings* 0)
   (bind ?*expert-tiers* ?*expert-tiers* nil)
   (bind ?*expert-avoided* ?*expert-avoided* FALSE)
   (length$ ?*expert-moves*))

(deffunction expert-place "The place of the move that a verb names, or FALSE if it is not legal."
   ($?words)
   (foreach ?way (create$ key kind)
      (bind ?name (expert-name (expert-fields ?way ?words)))
      (bind ?place (member$ ?name ?*expert-names*))
      (if ?place then (return ?place))
      (do-for-fact ((?alias expert-alias)) (eq (expert-name ?alias:name) ?name)
         (return (member$ (expert-name ?alias:move) ?*expert-names*))))
   (if ?*expert-any-move* then
      (expert-offer (expert-fields (if (= (length$ ?words) 1) then kind else key) ?words))))

(deffunction expert-is-decided "Whether a choice above this salience stands for the unit."
   (?unit ?salience)
   (foreach ?place ?*expert-chosen*
      (if (and (eq (nth$ ?place ?*expert-units*) ?unit)
               (not (nth$ ?place ?*expert-avoided*))
               (> (nth$ ?place ?*expert-tiers*) ?salience))
       then (return TRUE)))
   FALSE)

(deffunction expert-too-late "Each rule begins with this. After a choice, no lower rule may act."
   (?salience)
   (bind ?*expert-salience* ?salience)
   (if (and (not ?*expert-each*) (expert-is-decided nil ?salience)) then (halt) (return TRUE))
   FALSE)

(deffunction expert-voted-place "As expert-place, but FALSE if the move's unit has its move already."
   ($?words)
   (bind ?place (expert-place ?words))
   (if (and ?place ?*expert-each*
            (expert-is-decided (nth$ ?place ?*expert-units*) ?*expert-salience*))
    then FALSE
    else ?place))

(deffunction expert-add (?place ?amount)
   (bind ?old (nth$ ?place ?*expert-priorities*))
   (bind ?new (+ ?old ?amount))
   (bind ?*expert-priorities* (replace$ ?*expert-priorities* ?place ?place ?new))
   (if (floatp ?new) then
      (bind ?added (- ?new ?old))
      (bind ?*expert-roundings* (replace$ ?*expert-roundings* ?place ?place
         (+ (nth$ ?place ?*expert-roundings*) (- ?old (- ?new ?added)) (- ?amount ?added))))))

(deffunction expert-keep (?place)
   (bind ?tier (nth$ ?place ?*expert-tiers*))
   (if (eq ?tier nil) then
      (bind ?tier ?*expert-salience*)
      (bind ?*expert-chosen* ?*expert-chosen* ?place))
   (bind ?*expert-tiers* (replace$ ?*expert-tiers* ?place ?place (max ?tier ?*expert-salience*))))

(deffunction expert-vote "Add the last word to a move's priority, keep the move, or drop it."
   (?has-amount ?keeps ?drops $?words)
   (bind ?last (length$ ?words))
   (bind ?place (expert-voted-place (if ?has-amount then (subseq$ ?words 1 (- ?last 1)) else ?words)))
   (if (not ?place) then (return FALSE))
   (if ?has-amount then (expert-add ?place (nth$ ?last ?words)))
   (if ?keeps then (expert-keep ?place))
   (if ?drops then (bind ?*expert-avoided* (replace$ ?*expert-avoided* ?place ?place TRUE)))
   FALSE)

(deffunction expert-best "The best moves of a unit. A chosen move ranks first, and an avoided one last."
   (?unit)
   (bind ?best (create$))
   (foreach ?own ?*expert-units*
      (if (eq ?own ?unit) then
         (bind ?rank (+ (if (nth$ ?own-index ?*expert-avoided*) then 0 else 2)
                        (if (eq (nth$ ?own-index ?*expert-tiers*) nil) then 0 else 1)))
         (bind ?total
            (+ (nth$ ?own-index ?*expert-priorities*) (nth$ ?own-index ?*expert-roundings*)))
         (if (or (= (length$ ?best) 0) (> ?rank ?top-rank) (and (= ?rank ?top-rank) (> ?total ?top)))
          then (bind ?best (create$))
               (bind ?top-rank ?rank)
               (bind ?top ?total))
         (if (and (= ?rank ?top-rank) (= ?total ?top)) then
            (bind ?best (create$ ?best (nth$ ?own-index ?*expert-moves*))))))
   ; Where the legal moves are unknown, there may well be one that is not avoided.
   (if (and ?*expert-any-move* (< ?top-rank 2)) then (create$) else ?best))

(deffunction expert-decide "Run the rules, and return the best moves. With `each`, those of every unit."
   ($?options)
   (bind ?*expert-each* (neq (member$ each ?options) FALSE))
   (delayed-do-for-all-facts ((?candidate candidate)) TRUE
      (bind ?move (create$ ?candidate:move))
      (if (not (member$ (expert-name ?move) ?*expert-names*)) then (expert-offer ?move))
      (if (and ?*expert-one-field* (<> (length$ ?move) 1)) then
         (modify ?candidate (move (implode$ ?move)))))
   (bind ?*expert-any-move* (= (length$ ?*expert-moves*) 0))
   (run)
   (expert-restore)
   (foreach ?fact (if (> (length$ ?*expert-scored*) 0) then (get-fact-list *) else (create$))
      (if (and (member$ (fact-relation ?fact) ?*expert-scored*)
               (numberp (bind ?amount (fact-slot-value ?fact chosen)))
               (<> ?amount 0)
               (bind ?place (expert-place ?fact)))
       then (expert-add ?place ?amount)))
   (bind ?best (create$))
   (foreach ?unit ?*expert-units*
      (if (= (member$ ?unit ?*expert-units*) ?unit-index) then
         (bind ?best (create$ ?best (expert-best ?unit)))))
   ?best)
