import numpy as np
import pytest

import expert
from expert.adapters.course import QuartoPlayer
from expert.adapters.openspiel import bot
from expert.adapters.pettingzoo import Policy
from expert.errors import UsageError

RULES = "(defrule r => (choose 2))"
CALLS = {
    "Bridge": lambda **given: expert.Bridge(**{"rules": RULES} | given),
    "decide": lambda **given: expert.Bridge(RULES).decide([], **given),
    "load_agent": lambda **given: expert.load_agent(**{"game": "tictactoe"} | given),
    "explain": lambda **given: expert.load_agent("tictactoe").explain("start", **given),
    "decide_state": lambda state: expert.load_agent("tictactoe").decide_state(state),
    "check_game": lambda **given: expert.check_game("tictactoe", **given),
    "Limits": expert.Limits,
    "bot": bot,
    "Policy": Policy,
    "policy": lambda observation: Policy("tictactoe_v3")(observation),
    "QuartoPlayer": lambda quarto: QuartoPlayer(quarto).choose_piece(),
}


@pytest.mark.parametrize(
    ("call", "name", "value"),
    [
        ("Bridge", "rules", []),
        ("Bridge", "templates", ["Card"]),
        ("Bridge", "templates", {"card": 3}),
        ("Bridge", "results", [3]),
        ("Bridge", "memory", None),
        ("Bridge", "memory", "seen"),
        ("Bridge", "templates", None),
        ("Bridge", "seed", "level 3"),
        ("Bridge", "functions", [len]),
        ("Bridge", "functions", {"size": 3}),
        ("Bridge", "limits", {"seconds": 1}),
        ("Bridge", "trust", "no"),
        ("decide", "moves", 3),
        ("decide", "seconds", "1"),
        ("decide", "seed", np.random.default_rng),
        ("load_agent", "game", None),
        ("load_agent", "agent", ["classic"]),
        ("load_agent", "limits", 5),
        ("explain", "why_not", (0, 1)),
        ("explain", "to_move", 1),
        ("decide_state", "state", "start"),
        ("check_game", "games", "3"),
        ("Limits", "seconds", "5"),
        ("bot", "game", "tic_tac_toe"),
        ("Policy", "env", None),
        ("policy", "observation", np.zeros((3, 3, 2))),
        ("QuartoPlayer", "quarto", "master"),
    ],
)
def test_a_wrong_type_names_the_argument_and_what_it_takes(call, name, value):
    with pytest.raises(UsageError, match=f"^{name} takes "):
        CALLS[call](**{name: value})


def test_numpy_numbers_are_numbers():
    bridge = expert.Bridge(RULES, limits=expert.Limits(seconds=np.float32(2)))
    assert bridge.decide([], iter([1, 2]), seed=np.int64(3), seconds=1).move == 2
