; These count as expert does in Python. Tests on generated rules hold the two together.

; Each of these lists has one entry for each move.
(defglobal
   ?*expert-moves* = (create$)        ; As expert-decide returns it.
   ?*expert-labels* = (create$)       ; As expert-label spells it. No two are the same.
   ?*expert-names* = (create$)        ; As expert-name spells it, or FALSE if a later move took it.
   ?*expert-units* = (create$)        ; The label of its unit if each unit gets a move, and else nil.
   ?*expert-priorities* = (create$)
   ?*expert-roundings* = (create$)    ; What adding floats has lost, so that their order cannot matter.
   ?*expert-tiers* = (create$)        ; The highest salience that chose it, or nil.
   ?*expert-avoided* = (create$))

; In each of these tables a string is followed by its value.
(defglobal
   ?*expert-short-names* = (create$)  ; The place of the move, or FALSE if the name fits two.
   ?*expert-objects* = (create$)      ; The fact that has this template and these fields.
   ?*expert-naming-slots* = (create$) ; By template, slots that hold the parts of a move.
   ?*expert-voted-through* = (create$))  ; By rule and words, the indices of the first facts.

(defglobal
   ?*expert-chosen* = (create$)       ; The places of the chosen moves in the lists.
   ?*expert-given* = (create$)        ; The facts, before any rule has fired.
   ?*expert-last-given* = 0           ; The highest index among them.
   ?*expert-lengths* = (create$)      ; Each number of parts that a move has. An object is one part.
   ?*expert-sets-tried* = 0
   ?*expert-rule* = nil               ; The rule that is firing.
   ?*expert-salience* = 0
   ?*expert-each* = FALSE
   ?*expert-any-move* = FALSE)        ; Without candidates, the rules may name any move.

; Spelling

(deffunction expert-look-up (?key ?table)
   (bind ?at (member$ ?key ?table))
   (if ?at then (nth$ (+ ?at 1) ?table)))

(deffunction expert-digits "A float with all its digits. CLIPS itself writes only 15."
   (?number)
   (foreach ?text (create$ (str-cat ?number) (format nil "%.16g" ?number))
      (if (eq (string-to-field ?text) ?number) then (return (sym-cat ?text))))
   (sym-cat (format nil "%#.17g" ?number)))

(deffunction expert-label "Fields as one string, which tells any two moves apart."
   ($?fields)
   (foreach ?field ?fields
      (if (floatp ?field) then
         (bind ?fields (replace$ ?fields ?field-index ?field-index (expert-digits ?field)))))
   (implode$ ?fields))

(deffunction expert-name "As expert-label, but the same for 1 and 1.0, and for a and \"a\"."
   ($?fields)
   (bind ?name (create$))
   (foreach ?each ?fields
      (bind ?field (if (instance-namep ?each) then (instance-name-to-symbol ?each) else ?each))
      (bind ?name ?name
         (if (symbolp ?field) then (str-cat ?field)
          else (if (not (floatp ?field)) then ?field
          else (if (and (< (abs ?field) 9e18) (= ?field (integer ?field))) then (integer ?field)
          else (expert-digits ?field))))))
   (implode$ ?name))

(deffunction expert-words "The parts of a move that is written as one piece of text, such as 1,2."
   ($?fields)
   (if (or (<> (length$ ?fields) 1) (not (lexemep (nth$ 1 ?fields)))) then (return ?fields))
   (bind ?text (nth$ 1 ?fields))
   (foreach ?mark (if ?*expert-game* then (create$ "," "(" ")") else (create$))
      (bind ?text (str-replace ?text ?mark " ")))
   (explode$ (str-cat ?text)))

(deffunction expert-values (?fact ?slots)
   (bind ?values (create$))
   (foreach ?slot ?slots
      (bind ?values ?values (fact-slot-value ?fact ?slot)))
   ?values)

(deffunction expert-slots (?fact)
   (delete-member$ (fact-slot-names ?fact) chosen))

(deffunction expert-key "The fields by which a fact names a move."
   (?fact)
   (bind ?slots (expert-key-slots (fact-relation ?fact)))
   (expert-values ?fact (if ?slots then ?slots else (expert-slots ?fact))))

(deffunction expert-fields "The words of a verb, with each fact as its key."
   (?words)
   (bind ?fields (create$))
   (foreach ?word ?words
      (bind ?fields ?fields (if (fact-addressp ?word) then (expert-key ?word) else ?word)))
   ?fields)

