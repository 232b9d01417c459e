"""Labelled positions as files: JSON, a table, and the record of a split."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from expert.games.game import Game
from expert.games.kinarow import KInARow
from expert.lab.outputs import write_json
from expert.lab.train.examples import (
    Example,
    Split,
)

DATASET_VERSION = 1
_MAGIC_SQUARE = (1, 6, 5, 8, 4, 0, 3, 2, 7)
_TURN_RIGHT, _MIRROR = (6, 3, 0, 7, 4, 1, 8, 5, 2), (2, 1, 0, 5, 4, 3, 8, 7, 6)


def write_split(path: Path, game: Game[Any], parts: Split, seed: int) -> None:
    named = {name: [game.format(e.state) for e in part] for name, part in parts._asdict().items()}
    content = {"version": DATASET_VERSION, "game": game.name, "seed": seed, **named}
    write_json(path, content)


def as_document(game: Game[Any], some: Sequence[Example]) -> dict[str, Any]:
    records = [_as_record(game, example) for example in some]
    return {"version": DATASET_VERSION, "game": game.name, "positions": records}


def _as_record(game: Game[Any], example: Example) -> dict[str, Any]:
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


def as_table(game: Game[Any], some: Sequence[Example]) -> tuple[list[str], list[list[object]]]:
    """Two columns for each move, empty where it is not legal."""
    records = [_as_record(game, example) for example in some]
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
