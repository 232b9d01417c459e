"""A Markov decision process learned from games, after elixir-code/MENACER."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct

from expert import Advice, Game
from expert.play.stage import Episode
from expert.support.errors import UsageError
from expert.tools.fit.positions import all_positions

from . import Probability
from .learning.modelfile import Arrays, Trained, pack_texts, unpack_texts

_WIN = "=win"
_DRAW = "=draw"
_LOSS = "=loss"
_UNTRIED = (-1e-12, 0.0)  # This ranks below a known draw, and above any known loss.
_MAX_POSITIONS = 200_000
_MAX_SWEEPS = 200
ActionValue = tuple[float, float]  # The worst outcome comes first, and then the average.
# For each state and action, a model counts how often each next state or ending followed.
Model = dict[str, dict[str, Counter[str]]]


class MenaceSettings(Struct, frozen=True):
    win_reward: float = 3
    loss_reward: float = -1
    discount_factor: float = 0.3
    exploration: float = 0.9


class Menace(Trained[MenaceSettings]):
    """Learns from games what follows each move, and solves that model by value iteration.

    States are symmetry classes, and moves that lead to the same class are one action. An opponent
    does not move at random: a reply seen once can be played every time. So actions are ranked by
    their worst outcome, and by their average outcome only to break ties.
    """

    name = "menace"
    default_games = 10_000

    def __init__(
        self,
        game: Game[Any],
        model: Path | None = None,
        blank: bool = False,
        win_reward: float | None = None,
        loss_reward: float | None = None,
        discount_factor: Annotated[float, Meta(gt=0, le=1)] | None = None,
        exploration: Probability | None = None,
    ) -> None:
        self._sides: tuple[Model, Model] = ({}, {})
        self._worths: list[dict[str, ActionValue]] | None = None
        self._stale: list[dict[str, ActionValue]] | None = None  # Old values suffice to explore.
        self._actions: dict[str, tuple[str, dict[str, str]]] = {}
        if blank and all_positions(game, _MAX_POSITIONS) is None:
            raise UsageError(f"{game.name} is too large for menace; qlearning can learn it")
        rewards = {"win_reward": win_reward, "loss_reward": loss_reward}
        more = {"discount_factor": discount_factor, "exploration": exploration}
        super().__init__(game, model, blank, MenaceSettings(), **rewards, **more)

    def advise(self, state: Any, moves: Sequence[str], seed: int) -> Advice:
        self._worths = self._worths or [self._solve(side) for side in self._sides]
        known = self._worths[self.game.canonical_player(state)]
        (_, actions) = self._state_and_actions(state)
        values = {move: known.get(actions[move], _UNTRIED) for move in moves}
        best = max(values.values())
        note = f"it is worth {best[1]:.3g} on average and {best[0]:.3g} at worst"
        return Advice(
            [move for move in moves if values[move] == best],
            {move: value[1] for move, value in values.items()},
            "it has not been tried here" if best == _UNTRIED else note,
        )

    def explore(self, state: Any, moves: Sequence[str], rng: Random) -> str:
        """Usually pick the least tried move, and otherwise the best by the last solved values."""
        key, actions = self._state_and_actions(state)
        side = self.game.canonical_player(state)
        if self._stale and rng.random() >= self.settings.exploration:
            known = self._stale[side]
            return max(moves, key=lambda move: (known.get(actions[move], _UNTRIED), rng.random()))
        tried = self._sides[side].get(key, {})
        tries = {m: tried[actions[m]].total() if actions[m] in tried else 0 for m in moves}
        return min(moves, key=lambda move: (tries[move], rng.random()))

    def learn(self, episode: Episode) -> None:
        game = self.game
        for player in (0, 1):
            outcome = (_LOSS, _DRAW, _WIN)[1 + game.value(episode.end, player)]
            for step in reversed(episode.steps_of(game, player)):
                key, actions = self._state_and_actions(step.state)
                tried = self._sides[self.game.canonical_player(step.state)].setdefault(key, {})
                tried.setdefault(actions[step.move], Counter())[outcome] += 1
                outcome = key
        self.games += 1
        self._stale = self._worths or self._stale
        self._worths = None

    def _state_and_actions(self, state: Any) -> tuple[str, dict[str, str]]:
        game = self.game
        position = f"{game.format(state)} {game.to_move(state)}"
        if position not in self._actions:
            actions = {move: game.key(game.play(state, move)) for move in game.moves(state)}
            self._actions[position] = game.key(state), actions
        return self._actions[position]

    def _solve(self, model: Model) -> dict[str, ActionValue]:
        """Run value iteration, and return the value of each action."""
        settings = self.settings
        discount = self.settings.discount_factor
        ends = {_WIN: settings.win_reward, _DRAW: 0.0, _LOSS: settings.loss_reward}
        state_values: dict[str, ActionValue] = defaultdict(lambda: _UNTRIED)
        state_values |= {end: (reward, reward) for end, reward in ends.items()}
        # What follows a move depends only on the position that it leaves, wherever it came from.
        pooled: dict[str, Counter[str]] = defaultdict(Counter)
        for actions in model.values():
            for action, counts in actions.items():
                pooled[action].update(counts)
        values: dict[str, ActionValue] = {}
        for _ in range(_MAX_SWEEPS):
            before = values
            values = {a: _action_value(counts, state_values) for a, counts in pooled.items()}
            if values == before:
                break
            for key, actions in model.items():
                worst, average = max(values[action] for action in actions)
                state_values[key] = discount * worst, discount * average
        return values

    def _to_arrays(self) -> Arrays:
        texts: dict[str, int] = {}
        rows = [
            [side, *(texts.setdefault(text, len(texts)) for text in (key, action, outcome)), count]
            for side, model in enumerate(self._sides)
            for key, actions in model.items()
            for action, counts in actions.items()
            for outcome, count in counts.items()
        ]
        return {"texts": pack_texts(list(texts)), "counts": np.array(rows, np.int64).reshape(-1, 5)}

    def _from_arrays(self, arrays: Arrays) -> None:
        texts = unpack_texts(arrays["texts"])
        for side, key, action, outcome, count in arrays["counts"].tolist():
            actions = self._sides[side].setdefault(texts[key], {})
            actions.setdefault(texts[action], Counter())[texts[outcome]] = max(1, count)


def _action_value(counts: Counter[str], state_values: dict[str, ActionValue]) -> ActionValue:
    average = sum(state_values[each][1] * n for each, n in counts.items()) / counts.total()
    return min(state_values[each][0] for each in counts), round(average, 12)
