from pathlib import Path

import pytest
from support import NIM, open_boards, optimal, run, run_json

import expert


def is_perfect(name):
    agent = expert.load_agent("tictactoe", name)
    return not agent.warnings and all(
        set(agent.decide(b).best) <= set(optimal(b)) for b in open_boards()
    )


@pytest.mark.slow
def test_suggest_finds_perfect_play_from_nothing(write):
    told = run_json("suggest", "tictactoe", "--out", "s.clp")
    assert len(told["rules"]) <= 8 and told["after"]["optimal"] == 4520 and is_perfect("s.clp")


@pytest.mark.slow
def test_suggest_repairs_without_touching_the_original(write):
    run("new", "tictactoe", "mine.clp", "--from", "classic")
    original = Path("mine.clp").read_text()
    run("suggest", "tictactoe", "--agent", "mine.clp", "--out", "mine.clp", status=2)
    told = run_json("suggest", "tictactoe", "--agent", "mine.clp", "--out", "r.clp")
    assert len(told["rules"]) <= 4 and told["worse"] == 0 and is_perfect("r.clp")
    assert (told["before"]["never_loses"], Path("mine.clp").read_text()) == (False, original)


def test_suggest_shows_a_missing_concept_and_then_uses_it(write):
    game = write("nim.py", Path(NIM[:-4]).read_text().replace('("sums",)', "()")) + ":Nim"
    twins = run_json("suggest", game, "--out", "s.clp", "--seconds", 3)["twins"]
    assert twins["good"] in run_json("solve", game, twins["position"])["best"]
    assert twins["bad"] not in run_json("solve", game, twins["bad_position"])["best"]
    write("sums.clp", Path(NIM[:-4]).with_name("sums.clp").read_text())
    told = run_json("suggest", game, "--agent", "sums.clp", "--out", "s.clp")
    assert [rule["name"] for rule in told["rules"]] == ["balances"] and told["twins"] is None


@pytest.mark.slow
def test_a_rule_base_with_priorities_gets_weighted_rules_that_look_ahead(write):
    write("mine.clp", "; include: tactics\n(defrule middle (candidate (move 4)) => (prefer 4 10))")
    words = ["--agent", "mine.clp", "--out", "r.clp", "--samples", 400, "--games", 0]
    told = run_json("suggest", "connect4", *words)
    assert "(prefer ?move " in told["text"] and "(after-" in told["text"]
    assert told["after"]["optimal"] > told["before"]["optimal"]
    name = told["rules"][0]["name"]
    assert not expert.load_agent("connect4", f"r.clp:{name}=1").warnings


@pytest.mark.slow
def test_looking_ahead_keeps_the_facts_about_squares(write):
    """`after-` facts name a move by its column, and the others name it by its square."""
    words = ["--out", "r.clp", "--samples", 250, "--max-rules", 3, "--games", 0, "--look-ahead"]
    assert "(square ?square)" in run_json("suggest", "connect4", *words)["text"]
    agent = expert.load_agent("connect4", "r.clp")
    assert agent.decide("121217").best == ("1",) and agent.decide("72727").best == ("7",)


def test_suggest_reports_on_positions_that_it_did_not_learn_from(write):
    match = ["--against", "random", "--games", 10]
    told = run_json("suggest", "quarto", "--out", "q.clp", "--samples", 150, *match)
    assert told["learned_from"] + told["after"]["positions"] == 150
    assert told["match"]["wins"] >= 8
    assert "complete-a-line" in [rule["name"] for rule in told["rules"]]


def test_a_weight_can_count_the_facts_of_a_move(write):
    """The teacher likes the squares that lie on the most lines."""
    lines = """(defrule lines (declare (salience 500))
        (place (square ?s) (tracks ?n)) (candidate (move ?s)) {})"""
    write("teacher.clp", lines.format("=> (prefer ?s ?n)"))
    write("game.yaml", "name: plain\nrows: 3\ncolumns: 3\nk: 3\nlibraries: []\n")
    write(
        "spokes.clp",
        "(deftemplate spoke (slot square) (slot id))"
        + lines.format(
            "=> (loop-for-count (?i ?n) (assert (spoke (square ?s) (id (sym-cat ?s - ?i)))))"
        ),
    )
    words = "--agent", "spokes.clp", "--teacher", "teacher.clp", "--verb", "prefer"
    told = run_json("suggest", "game.yaml", "--out", "s.clp", "--max-rules", 1, *words)
    assert told["rules"][0]["comment"].endswith("once for each.")
    assert told["after"]["optimal"] == told["after"]["positions"]
