"""What a game that must not stop needs of its bridge."""

import asyncio
import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml
from support import run, run_json

from expert import Bridge, ExpertError, Template


@dataclass
class Unit:
    id: int
    hp: object = 10
    mask: int = 0


WEAKEST = "(defrule weak ?u <- (unit (hp ?h)) => (prefer hit ?u (- 100 ?h)))"


def test_a_failed_decision_plays_the_fallback_warns_once_and_is_logged(write):
    write("r.clp", "(defrule r (hp ?h) => (choose a))")
    bridge = Bridge("r.clp", reload=True, on_error="fallback", log="l.jsonl")
    assert bridge.decide({"hp": 0}, ["a", "b"], fallback="b").error is None
    for rules in ("(prefer a (/ 1 ?h))", "(prefer a (/ 20 ?h))"):
        write("r.clp", f"(defrule r (hp ?h) (frame ?f) => {rules})")
        results = [bridge.decide({"hp": 0, "frame": n}, ["a", "b"], fallback="b") for n in range(3)]
        assert [(r.move, len(r.warnings)) for r in results] == [("b", 1), ("b", 0), ("b", 0)]
        assert "divide by zero" in results[0].warnings[0] and results[2].error.rule == "r"
    assert bridge.decide({"hp": 2, "frame": 9}, ["a", "b"], fallback="b").move == "a"
    assert bridge.decide({"hp": object()}, ["a", "b"], fallback=max).move == "b"
    assert len(run_json("explain", "l.jsonl", "--find", "an error")["found"]) == 7
    with pytest.raises(ExpertError, match="divide by zero"):
        Bridge("r.clp").decide({"hp": 0, "frame": 1}, ["a", "b"], fallback="b")


def test_a_deadline_stops_the_reading_of_moves():
    read = []

    @dataclass
    class Order:
        unit: int

    def slowly(order):
        read.append(time.sleep(0.001))
        return order.unit

    bridge = Bridge("(defrule r => (choose 1))", templates=[Template(Order, {"unit": slowly})])
    result = bridge.decide([], list(map(Order, range(2000))), seconds=0.005, fallback="wait")
    assert (result.move, result.timed_out) == ("wait", True) and len(read) < 100


def test_a_timeout_gives_each_unit_the_fallback_or_says_why_it_cannot():
    bridge = Bridge("(defrule r (unit ?i) => (choose ?i walk))", templates=[Unit])
    facts, late = {"unit": [(n,) for n in range(200)]}, {"each": True, "seconds": 1e-7}
    for units in ([1, 2], [Unit(1), Unit(2)]):
        moves = [(unit, action) for action in ("walk", "idle") for unit in units]
        result = bridge.decide([], moves, fallback=lambda own: own[-1], **late)
        assert result.timed_out and result.move == moves[2:]
    assert bridge.decide([], fallback=[], **late).move == []
    with pytest.raises(ExpertError, match="each=True, the fallback must be"):
        Bridge("(defrule r (unit ?i) => (choose ?i walk))").decide(facts, fallback="idle", **late)


def test_moves_that_python_takes_for_equal_stay_apart_from_one_decision_to_the_next():
    bridge = Bridge("(defrule r (candidate (move a ?x)) => (assert (got ?x)))", results=["got"])
    got = [bridge.decide([], [("a", x)]).facts["got"][0][0] for x in (1, True, 1, 0, False)]
    assert list(map(repr, got)) == ["1", "True", "1", "0", "False"]


@pytest.mark.parametrize(
    ("rules", "rule", "reason"),
    [
        ("", None, "Only the facts that have changed"),
        ("(defrule a (unit) => (println 1))", "a", "a calls println"),
        ("(defrule a ?u <- (unit (hp 0)) => (retract ?u))", "a", "a calls retract"),
        ("(defrule a => (assert (unit (id 9))))", "a", "a asserts unit facts"),
        (
            "(defrule a (unit) => (assert (x))) (defrule b (not (x)) => (choose 1))",
            "b",
            "b negates x, but its salience is not below that of a",
        ),
    ],
)
def test_the_bridge_says_which_rule_prevents_quick_updates(rules, rule, reason):
    path = Bridge(WEAKEST + rules, templates=[Unit]).update_path()
    assert (path.is_quick, path.rule) == (not rule, rule) and reason in str(path)


