"""What an install without the solver extra can do. CI also tries a real one."""

import math
import sys

import pytest
from support import random_states, run

import expert
from expert.tools.fit.judge import solver_judges

COMMAND = "-m pip install 'numba>=0.60'"


def hide_numba(monkeypatch):
    monkeypatch.setitem(sys.modules, "numba", None)


@pytest.mark.parametrize(
    ("name", "spec", "moves"),
    [
        ("tictactoe", "alphabeta", 2),
        ("tictactoe", "solver", 2),
        ("connect4", "alphabeta:depth=4", 9),
        ("quarto", "alphabeta:depth=2", 13),
        ("quarto", "alphabeta", 20),
    ],
)
def test_the_plain_search_plays_the_moves_of_the_kernel(monkeypatch, name, spec, moves):
    game = expert.load_game(name)
    states = random_states(game, 6, moves)

    def decisions(spec, kind):
        agent = expert.load_agent(game, spec)
        assert (type(agent.stages[0][1].search).__name__ == "PlainSearch") == (kind == "plain")
        return [(each.move, each.best) for each in map(agent.decide_state, states)]

    compiled = decisions(spec + ("," if ":" in spec else ":") + "compiled=true", "kernel")
    hide_numba(monkeypatch)
    assert decisions(spec, "plain") == compiled


@pytest.mark.parametrize(
    "command",
    [
        "solve connect4 44",
        "move quarto start --agent solver",
        "move connect4 44 --agent alphabeta:compiled=true",
        "arena connect4 solver random",
        "verify quarto --agent master",
        "review connect4 --agent tactics --games 100000",
        "dataset quarto --out d.csv",
        "suggest quarto --method labels --out s.clp",
    ],
)
def test_what_needs_a_kernel_prints_the_command_that_installs_it(monkeypatch, write, command):
    hide_numba(monkeypatch)
    assert run(*command.split(), status=2).stderr.rstrip().endswith(COMMAND)


def test_the_arena_says_why_alphabeta_is_slow(monkeypatch):
    words = "arena", "connect4", "alphabeta:depth=1", "random", "--games", 2
    assert "solver extra" not in "".join(run(*words))
    hide_numba(monkeypatch)
    assert "far faster with the solver extra" in "".join(run(*words))


def test_a_fit_does_without_the_solver_and_says_why(monkeypatch, caplog):
    hide_numba(monkeypatch)
    assert not solver_judges(expert.load_game("connect4"), math.inf)
    assert "learns from games alone" in caplog.text and COMMAND in caplog.text
