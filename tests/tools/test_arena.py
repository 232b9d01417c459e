import csv
import json
import math
import re
import signal
import subprocess
import time
from itertools import combinations
from pathlib import Path
from random import Random

import psutil
import pytest
from support import COMMAND, DATA, EXPLODING, NIM, run, run_json

import expert
from expert.tools import arena
from expert.tools.entrants import Entrant
from expert.tools.match import MatchSettings
from expert.tools.statistics import PairScores, Sprt, ratings, wilson


def saved(name):
    games = map(json.loads, Path(name).read_text().splitlines())
    return [(game["players"], game["moves"], game["winner"]) for game in games]


def start(*words):
    return subprocess.Popen([*COMMAND, *map(str, words)], stdout=subprocess.PIPE, text=True)


def wait_for_games(name, count):
    while not Path(name).exists() or Path(name).read_text().count("\n") < count:
        time.sleep(0.05)


def test_one_seed_gives_the_same_games_on_any_number_of_workers(write):
    words = ["arena", "quarto", "risky", "naive", "random", "--games", 8, "--opening", 3]
    results = [run_json(*words, "--workers", n, "--save", f"{n}.jsonl") for n in (1, 3)]
    assert results[0]["pairings"] == results[1]["pairings"]
    games = saved("1.jsonl")
    assert games == saved("3.jsonl") and len(games) == 24
    assert (
        games[0][0] == games[1][0][::-1] and games[0][1][:3] == games[1][1][:3] != games[2][1][:3]
    )
    walk = run_json("explain", "quarto", "1.jsonl", "--number", 2)["moves"]
    assert all(step["move"] == step["played"] for step in walk[3:])
    assert run_json("explain", "quarto", "1.jsonl", "--move", 6)["move"] == games[0][1][5]


def test_a_folder_gets_one_row_for_each_file_and_the_rest_go_on(write):
    files = {
        "=good": "; include: perfect",
        "broken": "(defrule",
        "divides": "(defrule d (square (type ?t)) => (div 1 ?t))",
        "explodes": EXPLODING,
        "hangs": "(defrule h => (while TRUE))",
    }
    for name, text in files.items():
        write(f"{name}.clp", text)
    limits = ["--limit", "seconds=1", "--limit", "memory_mb=300"]
    outputs = ["--csv", "t.csv", "--plot", "t.png"]
    run("arena", "tictactoe", ".", "--against", "random", "--games", 2, *outputs, *limits)
    with open("t.csv") as file:
        rows = {row["name"]: row for row in csv.DictReader(file)}
    assert (rows["'=good.clp"]["losses"], rows["random"]["games"]) == ("0", "10")
    for name, said in [
        ("broken", "never closed"),
        ("divides", "zero"),
        ("explodes", "wide"),
        ("hangs", "rule h"),
    ]:
        assert rows[f"{name}.clp"]["forfeits"] == "2" and said in rows[f"{name}.clp"]["error"]
    run("arena", "tictactoe", "broken.clp", "random", status=2)


def test_a_classic_game_is_saved_as_version_2_with_scores_even_after_a_forfeit(write):
    write("fails.clp", "(defrule d (square (type ?t)) => (div 1 ?t))")
    run("arena", "tictactoe", "perfect", "random", "fails.clp", "--games", 2, "--save", "g.jsonl")
    games = [json.loads(line) for line in Path("g.jsonl").read_text().splitlines()]
    scores = {0: [1, -1], 1: [-1, 1], None: [0, 0]}
    assert all((game["version"], game["scores"]) == (2, scores[game["winner"]]) for game in games)
    assert sum(bool(game["forfeit"]) for game in games) == 4


def test_a_game_of_version_1_gets_its_scores_from_its_winner():
    path = DATA / "formats" / "v1" / "games.jsonl"
    assert run_json("explain", "tictactoe", path)["scores"] == [1, -1]
    assert run_json("review", path)["wins"] == 1


def test_a_game_in_a_python_file_reaches_the_workers():
    assert run_json("arena", NIM, "perfect", "perfect", "--games", 4)["pairings"][0]["wins"] == 2


@pytest.mark.parametrize(("a", "verdict"), [("perfect", "stronger"), ("random", "not stronger")])
def test_sprt_stops_early(a, verdict):
    results = run_json("arena", "tictactoe", a, "one-step", "--sprt")
    assert results["sprt"]["verdict"] == verdict and results["agents"][0]["games"] < 1000


@pytest.mark.parametrize(("opening", "said"), [(0, "same games"), (2, ""), (20, "smaller")])
def test_it_says_when_its_figures_mean_little(opening, said):
    results = run_json(
        "arena", "tictactoe", "classic", "classic", "--games", 10, "--opening", opening
    )
    assert [said in warning for warning in results["warnings"]] == [True] * bool(said)


