"""Write a game strategy as CLIPS rules, see why it plays each move, prove that it is right.

The names in `__all__` are the public API. Each is imported on first use, so that a program
pays only for what it uses.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from expert.bridge.embedded import Bridge
    from expert.bridge.results import ExplainedResult, Result
    from expert.errors import ExpertError
    from expert.games.game import Game
    from expert.games.registry import load_game
    from expert.lab.conformance import check_game
    from expert.limits import Limits
    from expert.play.agent import Agent
    from expert.play.decision import Decision, Explanation
    from expert.play.finding import load_agent
    from expert.play.stage import Advice

__all__ = [
    "Advice",
    "Agent",
    "Bridge",
    "Decision",
    "ExpertError",
    "ExplainedResult",
    "Explanation",
    "Game",
    "Limits",
    "Result",
    "check_game",
    "load_agent",
    "load_game",
]

_HOMES = {
    "Advice": "play.stage",
    "Agent": "play.agent",
    "Bridge": "bridge.embedded",
    "Decision": "play.decision",
    "ExpertError": "errors",
    "ExplainedResult": "bridge.results",
    "Explanation": "play.decision",
    "Game": "games.game",
    "Limits": "limits",
    "Result": "bridge.results",
    "check_game": "lab.conformance",
    "load_agent": "play.finding",
    "load_game": "games.registry",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'expert' has no attribute {name!r}")
    return getattr(import_module(f"expert.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
