"""Positions labelled by the solver, for learning from."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import msgspec

from expert.errors import UsageError
from expert.files import write_atomically
from expert.games.game import Game
from expert.games.kinarow import KInARow
from expert.lab.positions import all_positions, careful_move, sampled_games
from expert.play.agent import Agent
from expert.play.stage import Oracle, Progress, no_progress

DATASET_VERSION = 1
_MAGIC_SQUARE = (1, 6, 5, 8, 4, 0, 3, 2, 7)
_TURN_RIGHT, _MIRROR = (6, 3, 0, 7, 4, 1, 8, 5, 2), (2, 1, 0, 5, 4, 3, 8, 7, 6)
_SECONDS_A_POSITION = 5.0
_HELD_OUT = 0.15  # for validation, and as much again for the test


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
    """Of a small game every position, or one of each class; of a large game, a sample."""
    states = all_positions(game) or list(islice(_sample(game, oracle, seed), samples))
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
        if values := oracle.move_values(state, _SECONDS_A_POSITION):
            found.append(Example(state, game.key(state), max(values.values()), values))
    return found


def _sample(game: Game[Any], oracle: Oracle, seed: int) -> Iterator[Any]:
    lot, seen, repeats = Random(seed), set(), 0

    for played in sampled_games(game, partial(careful_move, game), oracle.reaches, seed):
        state = played.states[lot.choice(played.usable)]
        repeats = repeats + 1 if game.key(state) in seen else 0
        if repeats > 1000:
            return
        if not repeats:
            seen.add(game.key(state))
            yield state


def left_open_by(rules: Agent, some: Sequence[Example]) -> list[Example]:
    """The positions in which the rules leave a choice, with those moves only."""
    narrowed = (
        (each, {move: each.values[move] for move in rules.decide_state(each.state).best})
        for each in some
    )
    return [
        each._replace(value=max(values.values()), values=values)
        for each, values in narrowed
        if len(values) > 1
    ]


def split(some: Sequence[Example], seed: int) -> Split:
    """By symmetry class, so that no mirror image of a held-out board is trained on."""
    classes = sorted({each.key for each in some})
    if len(classes) < 10:
        raise UsageError(f"{len(classes)} positions are too few to hold some out")
    Random(seed).shuffle(classes)
    size = round(_HELD_OUT * len(classes))
    part_of = {key: 2 if n < size else 1 if n < 2 * size else 0 for n, key in enumerate(classes)}
    return Split(*([each for each in some if part_of[each.key] == part] for part in range(3)))


def write_split(path: Path, game: Game[Any], parts: Split, seed: int) -> None:
    named = {name: [game.format(e.state) for e in part] for name, part in parts._asdict().items()}
    content = {"version": DATASET_VERSION, "game": game.name, "seed": seed, **named}
    write_atomically(path, msgspec.json.encode(content))


def as_record(game: Game[Any], example: Example) -> dict[str, Any]:
    record: dict[str, Any] = {"position": game.format(example.state), "value": example.value}
    if isinstance(game, KInARow) and (game.rows, game.columns, game.gravity) == (3, 3, False):
        cells = example.state.cells
        record["number"] = board_number(cells)
        record["standard_number"] = board_number(example.key)
        record["symmetry"] = next(n for n in range(8) if transformed(example.key, n) == cells)
    alike = _alike(game, example.state)
    times = Counter(alike.values())
    record["moves"] = [
        {"move": move, "optimal": value == example.value, "multiplicity": times[alike[move]]}
        for move, value in example.values.items()
    ]
    return record


def as_table(records: Sequence[dict[str, Any]]) -> tuple[list[str], list[list[object]]]:
    """Two columns for each move, empty where it is not legal."""
    moves = sorted({each["move"] for record in records for each in record["moves"]})
    plain = [name for name in (records[0] if records else ()) if name != "moves"]
    pairs = [(name, move) for name in ("optimal", "multiplicity") for move in moves]
    rows = [
        [record[name] for name in plain]
        + [int(legal[move][name]) if move in legal else "" for name, move in pairs]
        for record in records
        for legal in [{each["move"]: each for each in record["moves"]}]
    ]
    return plain + [f"{name}_{move.replace(',', '_')}" for name, move in pairs], rows


def board_number(cells: str) -> int:
    return int(sum(".xo".index(cell) * 3**digit for cell, digit in zip(cells, _MAGIC_SQUARE)))


def transformed(cells: str, symmetry: int) -> str:
    """0 to 3 are quarter turns to the right; 4 to 7 mirror first, then turn 0, 3, 2 or 1."""
    steps = (
        [_TURN_RIGHT] * symmetry if symmetry < 4 else [_MIRROR, *[_TURN_RIGHT] * (-symmetry % 4)]
    )
    for step in steps:
        cells = "".join(cells[square] for square in step)
    return cells


def _alike(game: Game[Any], state: Any) -> dict[str, object]:
    """For each move, something that it shares with just the moves that are its mirror images."""
    if not isinstance(game, KInARow):
        return {move: game.key(game.play(state, move)) for move in game.moves(state)}
    own = [s for s in game.symmetries if all(state.cells[n] == c for n, c in zip(s, state.cells))]
    return {move: min(s[game.square_of(state, move)] for s in own) for move in game.moves(state)}
