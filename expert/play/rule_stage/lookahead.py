"""Give rules the facts of a game's position after each move."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

from expert.bridge.turn import Later
from expert.games.chance import imagined_state
from expert.games.game import FactEncoder, Game
from expert.language.syntax.values import Fact, Value, fact, fields
from expert.support.errors import UsageError

_OTHER_SIDE = {"me": "them", "them": "me", "mine": "theirs", "theirs": "mine"}


def side_to_move(side: str) -> Fact:
    return fact("side-to-move", side=side)


def later_positions(
    game: Game[Any],
    state: Any,
    moves: Sequence[str],
    seed: int,
    encode: FactEncoder,
    candidate: Callable[[str], Fact],
    wanted: Collection[str],
) -> list[Later]:
    """In each of them, "me" is still the player who moves in `state`.

    `wanted` says which facts to add to those of the game.
    """
    me, found = game.to_move(state), []
    if (state := imagined_state(game, state, seed)) is None:
        raise UsageError(f"{game.name} hides information, so to look ahead it needs resample")
    for move in moves:
        after = game.play(state, move)
        facts, next_moves = _facts_for(game, after, me, encode), game.moves(after)
        mover = "me" if game.to_move(after) == me else "them"
        mover = "chance" if game.has_chance and game.chance_outcomes(after) else mover
        if not next_moves and "game-over" in wanted:
            winner = ("nobody", "me", "them")[game.value(after, me)]
            facts.append(fact("game-over", winner=winner))
        if next_moves and "side-to-move" in wanted:
            facts.append(side_to_move(mover))
        if "candidate" in wanted and mover != "chance":
            facts += map(candidate, next_moves)
        found.append(Later(move, facts, game.move_value(move)))
    return found


def _facts_for(game: Game[Any], state: Any, me: int, encode: FactEncoder) -> list[Fact]:
    seen = state if game.to_move(state) == me else game.seen_by(state, me)
    if seen is not None:
        return encode(seen)
    if game.has_hidden_information:
        raise UsageError(f"{game.name} hides information, so to look ahead it needs seen_by")
    facts = encode(state)
    return list(map(_with_sides_swapped, facts)) if len(game.players) == 2 else facts


def _with_sides_swapped(given: Fact) -> Fact:
    slots = given.slots
    if slots and {"mine", "theirs"} <= set(slots):
        slots = tuple(map(_OTHER_SIDE.get, slots, slots))
    return Fact(given.relation, slots, tuple(map(_swapped, given.values)))


def _swapped(value: Value) -> Value:
    if type(value) is tuple:
        return tuple(map(_swapped, fields(value)))
    return _OTHER_SIDE.get(value, value) if type(value) is str else value