@pytest.mark.parametrize("isolated", [False, True])
def test_any_thread_may_use_a_bridge(write, isolated):
    with ThreadPoolExecutor(1) as maker:
        rules = "(defrule r (n ?n) => (choose ?n))"
        bridge = maker.submit(Bridge, rules, isolated=isolated, log="l.jsonl").result()

    async def all_at_once():
        calls = (asyncio.to_thread(bridge.decide, {"n": n}) for n in range(100))
        return await asyncio.gather(*calls)

    results = asyncio.run(all_at_once())
    assert [each.move for each in results] == list(range(100))
    with ThreadPoolExecutor(4) as threads:
        explained = threads.map(lambda each: each.explain().move, results[:20])
        assert list(explained) == list(range(20))
    bridge.close()
    assert len(Path("l.jsonl").read_text().splitlines()) == 101


@pytest.mark.parametrize("declared", ["", "(deftemplate unit (slot id) (slot hp) (slot mask))"])
def test_only_a_field_that_a_rule_reads_can_cause_an_error(declared):
    wide = Unit(1, mask=1 << 63)
    for facts in ([wide], {"unit": [vars(wide)]}):
        assert Bridge(declared + WEAKEST, templates=[Unit]).decide(facts).spoke
        with pytest.raises(ExpertError, match=r"unit\.mask.*64 bits"):
            Bridge(declared + "(defrule r (unit (mask 1)) =>)", templates=[Unit]).decide(facts)


def test_an_object_with_a_key_is_shown_and_named_by_it(write):
    write("r.clp", WEAKEST)
    units = [Unit(0, 70), Unit(1, 33, 777)]
    bridge = Bridge("r.clp", templates=[Unit], log="l.jsonl")
    for moves in ([("hit", unit) for unit in units], None):
        text = str(bridge.decide(units, moves).explain())
        assert "Plays hit unit 1:" in text and "?u = unit 1," in text and "777" not in text
    assert "1  hit unit 1\n" in run("explain", "l.jsonl", "--find", "hit unit 1").stdout
    asked = run("explain", "l.jsonl", "--number", 1, "--why-not", "hit unit 0").stdout
    assert "Why not hit unit 0? It has 30 against 67" in asked
    run("case", "l.jsonl", "--play", "hit unit 0")
    assert "hit unit 1" in run("test", "l.cases.yaml", status=1).stdout


def test_a_case_keeps_only_the_facts_that_its_rules_can_read(write):
    write("r.clp", "(defrule r (a ?x) (after-b ?m 1) => (choose ?m))")
    bridge = Bridge("r.clp", log="l.jsonl", after=lambda move: [("b", move), ("noise", 1)])
    bridge.decide([("a", "x\ufeffy"), ("later", -(2**63)), ("noise", 0)], [1, 2])
    write("r.clp", Path("r.clp").read_text() + "(defrule new (later ?) =>)")
    assert "leaves out noise" in run("case", "l.jsonl").stdout
    run("case", "l.jsonl", "--all-facts", "--name", "all")
    few, everything = yaml.safe_load(Path("l.cases.yaml").read_text("utf-8"))["cases"]
    assert few["facts"] == ["(a x\ufeffy)", f"(later {-(2**63)})"] and few["after"]["1"] == [
        "(b 1)"
    ]
    assert len(everything["facts"]) == 3 and len(everything["after"]["1"]) == 2
    assert "2 passed" in run("test", "l.cases.yaml").stdout


# Calls that the log cannot answer

GAME = """import expert
def make():
    functions = {"far": lambda x: 10 * x, "near": lambda x: -x}
    return expert.Bridge("r.clp", functions=functions, log="l.jsonl")
"""


