"""`Bridge.decide` against clipspy's `assert_fact` in a loop, on the same rule."""

from dataclasses import dataclass

import clips
from measure import medians, show

import expert

TEMPLATE = "(deftemplate unit (slot name) (slot x) (slot y) (slot kind))"
RULE = "(defrule near (unit (name ?name) (x 0) (y 0)) => (assert (near ?name)))"


@dataclass
class Unit:
    name: int
    x: int
    y: int
    kind: str


def by_hand(environment, units):
    environment.reset()
    template = environment.find_template("unit")
    for unit in units:
        template.assert_fact(name=unit.name, x=unit.x, y=unit.y, kind=clips.Symbol(unit.kind))
    environment.run()


def compare(count):
    units = [Unit(n, n % 100, n // 100, ("orc", "bat")[n % 2]) for n in range(count)]
    bridge = expert.Bridge(TEMPLATE + RULE, results=["near"])
    environment = clips.Environment()
    environment.build(TEMPLATE)
    environment.build(RULE)
    ours, theirs = medians(
        lambda: bridge.decide(units), lambda: by_hand(environment, units), rounds=21
    )
    figure = f"{theirs / count * 1e6:.1f} / {ours / count * 1e6:.1f} us = {theirs / ours:.1f}"
    show(f"assert_fact / Bridge, for each of {count:,} facts", figure, "at least 2")


if __name__ == "__main__":
    for size in (100, 1000, 10_000):
        compare(size)
