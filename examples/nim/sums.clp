; Split each heap into powers of two. The heaps are balanced if each power comes an even
; number of times.

(deftemplate balances "It leaves the heaps balanced."
   (slot move))

(deffunction nim-sum "Add in binary, without carrying." (?a ?b)
   (if (= ?a ?b 0)
      then 0
      else (+ (mod (+ ?a ?b) 2) (* 2 (nim-sum (div ?a 2) (div ?b 2))))))

(defrule find-balance "What the move leaves of its heap cancels the other heaps."
   (declare (salience 100))
   (take (move ?move) (heap ?number) (leaves ?left))
   =>
   (bind ?sum ?left)
   (do-for-all-facts ((?other heap)) (<> ?other:number ?number)
      (bind ?sum (nim-sum ?sum ?other:size)))
   (if (= ?sum 0) then (assert (balances (move ?move)))))
