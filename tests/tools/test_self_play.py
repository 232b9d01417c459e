"""Learning from games. The numbers of games are capped, so that no result depends on the clock."""

import json
import subprocess
import time
from pathlib import Path
from random import Random

import numpy as np
import pytest
from support import (
    COMMAND,
    DATA,
    OTHELLO,
    PIG,
    match,
    open_boards,
    optimal,
    random_states,
    run,
    run_json,
)

import expert
from expert.language.options import LoadOptions
from expert.tools.fit.base_program import BaseProgram
from expert.tools.fit.features import Feature
from expert.tools.fit.judge import solver_judges
from expert.tools.fit.position_values import exploration_after, fit_values
from expert.tools.fit.rule_text import as_source, write_rule
from expert.tools.fit.searching_explorer import Search, SearchedMove, SearchingExplorer
from expert.tools.fit.selection import Candidates, ValueLoss, select_weighted
from expert.tools.fit.self_play import Episode

SMALL = "openspiel:breakthrough(rows=5,columns=4)"
AMPLE = "--seconds", 3000
KALAH = f"{DATA / 'tuning' / 'kalah.py'}:Kalah"
STICKS = f"{DATA / 'tuning' / 'slow.py'}:Slow"
THREES = """; tune: w -10 10
(defglobal ?*w* = -1.0)
(defrule threes (sticks ?n) (candidate (move ?m&:(= (mod (- ?n ?m) 3) 0))) => (prefer ?m ?*w*))"""


@pytest.fixture
def few_games(monkeypatch):
    monkeypatch.setattr("expert.tools.fit.self_play._MOST_GAMES_A_ROUND", 20)
    monkeypatch.setattr("expert.tools.fit.rules_from_self_play._COMPARED_SHARE", 0.2)
    monkeypatch.setattr("expert.tools.fit.gradient._MOST_STEPS", 12)


def one_search(result, *others):
    """A game of one move by seat 0, whose search also met these other moves."""
    played = SearchedMove(None if others else "seen", 0, None, None)
    return Episode([0], [Search([played, *others], 0, ())], [result, -result])


def test_the_value_fit_finds_the_weights_that_decided_the_games():
    rng, truth = np.random.default_rng(0), np.array([0.6, -0.3, 0, 0])
    features = rng.normal(size=(4000, 4))
    results = np.where(rng.random(4000) < (1 + np.tanh(features @ truth)) / 2, 1, -1)
    for are_few in (False, True):
        fit = fit_values(list(map(one_search, results)), features, are_few)
        assert fit.weights == pytest.approx(truth, abs=0.08)


def test_a_position_that_was_only_searched_learns_from_the_end_of_its_line():
    """Feature 0 decides games. Feature 1 leads to a reply that has feature 0, and 2 to a loss."""
    line = SearchedMove("seen", 0, None, 2), SearchedMove("seen", 1, None, None)
    lost = SearchedMove("seen", 0, -1, None)
    episodes = [one_search(1), one_search(1), one_search(0), one_search(0, *line, lost)] * 3000
    rows = [[1, 0, 0]] * 3 + [[0, 1, 0], [1, 0, 0], [0, 0, 1]]
    values = np.tanh(fit_values(episodes, np.array(rows * 3000)).weights)
    assert values[:2] == pytest.approx([2 / 3, -2 / 3], abs=0.05)
    assert values[2] < -0.9


class Describing(SearchingExplorer):
    compared_share = 0.5

    def describe(self, node, moves):
        return [(node.state, move) for move in moves]


def test_an_explorer_gives_every_open_position_with_its_reply_and_only_true_results(rules):
    agent = rules("(defrule a (candidate (move ?m)) => (prefer ?m (random 0 99)))")
    game = agent.game
    explorer = Describing(agent, LoadOptions(), 1)
    replies = proofs = 0
    for seed, board in enumerate(Random(0).sample(open_boards(), 300)):
        move, search = explorer.move(game.read(board), [None] * 9, Random(seed), 0)
        assert search.moves[0].description in (None, (game.read(board), move))
        for each in filter(lambda each: each.description, search.moves):
            state, move = each.description
            assert each.seat == game.to_move(state)
            if each.reply and (reply := search.moves[each.reply].description):
                assert reply[0] == game.play(state, move)
                replies += 1
            if each.result == 1:
                assert move in optimal(game.format(state))
                proofs += 1
    assert replies > 100 and proofs


def test_drawn_games_bring_more_random_moves():
    decided, drawn = (exploration_after([one_search(result)] * 9) for result in (1, 0))
    assert exploration_after([]) == decided < 0.2 < 0.5 < drawn


def selected(amounts, values, progress=None, most=3):
    """The last move of each position is the draw."""
    amounts = np.pad(amounts, ((0, 0), (0, 1), (0, 0))).astype(np.float32)
    values = np.pad(values, ((0, 0), (0, 1)))
    later = [] if progress is None else [amounts * progress[:, None, None]]
    terms = amounts.shape[-1]
    candidates = Candidates(
        np.stack([amounts, *later], axis=-1), np.ones(terms), np.zeros(terms), progress=progress
    )
    loss = ValueLoss(values, np.ones(values.shape, bool))
    return [[], *select_weighted(loss, np.zeros(values.shape), candidates, most)][-1]


