"""Label positions, and hold some of them out."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, takewhile, tee
from random import Random
from time import time
from typing import Any, NamedTuple

from expert.games.game import Game
from expert.lab.labels.judge import JUDGE_MB, Judge, Verdict
from expert.lab.labels.positions import (
    Pick,
    all_positions,
    safe_random_games,
    sampled_games,
    without_repeats,
)
from expert.play.agent import Agent
from expert.play.stage import Oracle, Stage
from expert.process.jobs import Executor, Job, run_jobs, share
from expert.support.errors import UsageError
from expert.support.limits import DEFAULT_LIMITS
from expert.support.long_work import Progress, no_progress
from expert.support.python_files import reporting_user_code_errors

_SECONDS_PER_POSITION = 5.0
_MAX_REPEATS = 1000  # Each repeat costs a whole game.
_MAX_REPEATS_IN_GAMES = 5000  # Where each game gives several positions.
_HELD_OUT = 0.15  # The validation set and the test set each get this fraction.
_HOLD_OUT_EVERY = 5  # Where whole games are held out, it is one in this many.


class Unlabelled(NamedTuple):
    state: Any
    ply: int = 0
    held_out: bool = False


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


def label(
    game: Game[Any],
    judge: Judge,
    positions: Iterable[Unlabelled],
    executor: Executor | None = None,
    deadline: float = math.inf,
) -> Iterator[Example]:
    """Leave out what the judge cannot reach.

    The solver keeps to its own time limit and uses every core. A teacher goes to the workers.
    """
    asked, answered = tee(takewhile(lambda _: time() < deadline, positions))
    verdicts: Iterator[Verdict | None] = (judge.verdict(each.state, each.ply) for each in asked)
    if executor and judge.teacher:
        shared, memory_mb = share(judge, judge.teacher.name), DEFAULT_LIMITS.memory_mb + JUDGE_MB
        jobs = (Job(_verdict, shared, each[:2], memory_mb, deadline) for each in asked)
        verdicts = run_jobs(executor, jobs)
    for verdict, each in zip(verdicts, answered):
        if verdict:
            yield Example(each.state, game.key(each.state), verdict.values, each.held_out)


@reporting_user_code_errors()
def _verdict(judge: Judge, state: Any, ply: int) -> Verdict | None:
    return judge.verdict(state, ply)


def from_games(
    game: Game[Any], judge: Judge, seed: int, pick: Pick | None = None
) -> Iterator[Unlabelled]:
    """One state of each symmetry class, from games of `pick`, or else from safe random games."""
    games = safe_random_games(game, judge.reaches, seed)
    games = sampled_games(game, pick, judge.reaches, seed) if pick else games
    sampled = (
        Unlabelled(played.states[ply], ply, number % _HOLD_OUT_EVERY == 1)
        for number, played in enumerate(games)
        for ply in played.usable
    )
    return without_repeats(sampled, lambda each: game.key(each.state), _MAX_REPEATS_IN_GAMES)


class Split(NamedTuple):
    training: list[Example]
    validation: list[Example]
    test: list[Example]


def examples(
    game: Game[Any],
    oracle: Oracle,
    extended: bool,
    samples: int,
    seed: int,
    progress: Progress = no_progress,
) -> list[Example]:
    """Label a small game's positions, or a sample of a large game's.

    Unless `extended` is set, only one position of each symmetry class is kept.
    """
    states = all_positions(game) or list(islice(_sample(game, seed), samples))
    if not extended:
        classes: dict[str, Any] = {}
        for state in states:
            key = game.key(state)
            if key not in classes or game.format(state) == key:
                classes[key] = state
        states = list(classes.values())
    judge, found = Judge(game, oracle, seconds=_SECONDS_PER_POSITION), []
    for each in label(game, judge, (Unlabelled(state, judge.first_ply) for state in states)):
        found.append(each)
        progress(len(found), len(states))
    return found


def _sample(game: Game[Any], seed: int) -> Iterator[Any]:
    """Thousands of labels are needed, so this keeps to the positions that are quick to solve."""
    rng, games = Random(seed), safe_random_games(game, game.is_quickly_solved, seed)
    states = (played.states[rng.choice(played.usable)] for played in games)
    return without_repeats(states, game.key, _MAX_REPEATS)


def opening_examples(
    game: Game[Any],
    search: Stage,
    samples: int,
    seed: int,
    progress: Progress = no_progress,
) -> list[Example]:
    """Sample positions too early to solve quickly. The moves that a search keeps are worth 1.

    These labels are estimates, so they are fit for training, and not for testing.
    """
    if game.is_quickly_solved(game.start()) or all_positions(game):
        return []
    rng, found = Random(seed), list[Example]()
    states = (
        rng.choice([state for state in played.states[:-1] if not game.is_quickly_solved(state)])
        for played in safe_random_games(game, game.is_quickly_solved, seed)
    )
    for state in islice(without_repeats(states, game.key, _MAX_REPEATS), samples):
        progress(len(found), samples)
        moves = game.moves(state)
        kept = search.advise(state, moves, seed).keep
        found.append(Example(state, game.key(state), {m: int(m in kept) for m in moves}))
    return found


def undecided_by(rules: Agent, labelled: Sequence[Example]) -> list[Example]:
    """Keep the positions in which the rules leave a choice, and only the moves that they leave."""
    narrowed = (
        (each, {move: each.values[move] for move in rules.decide_state(each.state).best})
        for each in labelled
    )
    return [replace(each, values=values) for each, values in narrowed if len(values) > 1]


def split(labelled: Sequence[Example], seed: int) -> Split:
    """Split 70% / 15% / 15% by symmetry class, so that no held-out board leaks into training."""
    classes = sorted({each.key for each in labelled})
    if len(classes) < 10:
        raise UsageError(f"{len(classes)} positions are too few to hold some out")
    Random(seed).shuffle(classes)
    size = round(_HELD_OUT * len(classes))
    part_of = {key: 2 if n < size else 1 if n < 2 * size else 0 for n, key in enumerate(classes)}
    return Split(*([each for each in labelled if part_of[each.key] == part] for part in range(3)))
