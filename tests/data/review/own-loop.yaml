version: 2
rules: own-loop.clp
mapping:
  move: (drop machine ?column)
  whole_game: {first: machine, second: human}
