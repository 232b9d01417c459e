(defrule keep-gold "Keep the most gold."
   (after-gold ?move ?gold)
   =>
   (prefer ?move ?gold))
