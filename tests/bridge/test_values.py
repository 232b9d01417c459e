"""The types of a host's values, equal objects, private fields, and facts that name moves."""

from dataclasses import dataclass, field
from pathlib import Path

import attrs
import pydantic
import pytest
from support import run

import expert
from expert.errors import UsageError

AMMO = "(defrule last (ammo 1) => (prefer no 1))"
RED = "(defrule colour (colour red) => (prefer no 1))"
# Each must choose yes.
TYPES = [
    (f"(defrule r (health 1.0) => (choose yes)) {AMMO}", {"health": 1.0, "ammo": 5}),
    (f"(defrule r (health 1.0) => (choose yes)) {AMMO}", {"health": 1}),
    ("(defrule r (health 1) => (choose yes)) (defrule s (ammo 1.0) =>)", {"health": 1.0}),
    ('(defrule r (pair 1 1.0 "a" a) => (choose yes))', {"pair": [1.0, 1, "a", "a"]}),
    ("(defrule r (x 1) (y 1.0) => (choose yes)) (defrule s (x 1.0) (y 1) =>)", {"x": 1, "y": 1.0}),
    (f'(defrule r (name "red") => (choose yes)) {RED}', {"name": "red"}),
    (f'(defrule r (name ?n) (test (eq ?n "red")) => (choose yes)) {RED}', {"name": "red"}),
    (f'(defrule r (name $? "red" $?) => (choose yes)) {RED}', {"name": ["a", "red"]}),
    ('(defrule r (name ?n&"bo") (friend ?n) => (choose yes))', {"name": "bo", "friend": "bo"}),
    ('(defglobal ?*n* = "bo") (defrule r (name ?n&:(eq ?n ?*n*)) => (choose yes))', {"name": "bo"}),
    ('(defrule r (name ?n) => (switch ?n (case "bo" then (choose yes))))', {"name": "bo"}),
    (
        '(deffunction bo (?who) (eq ?who "bo")) (defrule r (name ?n&:(bo ?n)) => (choose yes))',
        {"name": "bo"},
    ),
    (
        """(deftemplate t (slot a) (slot b))
        (defrule r (t (a 1)) => (do-for-fact ((?t t)) (eq ?t:b 1.0) (choose yes)))""",
        {"t": {"a": 1.0, "b": 1}},
    ),
    (
        """(defrule halve (most ?m) => (assert (half (/ ?m 2))))
        (defrule r (half ?h) (health ?h) => (choose yes))""",
        {"most": 10.0, "health": 5.0},
    ),
    ("(defrule r (far ?d) => (if (> (* ?d ?d) 1e19) then (choose yes)))", {"far": 4e9}),
    (
        f"""(defrule copy (ammo ?a) => (assert (n ?a)))
        (defrule r (speed ?s) => (assert (n ?s)) (if (floatp ?s) then (choose yes))) {AMMO}""",
        {"speed": 1.0},
    ),
]


@pytest.mark.parametrize(("text", "facts"), TYPES)
def test_only_its_own_place_decides_the_type_of_a_value(text, facts):
    assert expert.Bridge(text).decide(facts, ["yes", "no"], fallback="no").move == "yes"


def test_moves_results_and_later_facts_are_places_too():
    text = f"""(defrule r (candidate (move ?m&"red")) (after-name ?m "red")
        (test (eq (paint) "red")) => (choose ?m)) {RED}"""
    bridge = expert.Bridge(text, functions={"paint": lambda: "red"}, after=lambda m: {"name": m})
    assert bridge.decide([], ["no", "red"]).move == "red"


@dataclass
class Unit:
    id: int
    x: object


def test_a_value_that_only_changes_its_type_is_seen_to_change():
    text = "(defrule r (unit (id ?id) (x ?x)) => (prefer ?id (if (floatp ?x) then 1 else 2)))"
    kept, moved = (expert.Bridge(text, templates=[Unit]) for _ in range(2))
    for value, priority in ((1, 2), (1.0, 1), (1, 2)):
        kept.update(Unit(7, value))
        assert list(kept.decide([]).chosen.values()) == [priority]
        assert list(moved.decide([], [Unit(7, value)]).chosen.values()) == [priority]


@dataclass
class Die:
    pips: int


COUNT = "(defrule count => (prefer n (length$ (find-all-facts ((?d {})) TRUE))))"


@pytest.mark.parametrize("isolated", [False, True])
def test_two_equal_objects_are_two_facts(isolated, write):
    text = """(defrule pair ?a <- (die (pips ?p)) ?b <- (die (pips ?p)) (test (neq ?a ?b))
        => (choose keep))"""
    with expert.Bridge(text, templates=[Die], isolated=isolated, log="dice.jsonl") as bridge:
        pair = bridge.decide([Die(3), Die(3)], ["keep", "roll"], fallback="roll")
        assert (pair.move, pair.warnings, pair.explain().move) == ("keep", (), "keep")
        assert bridge.decide([Die(3), Die(4)], ["keep", "roll"], fallback="roll").move == "roll"
    assert "Plays keep" in run("explain", "dice.jsonl", "--number", 1).stdout


def test_equal_objects_count_from_a_function_and_after_a_move():
    text = "(defrule roll (declare (salience 1)) => (roll))" + COUNT.format("die")
    rolled = expert.Bridge(text, templates=[Die], functions={"roll": lambda: [Die(3)] * 3})
    assert rolled.decide([], ["n"]).chosen["n"] == 3
    for more in ("", "(defrule r (never) => (assert (die)))"):
        text = COUNT.format("after-die") + more
        ahead = expert.Bridge(text, templates=[Die], after=lambda move: [Die(3), Die(3)])
        assert ahead.decide([], ["n"]).chosen["n"] == 2


