"""The arena and the other tools, on games with chance, hidden cards and more players."""

import json
import shlex
from collections import Counter
from pathlib import Path
from statistics import fmean

import pyspiel
import pytest
from open_spiel.python import policy
from open_spiel.python.algorithms.expected_game_score import policy_value
from scipy import stats
from support import DATA, GUESS, PIG, run, run_json

from expert.tools.match import tables

KUHN, KUHN_3 = "openspiel:kuhn_poker", "openspiel:kuhn_poker(players=3)"
BET = '(defrule bet (action ?move "Bet") => (choose ?move))'
HONEST = """(defrule heads (coin H) => (choose 3))
(defrule tails (coin T) => (choose 2))
(defrule edge (coin E) => (choose 0))"""


def saved(path):
    games = map(json.loads, Path(path).read_text().splitlines())
    return [{key: game[key] for key in game if key != "seconds"} for game in games]


def test_the_mean_score_agrees_with_openspiels_exact_value(write):
    game = pyspiel.load_game("kuhn_poker")
    always, uniform = policy.TabularPolicy(game), policy.UniformRandomPolicy(game)
    always.action_probability_array[:] = [0, 1]
    seatings = enumerate(([always, uniform], [uniform, always]))
    exact = fmean(policy_value(game.new_initial_state(), each)[seat] for seat, each in seatings)
    results = run_json("arena", KUHN, write("bet.clp", BET), "random", "--games", 1000)
    bet, random = results["agents"]
    assert 0 < bet["score_low"] < exact < bet["score_high"]
    assert random["mean_score"] == -bet["mean_score"]


def test_seats_rotate_over_the_same_deals_and_openspiel_confirms_the_scores(write):
    words = write("bet.clp", BET), "--against", "random", "--games", 30, "--save", "games.jsonl"
    bet = run_json("arena", KUHN_3, *words)["agents"][0]
    games, means = saved("games.jsonl"), []
    for deal in zip(games[::3], games[1::3], games[2::3]):
        assert [game["players"].index("bet.clp") for game in deal] == [0, 1, 2]
        assert len({tuple(game["moves"][:3]) for game in deal}) == 1
        means.append(fmean(game["scores"][seat] for seat, game in enumerate(deal)))
    assert len({tuple(game["moves"][:3]) for game in games}) > 5
    for game in games:
        state = pyspiel.load_game("kuhn_poker(players=3)").new_initial_state()
        for move in game["moves"]:
            state.apply_action(int(move))
        assert (game["version"], state.returns()) == (2, game["scores"])
    interval = stats.t.interval(0.95, len(means) - 1, fmean(means), stats.sem(means))
    assert (bet["score_low"], bet["score_high"]) == pytest.approx(interval, abs=0.002)


@pytest.mark.parametrize("seats", range(1, 6))
@pytest.mark.parametrize("agents", range(1, 7))
def test_every_agent_gets_every_seat_equally_often(agents, seats):
    taken = Counter(
        (seat, agent)
        for table in tables(agents, 0, seats)
        for seating in table
        for seat, agent in enumerate(seating)
    )
    assert len(taken) == agents * seats and len(set(taken.values())) == 1


def test_one_agent_fills_every_seat_and_a_forfeit_has_no_score(write):
    (honest,) = run_json("arena", GUESS, write("a.clp", HONEST), "--games", 200)["agents"]
    assert honest["score_low"] < 10 * 0.75**2 < honest["score_high"] < 7
    write("bad.clp", f"{HONEST} (defrule fail (declare (salience 9)) (coin T) => (div 1 0))")
    results = run_json("arena", GUESS, "bad.clp", "--games", 20, "--save", "games.jsonl")
    failed = [game for game in saved("games.jsonl") if "T" in game["moves"]]
    assert all(each["forfeited_by"] == each["moves"].index("T") for each in failed)
    (bad,) = results["agents"]
    assert (bad["forfeits"], bad["mean_score"]) == (len(failed), 10)
    assert "leave it out" in results["warnings"][0]


