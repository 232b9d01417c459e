import csv
import json
import math
import signal
import subprocess
import time
from pathlib import Path
from random import Random

import psutil
import pytest
from support import COMMAND, EXPLODING, NIM, run, run_json

from expert.lab.statistics import Sprt, ratings, wilson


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
    arena = start(
        "arena", "tictactoe", "classic", "random", "--games", 10**7, "--save", "g.jsonl", "--json"
    )
    wait_for_games("g.jsonl", 5)
    workers = psutil.Process(arena.pid).children()
    arena.send_signal(signal.SIGINT)
    results = json.loads(arena.communicate(timeout=30)[0])
    assert arena.returncode == 130 and results["agents"][0]["games"] == len(saved("g.jsonl"))
    assert workers and not any(worker.is_running() for worker in workers)


def test_a_cluster_gives_the_same_games_though_a_worker_dies(write):
    from distributed import LocalCluster

    write("mine.clp", "; include: classic")
    words = ["arena", "tictactoe", "mine.clp", "random", "--games", 2000]
    run(*words, "--save", "local.jsonl")
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        arena = start(*words, "--save", "dask.jsonl", "--scheduler", cluster.scheduler_address)
        wait_for_games("dask.jsonl", 1)
        Path("mine.clp").unlink()  # The workers have its contents.
        psutil.Process(cluster.workers[0].pid).kill()
        assert len(saved("dask.jsonl")) < 2000
        assert arena.wait(timeout=120) == 0
    assert saved("dask.jsonl") == saved("local.jsonl")


def test_elo_intervals_cover_the_truth_95_times_in_100():
    rng, truth, covered = Random(0), [100, 0, -100], 0
    for _ in range(300):
        results = []
        for a, b in [(0, 1), (0, 2), (1, 2)]:
            score = 1 / (1 + 10 ** ((truth[b] - truth[a]) / 400))
            games = rng.choices("wdl", [score - 0.15, 0.3, 0.85 - score], k=200)
            results.append((a, b, *map(games.count, "wdl")))
        elo, reach = ratings(3, results)[0]
        covered += abs(elo - 100) <= reach
    assert 270 <= covered <= 296
    assert wilson(50, 100) == pytest.approx((0.4038, 0.5962), abs=1e-4)


@pytest.mark.parametrize(("elo", "right"), [(0, "not stronger"), (50, "stronger")])
def test_sprt_errs_about_5_times_in_100(elo, right):
    rng, wrong, score = Random(0), 0, 1 / (1 + math.pow(10, -elo / 400))
    for _ in range(200):
        test = Sprt(50)
        while test.verdict == "undecided":
            test.add(sum(2 * (rng.random() < score) for _ in range(2)))
        wrong += test.verdict != right
    assert wrong <= 20