; The legal moves, and their names

(deffunction expert-given-facts (?relation)
   (bind ?facts (create$))
   (foreach ?fact ?*expert-given*
      (if (eq (fact-relation ?fact) ?relation) then (bind ?facts ?facts ?fact)))
   ?facts)

(deffunction expert-has-objects "Whether there are such facts. They are listed when first asked for."
   (?relation)
   (bind ?heading (str-cat ?relation))
   (if (not (member$ ?heading ?*expert-objects*)) then
      (bind ?facts (expert-given-facts ?relation))
      (bind ?*expert-objects* ?*expert-objects* ?heading (> (length$ ?facts) 0))
      (foreach ?fact ?facts
         (bind ?*expert-objects* ?*expert-objects*
            (expert-name ?relation (expert-values ?fact (expert-slots ?fact))) ?fact)))
   (expert-look-up ?heading ?*expert-objects*))

(deffunction expert-object "If these fields begin with an object, their number and then its key."
   (?fields)
   (bind ?width (expert-width (nth$ 1 ?fields)))
   (if (not ?width) then (return FALSE))
   (if (not (expert-has-objects (nth$ 1 ?fields))) then
      (return (if (> (length$ ?fields) ?width) then
         (create$ (+ ?width 1) (subseq$ ?fields 2 (+ ?width 1))))))
   (while (> (length$ ?fields) 1)
      (bind ?fact (expert-look-up (expert-name ?fields) ?*expert-objects*))
      (if ?fact then (return (create$ (length$ ?fields) (expert-key ?fact))))
      (bind ?fields (subseq$ ?fields 1 (- (length$ ?fields) 1))))
   FALSE)

(deffunction expert-add-name "A short name that fits two moves fits neither."
   (?place $?fields)
   (bind ?name (expert-name ?fields))
   (bind ?at (member$ ?name ?*expert-short-names*))
   (if (not ?at) then
      (bind ?*expert-short-names* ?*expert-short-names* ?name ?place)
    else
      (if (neq (nth$ (+ ?at 1) ?*expert-short-names*) ?place) then
         (bind ?*expert-short-names* (replace$ ?*expert-short-names* (+ ?at 1) (+ ?at 1) FALSE)))))

(deffunction expert-add-move "Add a move to the lists, and return its place."
   (?move ?label ?name ?unit)
   (bind ?*expert-moves* ?*expert-moves* (if (= (length$ ?move) 1) then ?move else (implode$ ?move)))
   (bind ?*expert-labels* ?*expert-labels* ?label)
   (bind ?*expert-names* ?*expert-names* ?name)
   (bind ?*expert-units* ?*expert-units* (if ?*expert-each* then (expert-label ?unit) else nil))
   (bind ?*expert-priorities* ?*expert-priorities* 0)
   (bind ?*expert-roundings* ?*expert-roundings* 0)
   (bind ?*expert-tiers* ?*expert-tiers* nil)
   (bind ?*expert-avoided* ?*expert-avoided* FALSE)
   (length$ ?*expert-moves*))

(deffunction expert-name-objects "Name a move by its objects' fields or first fields. Return its unit."
   (?place ?move)
   (bind ?unit (first$ ?move))
   (bind ?keys (create$))
   (bind ?firsts (create$))
   (bind ?rest ?move)
   (bind ?parts 0)
   (while (> (length$ ?rest) 0)
      (bind ?object (expert-object ?rest))
      (bind ?size (if ?object then (nth$ 1 ?object) else 1))
      (bind ?key (if ?object then (rest$ ?object) else (first$ ?rest)))
      (if (and ?object (eq ?rest ?move)) then
         (bind ?unit (subseq$ ?move 1 ?size))
         (if (eq ?unit ?move) then
            (bind ?unit (first$ ?key))
            (expert-add-name ?place (first$ ?move) ?key)))
      (bind ?parts (+ ?parts 1))
      (bind ?keys ?keys ?key)
      (bind ?firsts ?firsts (first$ ?key))
      (bind ?rest (subseq$ ?rest (+ ?size 1) (length$ ?rest))))
   (if (not (member$ ?parts ?*expert-lengths*)) then (bind ?*expert-lengths* ?*expert-lengths* ?parts))
   (if (neq ?keys ?move) then
      (expert-add-name ?place ?keys)
      (expert-add-name ?place ?firsts))
   ?unit)

