version: 3
rules:
- weather.clp
program: true
cases:
- name: decision 1 of weather.jsonl
  holds:
  - (rain yes)
  facts: []
  seed: '0'
  answers:
  - 'yes'
