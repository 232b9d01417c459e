; `expert suggest` begins its self-play with these rules, and copies those that matter in play.
; It uses a rule only in a game that has the fact in its first condition.
; include: turns grid

(defrule win "This move wins the game."
   (after-game-over (move ?move) (winner me))
   =>
   (choose ?move))

(defrule allow-no-win "They could then win at once."
   (after-can-win (move ?move) (side them))
   =>
   (avoid ?move))
