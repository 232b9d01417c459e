"""`; margin:` and `; temperature:` in a game: stages, explanations, verify, review and fits."""

import math
from collections import Counter
from pathlib import Path
from random import Random

import pytest
from support import EXAMPLES, open_boards, run, run_json

from expert import load_agent
from expert.errors import UsageError

# At the start the centre has 4, a corner 3 and an edge 2.
LINES = """; include: threats
; tune: line 0 9
(defglobal ?*line* = 1)
(defrule many-lines "A square on many lines gives many ways to win."
   (candidate (move ?square)) (place (square ?square) (tracks ?count))
   => (prefer ?square (* ?*line* ?count)))
"""
CORNERS = ("0,0", "0,2", "2,0", "2,2")


@pytest.fixture(autouse=True)
def _lines(write):
    write("lines.clp", LINES)


def test_an_agent_draws_by_priority_and_repeats_with_its_seed():
    with load_agent("tictactoe", "lines.clp:temperature=1") as agent:
        start = agent.read("start")
        moves = [agent.pick(start, seed) for seed in range(3000)]
        assert moves[:50] == [agent.record(start, seed).decision.move for seed in range(50)]
    whole = math.exp(2) + 4 * math.exp(1) + 4
    for move, count in Counter(moves).items():
        chance = math.exp(2 if move == "1,1" else move in CORNERS) / whole
        assert abs(count - 3000 * chance) < 4 * math.sqrt(3000 * chance * (1 - chance))


def test_the_next_stage_decides_among_the_moves_within_the_margin(write):
    write("next.clp", "(defrule like => (prefer 0,1 9) (prefer 2,2 5) (prefer 2,0 5))")
    with load_agent("tictactoe", "lines.clp:margin=1+next.clp") as agent:
        explanation = agent.explain("start")
    assert explanation.stages[0][1].keep == ("0,0", "0,2", "1,1", "2,0", "2,2")
    assert explanation.best == ("2,0", "2,2")
    expected = f"that of 1,1 (4 against 3), but the margin kept {explanation.move} too"
    assert expected in explanation.summary


def test_a_temperature_weighs_the_moves_that_later_stages_leave(write):
    write("next.clp", "(defrule like => (choose 0,1) (choose 1,1))")
    with load_agent("tictactoe", "lines.clp:temperature=2+next.clp") as agent:
        chances = agent.explain("start").chances
    assert chances == pytest.approx({"0,1": 1 / (1 + math.e), "1,1": math.e / (1 + math.e)})


def test_the_explanation_of_a_move_that_was_not_the_best():
    with load_agent("tictactoe", "lines.clp:temperature=1") as agent:
        records = (agent.record(agent.read("start"), seed) for seed in range(99))
        explanation = next(r for r in records if r.decision.move == "0,0").explain("1,1")
    assert explanation.summary.startswith(
        "Plays 0,0, drawn with a chance of 12% at temperature 1. "
        "The highest priority is that of 1,1 (4 against 3): many-lines favours 1,1."
    )
    assert explanation.why_not.verdict.endswith("could have been drawn, with a chance of 33%.")
    assert explanation.chain[0].votes[0].move == "0,0"
    assert "1,1 (33%)" in str(explanation)
    assert {each.reason for each in explanation.rivals} == {"draw", "tie"}


def test_a_case_judges_every_move_that_might_be_played(write):
    cases = 'game: tictactoe\nagent: lines.clp\ncases:\n  - position: start\n    play: "1,1"\n'
    write("a.cases.yaml", f"version: 1\n{cases}")
    run("test", "a.cases.yaml")
    write("lines.clp", f"; ties: first\n; temperature: 0.1\n{LINES}")
    assert "might play 0,0" in run("test", "a.cases.yaml", status=1).stdout


@pytest.mark.slow
def test_verify_and_review_blame_a_rule_only_if_it_prefers_the_bad_move():
    spec = "lines.clp:temperature=3"
    mistakes = run_json("verify", "tictactoe", "--agent", spec, status=1)["mistakes"]
    review = run_json(
        "review", "tictactoe", "--agent", spec, "--against", "perfect", "--games", "30"
    )
    assert not review["warnings"]
    with load_agent("tictactoe", "lines.clp") as plain:
        for found in (mistakes[:300], review["turning_points"]):
            signs = set()
            for each in found:
                chosen = plain.decide(each["position"]).chosen
                lead = chosen[each["move"]] - max(chosen[move] for move in each["best"])
                assert each["kept_by"] == ("temperature" if lead < 0 else "")
                assert lead == 0 or each["rules"] == (["many-lines"] if lead > 0 else [])
                signs.add((lead > 0) - (lead < 0))
            assert {-1, 1} <= signs


def test_a_mapping_refuses_them():
    with pytest.raises(UsageError, match="under a mapping the rules answer with one move"):
        load_agent("connect4", f"{EXAMPLES / 'course' / 'course.yaml'}:temperature=1")


@pytest.mark.slow
def test_suggest_repairs_the_best_move_and_keeps_the_directive(write):
    write("warm.clp", "; temperature: 2\n; include: classic\n")
    printed = run("suggest", "tictactoe", "--agent", "warm.clp", "--out", "out.clp")
    assert "without the margin or the temperature" in printed.stderr
    assert "; temperature: 2\n" in Path("out.clp").read_text()
    run("verify", "tictactoe", "--agent", "out.clp:temperature=0")


@pytest.mark.parametrize(
    "spec",
    [
        "lines.clp:margin=1+lines.clp:temperature=2",
        "lines.clp:temperature=1+lines.clp:margin=1",
        "lines.clp:temperature=3+alphabeta:depth=2",
        "lines.clp:margin=1+perfect",
        "alphabeta:depth=2+lines.clp:temperature=2",
        "lines.clp:search=8,temperature=2",
        "lines.clp:search=8,margin=1+lines.clp",
    ],
)
def test_any_chain_of_stages_states_the_chances_that_it_plays_by(spec):
    with load_agent("tictactoe", spec) as agent:
        for board in [*Random(0).sample(sorted(open_boards()), 6), "start"]:
            state = agent.read(board)
            record = agent.record(state, 1)
            for move in agent.game.moves(state):
                explanation = record.explain(move)
                assert str(explanation)
                is_open = "could have been drawn" in explanation.why_not.verdict
                assert not is_open or explanation.chances[move] > 0
            played = Counter(agent.pick(state, seed) for seed in range(60))
            assert played.keys() <= explanation.chances.keys() == set(agent.might_play(state))
            for move, chance in explanation.chances.items():
                assert abs(played[move] - 60 * chance) <= 1 + 4 * math.sqrt(60 * chance)
