version: 2
rules: [../../review/own-loop.clp]
mapping:
  move: (drop machine ?column)
  first_column: 1
  whole_game: {first: machine, second: [human], opponent: "?column"}
