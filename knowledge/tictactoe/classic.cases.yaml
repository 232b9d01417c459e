version: 1
game: tictactoe
agent: classic
cases:
  - name: "I have two in a row: take the third"
    position: "xx.oo...."
    play: 0,2
    fires: row_victory
  - name: "I have two in a column: take the third"
    position: "xoox....."
    play: 2,0
    fires: column_victory
  - name: "I have two in the diagonal: take the third"
    position: "xoo.x...."
    play: 2,2
    fires: diagonal_victory
  - name: "I have two in the other diagonal: take the third"
    position: "oox.x...."
    play: 2,0
    fires: other_diagonal_victory
  - name: "The opponent has two in a row: take the third"
    position: "xx.o....."
    play: 0,2
    fires: row_prevent_defeat
  - name: "The opponent has two in a column: take the third"
    position: "xo.x....."
    play: 2,0
    fires: column_prevent_defeat
  - name: "The opponent has two in the diagonal: take the third"
    position: "xo..x...."
    play: 2,2
    fires: diagonal_prevent_defeat
  - name: "The opponent has two in the other diagonal: take the third"
    position: "o.x.x...."
    play: 2,0
    fires: other_diagonal_prevent_defeat
  - name: "I have one in a row that is open: a second threatens to win"
    position: ".x..o...."
    play: 0,0 0,2
    fires: row_threaten_win
  - name: "I have one in a column that is open: a second threatens to win"
    position: "..x.o...."
    play: 0,0 0,1 1,2 2,2
    fires: column_threaten_win
  - name: "I have one in the diagonal that is open: a second threatens to win"
    position: ".o..x...."
    play: 0,0 0,2 1,0 1,2 2,0 2,2
    fires: diagonal_threaten_win
  - name: "I have one in the other diagonal that is open: a second threatens to win"
    position: "o...x...."
    play: 0,1 0,2 1,0 1,2 2,0 2,1
    fires: other_diagonal_threaten_win
  - name: "The threats are counted: play where there are most"
    position: "x...o...."
    play: 0,1 0,2 1,0 2,0
    fires: multiple_win_threats
  - name: "The opponent has one in a row that is open: spoil it"
    position: "x........"
    play: 1,1
    fires: row_stop_threat_defeat
  - name: "The opponent has one in a column that is open: spoil it"
    position: ".x......."
    play: 0,0 0,2 1,1 2,1
    fires: column_stop_threat_defeat
  - name: "The opponent has one in the diagonal that is open: spoil it"
    position: "........x"
    play: 1,1
    fires: diagonal_stop_threat_defeat
  - name: "The opponent has one in the other diagonal that is open: spoil it"
    position: "..x......"
    play: 1,1
    fires: other_diagonal_stop_threat_defeat
  - name: "The board is empty: take the centre"
    position: "........."
    play: 1,1
    fires: first_turn
  - name: "Nothing else applies: any free square will do"
    position: "xox...oxo"
    play: 1,0 1,1 1,2
    fires: any_free_square
