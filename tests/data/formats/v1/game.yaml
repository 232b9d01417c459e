version: 1
name: small
rows: 4
columns: 5
k: 4
gravity: true