def test_a_file_that_does_not_load_spoils_nobody_elses_games(write):
    write("class/a.clp", BET), write("class/b.clp", "(defrule")
    bet, broken, random = run_json("arena", KUHN_3, "class", "random", "--games", 6)["agents"]
    assert (bet["games"], random["games"], broken["games"]) == (6, 6, 0)
    assert bet["mean_score"] is not None and "never closed" in broken["error"]


def test_a_cluster_plays_the_same_deals(write):
    from distributed import LocalCluster

    words = ["arena", KUHN_3, write("bet.clp", BET), "random", "--games", 36, "--opening", 1]
    run(*words, "--save", "local.jsonl")
    with LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        run(*words, "--save", "dask.jsonl", "--scheduler", cluster.scheduler_address)
    assert saved("dask.jsonl") == saved("local.jsonl")


def test_review_gives_the_rules_statistics_and_the_worst_games(write):
    words = "--agent", write("a.clp", HONEST), "--games", 30, "--worth", "--html", "page.html"
    review = run_json("review", GUESS, *words, "--save", "games.jsonl")
    own = [(game, game["players"].index("a.clp")) for game in saved("games.jsonl")]
    scores = [game["scores"][seat] for game, seat in own]
    coins = Counter(game["moves"][seat] for game, seat in own)
    rules = {each["rule"]: each for each in review["rules"]}
    assert [rules[name]["fired"] for name in ("heads", "tails")] == [coins["H"], coins["T"]]
    assert (review["never_fired"], review["turning_points"]) == (["edge"], [])
    assert review["mean_score"] == pytest.approx(fmean(scores), abs=1e-4)
    write("b.clp", HONEST.replace("(coin T)", "(coin E)"))
    without = run_json("arena", GUESS, "b.clp", "--against", "random", "--games", 30)["agents"][0]
    gain = fmean(scores) - without["mean_score"]
    assert gain and rules["tails"]["worth"]["gain"] == pytest.approx(gain, abs=1e-3)
    assert [each["score"] for each in review["worst_games"]] == sorted(scores)[:5]
    worst = review["worst_games"][0]
    assert scores[worst["game"] - 1] == worst["score"]
    assert "Scores, by seat" in run(*shlex.split(worst["command"])[1:]).stdout
    last = run_json(*shlex.split(worst["command"])[1:], "--move", worst["move_number"])
    assert last["position"] == worst["position"]
    assert "Worst games" in Path("page.html").read_text()


def test_saved_games_of_version_2_open():
    path = DATA / "formats" / "v2" / "games.jsonl"
    explained = run_json("explain", KUHN_3, path)
    assert [each["player"] for each in explained["moves"][2:4]] == [None, "random"]
    assert all(each["move"] == each["played"] for each in explained["moves"][3:])
    assert explained["scores"] == saved(path)[0]["scores"]
    assert [each["number"] for each in explained["moves"][2:5]] == [None, 1, 2]
    assert run_json("explain", KUHN_3, path, "--move", 1) | {"seconds": 0} == (
        explained["moves"][3] | {"seconds": 0}
    )


def test_a_person_sees_only_their_own_view_until_the_end():
    printed = run("play", GUESS, "--first", "agent", "--seed", 2, stdin="7\n2\n").stdout
    during, _, ending = printed.rpartition("west (random) plays")
    state = ending.split()[1]
    assert f"coin {state[1]}, guesses {state[3]}\neast to move" in during
    assert state[:3] not in during and "not a legal move here" in during
    assert f"east scored {10 * (state.count('H') == 2)}" in ending


def test_new_cases_and_commands_begin_after_the_deal(write):
    run("new", "openspiel:hearts", "mine.clp")
    assert run_json("test", "mine.cases.yaml")["passed"] == 1
    dealt = [run_json("move", "openspiel:hearts", "start", "--seed", s) for s in (1, 1, 2)]
    assert dealt[0]["position"] == dealt[1]["position"] != dealt[2]["position"]
    assert (
        "(sees 0 Pass Direction"
        in run("explain", "openspiel:hearts", "start", "--agent", "mine.clp", "--facts").stdout
    )
    write("a.cases.yaml", f"game: '{PIG}'\ncases: [{{position: '0,0,4,0,1', play: roll}}]")
    assert "chance moves next" in run("test", "a.cases.yaml", "--trust", status=2).stderr
