from itertools import count, islice

import pytest
from support import NIM, run, run_json

import expert
from expert.play.advisors import load_oracle
from expert.tools import verify
from expert.tools.fit.examples import Labeller, collect, from_games
from expert.tools.fit.judge import Judge

TICTACTOE = expert.load_game("tictactoe")


class LateOracle:
    """Claims to reach every position, as a user's game does, but runs out of time early on."""

    def __init__(self):
        self.oracle, self.failures = load_oracle(TICTACTOE), 0
        self.open, self.reaches = self.oracle.open, self.oracle.reaches

    def move_values(self, state, seconds=None):
        self.failures += (is_early := state.cells.count(".") > 5)
        return None if is_early else self.oracle.move_values(state)


def test_the_judge_proves_where_it_can_and_estimates_elsewhere():
    judge = Judge(TICTACTOE, oracle := LateOracle(), expert.load_agent(TICTACTOE, "alphabeta"))
    early = judge.verdict(TICTACTOE.read("x...o...x"), 3)
    assert (early.proved, early.best) == (False, ["0,1", "1,0", "1,2", "2,1"])
    assert early.scores["0,2"] < -500
    assert not judge.verdict(TICTACTOE.start(), 0).proved and oracle.failures == 1
    late = judge.verdict(TICTACTOE.read("xx.oo...."), 4)
    assert (late.proved, late.values["0,2"], late.values["2,2"]) == (True, 1, -1)


def test_one_failure_does_not_overrule_a_game_that_knows_the_reach(monkeypatch):
    monkeypatch.setattr(TICTACTOE, "is_quickly_solved", lambda state: state != TICTACTOE.start())
    judge = Judge(TICTACTOE, LateOracle())
    assert judge.verdict(TICTACTOE.read("x...o...x"), 3) is None and judge.tries(1)


def test_verify_gives_up_on_the_opening_and_still_fills_its_sample():
    key = verify.AnswerKey(TICTACTOE, LateOracle(), samples=40, most_exhaustive=0)
    report = verify.run(expert.load_agent(TICTACTOE, "random"), key)
    assert (report.positions, report.solved_from, report.estimated) == (40, 4, 0)
    assert 1 <= report.unsolved <= 4 and "--teacher" in " ".join(report.sentences("It"))


def test_verify_reports_what_it_has_when_the_budget_is_spent(monkeypatch):
    monkeypatch.setattr("expert.tools.verify.monotonic", count().__next__)
    key = verify.AnswerKey(TICTACTOE, load_oracle(TICTACTOE), most_exhaustive=0, seconds=100)
    seen = []
    report = verify.run(expert.load_agent(TICTACTOE), key, progress=lambda *done: seen.append(done))
    assert report.out_of_time and 0 < report.optimal == report.positions < 20
    assert seen[-1] == (report.positions, 200)


@pytest.mark.slow
def test_a_teacher_judges_quarto_before_the_solver_reaches(write):
    words = "verify", "quarto", "--agent", "random", "--samples", 30
    words += "--teacher", "alphabeta:depth=2", "--seconds", 600
    report, game = run_json(*words, status=1), expert.load_game("quarto")
    assert 0 < report["estimated"] < report["positions"] == 30
    assert {each["proved"] for each in report["mistakes"]} == {True, False}
    for each in report["mistakes"]:
        is_late = game.is_quickly_solved(game.read(each["position"]))
        assert each["proved"] == is_late == (each["value"] is not None)
    assert "by an estimate" in run(*words, "--all", "--save-cases", "m.cases.yaml", status=1).stdout


def test_a_teacher_is_not_asked_where_every_position_is_solved():
    report = run_json("verify", NIM, "--teacher", "random")
    assert (report["perfect"], report["estimated"]) == (True, 0)


@pytest.mark.parametrize("tool", ["verify", "suggest"])
def test_connect_four_is_judged_from_the_opening(tool):
    game = expert.load_game("connect4")
    if tool == "verify":
        report = run_json("verify", "connect4", "--samples", 20, "--seconds", 600, status=1)
        discs = [len(game.read(each["position"]).played) for each in report["mistakes"]]
    else:
        judge = Judge.of(game, None, 1.0)
        labelled = collect(Labeller(judge), ([each] for each in from_games(judge, 0)))
        discs = [len(each.state.played) for each in islice(labelled, 3)]
    assert min(discs) < 8
