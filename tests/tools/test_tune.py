import re
import signal
from itertools import count
from pathlib import Path

import pytest
from support import EXAMPLES, open_boards, optimal, run, run_json

import expert
from expert.cli.fitting import match_lines
from expert.language.options import DISK
from expert.language.tunables import tunables_in
from expert.support.files import KNOWLEDGE
from expert.tools.fit.cma_search import CmaSearch
from expert.tools.fit.trial import FitReport, MatchResult
from expert.tools.statistics import Estimate

GUESS = """; include: threats
; tune: block 0 100
; tune: centre -10 10
; tune: unused 0 10
(defglobal ?*block* = 1.5  ?*centre* = -3  ?*unused* = 7)  ; caf\xe9
(defrule win (win (side me) (square ?s)) => (choose ?s))
(defrule block (win (side them) (square ?s)) => (prefer ?s ?*block*))
(defrule centre (candidate (move ?s)) (place (square ?s) (tracks ?n))
   => (prefer ?s (* ?n ?*centre*)))
"""
TUNE = ["tune", "tictactoe", "--agent", "g.clp", "--out", "t.clp", "--games", 48]


def optimal_positions(name):
    agent = expert.load_agent("tictactoe", name)
    return sum(set(agent.decide(board).best) <= set(optimal(board)) for board in open_boards())


def test_only_the_numbers_differ_and_brute_force_confirms_the_gain(write):
    original = GUESS.replace("\n", "\r\n").encode("cp1252")
    write("g.clp", original)
    result = run_json(*TUNE)
    values = result["values"]
    assert result["method"] == "labels" and result["gain"]["low"] > 0
    assert result["before"]["low"] < result["before"]["score"] < result["after"]["score"]
    assert type(values["centre"]) is int and values["block"] > 2 * values["centre"] > 0
    numbers = re.compile(rb"(?<=\* = )[-\d.]+")
    assert numbers.sub(b"", Path("t.clp").read_bytes()) == numbers.sub(b"", original)
    assert optimal_positions("t.clp") > optimal_positions("g.clp") + 500
    words = ",".join(f"{name}={value}" for name, value in values.items())
    same = [expert.load_agent("tictactoe", name) for name in ("t.clp", f"g.clp:{words}")]
    assert same[0].decide("x...o..x.").chosen == same[1].decide("x...o..x.").chosen


@pytest.fixture
def briefly(monkeypatch):
    """End the search after a few generations, so that no test depends on the clock."""
    monkeypatch.setattr("expert.tools.fit.tuning_methods._MOST_GENERATIONS", 3)


@pytest.mark.slow
def test_a_threshold_is_fitted_by_running_the_rules(write, briefly):
    write(
        "g.clp",
        """; include: threats
           ; tune: until 0 9
           (defglobal ?*until* = 0)
           (defrule block (win (square ?s)) (board (mine $?m&:(< (length$ ?m) ?*until*)))
              => (prefer ?s 1))""",
    )
    assert run_json(*TUNE)["values"]["until"] >= 3


def test_matches_tune_a_game_without_a_solver(write, briefly):
    write(
        "p.clp",
        """; tune: enough 1 30
           (defglobal ?*enough* = 2)
           (defrule r (table (pot ?pot))
              => (choose (if (< ?pot ?*enough*) then roll else hold)))""",
    )
    game = f"{EXAMPLES / 'pig' / 'pig.py'}:Pig:30"
    words = ["--agent", "p.clp", "--out", "t.clp", "--games", 24, "--against", "hold-at-20"]
    result = run_json("tune", game, *words)
    assert result["method"] == "matches" and result["values"]["enough"] > 5


def test_it_says_so_when_there_is_no_gain(write, briefly):
    write("g.clp", "; include: perfect\n; tune: unused 0 1\n(defglobal ?*unused* = 1)")
    printed = run(*TUNE, "--method", "matches").stdout
    assert "These games show no gain" in printed and "too coarse for unused" in printed


@pytest.mark.slow
def test_values_that_play_worse_are_not_written(write, briefly):
    """The teacher neither wins nor blocks, if it can help it."""
    rules = """; include: threats
; tune: block -9 9
(defglobal ?*block* = {})
(defrule r (win (square ?s)) => (prefer ?s ?*block*))"""
    write("g.clp", rules.format(9))
    write("bad.clp", rules.format(-9))
    result = run_json(*TUNE, "--teacher", "bad.clp", "--against", "random", "--games", 300)
    assert result["rejected"]["block"] < 0 and result["gain"]["high"] < 0
    assert result["values"] == {"block": 9} and "= 9" in Path(result["out"]).read_text()


