"""Export labelled positions as JSON or as a table, and record how they were split."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from expert.games.game import Game
from expert.games.kinarow import KInARow
from expert.support.long_work import Progress, no_progress
from expert.support.writing import Output
from expert.tools.fit.examples import (
    Example,
    Labeller,
    Split,
    label_states,
    solvable_states,
    solver_judge,
)
from expert.tools.outputs import write_json

DATASET_VERSION = 1
SPLIT = "split of a dataset"  # Its kind of output.


def run(
    game: Game[Any], *, extended: bool, samples: int, seed: int, progress: Progress = no_progress
) -> list[Example]:
    """Unless `extended` is set, only one position of each symmetry class is labelled."""
    labeller = Labeller(solver_judge(game))
    states = solvable_states(game, samples, seed)
    if not extended:
        classes: dict[str, Any] = {}
        for state in states:
            key = game.key(state)
            if key not in classes or game.format(state) == key:
                classes[key] = state
        states = list(classes.values())
    return label_states(labeller, states, progress)


def write_split(out: Output, game: Game[Any], parts: Split, seed: int) -> None:
    named = {name: [game.format(e.state) for e in part] for name, part in parts._asdict().items()}
    content = {"version": DATASET_VERSION, "game": game.name, "seed": seed, **named}
    write_json(out, content)


def as_document(game: Game[Any], examples: Sequence[Example]) -> dict[str, Any]:
    records = [_as_record(game, example) for example in examples]
    return {"version": DATASET_VERSION, "game": game.name, "positions": records}


def _as_record(game: Game[Any], example: Example) -> dict[str, Any]:
    record: dict[str, Any] = {"position": game.format(example.state), "value": example.value}
    state = example.state
    classes: Mapping[str, Hashable]
    if isinstance(game, KInARow):
        record |= game.dataset_fields(state)
        classes = game.move_symmetry_classes(state)
    else:
        classes = {move: game.key(game.play(state, move)) for move in game.moves(state)}
    multiplicity = Counter(classes.values())
    record["moves"] = [
        {
            "move": move,
            "optimal": value == example.value,
            "multiplicity": multiplicity[classes[move]],
        }
        for move, value in example.values.items()
    ]
    return record


def as_table(game: Game[Any], examples: Sequence[Example]) -> tuple[list[str], list[list[object]]]:
    """Return a header and rows. Each move has two columns, which are empty if it is illegal."""
    records = [_as_record(game, example) for example in examples]
    moves = sorted({each["move"] for record in records for each in record["moves"]})
    plain = [name for name in (records[0] if records else ()) if name != "moves"]
    pairs = [(name, move) for name in ("optimal", "multiplicity") for move in moves]
    rows = []
    for record in records:
        legal = {each["move"]: each for each in record["moves"]}
        by_move = [int(legal[move][name]) if move in legal else "" for name, move in pairs]
        rows.append([record[name] for name in plain] + by_move)
    return plain + [f"{name}_{move.replace(',', '_')}" for name, move in pairs], rows
