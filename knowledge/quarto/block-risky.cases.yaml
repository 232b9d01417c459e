version: 1
game: quarto
agent: block-risky
cases:
  - name: "The piece in hand completes a line"
    position: ".69.dc.5f83..b21:e"
    play: 1,2
    fires: win
  - name: "This piece would let the opponent complete a line"
    position: ".69.dc..f8....21"
    play: 3 5 7 b
    fires: give-no-win
  - name: "This line already holds three pieces: fill it"
    position: ".69..c..f8....21:d"
    play: 3,1
    fires: block
  - name: "Make three in a line that share a trait, if a safe piece is left to give"
    position: ".81.....a.6..0.b:4"
    play: 0,0 0,3 1,1 1,2 2,1 2,3 3,2
    fires: take-a-risk
