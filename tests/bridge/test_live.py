"""Facts that stay between decisions give the same answer as facts that are asserted afresh."""

import copy
import pickle
from dataclasses import dataclass
from random import Random

import pytest

from expert import Bridge, ExpertError, Template


@dataclass
class Unit:
    id: int
    x: int
    side: str


CONDITIONS = [
    "(unit (id ?i) (x ?x&:(< ?x 2)))",
    "(unit (id ?i) (x ?x) (side a)) (unit (x ?x) (side b))",
    "(unit (id ?i) (x ?x)) (not (unit (x =(+ ?x 1))))",
    "(unit (id ?i) (x ?x)) (frame ?x)",
    "(marked ?i)",
    "(unit (id ?i)) (not (marked ?i))",
    "(or (marked ?i) (unit (id ?i) (x 3)))",
    "(base ?i) (exists (unit (x ?i)))",
    "(unit (id ?i)) (forall (unit (id ?i) (x ?x)) (frame ?x))",
]
ACTIONS = [
    "(prefer ?i 0.1)",
    "(prefer ?i 0.7)",
    "(assert (marked ?i))",
    "(choose ?i)",
    "(avoid ?i)",
]
ORDERLY = ["(assert (marked ?i)) (halt)", "(prefer ?i (random 1 9))", "(println ?i)"]


def rule_base(rng):
    actions = ACTIONS + ORDERLY * (rng.random() < 0.25)
    rules = (
        f"(defrule r{n} (declare (salience {rng.choice([0, 0, -n])}))"
        f" {rng.choice(CONDITIONS)} => {rng.choice(actions)})"
        for n in range(rng.randint(1, 4))
    )
    marking = "(defrule mark (declare (salience 9)) (unit (id ?i) (x 0)) => (assert (marked ?i)))"
    return "\n".join(["(deffacts d (base 1) (base 2))", marking, *rules])


@pytest.mark.parametrize("each", [False, True])
def test_updates_give_the_answer_of_asserting_everything_afresh(each):
    kept_in_clips = 0
    for seed in range(80):
        rng = Random(seed)
        text = rule_base(rng)
        live, afresh = (Bridge(text, templates=[Unit], results=["marked"]) for _ in range(2))
        units = {}
        for _ in range(12):
            for key in rng.sample(range(8), 3):
                if rng.random() < 0.25:
                    live.remove(units.pop(key, Unit(key, 0, "a")))
                else:
                    units[key] = Unit(key, rng.randrange(5), rng.choice("ab"))
                    live.update(units[key])
            frame, moves = [("frame", rng.randrange(5))], rng.choice([None, range(8)])
            got = live.decide(frame, moves, each=each)
            wanted = afresh.decide([*units.values(), *frame], moves, each=each)
            assert dict(got.chosen) == dict(wanted.chosen), seed
            assert got.move == wanted.move or (each and set(got.move) == set(wanted.move)), seed
            assert set(got.facts["marked"]) == set(wanted.facts["marked"]), seed
            assert (got.output, got.explain().move) == (wanted.output, got.move), seed
        kept = live._rules.current.rule_base.open()._engine._kept
        kept_in_clips += kept._id is not None
    assert 20 < kept_in_clips < 80


NEAR = "(defrule r (unit (id ?i) (x 0)) => (choose ?i))"


@pytest.mark.parametrize("isolated", [False, True])
def test_kept_objects_survive_a_reload_a_copy_and_pickling(write, isolated):
    with Bridge(write("r.clp", NEAR), templates=[Unit], reload=True, isolated=isolated) as bridge:
        bridge.update(Unit(1, 0, "a"), Unit(2, 1, "a"))
        first = bridge.decide([])
        bridge.update(Unit(3, 0, "a"))
        assert (first.best, bridge.decide([]).best) == ((1,), (1, 3))
        write("r.clp", NEAR.replace("(x 0)", "(x  1)"))
        assert bridge.decide([]).best == (2,)
        for other in (copy.copy(bridge), pickle.loads(pickle.dumps(bridge))):
            with other:
                other.update(Unit(4, 1, "a"))
                assert (other.decide([]).best, bridge.decide([]).best) == ((2, 4), (2,))
        assert first.explain().fired[0].bindings == {"?i": 1}


def test_an_object_without_a_key_says_how_to_give_one():
    bridge = Bridge(NEAR, templates=[Template(Unit, {"x": "x", "id": "id"}, key="x")])
    bridge.update(Unit(1, 0, "a"), Unit(2, 0, "a"))
    assert bridge.decide([]).best == (2,)
    with pytest.raises(ExpertError, match=r"Template\(Unit, key="):
        Bridge("", templates=[Template(Unit, ["x"])]).update(Unit(1, 0, "a"))


ORDERS = """(defrule flee (declare (salience 2)) (unit (id ?i) (x 0)) => (choose ?i flee))
            (defrule walk (declare (salience 1)) (unit (id ?i) (x 0|1)) => (choose ?i walk))"""


def test_one_run_gives_a_move_to_each_unit():
    units = [Unit(n, n, "a") for n in range(3)]
    bridge = Bridge(ORDERS, templates=[Unit])
    result = bridge.decide(units, each=True)
    assert (dict(result.move), result.warnings) == ({0: "flee", 1: "walk"}, ())
    moves = [(unit, action) for unit in units for action in ("rest", "walk", "flee")]
    result = bridge.decide(units, moves, each=True, fallback=lambda own: own[0])
    assert result.move == [(units[0], "flee"), (units[1], "walk"), (units[2], "rest")]
    assert "flee chose" in result.explain(why_not=(units[0], "walk")).why_not.verdict


def test_a_deadline_stops_the_asserting_of_facts():
    seen = []
    functions = {"slow": lambda n: seen.append(n) or sum(range(20_000))}
    bridge = Bridge("(defrule r (n ?n&:(slow ?n)) =>)", functions=functions)
    assert bridge.decide([("n", n) for n in range(400)], seconds=0.002, fallback="wait").timed_out
    assert len(seen) < 400
    assert not bridge.decide([("n", 1)], fallback="wait").timed_out
