# Run with: expert test --trust
version: 1
game: othello.py:Othello
agent: master
cases:
  - name: "A corner is taken"
    position: ".ox.......xo.......x.......xo......ox...........................:x"
    play: a1
