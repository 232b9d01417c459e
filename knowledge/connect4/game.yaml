version: 1
rows: 6
columns: 7
k: 4
gravity: true
agent: tactics
libraries: [stacks, landings]
