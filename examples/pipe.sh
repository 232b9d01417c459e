#!/usr/bin/env bash
# Drives `expert move` from another language: a position goes out on a line, and JSON comes back.
set -eu
pipes=$(mktemp -d)
trap 'rm -r "$pipes"' EXIT
mkfifo "$pipes/in" "$pipes/out"
expert move tictactoe --agent perfect <"$pipes/in" >"$pipes/out" &
exec 3>"$pipes/in" 4<"$pipes/out"

board=.........
for mark in x o x o x o x o x; do
  echo "$board" >&3
  read -r answer <&4
  [[ $answer =~ \"move\":\ \"([0-2]),([0-2])\" ]] || { echo "$answer" >&2; exit 1; }
  square=$((3 * BASH_REMATCH[1] + BASH_REMATCH[2]))
  board=${board:0:square}$mark${board:square+1}
  echo "$board"
done
echo "9 moves, and a draw"
