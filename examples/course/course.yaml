# Plays a Connect Four rule base that has facts of its own, unchanged.
version: 1
rules: jugador.clp
mapping:
  square: (Tablero Juego ?row ?column ?mark)
  marks: {empty: _, mine: M, theirs: J}
  facts: ["(Turno M)"]
  move: (Juega M ?column)
leave_out: [tablero-inicial, turno-humano]
