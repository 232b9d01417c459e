"""Collect examples: take positions, have a judge label them, and hold some of them out."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, takewhile
from random import Random
from time import time
from typing import Any, NamedTuple

from expert.games.game import Game, History
from expert.play.advisors import load_oracle
from expert.process.jobs import share
from expert.support.errors import UsageError
from expert.support.long_work import Progress
from expert.support.python_files import reporting_user_code_errors
from expert.tools.fit.budget import Workers
from expert.tools.fit.judge import JUDGE_MB, Judge
from expert.tools.fit.positions import (
    Pick,
    SampledGame,
    all_positions,
    safe_random_games,
    sampled_games,
    without_repeats,
)

_SECONDS_PER_POSITION = 5.0
_QUICK_SECONDS = 0.01  # Enough for a book or a cache.
_MAX_REPEATS = 1000  # Each repeat costs a whole game.
_MAX_REPEATS_IN_GAMES = 5000  # Where each game gives several positions.
_HELD_OUT = 0.15  # The validation set and the test set each get this fraction.
_HOLD_OUT_EVERY = 5  # Where whole games are held out, it is one in this many.


class Unlabelled(NamedTuple):
    state: Any
    ply: int | None = None  # Without it, the solver is asked however early the position is.
    held_out: bool = False
    history: History = ()


@dataclass(frozen=True)
class Example:
    state: Any
    key: str
    values: dict[str, int]
    held_out: bool = False

    @cached_property
    def value(self) -> int:
        return max(self.values.values())

    @cached_property
    def regrets(self) -> dict[str, int]:
        """Each move's loss against the best move."""
        return {move: self.value - value for move, value in self.values.items()}

    @property
    def best(self) -> list[str]:
        return [move for move, regret in self.regrets.items() if not regret]

    def worst_regret(self, moves: Iterable[str]) -> int:
        return max(self.regrets[move] for move in moves)


# Labelling


class Labeller:
    """Turns positions into examples. A subclass may leave some out, or add to them."""

    def __init__(self, judge: Judge) -> None:
        self.judge = judge
        self._seconds: float | None = None

    def label(self, position: Unlabelled) -> Example | None:
        verdict = self.judge.verdict(position.state, self._ply(position), self._seconds)
        if not verdict:
            self._seconds = _QUICK_SECONDS  # The earlier positions of its game are harder still.
            return None
        key = self.judge.game.key(position.state)
        return Example(position.state, key, verdict.values, position.held_out)

    def label_game(self, positions: Sequence[Unlabelled], deadline: float) -> list[Example]:
        """Label some positions of one game, the last first, since those are quick to solve."""
        self._seconds = None
        examples = []
        for position in reversed(positions):
            if time() >= deadline:
                break
            can_judge = self.judge.tries(self._ply(position)) and self.judge.reaches(position.state)
            if can_judge and (example := self.label(position)):
                examples.append(example)
        return examples

    def _ply(self, position: Unlabelled) -> int:
        return self.judge.first_ply if position.ply is None else position.ply


def collect(
    labeller: Labeller,
    games: Iterable[Sequence[Unlabelled]],
    deadline: float = math.inf,
    workers: Workers | None = None,
    stop_workers_at: float = 1,
) -> Iterator[Example]:
    """Label the positions of each game, and leave out what the judge cannot reach.

    No position is begun after the deadline. `stop_workers_at` is a share of the workers' budget.
    """
    games = takewhile(lambda _: time() < deadline, games)
    if not workers:
        return chain.from_iterable(labeller.label_game(each, deadline) for each in games)
    teacher = labeller.judge.teacher
    shared = share(labeller, teacher.name) if teacher else share(labeller)
    arguments = ((positions, deadline) for positions in games)
    return chain.from_iterable(
        workers.map(_label_game, shared, arguments, stop_workers_at, extra_mb=JUDGE_MB)
    )


@reporting_user_code_errors()
def _label_game(
    labeller: Labeller, positions: Sequence[Unlabelled], deadline: float
) -> list[Example]:
    return labeller.label_game(positions, deadline)


def label_states(labeller: Labeller, states: Sequence[Any], progress: Progress) -> list[Example]:
    """Label all of them in this process, however long that takes."""

    def games() -> Iterator[list[Unlabelled]]:
        for number, state in enumerate(states):
            progress(number, len(states))
            yield [Unlabelled(state)]

    return list(collect(labeller, games()))


def solver_judge(game: Game[Any]) -> Judge:
    """The judge for a dataset, which waits longer for the solver than a timed fit can."""
    return Judge(game, load_oracle(game), seconds=_SECONDS_PER_POSITION)


# Where positions come from


def from_games(judge: Judge, seed: int, pick: Pick | None = None) -> Iterator[Unlabelled]:
    """One state of each symmetry class, from games of `pick`, or else from safe random games."""
    game = judge.game
    if pick:
        games = sampled_games(game, pick, judge.reaches, seed)
    else:
        games = safe_random_games(game, judge.reaches, seed)
    sampled = (
        Unlabelled(played.states[ply], ply, held_out=number % _HOLD_OUT_EVERY == 1)
        for number, played in enumerate(games)
        for ply in played.usable
    )
    return without_repeats(sampled, lambda each: game.key(each.state), _MAX_REPEATS_IN_GAMES)


def solvable_states(game: Game[Any], samples: int, seed: int) -> list[Any]:
    """A small game's states, or a sample of those of a large game that are quick to solve."""
    return all_positions(game) or _one_from_each_game(
        game, lambda played: [played.states[ply] for ply in played.usable], samples, seed
    )


def opening_states(game: Game[Any], samples: int, seed: int) -> list[Any]:
    """A sample of the states that are too early to solve quickly, if there are any."""
    if game.is_quickly_solved(game.start()) or all_positions(game):
        return []

    def early(played: SampledGame) -> list[Any]:
        return [state for state in played.states[:-1] if not game.is_quickly_solved(state)]

    return _one_from_each_game(game, early, samples, seed)


def _one_from_each_game(
    game: Game[Any], eligible: Callable[[SampledGame], Sequence[Any]], samples: int, seed: int
) -> list[Any]:
    rng = Random(seed)
    games = safe_random_games(game, game.is_quickly_solved, seed)
    states = (rng.choice(eligible(played)) for played in games)
    return list(islice(without_repeats(states, game.key, _MAX_REPEATS), samples))


# Holding out


class Split(NamedTuple):
    training: list[Example]
    validation: list[Example]
    test: list[Example]


def split(labelled: Sequence[Example], seed: int) -> Split:
    """Split 70% / 15% / 15% by symmetry class, so that no held-out board leaks into training."""
    classes = sorted({each.key for each in labelled})
    if len(classes) < 10:
        raise UsageError(f"{len(classes)} positions are too few to hold some out")
    Random(seed).shuffle(classes)
    size = round(_HELD_OUT * len(classes))
    test = set(classes[:size])
    validation = set(classes[size : 2 * size])
    training = set(classes[2 * size :])
    parts = (training, validation, test)
    return Split(*([each for each in labelled if each.key in part] for part in parts))
