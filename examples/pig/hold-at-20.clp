; One roll in six loses the pot, and the other five add 4 on average. So rolling gains
; points for as long as the pot is under 20.

(defrule bank "A roll would now lose as much as it gains, or more."
   (table (pot ?pot&:(>= ?pot 20)))
   =>
   (choose hold))

(defrule roll-on "A roll gains more than it risks."
   (table (pot ?pot&:(< ?pot 20)))
   =>
   (choose roll))