def test_an_interval_holds_only_possible_scores(write, briefly):
    write("g.clp", "; include: classic\n; tune: unused 0 9\n(defglobal ?*unused* = 3)")
    words = ["--method", "matches", "--against", "random", "--opening", 0, "--games", 24]
    score = run_json(*TUNE, *words)["before"]
    assert 0.5 < score["low"] < score["score"] < score["high"] == 1


def test_ctrl_c_keeps_the_best_so_far(write, monkeypatch):
    ask, generations = CmaSearch.ask, count()

    def ask_until_interrupted(search):
        if next(generations) == 3:
            signal.raise_signal(signal.SIGINT)
        return ask(search)

    monkeypatch.setattr(CmaSearch, "ask", ask_until_interrupted)
    write("g.clp", GUESS)
    assert "best so far" in run(*TUNE, "--method", "matches", status=130).stdout
    assert "?*centre* = -3" not in Path("t.clp").read_text()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (("block 0 100", "blok 0 100"), "did you mean block?"),
        (("block 0 100", "block 100 0"), "a name and two bounds"),
        (("= 1.5", "= (+ 1 2)"), "not defined as a plain number"),
    ],
)
def test_a_wrong_directive_names_its_line(write, edit, message):
    write("g.clp", GUESS.replace(*edit))
    for printed in (
        run(*TUNE, status=2).stderr,
        run("check", "g.clp", "--game", "tictactoe", status=1).stdout,
    ):
        assert "g.clp:2" in printed and message in printed


def test_wrong_requests_are_refused_before_any_work(write):
    write("g.clp", GUESS)
    write("t.clp", "(defrule precious =>)")
    assert "already exists" in run(*TUNE, status=2).stderr
    assert "nothing is marked" in run(*TUNE[:3], "perfect", "--out", "n.clp", status=2).stderr
    for option, message in ("centr=1", "did you mean centre?"), ("centre=x", "takes a number"):
        assert (
            message
            in run("move", "tictactoe", "start", "--agent", f"g.clp:{option}", status=2).stderr
        )


def test_a_value_that_stops_at_the_end_of_its_range_is_named(write):
    write(
        "r.clp",
        """; include: threats
        ; tune: block -1 1
        (defglobal ?*block* = -1)
        (defrule win (win (side me) (square ?s)) => (choose ?s))
        (defrule block (win (side them) (square ?s)) => (prefer ?s ?*block*))""",
    )
    words = "--agent", "r.clp", "--out", "t.clp", "--games", 8, "--samples", 60
    assert "At the end of its range: block." in run("tune", "tictactoe", *words).stdout


def test_the_report_shows_whether_a_search_helps(write, briefly):
    rules = "; tune: centre 0 9\n(defglobal ?*centre* = 1)\n(defrule r => (prefer 1,1 ?*centre*))"
    write("g.clp", rules)
    printed = run(*TUNE, "--samples", 60).stdout
    assert "helps these rules; to use it, add the line  ; search: 10" in printed
    write("g.clp", f"; search: 40\n{rules}")
    told = run_json(*TUNE, "--samples", 60)
    assert (told["search"]["positions"], told["search"]["games"]) == (10, 48)
    assert told["search"]["score"]["low"] > 0.5 > told["before"]["score"]  # That had no search.
    assert Path("t.clp").read_text().startswith("; search: 40\n")


def test_every_shipped_range_keeps_its_weight_to_one_sign():
    files = [*KNOWLEDGE.rglob("*.clp"), *EXAMPLES.rglob("*.clp")]
    ranges = [each for path in files for each in tunables_in(DISK.read(path))[0]]
    assert len(ranges) > 60
    assert [each.name for each in ranges if each.low < 0 < each.high] == []


def test_a_reversed_weight_is_reported_and_leaves_no_stale_figure(write):
    claim = '; Fires in 7 of 20 positions.\n(defrule centre "Stay out of the centre."'
    write("g.clp", GUESS.replace("(defrule centre", claim))
    done = run(*TUNE, "--samples", 200, "--games", 8)
    assert "centre went from -3 to " in done.stderr and "block went" not in done.stderr
    assert 'may now be false: "Stay out of the centre."' in done.stderr
    assert "Fires in" not in Path("t.clp").read_text()


def test_a_test_against_the_original_says_why_it_has_no_interval():
    half, better = Estimate(0.5, 0.5, 0.5), Estimate(0.6, 0.55, 0.65)
    match = MatchResult(games=100, before=half, after=better, gain=Estimate(0.1, 0.05, 0.15))
    report = FitReport(method="matches", match=match)
    assert "before  50.0% (" in str(list(match_lines(report)))
    match.is_against_original = True
    assert "before  50%, since that opponent is the original" in str(list(match_lines(report)))
