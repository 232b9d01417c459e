version: 2
rules: lettered-loop.clp
mapping:
  move: (mark (who machine) (column ?column) (row ?row))
  first_column: a
  whole_game: {first: "no", second: "yes", opponent: "?column ?row"}
