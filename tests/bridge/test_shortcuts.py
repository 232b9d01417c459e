"""No shortcut may change an answer. Generated rule bases are run with them and without."""

from dataclasses import dataclass
from enum import Enum
from functools import partial
from random import Random

import pytest
from support import random_states, run

import expert
from expert.errors import LimitError
from expert.language import shortcuts
from expert.language import shortcuts as order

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
    "(make-instance of BOX (n ?x))",
    "(send [box] poke ?x)",
    "(assert ({one} (send [box] count)))",
    "(if (holds {one}) then (assert ({other} ?x)))",
    "(progn (bind ?*salience* (- 0 ?*salience*)) (refresh-agenda))",
    "(set-salience-evaluation every-cycle)",
    "(set-fact-duplication TRUE)",
    "(prefer ?x (str-length (gensym*)))",
]
# What a rule base must define if an action has this word in it.
NEEDED = {
    "box": """(defclass BOX (is-a USER) (slot n) (slot uses (storage shared) (default 0)))
        (defmessage-handler BOX init after () (if (integerp ?self:n) then (assert (a ?self:n))))
        (defmessage-handler BOX poke (?x) (assert (b ?x)))
        (defmessage-handler BOX count () (bind ?self:uses (mod (+ ?self:uses 1) 3)))
        (definstances boxes (box of BOX))
        (defrule boxed (object (is-a BOX) (n ?x&~nil)) => (assert (c ?x)))""",
    "holds": "(deffunction holds (?relation) (any-factp ((?fact ?relation)) TRUE))",
}


@dataclass
class Unit:
    id: int


def generated(seed, first=FIRST, odd=ODD_ACTIONS, wanted="abc"):
    """Some of the rules race: whichever fires first decides, and they have one salience."""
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

    saliences = [0, 0, 5, -5, *([] if is_monotone else ["?*salience*"])]

    def rule(name):
        more = [rng.choice(CONDITIONS) for _ in range(rng.choice([0, 0, 1]))]
        condition, action = filled("\0".join(rng.choice(first))).split("\0")
        salience = rng.choice(saliences)
        if races and rng.random() < 0.6:
            more, salience = [*more, "(not (done))"], 0
            action += filled(" (assert (done) ({one} ?x))")
        return (
            f"(defrule {name} (declare (salience {salience})) {condition}"
            f" {filled(' '.join(more))} => {action} {filled(rng.choice(actions))})"
        )

    races = not is_monotone and rng.random() < 0.5
    parts = ["(deftemplate t (slot k)) (defglobal ?*g* = 1 ?*salience* = -3)"]
    parts += ["(deffunction known () (assert (a) (b) (c)))"]
    parts += [text for word, text in NEEDED.items() if word in " ".join(actions).lower()]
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
            return answers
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
        compared += bool(slow)
        if slow != quick:
            yield seed
    assert compared > len(seeds) / 2


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_a_bridge_decides_the_same_without_shortcuts(first, monkeypatch):
    assert list(differences(bridge_answers, range(first, first + 50), monkeypatch)) == []


def later_facts_differ(seed):
    """The `after-` facts of a move are the facts that the rules derive in that very position."""
    odd = [each for each in ODD_ACTIONS if "random" not in each]  # Its seed is the position's.
    first = [each for each in FIRST if "candidate" not in each[0] and "unit" not in each[0]]
    text = generated(seed, first, odd, wanted="a")
    text += "(defrule MAIN::see (declare (salience 99)) (after-b ?m ?x) => (assert (seen ?m ?x)))"
    rng = Random(seed)
    later = {move: facts_for(rng) for move in MOVES}
    options = {"functions": {"scan": lambda x: [("b", x)]}, "limits": expert.Limits(firings=300)}
    try:
        now = expert.Bridge(text, results=["seen"], after=later.get, **options).decide([], MOVES)
        there = expert.Bridge(text, results=["b"], after=dict, **options)
        real = [(m, *fact) for m in MOVES for fact in there.decide(later[m], []).facts["b"]]
    except LimitError:
        return None
    return sorted(now.facts["seen"]) != sorted(real)


def test_a_later_position_has_the_facts_of_the_real_one():
    verdicts = list(map(later_facts_differ, range(200)))
    assert True not in verdicts
    assert verdicts.count(False) > 150


