version: 1
game: connect4
agent: master
cases:
  - name: "This completes a line of mine"
    position: "175632333555537777511171636614444442226"
    play: 2
    fires: win
  - name: "They would complete a line here"
    position: "6545764444553533334577377117116"
    play: 6
    fires: block
  - name: "They would win on the square above"
    position: "25777155554744447222323"
    never: 6
    fires: never-under-their-win
  - name: "They could then make two threats at once, and nothing stops them"
    position: "777655655566343"
    play: 3
    fires: allow-no-double-threat
  - name: "Each row or diagonal that only I have entered may become a win"
    position: "25777155"
    play: 5
    fires: begin-lines
  - name: "A line with two of my discs is halfway to a threat"
    position: "2577715555"
    play: 4
    fires: extend-lines
  - name: "My lines should end on the rows that the endgame gives to me"
    position: "26274344"
    play: 4
    fires: aim-at-good-rows
  - name: "Whoever runs out of safe columns first must open the other's win"
    position: "3223372322355555"
    play: 4
    fires: keep-waiting-moves
  - name: "A threat on my own row wins the endgame"
    position: "24313233444676436666473117772222117"
    play: 1
    fires: threat-on-a-good-row
  - name: "Any threat closes the squares above it to them"
    position: "376477454446667146172"
    play: 2
    fires: threat-on-a-bad-row
  - name: "Each row or diagonal that only they have entered may become their win"
    position: "2577575554444466626366"
    play: 2
    fires: cut-their-lines
  - name: "They fill a line on their own rows just by waiting"
    position: "514623445245457"
    play: 5
    fires: cut-lines-on-their-rows
  - name: "Their lines should not end on the rows that the endgame gives to them"
    position: "265255566764562"
    play: 4
    fires: deny-their-good-rows
  - name: "A threat that I must answer at once lets them choose my move"
    position: "257757555444446662"
    play: 6
    fires: allow-no-forcing-move
  - name: "They could answer with a threat on their own row"
    position: "7257555444422242545771373111"
    play: 2
    fires: allow-no-good-threat
  - name: "They could answer with a threat on my row"
    position: "221515546344454656241151"
    play: 3
    fires: allow-no-bad-threat
  - name: "Make two threats at once"
    position: "4455"
    play: 3 6
    fires: double-threat
  - name: "A threat above one of theirs counts only once theirs is gone"
    position: "454414155572445622567"
    play: 1
    fires: threat-above-theirs
  - name: "With one win on top of another, I only have to fill the column"
    position: "454444555157417572"
    play: 7
    fires: two-storey-threat
  - name: "Their threat on their own row wins the endgame, unless I make one below it"
    position: "44444357333575355"
    play: 1
    fires: undercut-their-threat
  - name: "They are building a second win next to one that they have"
    position: "7324444333646266626224"
    play: 3
    fires: allow-no-two-storey-threat
