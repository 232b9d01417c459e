// A small game in JavaScript whose hero is played by `expert serve`.
// Run it with `node duel.js`, and then ask `expert explain duel.jsonl --number 3`.

const { spawn } = require("node:child_process");
const { join } = require("node:path");
const { createInterface } = require("node:readline");

function openBridge(rules, log) {
  const server = spawn("expert", ["serve", rules, "--log", log], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  const answers = createInterface({ input: server.stdout })[Symbol.asyncIterator]();
  return {
    async decide(facts, moves) {
      server.stdin.write(JSON.stringify({ facts, moves }) + "\n");
      const { value, done } = await answers.next();
      if (done) throw new Error("expert serve has ended");
      const answer = JSON.parse(value);
      if (answer.error) throw new Error(answer.error);
      return answer.move;
    },
    close: () => server.stdin.end(),
  };
}

async function main() {
  const bridge = openBridge(join(__dirname, "duel.clp"), "duel.jsonl");
  const hero = { side: "me", health: 16, potions: 1 };
  const troll = { side: "them", health: 24, potions: 0 };
  try {
    while (hero.health > 0 && troll.health > 0) {
      const moves = hero.potions ? ["strike", "drink"] : ["strike"];
      const move = await bridge.decide({ fighter: [hero, troll] }, moves);
      if (move === "drink") {
        hero.potions -= 1;
        hero.health += 15;
      } else {
        troll.health -= 6;
      }
      if (troll.health > 0) hero.health -= 5;
      console.log(`${move}: the hero has ${hero.health}, and the troll has ${troll.health}`);
    }
    console.log(hero.health > 0 ? "The hero wins." : "The troll wins.");
  } finally {
    bridge.close();
  }
}

main();
