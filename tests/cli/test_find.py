"""Finding the decisions and the consultations of a log, and those that an edit changes."""

import shlex
from dataclasses import dataclass

import pytest
from support import EXAMPLES, ROOT, run, run_json

from expert import Bridge

BICYCLE = (EXAMPLES / "repair" / "bicycle.clp").read_text()


@dataclass
class Monster:
    id: int
    hp: float
    name: str


def found(text):
    return [each["number"] for each in run_json("explain", "l.jsonl", "--find", text)["found"]]


def changes():
    found = run_json("explain", "l.jsonl", "--agent", "b.clp")["changes"]
    return {each["number"]: each["error"] or (each["before"], each["after"]) for each in found}


@pytest.fixture
def monsters(write):
    rules = "(defrule r (monster (id ?m)) (order ?what) => (choose ?m ?what))"
    with Bridge(rules, templates=[Monster], log="l.jsonl") as bot:
        bot.decide([Monster(17, 3.0, "orc"), ("order", "away")], each=True)
        bot.decide(
            [Monster(7, 3.5, "old orc"), Monster(8, 1.0, "imp"), ("order", "away")], each=True
        )
        bot.decide([Monster(7, 7.0, "orc"), ("order", "go home"), ("road", 1, 1)], each=True)
        bot.decide([("road", 1, 2)], each=True)


def test_a_move_is_found_by_whole_words_or_by_a_pattern(monsters):
    assert found("7 away") == [2]
    assert found("7") == [2, 3]
    assert found("? away") == found("8|17") == [1, 2]
    assert found("~7 away") == [1, 2]
    assert found('7 "go home"') == found("go home") == [3]
    assert found("no move") == [4]
    assert found("awa") == found("away 8") == found("away 7") == []
    assert "is not a pattern" in run("explain", "l.jsonl", "--find", "7|", status=2).stderr


def test_a_fact_is_found_by_a_pattern(monsters):
    assert found("(monster (hp 3.0))") == found("(hp 3.0)") == found("(monster 17)") == [1]
    assert found("(monster (hp 3))") == found('(monster (name "orc"))') == []
    assert found("(monster (name ~orc) (id 7))") == found('(id 7) (name "old orc")') == [2]
    assert found("(monster ?)") == found("(monster") == [1, 2, 3]
    assert found("(road ?x ?x)") == [3]
    assert found("(road $?)") == [3, 4]


@pytest.mark.parametrize(
    ("text", "remark"),
    [
        ("(mnoster)", "there is no mnoster fact; did you mean monster?"),
        ("(monster (hpp 3))", "unknown slot 'hpp'; did you mean hp?"),
        ("(road (from 1))", "road facts have no slots"),
    ],
)
def test_a_pattern_that_could_find_nothing_says_why(monsters, text, remark):
    printed = run("explain", "l.jsonl", "--find", text)
    assert "Found 0 of 4" in printed.stdout and remark in printed.stderr


@pytest.fixture
def visits(write):
    write("b.clp", BICYCLE)
    for answers in ("yes\nno\n", "yes\nyes\n", "no\nyes\n"):
        run("run", "b.clp", "--log", "l.jsonl", stdin=answers)


def test_a_consultation_is_listed_by_its_conclusion_and_found_by_any_fact(visits):
    listed = run_json("explain", "l.jsonl", "--find", "(fix ?)")["found"]
    assert [each["outcome"] for each in listed] == ["(fix patch)", "(fix pump)", "(fix new-chain)"]
    assert found("(tyre-is-soft yes)") == [1, 2]
    assert found("(fault ?)") == found("patch") == [1]
    assert found("no move") == []


def test_a_consultation_is_found_by_an_instance_and_by_a_fact_that_it_retracted(write):
    write(
        "b.clp",
        """(defclass THING (is-a USER) (slot lit)) (defclass LAMP (is-a THING))
        (defrule ask => (assert (answer (read))))
        (defrule make ?a <- (answer ?x) => (retract ?a) (make-instance desk of LAMP (lit ?x)))""",
    )
    for answer in ("yes\n", "no\n"):
        run("run", "b.clp", "--log", "l.jsonl", stdin=answer)
    assert found("(answer no)") == found("(LAMP (lit no))") == found("(lit no)") == [2]
    assert found("(object (is-a THING) (lit yes))") == [1]


