"""Live updates against plain clipspy's `modify_slots` and `run`, and the cost of a log."""

from dataclasses import dataclass
from random import Random

import clips
from measure import medians, scratch_file, show

import expert

TEMPLATE = "(deftemplate unit (slot id) (slot x) (slot y) (slot health) (slot side))"
RULES = """
(defrule retreat (unit (id ?id) (side ours) (health ?h&:(< ?h 3))) => (prefer retreat 1))
(defrule attack (unit (side ours) (x ?x) (y ?y)) (unit (side theirs) (x ?x) (y ?y))
   => (prefer attack 2))"""
FRAMES = 500


@dataclass
class Unit:
    id: int
    x: int
    y: int
    health: int
    side: str


def world():
    rng = Random(0)
    sides = ("ours", "theirs")
    units = [
        Unit(n, rng.randrange(60), rng.randrange(60), rng.randrange(100), sides[n % 2])
        for n in range(200)
    ]

    def moved():
        some = rng.sample(units, 5)
        for unit in some:
            unit.x, unit.y = rng.randrange(60), rng.randrange(60)
        return some

    return units, [[Unit(**vars(unit)) for unit in moved()] for _ in range(FRAMES)]


def with_clipspy(units, frames, whole_answer):
    """`run` fires only new matches. For the bridge's answer, the old ones must be refreshed."""
    environment, votes = clips.Environment(), []
    environment.define_function(lambda move, amount: votes.append((move, amount)), "prefer")
    for construct in (TEMPLATE, *(f"(defrule{rule}" for rule in RULES.split("(defrule")[1:])):
        environment.build(construct)
    template = environment.find_template("unit")
    facts = [template.assert_fact(**vars(u) | {"side": clips.Symbol(u.side)}) for u in units]
    rules = list(environment.rules()) if whole_answer else []

    def play():
        for changed in frames:
            for unit in changed:
                facts[unit.id].modify_slots(x=unit.x, y=unit.y, health=unit.health)
            for rule in rules:
                rule.refresh()
            votes.clear()
            environment.run()

    return play


def with_bridge(units, frames, **options):
    bridge = expert.Bridge(TEMPLATE + RULES, templates=[expert.Template(Unit, key="id")], **options)
    bridge.update(*units)

    def play():
        for changed in frames:
            bridge.update(*changed)
            bridge.decide([])

    return play


def afresh(units, **options):
    bridge = expert.Bridge(TEMPLATE + RULES, **options)
    return lambda: [bridge.decide(units) for _ in range(FRAMES)]


def cards(**options):
    rules = "(defrule follow (led ?side) ?u <- (unit (side ?side) (health ?h)) => (prefer ?u ?h))"
    bridge, hand = expert.Bridge(rules, templates=[Unit], **options), world()[0][:13]
    return lambda: [bridge.decide({"led": "ours"}, hand) for _ in range(FRAMES)]


def ratio(title, ours, theirs, target):
    figure = f"{ours / FRAMES * 1e6:.0f} / {theirs / FRAMES * 1e6:.0f} us = {ours / theirs:.2f}"
    show(title, figure, target)


if __name__ == "__main__":
    units, frames = world()
    least, plain, live, fresh, logged, logged_fresh, hand, logged_hand = medians(
        with_clipspy(units, frames, False),
        with_clipspy(units, frames, True),
        with_bridge(units, frames),
        afresh(units),
        with_bridge(units, frames, log=scratch_file("a.jsonl")),
        afresh(units, log=scratch_file("b.jsonl")),
        cards(),
        cards(log=scratch_file("c.jsonl")),
    )
    ratio("update 5 of 200, decide / modify_slots, refresh, run", live, plain, "at most 1.5")
    ratio("update 5 of 200, decide / modify_slots, run", live, least, "at most 1.5")
    ratio("decide on all 200 afresh / modify_slots, refresh, run", fresh, plain, "")
    ratio("with a log / without, live updates", logged, live, "at most 2")
    ratio("with a log / without, 200 objects afresh", logged_fresh, fresh, "at most 2")
    ratio("with a log / without, 13 objects as moves", logged_hand, hand, "at most 2")
