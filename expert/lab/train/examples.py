"""Label positions with the solver, and split them for training and testing."""

from collections.abc import Iterator, Sequence
from itertools import islice
from random import Random
from typing import Any, NamedTuple

from expert.games.game import Game
from expert.lab.positions import all_positions, safe_random_games, without_repeats
from expert.play.agent import Agent
from expert.play.oracle import Oracle
from expert.play.stage import Stage
from expert.support.errors import UsageError
from expert.support.progress import Progress, no_progress

_SECONDS_PER_POSITION = 5.0
_MAX_REPEATS = 1000  # Each repeat costs a whole game.
_HELD_OUT = 0.15  # The validation set and the test set each get this fraction.


class Example(NamedTuple):
    state: Any
    key: str
    value: int
    values: dict[str, int]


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
    found = []
    for number, state in enumerate(states):
        progress(number, len(states))
        if values := oracle.move_values(state, _SECONDS_PER_POSITION):
            found.append(Example(state, game.key(state), max(values.values()), values))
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
        found.append(Example(state, game.key(state), 1, {m: int(m in kept) for m in moves}))
    return found


def undecided_by(rules: Agent, labelled: Sequence[Example]) -> list[Example]:
    """Keep the positions in which the rules leave a choice, and only the moves that they leave."""
    narrowed = (
        (each, {move: each.values[move] for move in rules.decide_state(each.state).best})
        for each in labelled
    )
    return [
        each._replace(value=max(values.values()), values=values)
        for each, values in narrowed
        if len(values) > 1
    ]


def split(labelled: Sequence[Example], seed: int) -> Split:
    """Split 70% / 15% / 15% by symmetry class, so that no held-out board leaks into training."""
    classes = sorted({each.key for each in labelled})
    if len(classes) < 10:
        raise UsageError(f"{len(classes)} positions are too few to hold some out")
    Random(seed).shuffle(classes)
    size = round(_HELD_OUT * len(classes))
    part_of = {key: 2 if n < size else 1 if n < 2 * size else 0 for n, key in enumerate(classes)}
    return Split(*([each for each in labelled if part_of[each.key] == part] for part in range(3)))
