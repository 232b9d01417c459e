version: 1
game: tictactoe
agent: one-step
cases:
  - name: "I have two in a line: take the third"
    position: "xoox....."
    play: 2,0
    fires: win