(deffunction expert-offer "Add a legal move. Return FALSE if it is there already."
   (?move)
   (bind ?label (expert-label ?move))
   (if (member$ ?label ?*expert-labels*) then (return FALSE))
   (bind ?name (expert-name ?move))
   (if (bind ?taken (member$ ?name ?*expert-names*)) then
      (bind ?*expert-names* (replace$ ?*expert-names* ?taken ?taken FALSE)))
   (bind ?place (+ (length$ ?*expert-moves*) 1))
   (if ?*expert-text-moves* then (expert-add-name ?place (expert-words ?move)))
   (expert-add-move ?move ?label ?name
      (if ?*expert-game* then (first$ ?move) else (expert-name-objects ?place ?move))))

(deffunction expert-holds-moves "Whether these slots tell the facts apart, and hold every move."
   (?facts ?slots)
   (bind ?keys (create$))
   (foreach ?fact ?facts
      (foreach ?slot ?slots
         (if (multifieldp (fact-slot-value ?fact ?slot)) then (return FALSE)))
      (bind ?key (expert-name (expert-values ?fact ?slots)))
      (if (member$ ?key ?keys) then (return FALSE))
      (bind ?keys ?keys ?key))
   (subsetp (delete-member$ ?*expert-names* FALSE) ?keys))

(deffunction expert-try-slots "Note each way to add so many slots that holds the moves, of the first 1000."
   (?facts ?taken ?slots ?more)
   (if (= ?more 0) then
      (bind ?*expert-sets-tried* (+ ?*expert-sets-tried* 1))
      (if (expert-holds-moves ?facts ?taken) then
         (bind ?*expert-naming-slots* ?*expert-naming-slots*
            (str-cat (fact-relation (nth$ 1 ?facts))) (implode$ ?taken)))
      (return))
   (while (and (>= (length$ ?slots) ?more) (< ?*expert-sets-tried* 1000))
      (expert-try-slots ?facts (create$ ?taken (first$ ?slots)) (rest$ ?slots) (- ?more 1))
      (bind ?slots (rest$ ?slots))))

(deffunction expert-find-naming-slots "Find how the host's facts of a template stand for moves."
   (?relation ?length)
   (bind ?facts (create$))
   (foreach ?fact (expert-given-facts ?relation)
      (if (> (fact-index ?fact) ?*expert-initial-facts*) then (bind ?facts ?facts ?fact)))
   (if (= (length$ ?facts) 0) then (return))
   (bind ?slots (expert-key-slots ?relation))
   (if (not ?slots) then (bind ?slots (expert-slots (nth$ 1 ?facts))))
   (bind ?*expert-sets-tried* 0)
   (if (and (eq ?relation square) (= ?length 2) (subsetp ?*expert-coordinates* ?slots))
    then (bind ?*expert-naming-slots* ?*expert-naming-slots*
            "square" (implode$ ?*expert-coordinates*))
    else (expert-try-slots ?facts (create$) ?slots ?length)))

(deffunction expert-assert-candidates "Two moves may look alike as one field. The copies go in last."
   (?fields)
   (bind ?copies (create$))
   (foreach ?field ?fields
      (if (any-factp ((?each candidate)) (member$ ?field (create$ ?each:move)))
       then (bind ?copies ?copies ?field)
       else (assert (candidate (move ?field)))))
   (bind ?duplication (set-fact-duplication TRUE))
   (foreach ?field ?copies (assert (candidate (move ?field))))
   (set-fact-duplication ?duplication))

(deffunction expert-read-candidates ()
   (bind ?old (create$))
   (bind ?new (create$))
   (foreach ?candidate (find-all-facts ((?each candidate)) TRUE)
      (bind ?move (create$ (fact-slot-value ?candidate move)))
      (bind ?place (expert-offer ?move))
      ; A long move becomes one field. The later ones go in again too, to keep the order of firing.
      (if (and ?*expert-one-field* (or (<> (length$ ?move) 1) (> (length$ ?old) 0))) then
         (bind ?old ?old ?candidate)
         (if ?place then
            (bind ?new ?new (if (= (length$ ?move) 1) then ?move else (expert-label ?move))))))
   (bind ?*expert-any-move* (= (length$ ?*expert-moves*) 0))
   (if (= (length$ ?*expert-lengths*) 1) then
      (foreach ?relation ?*expert-addressed*
         (expert-find-naming-slots ?relation (nth$ 1 ?*expert-lengths*))))
   (bind ?*expert-given* (create$))
   (foreach ?candidate ?old (retract ?candidate))
   (expert-assert-candidates ?new))

