"""A decision depends on its turn alone, and an explanation is the record of that decision."""

from collections import Counter
from random import Random

import pytest
from support import DATA, open_boards, run_json

import expert

SAMPLES = DATA / "decisions"


def test_explain_shows_the_choices_of_the_decision_for_every_seed():
    agent = expert.load_agent("tictactoe", SAMPLES / "two-tests.clp")
    state, sizes = agent.game.start(), set()
    for seed in range(100):
        explanation = agent.explain_state(state, seed=seed)
        chosen = {vote.move for firing in explanation.fired for vote in firing.votes}
        assert (chosen or set(agent.game.moves(state))) == set(agent.decide_state(state, seed).best)
        sizes.add(len(chosen))
    assert len(sizes) > 3


def test_why_not_blames_a_random_test_only_if_the_others_held():
    agent = expert.load_agent("tictactoe", SAMPLES / "two-tests.clp")
    lost = next(m for m in ("0,0", "0,1", "0,2", "1,0") if m not in agent.decide("start").best)
    reasons = [
        agent.explain("start", move).why_not.would_choose[0].reason for move in (lost, "1,1")
    ]
    assert reasons == ["(test (< (random 0 9) 3)) is false", "(test (neq ?m 1,1)) is false"]


@pytest.mark.parametrize("name", ["random-leak", "strategy-random", "set-strategy-slow"])
def test_a_position_gets_one_move_whatever_came_before(name):
    used, fresh = (expert.load_agent("tictactoe", SAMPLES / f"{name}.clp") for _ in range(2))
    for board in Random(0).sample(open_boards(), 30):
        fresh.close()
        assert used.decide(board).best == used.decide(board).best == fresh.decide(board).best


def test_the_random_strategy_follows_the_seed():
    agent = expert.load_agent("tictactoe", SAMPLES / "strategy-random.clp")
    assert len({agent.pick(agent.game.start(), seed) for seed in range(100)}) == 9
    assert not agent.repeatable


def test_a_changed_setting_does_not_cost_a_reload():
    agent = expert.load_agent("tictactoe", SAMPLES / "set-strategy-slow.clp")
    engine = agent.rule_stages[0].rule_base.open()._engine
    environment = engine.clips
    for board in open_boards()[:3]:
        agent.decide(board)
    assert engine.clips is environment


def test_the_number_of_workers_changes_no_result():
    words = ("arena", "tictactoe", SAMPLES / "random-leak.clp", "random", "--games", 60)
    one, two = (run_json(*words, "--workers", n)["pairings"][0] for n in (1, 2))
    assert [one[key] for key in ("wins", "draws")] == [two[key] for key in ("wins", "draws")]


def test_a_bridge_seeds_random_numbers_and_ties_from_the_facts():
    die = expert.Bridge("(defrule roll (frame ?) => (assert (die (random 1 6))))", results=["die"])
    tie = expert.Bridge("(defrule any (candidate (move ?m)) => (prefer ?m 1))")
    faces = Counter(die.decide({"frame": n}).facts["die"][0] for n in range(600))
    picks = Counter(tie.decide({"frame": n}, ["a", "b", "c"]).move for n in range(600))
    assert len(faces) == 6 and min(faces.values()) > 60
    assert len(picks) == 3 and min(picks.values()) > 150
    assert die.decide([("frame", 1), ("x",)]).facts == die.decide([("x",), ("frame", 1)]).facts


COUNTING = """(defglobal ?*start* = (draw 0))
(defrule fires (n ?n) (test (> (draw ?n) 2)) => (prefer ?n (draw ?n)))
(defrule silent (n ?n) (not (n 9)) (test (< (draw ?n) 0)) (n ?other) => (choose ?n))
(defrule blocked (not (n 1)) (test (draw 5)) => (choose 1))"""


@pytest.mark.parametrize("isolated", [False, True])
def test_a_host_function_is_called_as_often_under_explain_as_under_decide(isolated):
    def calls_of(method, **options):
        calls = []
        functions = {"draw": lambda n: calls.append(n) or len(calls)}
        with expert.Bridge(COUNTING, functions=functions, isolated=isolated) as bridge:
            results = [
                getattr(bridge, method)([("n", 1), ("n", 2)], [1, 2], **options) for _ in range(2)
            ]
        return calls, [dict(each.chosen) for each in results], results[0]

    *explained, explanation = calls_of("explain", why_not=1)
    assert explained == list(calls_of("decide")[:2])
    assert explanation.not_fired[0].reason == "(test (< (draw ?n) 0)) is false"


def test_explain_writes_a_file_once_and_sees_one_clock(rules, tmp_path):
    agent = rules(
        """(defrule log => (open "log" f "a") (printout f x) (close f) (prefer 0,0 (time)))
           (defrule silent (gone) =>)""",
        trust=True,
    )
    explanation = agent.explain("start")
    assert (tmp_path / "log").read_text() == "x"
    assert "there is no gone fact" in explanation.not_fired[0].reason


def test_an_advisor_is_asked_once(monkeypatch):
    agent = expert.load_agent("tictactoe", "one-step+random")
    advisor, asked = agent.stages[1][1], []
    advise = advisor.advise
    monkeypatch.setattr(advisor, "advise", lambda *given: asked.append(1) or advise(*given))
    agent.explain("start")
    assert asked == [1]


def test_the_facts_of_the_last_decision_give_no_module_the_focus():
    rules = """(defmodule MAIN (export ?ALL)) (defrule first (go) => (print main))
    (defmodule SIDE (import MAIN ?ALL))
    (defrule wake (declare (auto-focus TRUE)) (late) (not (early)) =>)
    (defrule other (go) => (print side))"""
    bridge = expert.Bridge(rules)
    bridge.decide([("early",), ("late",)])
    assert bridge.decide([("go",)]).output == "main"
