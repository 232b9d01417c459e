"""A log gives every tool to a game that is not ours, and needs none of its Python."""

import json
import shutil
import subprocess
import sys
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import pytest
from support import DATA, EXAMPLES, run, run_json

from expert import Bridge, ExpertError

RULES = """; include: helpers
(defrule follow "Follow suit, high." (led ?s) ?c <- (card (suit ?s) (rank ?r))
   => (prefer ?c (+ ?r (bonus "it's" 1.0))))
(defrule remember (led ?s) => (assert (seen ?s)))
(defrule bored (declare (salience -1)) (seen spades) (led clubs) => (avoid 12))"""


@dataclass
class Card:
    rank: int
    suit: str


HAND = [Card(3, "hearts"), Card(9, "hearts"), Card(12, "spades")]


def bridge(**options):
    calls = count()
    functions = {"bonus": lambda text, number: next(calls) % 2}
    return Bridge("bot.clp", templates=[Card], memory=["seen"], functions=functions, **options)


@pytest.fixture
def results(write):
    write("bot.clp", RULES)
    write("helpers.clp", "(defrule helper (led hearts) => (assert (red)))")
    with bridge(log="bot.jsonl") as bot:
        return [bot.decide({"led": suit}, HAND) for suit in ("hearts", "spades", "clubs")]


def test_a_result_is_explained_as_it_was_decided(results):
    first, _, last = (result.explain() for result in results)
    assert (first.move, first.chosen[HAND[1]]) == (results[0].move, results[0].chosen[HAND[1]])
    assert "bored" in [f.rule for f in last.fired] and "bored" not in [f.rule for f in first.fired]
    assert "nothing matches (led ?s)" in str(results[0].explain(why_not=HAND[2]))


def test_a_log_is_explained_without_its_files(results):
    for name in ("bot.clp", "helpers.clp"):
        Path(name).unlink()
    for number, result in enumerate(results, 1):
        found = run_json("explain", "bot.jsonl", "--number", number)
        assert found["move"] == f"card {result.move.rank} {result.move.suit}"
        assert list(found["chosen"].values()) == list(result.chosen.values())
        assert [f["rule"] for f in found["fired"]] == [f.rule for f in result.explain().fired]
    assert found.keys() >= run_json("explain", "tictactoe", "start").keys()
    printed = run("explain", "bot.jsonl", "--number", 1, "--why-not", "12", "--facts").stdout
    assert "Why not card 12 spades?" in printed and "(red)  from helper" in printed
    assert "holds 3 decisions" in run("explain", "bot.jsonl", "--number", 4, status=2).stderr


def test_an_edit_is_tried_on_one_decision_and_on_all(results, write):
    write("new/helpers.clp", "")
    write("new/bot.clp", RULES.replace("(+ ?r (bonus", "(- 20 ?r (bonus"))
    found = run_json("explain", "bot.jsonl", "--agent", "new/bot.clp")
    change = {"number": 1, "before": ["card 9 hearts"], "after": ["card 3 hearts"], "error": ""}
    assert found == {"decisions": 3, "changes": [change]}
    words = ("explain", "bot.jsonl", "--agent", "new/bot.clp", "--number", 1)
    assert run_json(*words)["move"] == "card 3 hearts"
    write("new/bot.clp", RULES.replace("1.0", "2.0"))
    assert "no recorded result" in run("explain", "bot.jsonl", "--agent", "new/bot.clp").stdout


def test_a_bad_move_becomes_a_regression_test(results, write):
    run("case", "bot.jsonl", "--number", 1, "--play", "3")
    with open("bot.cases.yaml", "a") as file:
        file.write("# A comment of mine.\n")
    run("case", "bot.jsonl", "--number", 3, "--name", "bored")
    found = run_json("test", status=1)
    assert (found["passed"], found["failed"]) == (1, 1)
    assert "must play card 3 hearts" in run("test", status=1).stdout
    write("bot.clp", RULES.replace("(+ ?r (bonus", "(- 20 ?r (bonus") + "(defrule idle (x) =>)")
    assert run_json("test")["never_fired"] == {"bot.cases.yaml": ["idle"]}
    assert "# A comment of mine." in Path("bot.cases.yaml").read_text()
    done = subprocess.run([sys.executable, "-m", "pytest", "-q"], capture_output=True, text=True)
    assert "2 passed" in done.stdout
    run("check", "bot.cases.yaml")


