"""No shortcut may change an answer. Generated rule bases are run with them and without."""

from dataclasses import dataclass
from enum import Enum
from functools import partial
from random import Random

import pytest
from support import random_states

import expert
from expert.bridge.clips import loader
from expert.errors import LimitError
from expert.language import dependencies, order, shortcuts

MOVES = [0, 1, 2]
FIRST = [
    ("({one} ?x)", ""),
    ("({one} ?x)", "(assert ({other} ?x))"),
    ("(unit (id ?x))", "(assert ({one} ?x))"),
    ("?f <- ({one} ?x)", "(retract ?f)"),
    ("?f <- ({one} ?x) ({other} ?x)", "(assert (link ?f ?x))"),
    ("?f <- (t (k ?x)) ?g <- ({one} ?x)", "(retract ?f ?g)"),
    ("?f <- (t (k ?x&:(< ?x 2)))", "(modify ?f (k (+ ?x 1)))"),
    ("(t (k ?x))", "(assert ({one} ?x))"),
    ("(logical ({one} ?x))", "(assert ({other} ?x))"),
    ("?f <- (candidate (move ?x) (chosen 0))", "(modify ?f (chosen 2))"),
]
CONDITIONS = ["({one} ?x)", "(not ({one} ?x))", "(not ({one} ?))", "(test (<= ?x ?*g*))"]
PLAIN_ACTIONS = [
    "(prefer ?x 1)",
    "(assert ({one} ?x))",
    "(assert ({one} ?*g*))",
    "(assert (t (k ?x)))",
    "(avoid ?x)",
]
ODD_ACTIONS = [
    "(scan ?x)",
    "(if (= ?x 2) then (halt))",
    "(set-strategy breadth)",
    "(bind ?*g* (mod (+ ?*g* 1) 3))",
    "(do-for-fact ((?q {one})) TRUE (retract ?q))",
    "(assert ({other} (min 2 (length$ (find-all-facts ((?q {one})) TRUE)))))",
    "(assert ({one} (random 0 2)))",
    "(prefer ?x (random 1 5))",
    "(focus SIDE)",
    "(prefer ?x (length$ (get-fact-list)))",
    "(if (fact-existp 2) then (prefer ?x 7))",
    "(println (assert ({one} ?x)))",
]


@dataclass
class Unit:
    id: int


def generated(seed, first=FIRST, odd=ODD_ACTIONS, wanted="abc"):
    rng = Random(seed)

    def filled(text):
        one, other = rng.sample("abc", 2)
        return text.format(one=one, other=other)

    actions = PLAIN_ACTIONS + (odd if len(odd) < 3 else rng.sample(odd, rng.randint(0, 2))) * 3
    is_monotone = first is FIRST and (not odd or (len(odd) > 2 and rng.random() < 0.25))
    if is_monotone:  # Only such rules let facts be kept.
        first, actions = (
            [*FIRST[:3], ("(unit (id ?x)) (not ({one} ?))", "(assert ({one} ?x))")],
            PLAIN_ACTIONS,
        )
    first = rng.sample(first, rng.randint(3, len(first)))

    def rule(name):
        more = [rng.choice(CONDITIONS) for _ in range(rng.choice([0, 0, 1]))]
        condition, action = filled("\0".join(rng.choice(first))).split("\0")
        return (
            f"(defrule {name} (declare (salience {rng.choice([0, 0, 5, -5])})) {condition}"
            f" {filled(' '.join(more))} => {action} {filled(rng.choice(actions))})"
        )

    parts = ["(deftemplate t (slot k)) (defglobal ?*g* = 1)"]
    parts += ["(deffunction known () (assert (a) (b) (c)))"]
    parts += map(rule, (f"r{n}" for n in range(rng.randint(3, 7))))
    if any("(link" in each for each in parts):
        parts += ["(defrule cut ?f <- (link ?g ?) => (retract ?f ?g))"]
    if rng.random() < 0.8:
        name = rng.choice(wanted)
        parts += [
            f"(defrule look (declare (salience 9)) (after-{name} ?m ?x) => (assert (saw ?m ?x)))"
        ]
    else:
        parts += ["(defrule look (declare (salience -9)) (b ?x) => (assert (saw ?x)))"]
    if "(focus SIDE)" in actions:
        parts += ["(defmodule SIDE (import MAIN ?ALL))", rule("s1"), rule("s2")]
    return "\n".join(parts)


