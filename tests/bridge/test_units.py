"""Explaining a decision that gives each unit a move."""

from dataclasses import dataclass

import pytest
from support import run, run_json

from expert import Bridge, Template
from expert.errors import MoveError, UsageError

RULES = """
(defrule spot (declare (salience 9)) (unit (id ?id) (wolves ?n&~0)) => (assert (danger ?id)))
(defrule flee "Run from wolves." (declare (salience 5)) (danger ?id) => (choose ?id flee))
(defrule eat "Hunger hurts." (unit (id ?id) (hunger ?h&~0)) => (prefer ?id eat ?h))
(defrule rest (unit (id ?id) (hunger ~0)) => (prefer ?id rest 3))
"""


@dataclass
class Unit:
    id: int
    hunger: int = 0
    wolves: int = 0


UNITS = [Unit(7, 5), Unit(17, 1), Unit(2, 9, 1), Unit(3, 0, 2), Unit(4, 0, 1), Unit(5)]
ACTIONS = ("flee", "eat", "rest")
MOVES = {
    "none": None,
    "ids": [(unit.id, action) for unit in UNITS for action in ACTIONS],
    "objects": [(unit, action) for unit in UNITS for action in ACTIONS],
}


def decided(moves, **options):
    bridge = Bridge(RULES, templates=[Template(Unit, key="id")], **options)
    return bridge.decide(UNITS, MOVES[moves], each=True)


def test_the_headline_says_what_the_units_do_and_why():
    assert decided("ids").explain().summary == (
        "Gives a move to 5 of 6 units: flee (3), eat (1) and rest (1). "
        "flee decided for 3 units: 2 flee; 3 flee; 4 flee. Run from wolves. "
        "eat decided for 1 unit: 7 eat. Hunger hurts. rest decided for 1 unit: 17 rest."
    )


@pytest.mark.parametrize("moves", MOVES)
@pytest.mark.parametrize("unit", [7, "7", UNITS[0], Unit(7, 99)])
def test_one_unit_is_explained_alone(moves, unit):
    result = decided(moves).explain(unit=unit)
    own = UNITS[0] if moves == "objects" else 7
    assert result.move == [(own, "eat")]
    assert {move[0] == own for move in result.chosen} == {True}
    assert "7 eat" in result.summary and "17" not in str(result)
    assert sorted(each.rule for each in result.fired) == ["eat", "rest"]
    assert result.scorecard["eat"][own, "eat"] == 5
    assert len(result.explain().move) == 5


def test_a_unit_gets_the_firings_behind_its_votes():
    result = decided("objects").explain(unit="unit 3")
    assert result.summary == "Plays unit 3 flee: flee chose it. Run from wolves."
    assert [(each.rule, each.bindings["?id"]) for each in result.fired] == [
        ("spot", 3),
        ("flee", 3),
    ]


@pytest.mark.parametrize("moves", MOVES)
def test_a_unit_without_a_move(moves):
    result = decided(moves).explain(unit=5)
    assert (result.move, result.spoke, result.fired) == ([], False, ())
    assert result.summary.endswith("5: no rule voted on one.")


@pytest.mark.parametrize("moves", MOVES)
def test_a_rule_that_fired_for_other_units_says_why_not_for_this_one(moves):
    result = decided(moves)
    for unit in UNITS:
        misses = {each.rule: each for each in result.explain(unit=unit).not_fired}
        expected = ["flee"] * (not unit.wolves) + ["eat", "rest"] * (not unit.hunger)
        assert list(misses) == expected
        assert all(each.bindings["?id"] == unit.id for each in misses.values())


def test_a_unit_whose_key_is_not_its_first_field():
    rules = "(defrule flee ?unit <- (unit (wolves ~0)) => (choose ?unit flee))"
    template = Template(Unit, ["hunger", "id", "wolves"], key="id")
    with Bridge(rules, templates=[template]) as bridge:
        (miss,) = bridge.explain(UNITS, MOVES["objects"], each=True, unit=5).not_fired
    assert miss.nearest_facts[0].get("id") == 5


def test_questions_that_have_no_answer():
    with pytest.raises(MoveError, match="8 is not one of the units: 7; 17; 2"):
        decided("ids").explain(unit=8)
    with pytest.raises(MoveError, match="17 eat is not a move of 7"):
        decided("ids").explain((17, "eat"), unit=7)
    with pytest.raises(UsageError, match="no units"):
        Bridge(RULES, templates=[Unit]).explain(UNITS, unit=7)


@pytest.mark.parametrize("moves", MOVES)
def test_a_logged_unit_is_explained_and_made_a_case(write, moves):
    write("bot.clp", RULES)
    with Bridge("bot.clp", templates=[Template(Unit, key="id")], log="bot.jsonl") as bridge:
        bridge.decide(UNITS, MOVES[moves], each=True)
    name = "unit 7" if moves == "objects" else "7"
    assert "--unit explains one unit" in run("explain", "bot.jsonl").stdout
    printed = run("explain", "bot.jsonl", "--unit", "7", "--why-not", f"{name} rest")
    assert f"Why not {name} rest? It has 3 against 5" in printed.stdout and not printed.stderr
    assert len(run_json("explain", "bot.jsonl", "--unit", name)["chosen"]) <= len(ACTIONS)
    assert "no move; give --play" in run("case", "bot.jsonl", "--unit", "5", status=2).stderr
    run("case", "bot.jsonl", "--unit", "7")

    write("bot.clp", RULES.replace("choose ?id flee", "choose ?id rest"))
    run("test", "bot.cases.yaml")
    write("bot.clp", RULES.replace("rest 3", "rest 6"))
    failure = run("test", "bot.cases.yaml", status=1).stdout
    assert f"Plays {name} rest" in failure and "17 rest" not in failure


def test_fires_and_silent_are_about_the_unit_of_a_case(write):
    write("bot.clp", "(defrule odd (unit ?u&:(oddp ?u)) => (choose ?u go))")
    start = "version: 4\nrules: bot.clp\ncases:\n  - facts: (unit 1) (unit 2)\n    each: true\n"
    for unit, key, status in (1, "fires", 0), (2, "silent", 0), (1, "silent", 1), (2, "fires", 1):
        write("a.cases.yaml", f"{start}    unit: {unit}\n    {key}: odd\n")
        run("test", "a.cases.yaml", status=status)
