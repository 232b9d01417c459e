import json
import pickle
import subprocess
import sys
from types import SimpleNamespace

import pytest
from support import COMMAND, EXAMPLES, run_json

import expert

COURSE = EXAMPLES / "course" / "course.yaml"


def test_an_advisor_speaks_only_where_the_rules_leave_a_choice():
    agent = expert.load_agent("tictactoe", "one-step+solver")
    assert agent.decide("xx.oo....").by == "one-step"
    assert (agent.decide("xx..o....").by, agent.decide("xx..o....").move) == ("solver", "0,2")


def test_ties_are_drawn_by_the_seed_alone():
    moves = [
        expert.load_agent("tictactoe", "random", seed).decide("start").move for seed in range(60)
    ]
    assert len(set(moves)) == 9
    agent = pickle.loads(pickle.dumps(expert.load_agent("tictactoe", "one-step", 7)))
    assert agent.decide("start").move == moves[7]


@pytest.mark.parametrize(
    ("game", "words", "said"),
    [
        ("tictacto", None, "did you mean tictactoe"),
        ("tictactoe", "clasic", "did you mean classic"),
        ("tictactoe", "missing.clp", "missing.clp: cannot be read"),
        ("tictactoe", "alphabeta:dept=2", "did you mean depth"),
        ("tictactoe", "alphabeta:depth=0", "cannot be '0'"),
        ("tictactoe", "m.npz", "menace:model=m.npz"),
        ("tictactoe", "classic+", "a stage is missing"),
    ],
)
def test_bad_words_say_what_would_be_right(game, words, said):
    with pytest.raises(expert.ExpertError, match=said):
        expert.load_agent(game, words)


def test_playing_by_rules_loads_neither_numpy_nor_numba():
    code = "import expert, sys; expert.load_agent('quarto').decide('start'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "clips" in modules and not {"numpy", "numba"} & set(modules)


def test_a_foreign_rule_base_plays_unchanged():
    agent = expert.load_agent("connect4", COURSE)
    assert (agent.decide("start").move, agent.decide("12121").move) == ("4", "1")
    assert list(agent.explain("12121").scorecard) == ["tres-en-columna"]
    with pytest.raises(expert.ExpertError, match="read reads the keyboard"):
        expert.load_agent("connect4", COURSE.with_name("jugador.clp"))
    report = run_json("verify", "connect4", "--agent", COURSE, "--samples", 5, status=1)
    assert report["positions"] == 5


def test_one_agent_file_serves_a_folder(write):
    write("all/good.clp", COURSE.with_name("jugador.clp").read_text())
    write("all/stubborn.clp", "(defrule r (Turno M) => (assert (Juega M 9)))")
    results = run_json(
        "arena", "connect4", f"{COURSE}:rules=all", "--against", "random", "--games", 2
    )
    good, stubborn, _ = results["agents"]
    assert (good["forfeits"], stubborn["forfeits"]) == (0, 2)
    assert "answered 9" in stubborn["error"]


def test_a_third_partys_advisor_and_game_are_found(write, monkeypatch):
    write("site/last.py", (EXAMPLES / "last_move.py").read_text())
    write("site/nim.py", (EXAMPLES / "nim" / "nim.py").read_text())
    write("site/mine-1.dist-info/METADATA", "Name: mine\nVersion: 1")
    points = "[expert.advisors]\nlast = last:LastMoves\n[expert.games]\nnim = nim:Nim"
    write("site/mine-1.dist-info/entry_points.txt", points)
    monkeypatch.setenv("PYTHONPATH", "site")

    def in_new_process(words):
        return json.loads(subprocess.check_output([*COMMAND, *words.split(), "--json"]))

    assert in_new_process("move nim start --agent last:count=2")["best"] == ["2,4", "2,5"]
    assert in_new_process("arena nim last random --games 2")["agents"][0]["forfeits"] == 0


@pytest.mark.parametrize(
    ("advise", "said"),
    [
        (lambda *given: ["1,1"], "must return an expert.Advice"),
        (lambda *given: expert.Advice(["1,1", "9,9"]), "must keep some of"),
        (lambda *given: 1 / 0, "mine raised ZeroDivisionError"),
    ],
)
def test_a_faulty_advisor_is_named(advise, said):
    stages = [("mine", SimpleNamespace(advise=advise))]
    with pytest.raises(expert.ExpertError, match=said):
        expert.Agent(expert.load_game("tictactoe"), "mine", stages).decide("start")