def facts_for(rng):
    return [(name, n) for name in "abc" for n in MOVES if rng.random() < 0.3]


def bridge_answers(seed, odd=ODD_ACTIONS):
    """Several decisions in a row, with kept facts that change between them."""
    rng, later, answers = Random(seed), {}, []
    bridge = expert.Bridge(
        generated(seed, odd=odd),
        templates=[Unit],
        results=["saw", "a", "b", "c"],
        functions={"scan": lambda x: [("b", (x + 1) % 3)]},
        after=later.get,
        limits=expert.Limits(firings=300),
    )
    for _ in range(4):
        later.update({move: facts_for(rng) for move in MOVES})
        rng.choice([bridge.update, bridge.update, bridge.remove])(Unit(rng.choice(MOVES)))
        try:
            result = bridge.decide(facts_for(rng), MOVES)
        except LimitError:
            return None  # A loop in rules that are not needed is an error only without shortcuts.
        facts = {name: sorted(own) for name, own in result.facts.items()}
        answers.append((result.move, dict(result.chosen), facts, result.output))
    return answers


def differences(answers, seeds, monkeypatch):
    compared = 0
    for seed in seeds:
        quick = answers(seed)
        with monkeypatch.context() as patch:
            patch.setenv(shortcuts.SWITCH, "1")
            slow = answers(seed)
        compared += slow is not None
        if slow is not None and slow != quick:
            yield seed
    assert compared > len(seeds) / 2


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_a_bridge_decides_the_same_without_shortcuts(first, monkeypatch):
    assert list(differences(bridge_answers, range(first, first + 50), monkeypatch)) == []


GAME_FIRST = [
    ("(win (side me) (square ?s)) (place (square ?s) (row ?x))", "(assert ({one} ?x))"),
    ("(threat (square ?s)) (place (square ?s) (column ?x))", "(assert ({one} ?x))"),
    ("(line (mine ?x))", "(assert ({one} ?x))"),
    ("?f <- (line (theirs ?x) (kind row))", "(retract ?f)"),
    ("?f <- (square (coord_x ?x) (type 0) (chosen 0))", "(modify ?f (chosen (+ ?x 1)))"),
    ("(after-fork (move ?m) (side them)) (place (square ?m) (row ?x))", "(prefer ?m -3)"),
    *FIRST[:2],
]
GAME_ODD = [each for each in ODD_ACTIONS if "scan" not in each]


def game_answers(seed):
    text = "; include: forks\n" + generated(seed, GAME_FIRST, GAME_ODD)
    text = text.replace("(prefer ?x", "(prefer ?x 1").replace("(avoid ?x)", "(avoid 1 ?x)")
    text += "\n(defrule MAIN::use (saw ?m ?x) => (prefer ?m ?x))"
    with open("generated.clp", "w") as file:
        file.write(text)
    try:
        agent = expert.load_agent("tictactoe", "generated.clp", limits=expert.Limits(firings=2000))
        decisions = [agent.decide_state(each) for each in random_states(agent.game, 2, 4, seed)]
    except (LimitError, expert.errors.CheckError):
        return None
    return [(each.move, each.chosen, each.output) for each in decisions]


def test_an_agent_decides_the_same_without_shortcuts(write, monkeypatch):
    assert list(differences(game_answers, range(40), monkeypatch)) == []


@pytest.mark.parametrize(("game", "name"), [("connect4", "master"), ("quarto", "master")])
def test_the_masters_decide_the_same_without_shortcuts(game, name, monkeypatch):
    def answers(depth):
        agent = expert.load_agent(game, name)
        return [agent.decide_state(s).chosen for s in random_states(agent.game, 4, depth)]

    assert list(differences(answers, [12], monkeypatch)) == []


def without(name):
    writes = dependencies.Dependencies.writes
    return lambda self, construct: (each for each in writes(self, construct) if each != name)


def first_target_only(construct, call):
    pattern = construct.rule and construct.rule.pattern_of(call.items[1].variable or "?")
    return [pattern.head] if pattern else []


