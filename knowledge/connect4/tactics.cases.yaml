version: 1
game: connect4
agent: tactics
cases:
  - name: "This completes a line of mine"
    position: "224432"
    play: 1 5
    fires: win
  - name: "The opponent would complete a line here"
    position: "36221"
    play: 4
    fires: block
  - name: "The opponent would win on the square above"
    position: "326135152"
    never: 4
    fires: never-under-their-win
  - name: "Make two threats at once: they can stop only one"
    position: "4137"
    play: 5
    fires: double-threat
  - name: "Take the square from which they would make two threats"
    position: "413"
    play: 5
    fires: stop-a-double-threat
  - name: "Playing under my own winning square lets them block it"
    position: "3261351527"
    never: 4
    fires: keep-my-threat
  - name: "The first threat on my row, odd if I began and else even, wins the endgame"
    position: "7535663"
    play: 7
    fires: threat-on-my-row
  - name: "Most lines pass through the middle: open there"
    position: "start"
    play: 4
    fires: centre
  - name: "Early on, a square with few lines through it wastes a move"
    position: "57"
    never: 1
    fires: off-the-rim