def test_a_term_that_is_the_same_for_all_moves_gets_a_rule_if_it_tells_who_is_ahead():
    rng = np.random.default_rng(0)
    amounts = rng.normal(size=(200, 3, 3))
    amounts[:, :, 0] = rng.normal(size=(200, 1))
    rules = selected(amounts, amounts @ [2, 0.5, 0])
    weights = {rule.conjunction: rule.weights[0] for rule in rules}
    assert weights == pytest.approx({(0,): 2000, (1,): 500}, rel=0.01)
    assert all(rule.changes > 50 for rule in rules)


def test_of_two_equal_terms_the_first_gets_the_rule():
    amounts = np.random.default_rng(0).normal(size=(50, 3, 1)).repeat(2, 2)
    (rule,) = selected(amounts, amounts[..., 0])
    assert rule.conjunction == (0,)


def test_a_weight_that_changes_its_sign_is_two_rules_with_true_sentences():
    rng = np.random.default_rng(0)
    amounts, progress = rng.normal(size=(300, 3, 1)), rng.random(300)
    values = amounts[..., 0] * (progress[:, None] - 0.4)
    assert selected(amounts, values, progress, most=1) == []
    game = expert.load_game(OTHELLO)
    base = BaseProgram(game, None, Path("s.clp"), LoadOptions())
    discs = Feature("after-material", "move", (), is_ahead=True, number="lead")
    rules = [
        write_rule(
            [(discs, True)], weights, salience=0, program=base.program, taken=(), period=period
        )
        for _, weights, _, period in selected(amounts, values, progress)
    ]
    assert {rule.name: rule.sentence for rule in rules} == {
        "avoid-material-early": "Early in the game, aim for fewer pieces than they have.",
        "seek-material-late": "Late in the game, aim for more pieces than they have.",
    }
    text = as_source(base.header, rules)
    assert "; tune: avoid-material-early -4000 0" in text
    agent = base.agent_for(text)
    for moves in (4, 20, 28, 50):
        (state,) = random_states(game, 1, moves)
        found = agent.explain_state(state)
        board, seat = game.play(state, found.move)
        lead = board.count("ox"[seat]) - board.count("xo"[seat])
        weight = 1000 * ((60 - state[0].count(".")) / 60 - 0.4)
        assert found.chosen[found.move] == pytest.approx(lead * weight, rel=0.02)
        assert list(found.scorecard) == [
            "seek-material-late" if weight > 0 else "avoid-material-early"
        ]


@pytest.mark.slow
def test_suggest_learns_a_game_without_a_grid_and_gives_it_a_search(write, few_games):
    printed = run("suggest", KALAH, "--out", "s.clp", "--games", 60, *AMPLE).stdout
    assert "So the rules have the line  ; search: 60" in printed
    assert "\n; search: 60\n" in Path("s.clp").read_text()
    told = run_json("arena", KALAH, "s.clp:search=20", "mcts:simulations=30", "--games", 20)
    assert told["agents"][0]["name"] == "s.clp:search=20"


@pytest.mark.slow
def test_suggest_learns_a_grid_game_from_nothing(write, few_games):
    words = "--method", "self-play", "--max-rules", 6, "--games", 40, "--plot", "p.png"
    told = run_json("suggest", SMALL, "--out", "s.clp", *words, *AMPLE)
    assert (told["method"], told["played"]) == ("self-play", 140)
    assert 3 <= len(told["rules"]) <= 6 and told["score"]["low"] > 0.7
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")
    agent = expert.load_agent(SMALL, "s.clp")
    weighted = [rule["name"] for rule in told["rules"] if "win" not in rule["name"]]
    assert not agent.warnings and all(f"; tune: {name} " in told["text"] for name in weighted)
    write("tactics.clp", told["text"].partition("; tune:")[0])
    wins, losses = match(agent, expert.load_agent(SMALL, "tactics.clp"), 60)
    assert wins > 1.5 * losses


@pytest.mark.slow
def test_suggest_adds_what_a_strategy_lacks(write, few_games):
    write(
        "mine.clp",
        "; include: grid\n(defrule rush (after-furthest (move ?m) (mine ?n)) => (prefer ?m ?n))",
    )
    words = "--agent", "mine.clp", "--method", "self-play", "--games", 60
    told = run_json("suggest", SMALL, "--out", "s.clp", *words, *AMPLE)
    assert "; include: mine.clp" in told["text"] and told["score"]["low"] > 0.5


