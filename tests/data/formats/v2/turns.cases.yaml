version: 2
rules:
- |-
  (defrule follow (led ?s) ?c <- (card (suit ?s) (rank ?r)) => (prefer ?c (+ ?r (bonus "x" 1.5))))
  (defrule remember (led ?s) => (assert (seen ?s)))
templates: (deftemplate card (slot id (type INTEGER)) (slot rank (type INTEGER)) (slot suit) (slot chosen (type NUMBER) (default 0)))
functions:
- bonus
cases:
- name: decision 1 of decisions.jsonl
  play:
  - card 2 9 hearts
  facts:
  - (led hearts)
  moves:
  - (card (id 1) (rank 3) (suit hearts))
  - (card (id 2) (rank 9) (suit hearts))
  - (card (id 3) (rank 12) (suit spades))
  seed: '0'
  calls:
  - function: bonus
    arguments:
    - '"x"'
    - '1.5'
    result: '1'
  - function: bonus
    arguments:
    - '"x"'
    - '1.5'
    result: '1'
- name: decision 3 of decisions.jsonl
  play:
  - card 1 3 hearts
  facts:
  - (seen hearts)
  - (seen spades)
  - (card (id 1) (rank 3) (suit hearts))
  - (card (id 3) (rank 12) (suit spades))
  - (led hearts)
  seed: '4'
  calls:
  - function: bonus
    arguments:
    - '"x"'
    - '1.5'
    result: '1'
