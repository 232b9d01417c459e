version: 1
game: quarto
agent: naive
cases:
  - name: "The piece in hand completes a line"
    position: ".69.dc.5f83..b21:e"
    play: 1,2
    fires: win
  - name: "This piece would let the opponent complete a line"
    position: ".69.dc..f8....21"
    play: 3 5 7 b
    fires: give-no-win