def test_ctrl_c_keeps_what_was_finished_and_leaves_no_process(write):
    process = start(
        "arena", "tictactoe", "classic", "random", "--games", 10**7, "--save", "g.jsonl", "--json"
    )
    wait_for_games("g.jsonl", 5)
    workers = psutil.Process(process.pid).children()
    process.send_signal(signal.SIGINT)
    results = json.loads(process.communicate(timeout=30)[0])
    assert process.returncode == 130 and results["agents"][0]["games"] == len(saved("g.jsonl"))
    assert workers and not any(worker.is_running() for worker in workers)


def test_ctrl_c_while_a_game_is_being_saved_loses_no_game():
    game, records = expert.load_game("tictactoe"), []

    def save(record):
        if not records:
            signal.raise_signal(signal.SIGINT)
        records.append(record)

    entrants = [Entrant("random", "random", expert.load_agent(game, "random"))] * 2
    results = arena.run(game, entrants, MatchSettings(10**6, workers=1), on_game=save)
    assert results.interrupted and results.games == len(records) > 0


@pytest.mark.slow
def test_a_cluster_gives_the_same_games_though_a_worker_dies(write):
    from distributed import LocalCluster

    write("mine.clp", "; include: classic")
    words = ["arena", "tictactoe", "mine.clp", "random", "--games", 2000]
    run(*words, "--save", "local.jsonl")
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        process = start(*words, "--save", "dask.jsonl", "--scheduler", cluster.scheduler_address)
        wait_for_games("dask.jsonl", 1)
        Path("mine.clp").unlink()  # The workers have its contents.
        psutil.Process(cluster.workers[0].pid).kill()
        assert len(saved("dask.jsonl")) < 2000
        assert process.wait(timeout=120) == 0
    assert saved("dask.jsonl") == saved("local.jsonl")


def simulated(rng, difference, openings):
    """Each opening is won by its first player, or is left to the players, who then often draw."""
    scores, open_share = PairScores(), 0.4
    score = 0.5 + (1 / (1 + 10 ** (-difference / 400)) - 0.5) / open_share
    for pair, opening in enumerate(openings):
        halves = rng.choices([2, 1, 0], [score - 0.1, 0.2, 0.9 - score], k=2)
        for half_points in halves if opening < open_share else (2, 0):
            scores.add(pair, half_points)
    return scores


@pytest.mark.parametrize("pairs", [20, 100])
@pytest.mark.parametrize("truth", [[20, -20], [30, 0, -30]], ids=["match", "round robin"])
def test_elo_intervals_cover_the_truth_95_times_in_100(truth, pairs):
    rng, covered = Random(0), 0
    for _ in range(400):
        openings = [rng.random() for _ in range(pairs)]
        results = [
            (a, b, simulated(rng, truth[a] - truth[b], openings))
            for a, b in combinations(range(len(truth)), 2)
        ]
        elo = ratings(len(truth), results)[0]
        covered += elo.low <= truth[0] <= elo.high
    assert 0.92 <= covered / 400 <= 0.98
    half = wilson(50, 100)
    assert (half.low, half.high) == pytest.approx((0.4038, 0.5962), abs=1e-4)


def test_the_same_games_against_a_second_opponent_add_no_certainty():
    rng = Random(0)
    scores = simulated(rng, 0, [rng.random() for _ in range(200)])
    once = ratings(2, [(0, 1, scores)])[0].margin
    twice = ratings(3, [(0, 1, scores), (0, 2, scores)])[0].margin
    # The mean is 0, so the first player has half of the difference, and then two thirds.
    assert twice * 3 / 2 == pytest.approx(once * 2, rel=0.01)


def test_openings_that_decide_both_games_do_not_widen_the_interval():
    results = run_json("arena", "tictactoe", "perfect", "classic", "--games", 400, "--opening", 4)
    assert results["pairings"][0]["wins"] > 150
    assert 1 < results["agents"][0]["elo_high"] - results["agents"][0]["elo"] < 3


def test_each_rule_that_chooses_an_illegal_move_is_reported_once(write):
    text = """(defrule taken (square (coord_x ?x) (coord_y ?y) (type 1)) => (choose ?x ?y))
              (defrule outside => (prefer 7,7 1))
              (defrule sets ?s <- (square (type 2) (chosen 0)) => (modify ?s (chosen 5)))"""
    done = run("arena", "tictactoe", write("r.clp", text), "random", "--games", 20, "--json")
    warnings = json.loads(done.stdout)["warnings"]
    named = sorted(re.match(r"r.clp: in \S+, the rule (\S+)", each)[1] for each in warnings)
    assert named == ["outside", "sets", "taken"] and done.stderr.count("that was ignored") == 3


@pytest.mark.parametrize(("elo", "right"), [(0, "not stronger"), (50, "stronger")])
def test_sprt_errs_about_5_times_in_100(elo, right):
    rng, wrong, score = Random(0), 0, 1 / (1 + math.pow(10, -elo / 400))
    for _ in range(200):
        test = Sprt(50)
        while test.verdict == "undecided":
            test.add(sum(2 * (rng.random() < score) for _ in range(2)))
        wrong += test.verdict != right
    assert wrong <= 20
