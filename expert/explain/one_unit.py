"""What tools ask of a record that may have been narrowed to one unit."""

from collections.abc import Iterable

from expert.explain.record import Record
from expert.support.errors import MoveError


def unit_name(record: Record) -> str:
    assert record.units and record.unit is not None
    return record.units.names.get(record.unit, record.unit)


def own_moves(record: Record, moves: Iterable[str]) -> list[str]:
    """Those of the record's unit, or all if it is about the whole decision."""
    if not record.units or record.unit is None:
        return list(moves)
    return [move for move in moves if record.units.of(move) == record.unit]


def require_own(record: Record, move: str) -> None:
    if not own_moves(record, [move]):
        name = record.wording.move(move)
        raise MoveError(f"{name} is not a move of {unit_name(record)}; a move starts with its unit")