def test_check_learns_the_hosts_side_from_a_log_or_a_bridge(results, write):
    shutil.copy(__file__, "game.py")
    assert len(run_json("check", "bot.clp", status=1)["diagnostics"]) > 2
    for option in (("--log", "bot.jsonl"), ("--bridge", "game.py:bridge")):
        write("bot.clp", RULES)
        run("check", "bot.clp", *option)
        write("bot.clp", RULES.replace("(rank ?r)", "(rnak ?r)"))
        assert "did you mean rank" in run("check", "bot.clp", *option, status=1).stdout


def test_each_version_of_the_rules_is_logged_once_and_a_crash_costs_one_line(results, write):
    with open("bot.jsonl", "a") as file:
        file.write('{"version":1,"rules":"cut sho')
    with bridge(log="bot.jsonl", reload=True) as bot:
        bot.decide({"led": "hearts"}, HAND)
        write("bot.clp", RULES + "(defrule new => (choose 12))")
        bot.decide({"led": "hearts"}, HAND)
    assert Path("bot.jsonl").read_text().count('"interface"') == 2
    moves = [run_json("explain", "bot.jsonl", "--number", n)["move"] for n in (4, 5)]
    assert moves == ["card 9 hearts", "card 12 spades"]
    assert "bot.jsonl:5: this line is cut short" in run("explain", "bot.jsonl").stderr


def test_a_decision_that_failed_is_logged_too(write):
    bot = Bridge("(defrule r (n ?n) => (choose (div 6 ?n)))", log="a.jsonl")
    with pytest.raises(ExpertError):
        bot.decide({"n": 0})
    assert "?n = 0" in run("explain", "a.jsonl", status=2).stderr


def test_a_log_never_goes_into_another_kind_of_file(results):
    with pytest.raises(ExpertError, match="not a decision log"):
        bridge(log="bot.clp")
    assert Path("bot.clp").read_text() == RULES


RUN = '(system "touch ran")'


@pytest.mark.parametrize(
    "damage",
    [
        lambda rules, _: rules["files"][-1].update(text=f"(defglobal ?*g* = {RUN})"),
        lambda rules, _: rules["files"][0].update(name="lines.clp", text=f"(defrule a => {RUN})"),
        lambda rules, _: rules["interface"].update(
            templates=f"(deftemplate t (slot s (default {RUN})))"
        ),
        lambda rules, _: rules["interface"].update(functions=["system"]),
        lambda _, decision: decision.update(facts=[["x", ["system"], [{"string": "touch ran"}]]]),
        lambda _, decision: decision.update(facts=[[f"x {RUN}", None, []]]),
        lambda _, decision: decision.update(facts=[["x", None, [2**70]]]),
        lambda _, decision: decision.update(facts=3),
        lambda _, decision: decision.update(calls=[{}]),
        lambda _, decision: decision.update(version=4),
    ],
    ids=range(10),
)
def test_reading_a_log_is_as_safe_as_reading_a_rule_file(results, write, damage):
    rules, decision = map(json.loads, Path("bot.jsonl").read_text().splitlines()[:2])
    damage(rules, decision)
    write("bad.jsonl", f"{json.dumps(rules)}\n{json.dumps(decision)}\n")
    run("explain", "bad.jsonl", status=2)
    assert not Path("ran").exists()


