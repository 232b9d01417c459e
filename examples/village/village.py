"""A village of 200 people and a few wolves, with a game loop of its own.

Run it, and edit villagers.clp while it runs:  python village.py --frames 600 --log village.jsonl
Let expert.tune find better numbers for it:     python village.py --tune 60
"""

import argparse
import math
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from random import Random

import expert

SIZE = 60
HOME = (SIZE / 2, SIZE / 2)
SPEAR = 4  # How far it reaches.
MEAL = 10  # What it costs, in frames of one villager's work.
BITE = 100


@dataclass
class Vector:
    x: int
    y: int

    def step(self, target: tuple[float, float], sign: int = 1) -> None:
        self.x += sign * ((target[0] > self.x) - (target[0] < self.x))
        self.y += sign * ((target[1] > self.y) - (target[1] < self.y))


@dataclass
class Villager:
    id: int
    pos: Vector
    hunger: int = 0
    armed: bool = False
    sprite: object = None  # The rules never see this.


@dataclass
class Wolf:
    id: int
    pos: Vector


def make_bridge(log: str | None = None) -> expert.Bridge:
    return expert.Bridge(
        Path(__file__).with_name("villagers.clp"),
        templates=[
            expert.Template(Villager, ["id", "pos.x", "pos.y", "hunger", "armed"], key="id"),
            expert.Template(Wolf, ["id", "pos.x", "pos.y"], key="id"),
        ],
        reload=True,
        log=log,
    )


def run(
    bridge: expert.Bridge, seed: int, frames: int, fps: float = 0
) -> tuple[float, Counter[str]]:
    """Return the harvest for each frame, less the meals and the bites, and what people did."""
    rng = Random(seed)
    actions = Counter[str]()
    harvest = 0.0

    def somewhere() -> Vector:
        return Vector(rng.randrange(SIZE), rng.randrange(SIZE))

    people = {n: Villager(n, somewhere(), rng.randrange(8), n % 5 == 0) for n in range(200)}
    wolves = [Wolf(n, somewhere()) for n in range(3)]
    bridge.update(*people.values(), *wolves)
    for _ in range(frames):
        result = bridge.decide([], each=True)
        for warning in result.warnings:
            print(warning)
        orders = dict(result.move)
        for number, action in orders.items():
            person = people[number]
            wolf = min(wolves, key=lambda w: math.dist(place(w), place(person)))
            if action == "eat":
                person.hunger = 0
                harvest -= MEAL
            elif action == "flee":
                person.pos.step(place(wolf), -1)
            elif action == "fight" and math.dist(place(wolf), place(person)) < SPEAR:
                wolf.pos = somewhere()
            actions[action] += 1
            bridge.update(person)
        hungrier = rng.choice(list(people.values()))
        hungrier.hunger += 3
        for wolf in wolves:
            wolf.pos.step(HOME)
        bridge.update(hungrier, *wolves)
        wolves_at = {place(wolf) for wolf in wolves}
        for person in people.values():
            if place(person) in wolves_at:
                harvest -= BITE
                person.pos = somewhere()
                bridge.update(person)
            elif person.id not in orders:  # The others work, and hunger makes them slow.
                harvest += max(0, 1 - person.hunger / 20)
        if fps:
            time.sleep(1 / fps)
    return harvest / frames, actions


def play(bridge: expert.Bridge, seed: int) -> float:
    """One short game, for expert.tune."""
    return run(bridge, seed, frames=60)[0]


def place(entity: Villager | Wolf) -> tuple[float, float]:
    return entity.pos.x, entity.pos.y


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=600)
    parser.add_argument("--fps", type=float, default=60, help="0 runs as fast as it can")
    parser.add_argument("--log", help="append each frame's decision to this file")
    parser.add_argument("--tune", type=float, metavar="SECONDS", help="tune the rules instead")
    options = parser.parse_args()
    with make_bridge(options.log) as bridge:
        if options.tune:
            print(expert.tune(bridge, play, seconds=options.tune))
        else:
            _, actions = run(bridge, 0, options.frames, options.fps)
            for name, number in sorted(actions.items()):
                print(name, number)
