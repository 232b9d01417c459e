version: 1
game: quarto
agent: master
cases:
  - name: "The piece in hand completes a line"
    position: ".69.dc.5f83..b21:e"
    play: 1,2
    fires: win
  - name: "This piece would let the opponent complete a line"
    position: ".69.dc..f8....21"
    play: 3 5 7 b
    fires: give-no-win
  - name: "Wherever they put this piece, they must hand me a win"
    position: "b.f.57.0.a.8..92"
    play: d
    fires: give-a-trap
  - name: "Place so that there is such a piece to give"
    position: ".69.dc..f83...21:5"
    play: 3,1
    fires: set-a-trap
  - name: "Here I would have no safe piece left to give"
    position: ".06..b..e....5d9:a"
    never: 2,2 0,3 0,0
    fires: keep-a-safe-piece
  - name: "They could place this piece so as to trap me"
    position: ".08.1.2d.c7a.5.b"
    play: 6
    fires: give-no-trap
  - name: "From here, whatever I give lets them trap me"
    position: ".b..d.e5..47.9.0:8"
    play: 2,0
    fires: stay-out-of-traps
  - name: "With an odd number of safe pieces, the opponent runs out first"
    position: ".c5...183.09..af:4"
    play: 2,1
    fires: leave-an-odd-number
  - name: "Place so that there is a squeeze to give"
    position: "c....a5d41....08:7"
    play: 1,0
    fires: set-a-squeeze
  - name: "A small odd number is hard for them to change"
    position: "b....a.6.0..9..4:5"
    never: 1,0 2,0
    fires: leave-one-or-three
  - name: "I would give one, and they would have the last"
    position: ".c5...183.09..af:4"
    play: 2,1
    fires: never-leave-two
  - name: "Pairs that share a trait are what traps are made of"
    position: ".54....0.c.912.7:e"
    play: 1,0
    fires: keep-lines-alive
  - name: "Wherever they put this piece, what they give back lets me set a trap"
    position: "c...7a5d41....08"
    play: "3"
    fires: give-a-squeeze
