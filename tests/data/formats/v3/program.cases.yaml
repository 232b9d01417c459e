version: 3
rules: rules.clp
program: true
cases:
- name: a hole is patched
  answers: ["yes"]
  holds: [(fix patch)]
  lacks: [(fix pump)]