def test_the_real_function_answers_a_call_that_is_new(write):
    write("game.py", GAME)
    write("r.clp", "(defrule r (candidate (move ?m)) => (prefer ?m (far 1)))")
    Bridge("r.clp", functions={"far": lambda x: 5}, log="l.jsonl").decide([], [1, 2])
    run("case", "l.jsonl", "--play", 2)
    write("r.clp", "(defrule r (candidate (move ?m)) => (prefer ?m (far ?m)))")
    replay, live = ["explain", "l.jsonl", "--agent", "r.clp", "--number", 1], "game.py:make"
    assert "--bridge game.py:NAME" in run(*replay, status=2).stderr
    assert run_json(*replay, "--bridge", live)["chosen"] == {"1": 5, "2": 20}
    assert "--bridge" in run("test", "l.cases.yaml", status=2).stderr
    assert "1 passed" in run("test", "l.cases.yaml", "--bridge", live).stdout
    write("r.clp", "(defrule r (candidate (move ?m)) => (prefer ?m (- 0 (near ?m))))")
    write("l.cases.yaml", f"bridge: {live}\n" + Path("l.cases.yaml").read_text())
    assert "--trust" in run("test", "l.cases.yaml", status=2).stderr
    assert "1 passed" in run("test", "l.cases.yaml", "--trust").stdout


# Logs lose nothing

CITY = "(defrule n (city Zürich) => (choose go))"


def found(name, text="go"):
    return [each["number"] for each in run_json("explain", name, "--find", text)["found"]]


def test_a_line_that_is_cut_anywhere_spoils_only_itself(write):
    bridge = Bridge(CITY, log="l.jsonl")
    bridge.decide([("city", "Zürich")])
    line = Path("l.jsonl").read_bytes().splitlines()[-1]
    for end in (line.index("ü".encode()) + 1, 5, 30):
        with open("l.jsonl", "ab") as other_writer:
            other_writer.write(line[:end])
        bridge.decide([("city", "Zürich")])
    assert found("l.jsonl", "(city Zürich)") == [1, 2, 3, 4]


@pytest.mark.parametrize("how", ["emptied", "moved", "deleted"])
def test_each_part_of_a_rotated_log_is_complete(write, how):
    bridge = Bridge(WEAKEST + "(defrule c (a) (b) => (choose go))", templates=[Unit], log="l.jsonl")
    bridge.update(Unit(1), Unit(2))
    session = bridge.session()
    bridge.decide([])
    session.run([("a",)])
    if how == "emptied":
        Path("l.jsonl").write_text("")
    else:
        os.rename("l.jsonl", "old.jsonl") if how == "moved" else os.remove("l.jsonl")
    bridge.update(Unit(2, 3))
    bridge.decide([])
    session.run([("b",)])
    assert found("l.jsonl", "(unit (id 1)") == [1] and found("l.jsonl", "(hp 3)") == [1]
    assert "Plays hit unit 2" in run("explain", "l.jsonl", "--number", 1).stdout
    assert "Plays go" in run("explain", "l.jsonl", "--number", 2).stdout


def test_a_decision_that_timed_out_is_whole_or_says_that_it_is_not(write):
    bridge = Bridge(WEAKEST, templates=[Unit], log="l.jsonl")
    bridge.decide([Unit(n) for n in range(5000)], ["stay"], seconds=1e-5, fallback="stay")
    assert json.loads(Path("l.jsonl").read_text().splitlines()[-1])["partial"]
    assert (
        "before all its facts were read"
        in run("explain", "l.jsonl", "--number", 1, status=2).stderr
    )


def test_odd_values_come_back_from_a_log_as_they_went_in(write):
    rules = "(defrule r (n ?n) (s ?s) => (prefer a (+ (str-length ?s) (mod ?n 10))))"
    chosen = Bridge(rules, log="l.jsonl").decide({"n": -(2**63), "s": "\ufeffa b\ufeff"}).chosen
    assert run_json("explain", "l.jsonl", "--number", 1)["chosen"] == dict(chosen) == {"a": -3}