; The move that a verb names

(deffunction expert-named "The place of the move that has this name, or FALSE."
   ($?fields)
   (bind ?name (expert-name ?fields))
   (if (bind ?place (member$ ?name ?*expert-names*)) then (return ?place))
   (if (bind ?place (expert-look-up ?name ?*expert-short-names*)) then (return ?place))
   (if (and (= (length$ ?fields) 1) (stringp (nth$ 1 ?fields))) then
      (bind ?place (member$ (nth$ 1 ?fields) ?*expert-labels*))
      ; Only a move of several fields goes by its label, so "1" is not 1.
      (if (and ?place (eq (nth$ ?place ?*expert-moves*) (implode$ (explode$ (nth$ 1 ?fields)))))
       then (return ?place)))
   FALSE)

(deffunction expert-alias-name "In a game, an alias such as 5 3 may be written 5,3 too."
   ($?fields)
   (expert-name
      (if (and ?*expert-game* (str-index "," (implode$ ?fields))) then (expert-words ?fields)
       else ?fields)))

(deffunction expert-known "As expert-named, with the aliases."
   ($?fields)
   (if (bind ?place (expert-named ?fields)) then (return ?place))
   (bind ?name (expert-alias-name ?fields))
   (do-for-fact ((?alias expert-alias)) (eq (expert-alias-name ?alias:name) ?name)
      (return (expert-named ?alias:move)))
   FALSE)

(deffunction expert-by-some-slots "A square with its contents stands for the move that has its coordinates."
   (?fact)
   (bind ?found FALSE)
   (loop-for-count (?row (div (length$ ?*expert-naming-slots*) 2))
      (if (eq (nth$ (- (* 2 ?row) 1) ?*expert-naming-slots*) (str-cat (fact-relation ?fact))) then
         (bind ?key (expert-values ?fact (explode$ (nth$ (* 2 ?row) ?*expert-naming-slots*))))
         (if (and ?found (neq (expert-name ?found) (expert-name ?key))) then (return FALSE))
         (bind ?found ?key)))
   (if ?found then (expert-named ?found)))

(deffunction expert-place "The place of the move that a verb names, or FALSE if it is not legal."
   ($?words)
   (bind ?key (expert-fields ?words))
   (bind ?fact (if (and (= (length$ ?words) 1) (fact-addressp (nth$ 1 ?words))) then (nth$ 1 ?words)))
   (if ?*expert-any-move* then
      (bind ?move (if ?fact then (create$ (fact-relation ?fact) ?key) else ?key))
      (bind ?label (expert-label ?move))
      (bind ?place (member$ ?label ?*expert-labels*))
      (return (if ?place then ?place else (expert-add-move ?move ?label FALSE (first$ ?key)))))
   (bind ?place (expert-known ?key))
   (if (or ?place (not ?fact)) then (return ?place))
   (if (bind ?place (expert-known (fact-relation ?fact) ?key)) then (return ?place))
   (if (bind ?place (expert-by-some-slots ?fact)) then (return ?place))
   (expert-named (fact-relation ?fact) (expert-values ?fact (expert-slots ?fact))))

(deffunction expert-is-through-a-copy "Equal facts are one move, so a rule votes through only one of them."
   (?words)
   (bind ?vote (create$ ?*expert-rule*))
   (bind ?indices (create$))
   (foreach ?word ?words
      (if (not (fact-addressp ?word)) then
         (bind ?vote ?vote ?word)
       else
         (if (> (fact-index ?word) ?*expert-last-given*) then (return FALSE))
         (bind ?vote ?vote (fact-relation ?word) (expert-values ?word (fact-slot-names ?word)))
         (bind ?indices ?indices (fact-index ?word))))
   (if (= (length$ ?indices) 0) then (return FALSE))
   (bind ?vote (expert-label ?vote))
   (bind ?first (expert-look-up ?vote ?*expert-voted-through*))
   (if (not ?first) then
      (bind ?*expert-voted-through* ?*expert-voted-through* ?vote (sym-cat (implode$ ?indices))))
   (and ?first (neq ?first (sym-cat (implode$ ?indices)))))

