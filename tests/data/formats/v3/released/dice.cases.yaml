version: 2
rules:
- dice.clp
templates: (deftemplate die (slot pips) (slot chosen (type NUMBER) (default 0)))
cases:
- name: decision 2 of dice.jsonl
  play:
  - roll
  facts:
  - (count 1)
  - (die (pips 3))
  - (die (pips 3))
  moves:
  - keep
  - roll
  seed: '0'