def test_an_object_that_is_given_in_two_ways_is_one_fact():
    text = "(deffacts one (die (pips 3))) (defrule r => (assert (die (pips 3))))" + COUNT.format(
        "die"
    )
    bridge = expert.Bridge(text, templates=[Die], memory=[Die])
    dice = [Die(3), Die(3)]
    assert [bridge.decide(dice, [*dice, "n"]).chosen["n"] for _ in range(3)] == [2, 2, 2]


def test_equal_moves_do_not_add_up_their_votes():
    bridge = expert.Bridge(
        "(defrule high ?d <- (die (pips ?p)) => (prefer ?d ?p))", templates=[Die]
    )
    result = bridge.decide([], [Die(3), Die(3), Die(5)])
    assert result.move == result.explain().move == Die(5)


@dataclass
class Player:
    hp: int
    _token: str = "secret-a"
    key: str = field(default="secret-b", repr=False)


@attrs.define
class AttrsPlayer:
    hp: int
    key: str = attrs.field(default="secret-b", repr=False)


class PydanticPlayer(pydantic.BaseModel):
    hp: int
    key: str = pydantic.Field(default="secret-b", repr=False)


@pytest.mark.parametrize("kind", [Player, AttrsPlayer, PydanticPlayer])
def test_a_private_field_that_no_rule_reads_stays_out_of_the_log(kind, write):
    text = "(defrule r ?p <- (player (hp ?)) (door (key ?)) => (choose ?p))"
    door = "(deftemplate door (slot key))"
    bridge = expert.Bridge(door + text, templates={"player": kind}, log="l.jsonl")
    player = kind(hp=3)
    assert bridge.decide({"door": {"key": 1}}, [player]).move is player
    expert.Bridge("", log="l.jsonl").decide([], [player])
    assert "secret" not in Path("l.jsonl").read_text()


def test_a_rule_may_read_a_private_field():
    text = "(defrule r (player (_token secret-a) (key ?key)) => (choose ?key))"
    assert expert.Bridge(text, templates=[Player]).decide([Player(3)]).move == "secret-b"


def test_an_object_comes_back_with_its_private_fields(write):
    text = """(defrule r ?p <- (player (hp 3)) => (see ?p) (assert (player (hp 9))))"""
    seen = []
    bridge = expert.Bridge(text, results=[Player], functions={"see": seen.append}, log="l.jsonl")
    player = Player(3, "own-token", "own-key")
    assert bridge.decide([player]).facts["player"] == [player, Player(9)]
    assert seen == [player]
    assert "own-" not in Path("l.jsonl").read_text()


@pytest.mark.parametrize(
    ("name", "slots"), [("square", "coord_x coord_y type"), ("cell", "type row column")]
)
@pytest.mark.parametrize("vote", ["(modify ?s (chosen 5))", "(choose ?s)"])
def test_a_square_stands_for_the_move_with_its_coordinates(name, slots, vote):
    row, column = (slot for slot in slots.split() if slot != "type")
    declared = " ".join(f"(slot {slot})" for slot in slots.split())
    bridge = expert.Bridge(f"""(deftemplate {name} {declared} (slot chosen (default 0)))
        (defrule r ?s <- ({name} ({row} 1) ({column} 2) (chosen 0)) => {vote})""")
    cells = [(x, y) for x in range(3) for y in range(3)]
    facts = {name: [{"type": 0, row: x, column: y} for x, y in cells]}
    result = bridge.decide(facts, cells)
    assert (result.move, result.warnings) == ((1, 2), ())
    assert result.explain().scorecard["r"].keys() == {(1, 2)}
    assert "1 2, which is not a legal move" in bridge.decide(facts, cells[:2]).warnings[0]


GOAL = """(deftemplate goal {})
    (defrule set (not (goal)) => (assert (goal (what hunt))))
    (defrule go (goal (what $? hunt)) (not (new)) => (choose chase))"""


def test_a_reload_carries_the_memory_over(write):
    text = GOAL.replace("$? ", "")
    bridge = expert.Bridge(write("r.clp", text.format("(slot what)")), memory=["goal"])
    bridge.decide([])
    warnings = []
    for slots in ("(slot what) (slot why (default x))", "(multislot what)", "(slot what)"):
        write("r.clp", text.format(slots).replace("(not (goal))", "(never)"))
        bridge.reload()
        result = bridge.decide([])
        assert result.move == "chase"
        warnings += result.warnings
    assert warnings == ["goal has no slot why now, so its value is forgotten"]


@pytest.mark.parametrize(
    "edit", ["(deffacts f (goal 1))", "(deftemplate goal (slot what) (slot why (default ?NONE)))"]
)
def test_a_reload_that_cannot_carry_the_memory_is_refused(write, edit):
    bridge = expert.Bridge(write("r.clp", GOAL.format("(multislot what)")), memory=["goal"])
    bridge.decide([])
    write("r.clp", edit)
    with pytest.raises(UsageError, match=r"the memory holds \(goal \(what hunt\)\), but"):
        bridge.reload()
    assert bridge.decide([]).move == "chase"
    with pytest.raises(UsageError, match="the memory holds"):
        expert.Bridge("r.clp", memory=["goal"]).load_memory(bridge.save_memory())