; Counting

(deffunction expert-is-decided "Whether a choice above this salience stands for the unit."
   (?unit ?salience)
   (foreach ?place ?*expert-chosen*
      (if (and (eq (nth$ ?place ?*expert-units*) ?unit)
               (not (nth$ ?place ?*expert-avoided*))
               (> (nth$ ?place ?*expert-tiers*) ?salience))
       then (return TRUE)))
   FALSE)

(deffunction expert-too-late "Each rule begins with this. After a choice, no lower rule may act."
   (?salience ?rule)
   (bind ?*expert-rule* ?rule)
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
   (bind ?move (if ?has-amount then (subseq$ ?words 1 (- ?last 1)) else ?words))
   (if (expert-is-through-a-copy ?move) then (return FALSE))
   (bind ?place (expert-voted-place ?move))
   (if (not ?place) then (return FALSE))
   (if ?has-amount then (expert-add ?place (nth$ ?last ?words)))
   (if ?keeps then (expert-keep ?place))
   (if ?drops then (bind ?*expert-avoided* (replace$ ?*expert-avoided* ?place ?place TRUE)))
   FALSE)

(deffunction expert-deficit "How far a priority is behind the best. Far integers would overflow."
   (?total ?top)
   (bind ?roughly (- (float ?top) ?total))
   (if (> ?roughly 1e18) then ?roughly else (- ?top ?total)))

(deffunction expert-draw "One of the moves, each in proportion to exp(priority / temperature)."
   (?moves ?deficits)
   (bind ?sums (create$))
   (bind ?sum 0)
   (foreach ?deficit ?deficits
      (bind ?sum (+ ?sum (exp (/ (- 0 ?deficit) ?*expert-temperature*))))
      (bind ?sums ?sums ?sum))
   ; Some C libraries give only 15 random bits at a time.
   (bind ?share 0.0)
   (loop-for-count 3 (bind ?share (/ (+ ?share (random 0 32767)) 32768)))
   (foreach ?each ?sums
      (if (<= (* ?share ?sum) ?each) then (return (subseq$ ?moves ?each-index ?each-index)))))

(deffunction expert-best "The best moves of a unit. A chosen move ranks first, and an avoided one last."
   (?unit)
   (bind ?moves (create$))
   (bind ?totals (create$))
   (foreach ?own ?*expert-units*
      (if (eq ?own ?unit) then
         (bind ?rank (+ (if (nth$ ?own-index ?*expert-avoided*) then 0 else 2)
                        (if (eq (nth$ ?own-index ?*expert-tiers*) nil) then 0 else 1)))
         (bind ?total
            (+ (nth$ ?own-index ?*expert-priorities*) (nth$ ?own-index ?*expert-roundings*)))
         (if (or (= (length$ ?moves) 0) (> ?rank ?top-rank))
          then (bind ?moves (create$))
               (bind ?totals (create$))
               (bind ?top-rank ?rank)
               (bind ?top ?total))
         (if (and (= ?rank ?top-rank) (or (> ?*expert-reach* 0) (>= ?total ?top))) then
            (if (> ?total ?top) then (bind ?top ?total))
            (bind ?moves ?moves (nth$ ?own-index ?*expert-moves*))
            (bind ?totals ?totals ?total))))
   ; Where the legal moves are unknown, there may well be one that is not avoided.
   (if (and ?*expert-any-move* (< ?top-rank 2)) then (return (create$)))
   (bind ?best (create$))
   (bind ?deficits (create$))
   (foreach ?each ?totals
      (bind ?deficit (expert-deficit ?each ?top))
      (if (<= ?deficit ?*expert-reach*) then
         (bind ?best ?best (nth$ ?each-index ?moves))
         (bind ?deficits ?deficits ?deficit)))
   (if (> ?*expert-temperature* 0) then (expert-draw ?best ?deficits) else ?best))

(deffunction expert-decide "Run the rules, and return the best moves. With `each`, those of every unit."
   ($?options)
   (bind ?*expert-each* (neq (member$ each ?options) FALSE))
   (bind ?*expert-given* (get-fact-list *))
   (foreach ?fact (subseq$ ?*expert-given* (length$ ?*expert-given*) (length$ ?*expert-given*))
      (bind ?*expert-last-given* (fact-index ?fact)))
   (expert-read-candidates)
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
