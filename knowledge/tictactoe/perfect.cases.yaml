version: 1
game: tictactoe
agent: perfect
cases:
  - name: "I have two in a line: take the third"
    position: "xoox....."
    play: 2,0
    fires: win
  - name: "The opponent has two in a line: take the third"
    position: "xo.x....."
    play: 2,0
    fires: block
  - name: "Make two threats at once: they can block only one"
    position: "xoxo....."
    play: 1,1 2,2
    fires: fork
  - name: "Spoil two of their lines at once, if that makes no threat and allows no fork"
    position: "xo.....x."
    play: 2,0 2,2
    fires: spoil-two
  - name: "Make a threat whose forced reply leaves me a fork"
    position: "xo......."
    play: 1,0 1,1 2,0
    fires: force-a-fork
  - name: "Allow the opponent neither a fork nor a threat that leads to one"
    position: "x........"
    play: 1,1
    fires: play-safe
