// Drives `expert move` from Node.js: one position goes out a line, and one JSON object comes back.
const { spawn } = require("node:child_process");
const { createInterface } = require("node:readline");

const expert = spawn("expert", ["move", "tictactoe", "--agent", "perfect"], {
  stdio: ["pipe", "pipe", "inherit"],
});
const board = [..."........."];

createInterface({ input: expert.stdout }).on("line", (line) => {
  const answer = JSON.parse(line);
  if (answer.error) throw new Error(answer.error);
  const [row, column] = answer.move.split(",").map(Number);
  board[3 * row + column] = board.filter((cell) => cell === ".").length % 2 ? "x" : "o";
  console.log(answer.move, board.join(""));
  // Perfect play on both sides fills the board.
  if (board.includes(".")) expert.stdin.write(board.join("") + "\n");
  else expert.stdin.end();
});
expert.stdin.write("start\n");
