"""What plain CLIPS loads and runs, we load and run."""

import clips
import pytest
from support import DATA

import expert
from expert.errors import RuleError
from expert.play.load_agent import rule_bases

SAMPLES = DATA / "decisions"
SHOP = """(defmodule MAIN (export ?ALL))
(defrule MAIN::go => (focus SHOP))
(defmodule SHOP (import MAIN ?ALL))
(deftemplate SHOP::buy (slot item))
(deftemplate SHOP::stock (slot item))
(defrule SHOP::pick (stock (item ?i)) (coins ?) (not (buy (item ?i)))
   => (println "bought " ?i) (assert (buy (item ?i))))"""


def test_facts_go_into_and_come_out_of_any_module():
    bridge = expert.Bridge(SHOP, results=["buy"], memory=["buy"])
    first, second = (bridge.decide({"stock": [{"item": "rope"}], "coins": 1}) for _ in range(2))
    assert (first.output, second.output) == ("bought rope\n", "")
    assert first.facts == second.facts == bridge.memory == {"buy": [{"item": "rope"}]}


def test_a_fact_reaches_each_module_that_has_its_relation():
    text = """(defmodule A) (defrule a (declare (auto-focus TRUE)) (n ?n) => (println a ?n))
              (defmodule B) (defrule b (declare (auto-focus TRUE)) (n ?n) => (println b ?n))"""
    result = expert.Bridge(text, results=["n"]).decide({"n": 1})
    assert (sorted(result.output.split()), result.facts) == (["a1", "b1"], {"n": [(1,)]})


def test_main_may_import():
    assert expert.Bridge(SAMPLES / "main-imports.clp").decide({}).output == "4\n"


@pytest.mark.parametrize(
    "text",
    [
        "(defmodule U (export ?ALL)) (deffunction pick () (choose 2,2))"
        "(defmodule MAIN (import U ?ALL)) (defrule r (candidate) => (pick))",
        "; include: lines\n(defmodule U (export ?ALL)) (deftemplate line (slot x))"
        "(deffacts f (line (x 2))) (defmodule MAIN (import U ?ALL))"
        "(defrule r (line (x ?x)) => (choose ?x ?x))",
        "(defrule go => (focus B)) (defmodule B (import MAIN ?ALL))"
        "(deftemplate board (slot x)) (defrule r (not (board)) => (choose 2,2))",
    ],
    ids=range(3),
)
def test_modules_and_the_games_own_definitions_get_along(rules, text):
    assert rules(text).explain("start").best == ("2,2",)


def test_a_mapping_hears_a_move_in_another_module(write):
    write(
        "m.clp",
        """(defmodule PLAY) (defrule play (declare (auto-focus TRUE)) (cell 1 2 0)
           => (assert (move 1 2)))""",
    )
    mapping = "mapping: {square: '(cell ?row ?column ?mark)', move: '(move ?row ?column)'}"
    agent = expert.load_agent("tictactoe", write("a.yaml", f"rules: m.clp\n{mapping}"))
    assert agent.explain("start").best == ("0,1",)


def test_a_caught_error_is_no_error():
    decision = expert.load_agent("tictactoe", SAMPLES / "try-catch.clp").decide("start")
    assert (decision.move, decision.warnings) == ("1,1", [])


def test_try_catches_the_hosts_exception():
    text = "(deffunction f () (fail)) (defrule r => (try (f) catch (choose caught)))"
    assert expert.Bridge(text, functions={"fail": lambda: 1 / 0}).decide([]).move == "caught"


@pytest.mark.parametrize(
    "action",
    ["(retract 99)", "(random 5 1)", "(fact-slot-names 99)", '(printout stderr "[OOPS1] no" crlf)'],
)
def test_what_clips_survives_is_a_warning(action, capfd):
    text = f"(defrule r => {action} (assert (went-on)))"
    plain = clips.Environment()
    plain.build(text)
    plain.reset()
    plain.run()
    assert plain.eval("(length$ (get-fact-list))") == 1
    bridge = expert.Bridge(text, results=["went-on"])
    result = bridge.decide([])
    assert result.facts == {"went-on": [()]} and "went on" in result.warnings[0]
    assert bridge.explain([]).warnings == result.warnings


@pytest.mark.parametrize(
    "action", ["(div 1 0)", "(assert (n (div 1 0)))", "(modify ?t (s (/ 1 0)))"]
)
def test_what_stops_clips_is_an_error(action):
    text = (
        f"(deftemplate t (slot s)) (deffacts d (t (s 1))) (defrule r ?t <- (t (s 1)) => {action})"
    )
    with pytest.raises(RuleError, match="in rule r: Attempt to divide by zero"):
        expert.Bridge(text).decide([])


def test_an_error_after_a_survived_one_names_its_own_cause():
    text = "(defrule a (declare (salience 1)) => (retract 99)) (defrule b => (div 1 0))"
    with pytest.raises(RuleError, match="in rule b: Attempt to divide by zero"):
        expert.Bridge(text).decide([])


def test_a_long_string_is_printed_whole():
    assert expert.Bridge(f'(defrule r => (print "{"é" * 5000}"))').decide([]).output == "é" * 5000


def test_watching_shows_nothing_of_ours_and_ends_with_the_decision():
    text = "(defrule w (declare (salience 1)) (loud) => (watch rules)) (defrule r => (choose a))"
    bridge = expert.Bridge(text)
    assert bridge.decide([("loud",)]).output.split() == ["FIRE", "2", "r:", "*"]
    assert bridge.decide([]).output == ""


def test_clipspy_itself_still_works_beside_us():
    expert.Bridge("(defrule r => (choose a))").decide([])
    plain = clips.Environment()
    plain.define_function(lambda n: n + 1, "next")
    assert plain.eval("(next 1)") == 2
    with pytest.raises(clips.CLIPSError, match="divide by zero"):
        plain.eval("(div 1 0)")


def test_a_strategy_is_told_from_a_library_by_its_rules(write):
    write("game.yaml", "rows: 3\ncolumns: 3\nk: 3")
    write("helper.clp", '; Use (choose ?m) on these.\n(defrule r "(prefer x 1)" => (assert (a)))')
    write("wrapped.clp", "; (a comment)\n; include: one-step")
    write("indirect.clp", "(deffunction f () (choose\t0,0)) (defrule r => (f))")
    write("broken.clp", "(defrule r")
    names = rule_bases(expert.load_game("game.yaml")).keys()
    assert "helper" not in names and names >= {"wrapped", "indirect", "broken"}
