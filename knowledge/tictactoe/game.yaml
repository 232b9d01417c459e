version: 1
rows: 3
columns: 3
k: 3
agent: perfect
libraries: [forks]
