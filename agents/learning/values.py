"""The two forms in which Q-learning keeps its values."""

from collections.abc import Callable, Hashable, Sequence
from functools import singledispatch
from typing import Any, Protocol

from expert import Game
from expert.games.quarto import PIECES, Position, Quarto
from expert.play.learner import Step

_MOST_REMEMBERED = 50_000


class _Memo(dict[Hashable, Any]):
    """Learning from a game asks again for what playing it did, so recent answers are kept."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _Memo, ()

    def recall(self, question: Hashable, work_out: Callable[..., Any], *arguments: object) -> Any:
        if question not in self:
            if len(self) > _MOST_REMEMBERED:
                self.clear()
            self[question] = work_out(*arguments)
        return self[question]


class Values(Protocol):
    def of(self, state: Any, moves: Sequence[str]) -> list[float]: ...

    def move_towards(self, step: Step, before: Step | None, target: float, rate: float) -> None:
        """`before` is the same player's previous step."""


class FeatureValues:
    """A move is worth the sum of the weights of the features of the position after it."""

    def __init__(self, game: Game[Any], weights: dict[str, float]) -> None:
        self.game = game
        self.weights = weights
        self._memo = _Memo()

    def of(self, state: Any, moves: Sequence[str]) -> list[float]:
        weight = self.weights.get
        return [sum([weight(name, 0.0) for name in each]) for each in self._features(state, moves)]

    def move_towards(self, step: Step, before: Step | None, target: float, rate: float) -> None:
        (names,) = self._features(step.state, [step.move])
        (value,) = self.of(step.state, [step.move])
        for name in names:
            self.weights[name] = self.weights.get(name, 0.0) + rate * (target - value) / len(names)

    def _features(self, state: Any, moves: Sequence[str]) -> list[list[str]]:
        seen = self.game.format(state), self.game.to_move(state)
        return [self._memo.recall((seen, move), self._after, state, move) for move in moves]

    def _after(self, state: Any, move: str) -> list[str]:
        return self.game.afterstate_features(self.game.play(state, move), self.game.to_move(state))


class TableValues:
    """One entry for each class of position that a move leads to, up to `most` entries."""

    def __init__(self, game: Game[Any], weights: dict[str, float], most: int) -> None:
        self.game = game
        self.weights = weights
        self.most = most
        self._memo = _Memo()

    def of(self, state: Any, moves: Sequence[str]) -> list[float]:
        return [self.weights.get(self._entry(state, move), 0.0) for move in moves]

    def move_towards(self, step: Step, before: Step | None, target: float, rate: float) -> None:
        self._update(self._entry(step.state, step.move), target, rate)

    def _update(self, entry: str, target: float, rate: float) -> None:
        if entry in self.weights or len(self.weights) < self.most:
            value = self.weights.get(entry, 0.0)
            self.weights[entry] = value + rate * (target - value)

    def _entry(self, state: Any, move: str) -> str:
        asked = self.game.format(state), self.game.to_move(state), move
        return str(self._memo.recall(asked, self._class_after, state, move))

    def _class_after(self, state: Any, move: str) -> str:
        game, after = self.game, self.game.play(state, move)
        moves_again = bool(game.moves(after)) and game.to_move(after) == game.to_move(state)
        return game.key(after) + "+" * moves_again


class QuartoTableValues(TableValues):
    """An action is a whole turn, in the standard form: 16 times the square, plus the piece given.

    A placement that ends the game gives no piece, and counts as giving piece 0.
    """

    game: Quarto

    def __init__(self, game: Quarto, weights: dict[str, float], most: int) -> None:
        super().__init__(game, weights, most)
        self._states = {entry.partition(" ")[0] for entry in weights}

    def of(self, state: Position, moves: Sequence[str]) -> list[float]:
        if state.hand:
            gifts = self.game.spare(state)
            return [max(self._turns(state, move, gifts or PIECES[:1])) for move in moves]
        # The position does not say which piece came last, so any may have.
        seen = [
            self._turns(Position(state.cells.replace(piece, "."), piece), square, moves)
            for square, piece in zip(self.game.squares, state.cells)
            if piece != "."
        ]
        return [sum(column) for column in zip(*seen)] if seen else [0.0] * len(moves)

    def move_towards(self, step: Step, before: Step | None, target: float, rate: float) -> None:
        placing = step if step.state.hand else before
        ends = not self.game.moves(self.game.play(step.state, step.move))
        if placing and placing.state.hand and (ends or placing is before):
            entry = self._action(placing.state, placing.move, "" if ends else step.move)
            self._update(entry, target, rate)
            if entry in self.weights:
                self._states.add(entry.partition(" ")[0])

    def _turns(self, state: Position, square: str, gifts: Sequence[str]) -> list[float]:
        if self._standard(state)[0] not in self._states:
            return [0.0] * len(gifts)
        ends = not self.game.moves(self.game.play(state, square))
        return [
            self.weights.get(self._action(state, square, "" if ends else g), 0.0) for g in gifts
        ]

    def _action(self, state: Position, square: str, gift: str) -> str:
        key, image, names = self._standard(state)
        given = int(names[int(gift, 16)], 16) if gift else 0
        return f"{key} {16 * image.index(self.game.square_number[square]) + given}"

    def _standard(self, state: Position) -> Any:
        return self._memo.recall(state, self.game.standard, state)


@singledispatch
def value_table(game: Game[Any], weights: dict[str, float], most: int) -> TableValues:
    """Return the kind of table that is registered for this type of game."""
    return TableValues(game, weights, most)


value_table.register(Quarto, QuartoTableValues)