GAME_FIRST = [
    ("(win (side me) (square ?s)) (place (square ?s) (row ?x))", "(assert ({one} ?x))"),
    ("(threat (square ?s)) (place (square ?s) (column ?x))", "(assert ({one} ?x))"),
    ("(line (mine ?x))", "(assert ({one} ?x))"),
    ("(line (theirs 0) (mine ?x))", ""),
    ("(line (mine 0) (theirs ?x))", ""),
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


def test_a_library_rule_that_is_left_out_changes_no_race(rules, monkeypatch):
    """These patterns share the network with rules of `threats`, whose facts nothing reads."""
    patterns = ["(mine 0)", "(theirs 0)", "(kind row)", "(mine 0) (theirs 0)", "(kind ~column)"]

    def answers(seed):
        racing = [
            f"(defrule r{n} (declare (salience 1000)) (line {slots}) => (prefer 0 {n} (next)))"
            for n, slots in enumerate(Random(seed).sample(patterns, 3))
        ]
        counter = "(defglobal ?*n* = 0) (deffunction next () (bind ?*n* (+ ?*n* 1)))"
        agent = rules("\n".join(["; include: threats", counter, *racing]))
        return agent.decide("start").chosen

    assert list(differences(answers, range(20), monkeypatch)) == []


def test_the_masters_take_the_shortcuts():
    for game in ("connect4", "quarto"):
        assert expert.load_agent(game, "master").rule_stages[0].program.shortcuts


def allowing(*names):
    """Put these functions on the lists of what is safe."""
    lists = ["_SAFE_TO_REUSE", "_SAFE_TO_SKIP"]
    return [(shortcuts, each, {*getattr(shortcuts, each), *names}) for each in lists]


# What to break, and a part of the odd actions that should show it.
BREAKS = {
    "a salience": (allowing("refresh-agenda"), "refresh"),
    "the list of facts": (allowing("get-fact-list"), "get-fact-list"),
    "duplicate facts": (allowing("set-fact-duplication"), "duplication"),
    "a fact by number": ([(shortcuts, "_names_its_facts", lambda construct: True)], "existp"),
    "a computed query": ([(shortcuts, "_is_a_name", lambda name: True)], "holds"),
    "kept facts": ([(order, "_early_matches", lambda *given: ())], "nothing"),
}


@pytest.mark.parametrize("name", BREAKS)
@pytest.mark.slow
def test_the_comparison_notices_a_list_that_is_too_long(name, monkeypatch):
    faults, part = BREAKS[name]
    for fault in faults:
        monkeypatch.setattr(*fault)
    answers = partial(bridge_answers, odd=[each for each in ODD_ACTIONS if part in each])
    assert next(differences(answers, range(300), monkeypatch), None) is not None


LATER_RULES = {
    "a message handler": """(defclass C (is-a USER))
        (defmessage-handler C init after () (assert (good)))
        (defrule make (x 1) => (make-instance of C))""",
    "a computed query": """(deftemplate t (slot v))
        (deffunction any (?name) (any-factp ((?f ?name)) TRUE))
        (defrule note (declare (salience 5)) (x 1) => (assert (t (v 1))))
        (defrule ask => (if (any t) then (assert (good))))""",
    "a race": """(defrule note (x ?) => (prefer a 0))
        (defrule two (x 1) (not (done)) => (assert (done)))
        (defrule one (x ?) (not (done)) => (assert (done) (good)))""",
}


@pytest.mark.parametrize("name", LATER_RULES)
def test_every_rule_of_the_user_runs_after_a_move(name):
    text = LATER_RULES[name] + "(defrule vote (after-good ?m) => (prefer ?m 1))"
    bridge = expert.Bridge(text, after=lambda move: [("x", 1)] if move == "b" else [])
    assert dict(bridge.decide([], ["a", "b"]).chosen) == {"a": 0, "b": 1}


def test_a_salience_does_not_last_into_the_next_decision():
    bridge = expert.Bridge("""(defglobal ?*s* = -5)
        (defrule panic (declare (salience 100)) (danger) => (bind ?*s* 5) (refresh-agenda))
        (defrule flee (declare (salience ?*s*)) (not (done)) => (assert (done)) (prefer flee 1))
        (defrule fight (not (done)) => (assert (done)) (prefer fight 1))""")
    moves = [bridge.decide(facts, ["fight", "flee"]).move for facts in ([], [("danger",)], [])]
    assert moves == ["fight", "flee", "fight"]


def test_a_rule_that_only_votes_does_not_count_as_fired_after_a_move(write):
    text = """; include: threats
        (defrule block (win (side them) (square ?s)) => (choose ?s))
        (defrule look (after-win (move ?m) (side me)) => (prefer ?m 1))
        (defrule threatened (win (side me)) => (prefer 1,1 1))"""
    write("r.clp", text)
    case = "{position: x...o...., fires: look, silent: threatened}"
    cases = write("r.cases.yaml", f"game: tictactoe\nagent: r.clp\ncases: [{case}]")
    assert "1 passed" in run("test", cases).stdout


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