def test_the_samples_of_the_stored_formats_open():
    found = run_json("explain", DATA / "formats" / "v1" / "decisions.jsonl", "--number", 3)
    assert found["move"] == "card 1 3 hearts"
    assert run_json("test", DATA / "formats" / "v2" / "turns.cases.yaml")["passed"] == 2
    remembering = Bridge("(defrule r (grudge $?) =>)", memory=["grudge"])
    remembering.load_memory((DATA / "formats" / "v1" / "memory.json").read_text())
    assert remembering.memory == {"grudge": [("bob", "sword", 3.0)]}


def test_the_village_runs_logs_and_passes_its_cases(write):
    shutil.copytree(EXAMPLES / "village", "village")
    words = ["village/village.py", "--frames", "30", "--fps", "0", "--log", "v.jsonl"]
    printed = subprocess.run([sys.executable, *words], capture_output=True, text=True).stdout
    assert printed.split()[::2] == ["eat", "fight", "flee"]
    assert run_json("explain", "v.jsonl", "--agent", "village/villagers.clp")["changes"] == []
    found = run_json("test", "village")
    assert not found["failed"] and not any(found["never_fired"].values())


def test_a_decision_is_found_by_its_move_or_by_a_fact_that_no_rule_reads(write):
    with Bridge("(defrule run (hurt TRUE) => (choose flee))", log="bot.jsonl") as bot:
        for game in range(40):
            bot.decide({"game": game, "hurt": game == 13}, ["fight", "flee"])

    def found(text):
        return run_json("explain", "bot.jsonl", "--find", text)["found"]

    assert found("flee") == found("(game  13)") == [{"number": 14, "outcome": "flee"}]
    assert found("game") == []
    printed = run("explain", "bot.jsonl", "--find", "no move").stdout
    assert "and 9 more" in printed and "Found 39 of 40 decisions." in printed


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("bot.jsonl", "--agent", "bot.clp", "--why-not", "3"), "give its --number"),
        (("bot.jsonl", "--find", "card", "--number", "2"), "cannot be combined"),
        (("tictactoe", "start", "--find", "0,0"), "searches the log"),
    ],
)
def test_an_option_that_would_be_ignored_is_refused(results, words, message):
    assert message in run("explain", *words, status=2).stderr


def test_a_case_is_not_added_twice(results):
    run("case", "bot.jsonl", "--number", 1)
    assert "give another --name" in run("case", "bot.jsonl", "--number", 1, status=2).stderr
    assert run_json("test")["passed"] == 1


def test_a_case_that_any_move_would_pass_is_refused(write):
    with Bridge("(defrule run (hurt) => (choose flee))", log="bot.jsonl") as bot:
        bot.decide([], ["fight", "flee"])
    assert "give --play or --never" in run("case", "bot.jsonl", "--number", 1, status=2).stderr


def test_a_decision_that_failed_changes_only_if_it_no_longer_fails(write):
    write("bot.clp", "(defrule share (n ?n) => (prefer go (div 6 ?n)))")
    with Bridge("bot.clp", log="bot.jsonl") as bot, pytest.raises(ExpertError):
        bot.decide({"n": 0}, ["go"])
    assert run_json("explain", "bot.jsonl", "--agent", "bot.clp")["changes"] == []
    write("bot.clp", "(defrule share (n ?n&~0) => (prefer go (div 6 ?n)))")
    assert len(run_json("explain", "bot.jsonl", "--agent", "bot.clp")["changes"]) == 1


def test_update_and_remove_say_that_they_take_objects():
    with Bridge("(defrule idle =>)", templates=[Card]) as bot:
        with pytest.raises(ExpertError, match=r"not a list; write \*objects"):
            bot.update(HAND)
        with pytest.raises(ExpertError, match="take your objects, not a str"):
            bot.remove("scout")


def test_an_edit_that_clips_refuses_is_an_error_and_no_list_of_changes(results, write):
    write("bot.clp", "(defclass A (is-a NOPE))")
    done = run("explain", "bot.jsonl", "--agent", "bot.clp", status=2)
    assert "bot.clp:1: A class must be defined" in done.stderr and not done.stdout