@pytest.mark.slow
def test_tune_turns_wrong_weights_round_by_self_play(write, few_games):
    write(
        "r.clp",
        """; include: grid
        ; tune: material -100 100
        ; tune: prey -100 100
        (defglobal ?*material* = (create$ -20 -20) ?*prey* = 10)
        (defrule win (ending (move ?m) (winner me)) => (choose ?m))
        (defrule safe (after-can-win (move ?m) (side them)) => (avoid ?m))
        (defrule material (after-material (move ?m) (lead ?n))
           => (prefer ?m (* ?n (by-phase ?*material*))))
        (defrule prey (after-prey (move ?m) (theirs ?n)) => (prefer ?m (* ?n ?*prey*)))""",
    )
    words = "--agent", "r.clp", "--out", "t.clp", "--games", 48, "--method", "self-play"
    told = run_json("tune", SMALL, *words, *AMPLE)
    assert told["values"]["material-1"] > 0 and told["gain"]["low"] > 0
    assert (told["against"], told["before"]["score"]) == ("r.clp", 0.5)


def test_the_gradient_tunes_a_game_with_dice(write, few_games):
    write(
        "p.clp",
        """; tune: fear -5 5
        (defglobal ?*fear* = 3.0)
        (defrule roll => (prefer roll 10))
        (defrule hold (table (pot ?pot)) => (prefer hold (* ?pot ?*fear*)))""",
    )
    told = run_json(
        "tune", f"{PIG}:30", "--agent", "p.clp", "--out", "t.clp", "--games", 48, *AMPLE
    )
    assert told["method"] == "gradient" and 0 < told["values"]["fear"] < 2.6


def test_the_solver_judges_only_games_whose_middle_it_reaches():
    judged = {"tictactoe": True, "connect4": True, "quarto": True, OTHELLO: False, PIG: False}
    for name, expected in judged.items():
        assert solver_judges(expert.load_game(name), time.time() + 600) == expected


def test_a_teacher_labels_for_tune(write):
    write("r.clp", THREES)
    write("teacher.clp", THREES.replace("-1.0", "1.0"))
    words = "--teacher", "teacher.clp", "--against", "random", "--games", 24
    told = run_json("tune", STICKS, "--agent", "r.clp", "--out", "t.clp", *words)
    assert (told["method"], told["optimal"]) == ("labels", [0, 1])


@pytest.mark.slow
def test_a_switch_is_searched(write):
    write(
        "r.clp",
        """; include: threats
        ; tune: use-block 0 1
        (defglobal ?*use-block* = 0)
        (defrule win (win (side me) (square ?s)) => (choose ?s))
        (defrule block (win (side them) (square ?s)) => (prefer ?s ?*use-block*))""",
    )
    told = run_json("tune", "tictactoe", "--agent", "r.clp", "--out", "t.clp", "--games", 24)
    assert told["values"] == {"use-block": 1}


def test_suggest_uses_the_numbers_in_facts(write):
    game = f"{DATA / 'tuning' / 'pick.py'}:Pick"
    for verb, name in ("choose", "gain-highest-points"), ("prefer", "gain-points"):
        told = run_json("suggest", game, "--out", "s.clp", "--verb", verb)
        assert told["rules"][0]["name"] in (name, "gain-highest-points")
        agent = expert.load_agent(game, "s.clp")
        assert [agent.decide(each).move for each in ("-11,27", "-19,18")] == ["b", "a"]


@pytest.mark.parametrize(
    "words",
    [
        ("tune", "--agent", "r.clp", "--method", "matches"),
        ("tune", "--agent", "r.clp", "--teacher", "alphabeta", "--against", "random"),
        ("suggest", "--teacher", "alphabeta"),
    ],
)
def test_the_time_is_kept_though_one_move_takes_an_hour(write, words):
    """If the budget did not stop the workers, this would run into their own limit of a minute."""
    write("r.clp", THREES)
    write("slow.py", Path(STICKS[:-5]).read_text().replace("0.004", "3600"))
    command = [*COMMAND, words[0], "slow.py:Slow", *words[1:], "--out", "t.clp", "--seconds", "3"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=55, check=True)
    assert "too short to learn anything" in done.stdout and "--seconds" in done.stdout


def test_a_dead_worker_is_an_error_and_not_a_missing_job(write):
    write("r.clp", THREES)
    dies = "def facts(self, s):\n        if s[0] == 7:\n            __import__('os')._exit(1)\n"
    text = Path(STICKS[:-5]).read_text().replace("def facts(self, s):\n", dies)
    write(
        "dies.py",
        text.replace(
            "if s[0] == 7",
            "if s[0] == 7 and __import__('expert.process.workers').process.workers.status",
        ),
    )
    error = run("tune", "dies.py:Slow", "--agent", "r.clp", "--out", "t.clp", status=2).stderr
    assert "a worker crashed" in error and "in the position 7:" in error


@pytest.mark.slow
def test_a_cluster_runs_the_same_jobs(write, few_games):
    from distributed import LocalCluster

    write("r.clp", THREES)
    words = "tune", STICKS, "--agent", "r.clp", "--out", "t.clp", "--method", "gradient", *AMPLE
    words += "--against", "random", "--games", 24
    with LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        there = json.loads(run(*words, "--scheduler", cluster.scheduler_address, "--json").stdout)
    assert there["values"] == run_json(*words)["values"] != there["original"]


@pytest.mark.slow
def test_connect_fours_master_is_still_strong():
    report = run_json("arena", "connect4", "master", "tactics", "--games", 60, "--opening", 4)
    assert {each["name"]: each["score"] for each in report["agents"]}["master"] > 0.8
