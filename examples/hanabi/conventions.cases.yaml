# Each comment shows the position as the player to move sees it. Run with: expert test --trust
version: 1
game: hanabi.py:Hanabi
agent: conventions
cases:
  - name: "A play clue is given for a playable card"
    # Turn 1. Clue tokens 8, lives 3, deck 40. Fireworks: r0 y0 g0 w0 b0
    # me      ??             ??             ??             ??             ??
    # next    g3             r1             w4             b3             r4
    position: "8,23,17,13,7,3,22,18,0,12"
    play: clue,next,red clue,next,1
    fires: give-a-play-clue
  - name: "The focus of a play clue is the newest card that it touches"
    # Turn 2. Clue tokens 7, lives 3, deck 40. Fireworks: r0 y0 g0 w0 b0
    # me      ??             ?? (red)       ??             ?? (red)       ??
    # next    y3             g4             w3             b4             y4
    position: "8,23,17,13,7,22,2,18,0,12,10"
    play: play,2
    fires: focus play-clue
  - name: "A clue whose focus is not playable is never given"
    # Red would ask for the r4.
    # Turn 1. Clue tokens 8, lives 3, deck 40. Fireworks: r0 y0 g0 w0 b0
    # me      ??             ??             ??             ??             ??
    # next    r4             r1             g3             b3             w4
    position: "8,23,17,13,7,18,22,12,0,3"
    play: clue,next,1
    fires: never-mislead
  - name: "A 5 on the chop is saved"
    # Turn 1. Clue tokens 8, lives 3, deck 40. Fireworks: r0 y0 g0 w0 b0
    # me      ??             ??             ??             ??             ??
    # next    g3             w4             b3             r3             r5
    position: "8,23,17,13,7,4,2,22,18,12"
    play: clue,next,5
    fires: critical-save
  - name: "A card is critical once its other copy is discarded"
    # Turn 6. Clue tokens 5, lives 3, deck 39. Fireworks: r0 y0 g0 w0 b0
    # Discards: r4
    # me      ?? (4)         ?? (3)         ?? (4)         ?? (3)         ?? (5)
    # next    y3             g4             w3             r4             y5 (5)
    position: "9,3,17,13,7,3,14,22,18,12,17,19,19,0,8,18"
    play: clue,next,4
    fires: critical-save
  - name: "The only 2 in sight is saved"
    # Turn 1. Clue tokens 8, lives 3, deck 40. Fireworks: r0 y0 g0 w0 b0
    # me      ??             ??             ??             ??             ??
    # next    g3             w4             b3             r3             g2
    position: "8,23,17,13,7,11,2,22,18,12"
    play: clue,next,2
    fires: two-save
  - name: "A playable card on the chop is clued first"
    # Turn 1. Clue tokens 8, lives 3, deck 40. Fireworks: r0 y0 g0 w0 b0
    # me      ??             ??             ??             ??             ??
    # next    r1             w4             b3             y3             g1
    position: "8,23,17,13,7,10,7,22,18,0"
    play: clue,next,green clue,next,1
    fires: playable-save
  - name: "A save must not move the chop to a critical card"
    # Turn 1. Clue tokens 8, lives 3, deck 40. Fireworks: r0 y0 g0 w0 b0
    # me      ??             ??             ??             ??             ??
    # next    g3             w4             b3             r5             g2
    position: "8,23,17,13,7,11,4,22,18,12"
    never: clue,next,2
    fires: exposes-a-critical-card
  - name: "A clue should not move the chop to a 2"
    # Turn 1. Clue tokens 8, lives 3, deck 40. Fireworks: r0 y0 g0 w0 b0
    # me      ??             ??             ??             ??             ??
    # next    g3             w4             b3             g2             r4
    position: "8,23,17,13,7,3,11,22,18,12"
    never: clue,next,4
    fires: exposes-a-good-card
  - name: "Two copies of a card are not both promised"
    # After a 1 clue, good touch would have both played.
    # Turn 1. Clue tokens 8, lives 3, deck 40. Fireworks: r0 y0 g0 w0 b0
    # me      ??             ??             ??             ??             ??
    # next    r1             r1             g3             b3             w4
    position: "8,23,17,13,7,18,22,12,0,0"
    play: clue,next,red
    fires: gets-both-copies-played
  - name: "A 2 whose other copy is in sight is not saved"
    # Turn 1. Clue tokens 8, lives 3, deck 40. Fireworks: r0 y0 g0 w0 b0
    # me      ??             ??             ??             ??             ??
    # next    g3             g2             b3             r3             g2
    position: "8,23,17,13,7,11,2,22,11,12"
    silent: two-save
  - name: "A save clue is not a play clue, and moves the chop"
    # The 2 could be the playable r2, but it was on my chop.
    # Turn 4. Clue tokens 6, lives 3, deck 39. Fireworks: r1 y0 g0 w0 b0
    # me      ??             ??             ??             ??             ?? (2)
    # next    y3             g4             w3             b4             r1
    position: "0,23,17,13,7,11,12,22,18,0,15,9,17,16"
    play: discard,4
    fires: save-clue discard-the-chop
  - name: "The same clue away from the chop is a play clue"
    # Turn 4. Clue tokens 6, lives 3, deck 39. Fireworks: r1 y0 g0 w0 b0
    # me      ??             ??             ?? (2)         ??             ??
    # next    y3             g4             w3             b4             y4
    position: "8,23,17,13,7,22,12,1,18,0,15,9,17,16"
    play: play,3
    fires: play-clue
  - name: "A fill-in clue promises no other card"
    # Red completes the saved 2, so the newer red card is not its focus.
    # Turn 6. Clue tokens 4, lives 3, deck 39. Fireworks: r1 y0 g0 w0 b0
    # me      ?? (red)       ??             ??             ??             ?? (2 red)
    # next    y3             g4 (4)         w3             b4 (4)         y4 (4)
    position: "8,23,17,13,0,1,12,22,18,3,16,10,9,7,18,10"
    play: play,5
    fires: fill-in-clue
  - name: "By good touch, a clued 1 is one that is still needed"
    # Both 1s were clued together, and I have played the r1.
    # Turn 4. Clue tokens 8, lives 3, deck 38. Fireworks: r1 y0 g0 w0 b0
    # Discards: y4
    # me      ??             ?? (1)         ??             ??             ??
    # next    r3             y3             g4             w3             b4
    position: "8,23,17,13,7,18,12,22,10,0,15,9,17,0,2"
    play: play,2
    fires: good-touch
  - name: "A fix clue stops a misplay"
    # Both 1s were clued together, and I have played one. Red shows that the other is trash.
    # Turn 4. Clue tokens 6, lives 3, deck 39. Fireworks: r1 y0 g0 w0 b0
    # me      ??             ?? (1 red)     ??             ??             ??
    # next    y3             g4             w3             b4             y4
    position: "8,23,17,13,7,18,12,22,0,0,15,9,17,10"
    play: discard,2
    fires: fix-clue-stops-a-play discard-trash
  - name: "Cards in the other hand are counted"
    # I see every yellow and green 2, so my saved 2 is playable.
    # Turn 10. Clue tokens 2, lives 3, deck 37. Fireworks: r1 y0 g0 w1 b1
    # me      ??             ??             ?? (3)         ?? (3)         ?? (2)
    # next    y2             y2             g2             g2             w4 (4)
    position: "18,11,11,6,6,1,22,20,15,0,16,18,15,9,12,17,8,8,17,7,13,17"
    play: play,5
    fires: count-a-card
  - name: "With few turns left, a clue is better than a safe discard"
    # Turn 63. Clue tokens 5, lives 3, deck 2. Fireworks: r1 y5 g5 w5 b5
    # Discards: b1 b2 b3 g1 g3 g4 r1 r1 r3 r4 w2 w3 w4 y1 y2 y3 y4
    # me      ?? (blue)      ?? (1)         ?? (blue 1)    ?? (red)       ?? (red 5)
    # next    w1             y1             g2 (green)     r3 (3)         g1 (green)
    position: "17,19,4,20,3,18,20,24,6,7,15,6,21,14,9,16,0,10,12,9,0,10,9,8,19,2,5,11,9,23,0,3,16,2,5,13,6,22,14,9,11,12,14,9,2,9,17,4,13,5,0,4,0,1,12,17,9,16,4,6,1,8,4,10,2,10,16,3,15,13,9,12,4,13,12,9,22,5,2,4,20,5,18,18,9,9,5,7,17,9,21,0,11,7,15,14,19,8,5,3,23,15,17,14,12,1,14,19,9,15"
    never: discard,1 discard,2 discard,3 discard,4 discard,5
    fires: stall-at-low-pace discard-trash
  - name: "Before I draw the last card, the next player is given a play"
    # Turn 62. Clue tokens 6, lives 3, deck 1. Fireworks: r5 y5 g3 w4 b4
    # Discards: b1 b1 b2 b4 g1 g2 g3 g4 r1 r2 r4 w3 w4 y1 y1 y2 y3 y4
    # me      ?? (1)         ?? (1)         ?? (red)       ?? (1)         ?? (4 green)
    # next    b5             w1 (1)         g5 (green)     b3             w2 (2)
    position: "3,13,16,12,11,0,17,18,9,20,15,5,13,11,8,6,0,15,13,9,8,16,6,23,0,21,16,9,8,0,2,0,5,11,9,5,0,21,7,0,18,3,22,14,9,10,12,9,20,5,3,3,7,11,9,10,0,17,17,9,11,7,1,10,9,7,6,23,10,7,4,19,9,1,5,10,0,16,18,7,18,18,9,6,1,20,0,22,1,2,0,14,1,5,15,2,15,10,3,0,15,16,2,15,15,0,12,12,9,24"
    play: clue,next,5
    fires: clue-before-the-last-round play-a-playable-card
  - name: "The last turn is used to play"
    # Turn 64. Clue tokens 6, lives 3, deck 0. Fireworks: r5 y5 g3 w4 b5
    # Discards: b1 b1 b2 b4 g1 g2 g3 g4 r1 r2 r4 w3 w4 y1 y1 y2 y3 y4
    # me      ?? (1)         ?? (1)         ?? (red)       ?? (1)         ?? (4 green)
    # next    w5             w1 (1)         g5 (green 5)   b3             w2 (2)
    position: "3,13,16,12,11,0,17,18,9,20,15,5,13,11,8,6,0,15,13,9,8,16,6,23,0,21,16,9,8,0,2,0,5,11,9,5,0,21,7,0,18,3,22,14,9,10,12,9,20,5,3,3,7,11,9,10,0,17,17,9,11,7,1,10,9,7,6,23,10,7,4,19,9,1,5,10,0,16,18,7,18,18,9,6,1,20,0,22,1,2,0,14,1,5,15,2,15,10,3,0,15,16,2,15,15,0,12,12,9,24,19,9,19"
    play: play,5
    fires: play-on-the-last-turn
  - name: "A spare life is spent on the last turn"
    # Turn 70. Clue tokens 2, lives 3, deck 0. Fireworks: r5 y5 g5 w5 b3
    # Discards: b1 b2 b3 b4 g1 g2 g3 r1 r2 r4 w1 w2 w4 y1 y1 y2 y3 y4
    # me      ??             ?? (red)       ??             ??             ?? (5 blue)
    # next    b1             r1 (1)         w1 (1 white)   g4 (green)
    position: "0,18,17,15,7,6,10,10,24,23,12,13,8,19,10,5,4,7,9,19,19,16,3,7,2,14,19,17,12,15,1,20,14,9,22,0,5,11,9,3,5,13,4,12,7,6,4,5,2,15,4,22,17,15,4,11,12,9,8,18,9,21,14,9,11,9,8,6,20,4,12,12,9,5,6,0,8,21,1,10,3,16,13,9,13,1,1,5,15,1,2,16,8,3,17,8,17,18,8,1,6,0,1,2,1,16,15,10,12,19,16,4,18,13,9,20,3,23,5"
    play: play,1
    fires: last-turn-gamble
