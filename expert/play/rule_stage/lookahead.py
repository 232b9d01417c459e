"""Give rules the facts of a game's position after each move."""

from collections.abc import Callable, Sequence
from typing import Any

from expert.bridge.turn import Later
from expert.games.chance import imagined_state
from expert.games.encoding import facts_of
from expert.games.game import Game
from expert.language.program import Program
from expert.language.syntax.values import Fact, fact
from expert.support.errors import UsageError


def side_to_move(side: str) -> Fact:
    return fact("side-to-move", side=side)


class LaterPositions:
    """In each of them, "me" is still the player who makes the move."""

    def __init__(
        self,
        game: Game[Any],
        program: Program,
        relations: frozenset[str] | None,
        candidate: Callable[[str], Fact],
    ) -> None:
        """`relations` are those that the rules need. None stands for all."""
        self._game = game
        self._candidate = candidate
        facts = facts_of(game)
        self._encode, self._move_value = facts.later_encoder(program, relations), facts.move_value
        ours = {*program.turn_facts, *filter(program.takes, ["candidate"])}
        self._added = ours if relations is None else ours & relations  # Besides the game's facts.

    def __call__(self, state: Any, moves: Sequence[str], seed: int) -> list[Later]:
        game, found = self._game, []
        me = game.to_move(state)
        if (state := imagined_state(game, state, seed)) is None:
            raise UsageError(f"{game.name} hides information, so to look ahead it needs resample")
        for move in moves:
            after = game.play(state, move)
            facts = self._encode(after, me)
            if self._added:
                facts += self._about_the_turn(after, me)
            found.append(Later(move, facts, self._move_value(move)))
        return found

    def _about_the_turn(self, after: Any, me: int) -> list[Fact]:
        game, facts = self._game, []
        next_moves, mover = game.moves(after), "me" if game.to_move(after) == me else "them"
        mover = "chance" if game.has_chance and game.chance_outcomes(after) else mover
        if not next_moves and "game-over" in self._added:
            facts.append(fact("game-over", winner=("nobody", "me", "them")[game.value(after, me)]))
        if next_moves and "side-to-move" in self._added:
            facts.append(side_to_move(mover))
        if "candidate" in self._added and mover != "chance":
            facts += map(self._candidate, next_moves)
        return facts
