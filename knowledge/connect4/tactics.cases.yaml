version: 1
game: connect4
agent: tactics
cases:
  - name: "This completes a line of mine"
    position: "573357551772126411223232657537"
    play: 3
    fires: win
  - name: "The opponent would complete a line here"
    position: "573357551772126411"
    play: 2
    fires: block
  - name: "The opponent would win on the square above"
    position: "5733575517721264"
    play: 2
    fires: never-under-their-win
  - name: "Make two threats at once: they can stop only one"
    position: "3426475775434441513773"
    play: 3
    fires: double-threat
  - name: "Take the square from which they would make two threats"
    position: "1653154222746362456634"
    play: 5
    fires: stop-a-double-threat
  - name: "Playing under my own winning square lets them block it"
    position: "5733575517721264112232"
    play: 3
    fires: keep-my-threat
  - name: "A threat on my row, odd if I began and else even, wins the endgame"
    position: "57335755177212641122"
    play: 3
    fires: threat-on-my-row
  - name: "Any threat that lasts takes a column from them"
    position: "573357551772126411223232"
    play: 3 5
    fires: threat-on-their-row
  - name: "Here they would make a threat on their own row"
    position: "1653154222746362"
    play: 4
    fires: spoil-their-threat
  - name: "The more lines pass through a square, the more it is worth"
    position: "57335755177212641122323265"
    play: 3
    fires: centre
