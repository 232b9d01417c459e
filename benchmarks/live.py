"""Live updates against plain clipspy's `modify_slots` and `run`, and the cost of a log."""

from dataclasses import dataclass, replace
from random import Random
from statistics import median
from time import perf_counter

import clips
from clips._clips import lib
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


ORDERS = """
(defrule rest (unit (id ?id) (health ?h&:(< ?h 30))) => (prefer ?id rest (- 40 ?h)))
(defrule march (unit (id ?id) (x ?x)) => (prefer ?id march (div ?x 4)))
(defrule fight (unit (id ?id) (side ?s) (x ?x) (y ?y)) (unit (side ~?s) (x ?x) (y ?y))
   => (prefer ?id fight 50))"""
ACTIONS = ("rest", "march", "fight")
TICKS = 50


def army_ticks():
    """Every unit moves on every tick."""
    rng, (units, _) = Random(1), world()
    return [
        [replace(unit, x=rng.randrange(60), y=rng.randrange(60)) for unit in units]
        for _ in range(TICKS)
    ]


def legal(units):
    return [(unit.id, action) for unit in units for action in ACTIONS]


def army_with_clipspy(ticks):
    """Reset, assert the units, run, and take the best legal move of each unit."""
    environment, scores = clips.Environment(), {}

    def prefer(unit, action, amount):
        if (unit, action) in scores:
            scores[unit, action] += amount

    environment.define_function(prefer)
    for construct in (TEMPLATE, *(f"(defrule{rule}" for rule in ORDERS.split("(defrule")[1:])):
        environment.build(construct)
    template = environment.find_template("unit")

    def play():
        for units in ticks:
            scores.clear()
            scores.update(dict.fromkeys(legal(units), 0))
            environment.reset()
            for unit in units:
                fact = template.assert_fact(**vars(unit) | {"side": clips.Symbol(unit.side)})
                lib.ReleaseFact(fact._fact)  # clipspy leaks it, which would slow each later reset.
            environment.run()
            best = {}
            for move, score in scores.items():
                if move[0] not in best or score > scores[best[move[0]]]:
                    best[move[0]] = move

    return play


def army(ticks, kept=False, moves=legal):
    bridge = expert.Bridge(TEMPLATE + ORDERS, templates=[Unit])

    def play():
        for units in ticks:
            if kept:
                bridge.update(*units)
            bridge.decide([] if kept else units, moves(units), each=True)

    return play


def army_deadline(ticks, seconds):
    """How long a tick takes whose time runs out. The moves are new to the bridge each time."""
    bridge, taken = expert.Bridge(TEMPLATE + ORDERS, templates=[Unit]), []
    for tick, units in enumerate(ticks):
        moves = [(*move, tick) for move in legal(units)]
        started = perf_counter()
        bridge.decide(units, moves, each=True, seconds=seconds, fallback=lambda own: own[0])
        taken.append(perf_counter() - started)
    return median(taken)


def ratio(title, ours, theirs, target, count=FRAMES):
    figure = f"{ours / count * 1e6:.0f} / {theirs / count * 1e6:.0f} us = {ours / theirs:.2f}"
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
    ticks = army_ticks()
    as_objects = army(ticks, moves=lambda units: [(u, action) for u in units for action in ACTIONS])
    peer, given, kept, objects = medians(
        army_with_clipspy(ticks), army(ticks), army(ticks, kept=True), as_objects
    )
    ratio("200 units and 600 moves, decide / plain clipspy", given, peer, "at most 1.3", TICKS)
    ratio(
        "the same, with the changed objects inside the moves", objects, peer, "at most 1.5", TICKS
    )
    ratio("the same, update all 200 and decide / decide", kept, given, "", TICKS)
    show("the same, with seconds=0.002", f"{army_deadline(ticks, 0.002) * 1e3:.1f} ms", "")
