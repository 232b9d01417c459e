version: 3
rules: (defrule r ?u <- (unit (hp ?h)) => (prefer ?u ?h))
templates: (deftemplate unit (slot id) (slot hp))
keys: {unit: id}
cases:
  - moves: ["(unit (id 1) (hp 5))", "(unit (id 2) (hp 8))"]
    play: unit 2
