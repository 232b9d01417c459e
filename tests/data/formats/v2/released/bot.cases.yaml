version: 2
rules:
- bot.clp
templates: (deftemplate card (slot rank (type INTEGER)) (slot chosen (type NUMBER) (default 0)))
functions:
- bonus
cases:
- name: decision 2 of bot.jsonl
  play:
  - card 9
  facts:
  - (seen 3)
  moves:
  - (card (rank 3))
  - (card (rank 9))
  seed: '0'
  calls:
  - function: bonus
    arguments:
    - '9'
    result: '9'
  - function: bonus
    arguments:
    - '3'
    result: '3'
