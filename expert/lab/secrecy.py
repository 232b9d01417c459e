"""Test that a game shows a player nothing but what that player observes."""

from collections.abc import Iterator
from random import Random
from typing import Any

from expert.games.chance import known_text
from expert.games.game import Game, History
from expert.play.rule_stage.rules import Encoding

_CHANGES_A_GAME = 4


class Secrecy:
    """Compares states that look alike to the player to move."""

    def __init__(self, game: Game[Any], encoding: Encoding, rng: Random) -> None:
        self._game = game
        self._encoding = encoding
        self._rng = rng
        self._seen: dict[tuple[int, str], tuple[str, dict[str, object]]] = {}

    def violations(self, history: History) -> Iterator[str]:
        """Look at the states of one game, and at others that differ in something hidden."""
        game, rng = self._game, self._rng
        for state in filter(self._is_a_turn, (state for state, _ in history)):
            if not isinstance(game.observed_by(state, game.to_move(state)), str):
                yield "observed_by must give text"
            yield from self._compare(state)
            if game.can_resample:
                twin = game.resample(state, game.to_move(state), rng)
                if not self._is_a_turn(twin) or self._view(twin) != self._view(state):
                    yield f"resample changes what the player observes in {game.format(state)!r}"
                yield from self._compare(twin)
        for index in rng.sample(range(len(history)), min(len(history), _CHANGES_A_GAME)):
            for twin in filter(self._is_a_turn, self._changed(history[index:])):
                yield from self._compare(twin) if self._view(twin) in self._seen else ()

    def _changed(self, history: History) -> Iterator[Any]:
        """The states that follow if the first move is another. Two cards may change places."""
        game, (state, old) = self._game, history[0]
        new = self._rng.choice(game.moves(state))
        state = game.play(state, new)
        for _, move in history[1:]:
            yield state
            legal = game.moves(state)
            move = old if move == new and move not in legal else move
            if move not in legal:
                return
            state = game.play(state, move)

    def _compare(self, state: Any) -> Iterator[str]:
        game, player = self._game, self._game.to_move(state)
        position, moves = game.format(state), list(game.moves(state))
        given: dict[str, object] = {
            "moves": moves,
            "facts": list(self._encoding.turn(state, moves, 0, "").facts),
            "draw_for": game.draw_for(state, player),
        }
        if game.can_resample:
            given["resample"] = game.format(game.resample(state, player, Random(0)))
        other, theirs = self._seen.setdefault(self._view(state), (position, given))
        for method in (name for name in given if given[name] != theirs[name]):
            yield (
                f"{method} gives away what is hidden: it differs in {other!r} and {position!r}, "
                f"which look alike to {game.players[player]}"
            )

    def _is_a_turn(self, state: Any) -> bool:
        return bool(self._game.moves(state)) and not self._game.chance_outcomes(state)

    def _view(self, state: Any) -> tuple[int, str]:
        return self._game.to_move(state), known_text(self._game, state)
