version: 1
game: game.yaml
agent: rules.clp
cases:
  - name: blocks
    position: 11223
    play: 4
    never: 5
    fires: block
