"""Q-learning, over a table or over features.

One feature says whether any reply wins, so that form is a search of two plies with learned values.
"""

from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from random import Random
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from msgspec import Struct

from expert import Advice, Game
from expert.games.quarto import Quarto, QuartoState
from expert.play.stage import Episode, TrainingStep
from expert.support.errors import UsageError

from . import Count, Probability
from .learning.modelfile import Arrays, Trained, pack_texts, unpack_texts

_MAX_CACHED = 50_000
# With more Quarto pieces placed, a position hardly ever comes twice, so its entry would be noise.
_MAX_PLACED = 5
Form = Literal["table", "features"]
_GAMES_TO_HALVE_THE_RATE = 2000


class _Memo(dict[Hashable, Any]):
    """A bounded cache, because learning from a game repeats the lookups made in playing it."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _Memo, ()

    def get_or_compute(self, key: Hashable, compute: Callable[..., Any], *arguments: object) -> Any:
        if key not in self:
            if len(self) > _MAX_CACHED:
                self.clear()
            self[key] = compute(*arguments)
        return self[key]


class Values(Protocol):
    def of(self, state: Any, moves: Sequence[str]) -> list[float]: ...

    def move_towards(
        self, step: TrainingStep, before: TrainingStep | None, target: float, rate: float
    ) -> None:
        """Move the step's value towards `target`. `before` is that player's previous step."""


class FeatureValues:
    """Values a move as the sum of the feature weights of the position after it."""

    def __init__(self, game: Game[Any], weights: dict[str, float]) -> None:
        self.game = game
        self.weights = weights
        self._memo = _Memo()

    def of(self, state: Any, moves: Sequence[str]) -> list[float]:
        weight = self.weights.get
        return [sum([weight(name, 0.0) for name in each]) for each in self._features(state, moves)]

    def move_towards(
        self, step: TrainingStep, before: TrainingStep | None, target: float, rate: float
    ) -> None:
        (names,) = self._features(step.state, [step.move])
        (value,) = self.of(step.state, [step.move])
        for name in names:
            self.weights[name] = self.weights.get(name, 0.0) + rate * (target - value) / len(names)

    def _features(self, state: Any, moves: Sequence[str]) -> list[list[str]]:
        seen = self.game.format(state), self.game.to_move(state)
        return [self._memo.get_or_compute((seen, move), self._after, state, move) for move in moves]

    def _after(self, state: Any, move: str) -> list[str]:
        return self.game.afterstate_features(self.game.play(state, move), self.game.to_move(state))


class TableValues:
    """Stores one value for each symmetry class that a move leads to, up to `max_entries`."""

    def __init__(self, game: Game[Any], weights: dict[str, float], max_entries: int) -> None:
        self.game = game
        self.weights = weights
        self.max_entries = max_entries
        self._memo = _Memo()

    def of(self, state: Any, moves: Sequence[str]) -> list[float]:
        return [self.weights.get(self._entry(state, move), 0.0) for move in moves]

    def move_towards(
        self, step: TrainingStep, before: TrainingStep | None, target: float, rate: float
    ) -> None:
        self._update(self._entry(step.state, step.move), target, rate)

    def _update(self, entry: str, target: float, rate: float) -> None:
        if entry in self.weights or len(self.weights) < self.max_entries:
            value = self.weights.get(entry, 0.0)
            self.weights[entry] = value + rate * (target - value)

    def _entry(self, state: Any, move: str) -> str:
        key = self.game.format(state), self.game.to_move(state), move
        return str(self._memo.get_or_compute(key, self._class_after, state, move))

    def _class_after(self, state: Any, move: str) -> str:
        game = self.game
        after = game.play(state, move)
        moves_again = bool(game.moves(after)) and game.to_move(after) == game.to_move(state)
        return game.key(after) + ("+" if moves_again else "")


class QuartoTableValues(TableValues):
    """A table whose actions are whole turns, in the canonical form of the position.

    An action's number is 16 times the square, plus the piece given. The canonical form calls the
    piece in hand 0, so that number is free for a placement that ends the game and gives no piece.
    """

    game: Quarto

    def __init__(self, game: Quarto, weights: dict[str, float], max_entries: int) -> None:
        super().__init__(game, weights, max_entries)
        self._rows: dict[str, dict[int, float]] = {}  # The same entries, by position and action.
        for entry, value in weights.items():
            key, _, action = entry.partition(" ")
            if action.isdecimal():
                self._rows.setdefault(key, {})[int(action)] = value
        # A version 1 file may hold later positions than training now keeps.
        self._max_placed = max([_MAX_PLACED, *(16 - key.count(".") for key in self._rows)])

    def of(self, state: QuartoState, moves: Sequence[str]) -> list[float]:
        if state.hand:
            return self._placements(state, moves)
        # The position does not say which piece came last, so any may have.
        seen = [
            self._gifts(QuartoState(state.cells.replace(piece, "."), piece), square, moves)
            for square, piece in enumerate(state.cells)
            if piece != "." and _placed(state) <= self._max_placed + 1
        ]
        return [sum(column) for column in zip(*seen)] if seen else [0.0] * len(moves)

    def move_towards(
        self, step: TrainingStep, before: TrainingStep | None, target: float, rate: float
    ) -> None:
        placing = step if step.state.hand else before
        if not placing or not placing.state.hand or _placed(placing.state) > _MAX_PLACED:
            return
        if placing is step and self.game.moves(self.game.play(step.state, step.move)):
            return  # The turn goes on, and is learned with the piece given.
        key, image, names = self._canonical(placing.state)
        action = 16 * image.index(self.game.square_number[placing.move])
        action += 0 if placing is step else _renamed(step.move, names)
        entry = f"{key} {action}"
        if target or entry in self.weights:  # A missing entry is worth 0 already.
            # The reward for ending the game is certain, so one visit is enough.
            self._update(entry, target, 1.0 if placing is step else rate)
        if entry in self.weights:
            self._rows.setdefault(key, {})[action] = self.weights[entry]

    def _placements(self, state: QuartoState, moves: Sequence[str]) -> list[float]:
        """Value each square by the best turn that begins with it."""
        if _placed(state) > self._max_placed:
            return [0.0] * len(moves)
        key, image, names = self._canonical(state)
        if not (row := self._rows.get(key)):
            return [0.0] * len(moves)
        pieces = [_renamed(piece, names) for piece in self.game.spare(state)]
        firsts = (16 * image.index(self.game.square_number[move]) for move in moves)
        return [
            row[n] if n in row else max([row.get(n + piece, 0.0) for piece in pieces], default=0.0)
            for n in firsts
        ]

    def _gifts(self, state: QuartoState, square: int, pieces: Sequence[str]) -> list[float]:
        """Value giving each piece, after placing the one in hand on the square."""
        key, image, names = self._canonical(state)
        if not (row := self._rows.get(key)):
            return [0.0] * len(pieces)
        first = 16 * image.index(square)
        return [row.get(first + _renamed(piece, names), 0.0) for piece in pieces]

    def _canonical(self, state: QuartoState) -> Any:
        return self._memo.get_or_compute(state, self.game.canonical_form, state)


def _placed(state: QuartoState) -> int:
    return 16 - state.cells.count(".")


def _renamed(piece: str, names: str) -> int:
    return int(names[int(piece, 16)], 16)


def value_table(game: Game[Any], weights: dict[str, float], max_entries: int) -> TableValues:
    if isinstance(game, Quarto):
        return QuartoTableValues(game, weights, max_entries)
    return TableValues(game, weights, max_entries)


class QLearningSettings(Struct, frozen=True):
    form: Form = "table"
    win_reward: float = 100
    loss_reward: float = -100
    draw_reward: float = -50
    discount_factor: float = 0.98
    exploration: float = 0.1
    rate: float = 0.3
    entries: int = 500_000


class _Plan(NamedTuple):
    """How to train, where the options do not say."""

    settings: QLearningSettings
    games: int
    opponent: str | None = None  # None is self-play.
    tries_wins: bool = False  # whether training always tries a move that wins at once


def _plan(game: Game[Any], form: Form) -> _Plan:
    games = 30_000 if game.fits_value_table() else 2500
    if form == "features":
        return _Plan(QLearningSettings("features", exploration=0.05, rate=0.1), games)
    if isinstance(game, Quarto):
        # Positions come back only if the table keeps to a few openings, which self-play refutes.
        # Even then they come too seldom for a winning square to be found by chance.
        return _Plan(
            QLearningSettings(exploration=0.05, rate=0.1), 150_000, "random", tries_wins=True
        )
    return _Plan(QLearningSettings(exploration=0.3), games)


class QLearning(Trained[QLearningSettings]):
    """Learns what each move is worth from the rewards at the end of games."""

    name = "qlearning"

    def __init__(
        self,
        game: Game[Any],
        model: Path | None = None,
        blank: bool = False,
        form: Form | None = None,
        win_reward: float | None = None,
        loss_reward: float | None = None,
        draw_reward: float | None = None,
        discount_factor: Probability | None = None,
        exploration: Probability | None = None,
        rate: Probability | None = None,
        entries: Count | None = None,
    ) -> None:
        defaults = _plan(
            game, form or ("table" if game.fits_value_table() else "features")
        ).settings
        self._weights: dict[str, float] = {}
        super().__init__(
            game,
            model,
            blank,
            defaults,
            win_reward=win_reward,
            loss_reward=loss_reward,
            draw_reward=draw_reward,
            discount_factor=discount_factor,
            exploration=exploration,
            rate=rate,
            entries=entries,
        )
        if form and form != self.settings.form:
            raise UsageError(f"this model has form={self.settings.form}, which cannot change")
        self._values: Values
        if self.settings.form == "features":
            self._values = FeatureValues(game, self._weights)
        else:
            self._values = value_table(game, self._weights, self.settings.entries)
        plan = _plan(game, self.settings.form)
        self.default_games = plan.games
        self.default_opponent = plan.opponent
        self._tries_wins = plan.tries_wins

    def advise(self, state: Any, moves: Sequence[str], seed: int) -> Advice:
        values = dict(zip(moves, self._values.of(state, moves)))
        best = max(values.values())
        how = "its table" if self.settings.form == "table" else "a search of two plies"
        note = f"it expects a reward of {best:.3g}, by {how}"
        return Advice([move for move in moves if values[move] == best], values, note)

    def explore(self, state: Any, moves: Sequence[str], rng: Random) -> str:
        if self._tries_wins:
            game = self.game
            player = self.game.to_move(state)
            if wins := [move for move in moves if game.winner(game.play(state, move)) == player]:
                return rng.choice(wins)
        at_random = rng.random() < self.settings.exploration
        return rng.choice(moves if at_random else self.advise(state, moves, 0).keep)

    def learn(self, episode: Episode) -> None:
        """Update each side's steps in reverse, so that the reward reaches the first move."""
        game = self.game
        settings = self.settings
        rate = self.settings.rate
        if settings.form == "features":  # Shared weights settle only if the steps shrink.
            rate /= 1 + self.games / _GAMES_TO_HALVE_THE_RATE
        rewards = {1: settings.win_reward, 0: settings.draw_reward, -1: settings.loss_reward}
        for player in (0, 1):
            target = rewards[game.value(episode.end, player)]
            steps = episode.steps_of(game, player)
            for step, before in reversed(list(zip(steps, [None, *steps]))):
                self._values.move_towards(step, before, target, rate)
                target = settings.discount_factor * max(self._values.of(step.state, step.open))
        self.games += 1

    def _to_arrays(self) -> Arrays:
        weights = np.array(list(self._weights.values()), np.float64)
        return {"texts": pack_texts(list(self._weights)), "weights": weights}

    def _from_arrays(self, arrays: Arrays) -> None:
        if arrays["weights"].ndim != 1 or not np.isfinite(arrays["weights"]).all():
            raise ValueError("a weight is not a number")
        self._weights.update(
            zip(unpack_texts(arrays["texts"]), arrays["weights"].tolist(), strict=True)
        )