def test_a_consultation_changes_if_its_conclusion_does(visits, write):
    assert changes() == {}
    write("b.clp", BICYCLE.replace("(fault puncture)", "(fault hole)"))
    assert changes() == {}
    write("b.clp", BICYCLE.replace("(fix pump)", "(fix valve)"))
    assert changes() == {2: (["(fix pump)"], ["(fix valve)"])}
    printed = run("explain", "l.jsonl", "--agent", "b.clp", "--number", 2)
    assert "now it differs: (fix valve) in place of (fix pump)" in printed.stderr
    assert not run("explain", "l.jsonl", "--agent", "b.clp", "--number", 1).stderr


def test_advice_that_is_only_printed_is_a_conclusion_too(write):
    rules = """(defrule ask => (print "Any fuel? ") (assert (fuel (read))))
        (defrule empty (fuel no) => (println "Fill up."))
        (defrule full (fuel yes) => (println "Call the garage."))"""
    write("b.clp", rules)
    for answer in ("yes\n", "no\n"):
        run("run", "b.clp", "--log", "l.jsonl", stdin=answer)
    write("b.clp", rules.replace("Fill up", "Walk").replace("Any fuel", "Is there fuel"))
    assert changes() == {2: (['prints "Fill up."'], ['prints "Walk."'])}


def test_a_bridge_without_moves_holds_consultations(write):
    write("b.clp", "(defrule r (temperature ?t&:(> ?t 38)) => (assert (fever)))")
    with Bridge("b.clp", results=["fever"], log="l.jsonl") as bridge:
        for temperature in (37, 38, 39):
            bridge.decide({"temperature": temperature})
    assert found("(fever)") == [3]
    assert found("no conclusion") == [1, 2]
    write("b.clp", "(defrule r (temperature ?t&:(> ?t 37)) => (assert (fever)))")
    assert changes() == {2: ([], ["(fever)"])}


def test_a_search_says_which_runs_it_could_not_look_into(write):
    write("b.clp", '(defrule r => (assert-string "(sum 2)"))')
    run("run", "b.clp", "--log", "l.jsonl", "--trust")
    assert "1 run could not be replayed" in run("explain", "l.jsonl", "--find", "(sum 2)").stderr
    assert "1  (sum 2)" in run("explain", "l.jsonl", "--find", "(sum 2)", "--trust").stdout


@pytest.mark.parametrize(
    ("starter", "words", "meant"),
    [
        ("tictactoe", ["my bot.clp"], "tictactoe start"),
        ("tictactoe", ["my bot.clp", "x...o...."], "tictactoe x...o...."),
        ("quarto", ["my bot.clp"], "quarto start"),
        ("connect4", ["connect4", "my bot.clp"], "connect4 start"),
    ],
)
def test_a_rule_file_in_the_wrong_place_gets_a_command_that_works(write, starter, words, meant):
    write("my bot.clp", (ROOT / "knowledge" / "starters" / f"{starter}.clp").read_text())
    command = run("explain", *words, status=2).stderr.splitlines()[-1].strip()
    assert command == f"expert explain {meant} --agent 'my bot.clp'"
    assert "Plays" in run(*shlex.split(command)[1:]).stdout


def test_other_rule_files_are_sent_to_run_or_to_their_log(write):
    write("b.clp", BICYCLE)
    write("bot.clp", "(defrule r (monster (hp 3)) => (choose away))")
    assert "expert run b.clp --why" in run("explain", "b.clp", status=2).stderr
    assert "LOG.jsonl --number 1 --agent bot.clp" in run("explain", "bot.clp", status=2).stderr
    assert "explain l.jsonl --agent b.clp" in run("explain", "l.jsonl", "b.clp", status=2).stderr
    nim = EXAMPLES / "nim" / "perfect.clp"
    assert "explain GAME start --agent" in run("explain", nim, status=2).stderr
