"""Give rules the facts of a game's position after each move."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

from expert.bridge.turn import Later
from expert.games.game import Game
from expert.language.values import Fact, Value, fact, fields

_OTHER_SIDE = {"me": "them", "them": "me", "mine": "theirs", "theirs": "mine"}


def side_to_move(side: str) -> Fact:
    return fact("side-to-move", side=side)


def later_positions(
    game: Game[Any],
    state: Any,
    moves: Sequence[str],
    encode: Callable[[Any], list[Fact]],
    candidate: Callable[[str], Fact],
    wanted: Collection[str],
) -> list[Later]:
    """In each of them, "me" is still the player who moves in `state`.

    `wanted` says which facts to add to those of the game.
    """
    me, found = game.to_move(state), []
    for move in moves:
        after = game.play(state, move)
        next_moves, is_mine = game.moves(after), game.to_move(after) == me
        seen = after if is_mine else game.seen_by(after, me)
        facts = list(map(_with_sides_swapped, encode(after))) if seen is None else encode(seen)
        if not next_moves and "game-over" in wanted:
            winner = ("nobody", "me", "them")[game.value(after, me)]
            facts.append(fact("game-over", winner=winner))
        if next_moves and "side-to-move" in wanted:
            facts.append(side_to_move("me" if is_mine else "them"))
        if "candidate" in wanted:
            facts += map(candidate, next_moves)
        found.append(Later(move, facts, game.move_value(move)))
    return found


def _with_sides_swapped(given: Fact) -> Fact:
    slots = given.slots
    if slots and {"mine", "theirs"} <= set(slots):
        slots = tuple(map(_OTHER_SIDE.get, slots, slots))
    return Fact(given.relation, slots, tuple(map(_swapped, given.values)))


def _swapped(value: Value) -> Value:
    if type(value) is tuple:
        return tuple(map(_swapped, fields(value)))
    return _OTHER_SIDE.get(value, value) if type(value) is str else value