WRITES = dependencies.Dependencies, "writes"
# What to break, and a part of the odd actions that should show it.
BREAKS = {
    "a host function": ((*WRITES, without(dependencies.ANYTHING)), "scan"),
    "halt": ((*WRITES, without(dependencies.ANYTHING)), "halt"),
    "a global": ((*WRITES, without("?*g*")), "bind"),
    "random numbers": ((*WRITES, without("(sequences)")), "random"),
    "a retract of two": ((dependencies, "changed_relations", first_target_only), "?*g*"),
    "a query": (
        (dependencies, "_reads", lambda c: (use.relation for use in c.patterns)),
        "find-all",
    ),
    "fact numbers": ((shortcuts, "sees_fact_numbers", lambda program: False), "fact-"),
    "kept facts": ((order, "_early_matches", lambda *given: ()), "nothing"),
    "settings": ((loader, "changed_settings", lambda program: []), "strategy"),
}


@pytest.mark.parametrize("name", BREAKS)
@pytest.mark.slow
def test_the_comparison_notices_a_broken_analysis(name, monkeypatch):
    fault, part = BREAKS[name]
    monkeypatch.setattr(*fault)
    answers = partial(bridge_answers, odd=[each for each in ODD_ACTIONS if part in each])
    assert next(differences(answers, range(200), monkeypatch), None) is not None


def test_a_host_function_that_returns_facts_runs_after_each_move(tmp_path):
    text = """(defrule look (pos ?p) => (scan ?p))
    (defrule danger (seen wolf) => (assert (danger)))
    (defrule flee (after-danger ?m) => (avoid ?m))
    (defrule go (candidate (move ?m)) => (prefer ?m ?m))"""
    functions = {"scan": lambda place: [("seen", "wolf" if place == 2 else "grass")]}
    bridge = expert.Bridge(text, functions=functions, after=lambda move: [("pos", move)])
    result = bridge.decide([("pos", 0)], [1, 2])
    assert (result.move, result.explain().move) == (1, 1)


def test_facts_are_numbered_from_one_in_every_decision():
    bridge = expert.Bridge("(defrule r ?u <- (unit) => (println ?u))", templates=[Unit])
    assert {bridge.decide([Unit(1)]).output for _ in range(3)} == {"<Fact-1>\n"}
    bridge = expert.Bridge("(defrule r => (prefer (fact-slot-value 1 id) 1))", templates=[Unit])
    for number in (1, 2):
        bridge.update(Unit(number))
        assert bridge.decide([], [1, 2]).move == number
        bridge.remove(Unit(number))


def test_the_list_of_facts_has_those_that_no_pattern_reads(rules):
    output = rules("(defrule count => (println (length$ (get-fact-list))))").decide("start").output
    assert int(output) == 8 + 9 + 9 + 1 + 9  # Tracks, places, squares, the board and candidates.


def test_an_untyped_chosen_slot_starts_at_zero(rules):
    text = """(deftemplate square (slot coord_x) (slot coord_y) (slot type) (slot chosen))
    (defrule add ?s <- (square (coord_x 1) (coord_y 1) (chosen 0)) => (modify ?s (chosen 1)))"""
    assert rules(text).decide("start").best == ("1,1",)


def test_a_remembered_instance_name_stays_one():
    text = """(defrule meet (hello) => (assert (friend [bob])))
    (defrule greet (friend [bob]) (not (hello)) => (choose wave))"""
    bridge, other = (expert.Bridge(text, memory=["friend"]) for _ in range(2))
    bridge.decide([("hello",)])
    assert bridge.decide([]).move == "wave"
    other.load_memory(bridge.save_memory())
    assert other.decide([]).move == "wave"
    other.memory = bridge.memory
    assert other.decide([]).move == "wave"


def test_values_that_python_calls_equal_stay_apart_in_bulk():
    class Level(int, Enum):
        LOW = 1

    @dataclass
    class Cell:
        place: int
        value: object

    bridge = expert.Bridge(
        "(defrule r (cell (place 0) (value ?v)) => (print ?v))", templates=[Cell]
    )
    values = [1, 1, True, "1", 1.5, Level.LOW, True, 1]
    printed = [bridge.decide([Cell(n, value) for n in range(9)]).output for value in values]
    assert printed == ["1", "1", "TRUE", "1", "1.5", "1", "TRUE", "1"]
