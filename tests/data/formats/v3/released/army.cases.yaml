version: 3
rules:
- army.clp
templates: (deftemplate unit (slot id (type INTEGER)) (slot health (type INTEGER)) (slot name) (slot chosen (type NUMBER) (default 0)))
keys:
  unit: id
cases:
- name: decision 2 of army.jsonl
  play:
  - unit 1 10 "old guard" rest
  - unit 2 50 scout march
  facts:
  - (unit (id 1) (health 10) (name "old guard"))
  - (unit (id 2) (health 50) (name scout))
  moves:
  - (unit (id 1) (health 10) (name "old guard")) rest
  - (unit (id 1) (health 10) (name "old guard")) march
  - (unit (id 2) (health 50) (name scout)) rest
  - (unit (id 2) (health 50) (name scout)) march
  seed: '0'
  each: true
