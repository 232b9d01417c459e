"""`check_game`: test a game's methods, and that it shows a player nothing that is hidden."""

import logging
import pickle
from collections.abc import Iterator
from random import Random
from typing import Any

from expert.engine.checking import load
from expert.games.chance import known_text, random_game
from expert.games.game import Game, History
from expert.games.load_game import load_game
from expert.games.python_games import basic_violations, play_violations
from expert.language.syntax.tree import Source
from expert.play.rule_stage import Encoding, GameEncoding, host_of
from expert.support.arguments import check_arguments
from expert.support.errors import GameError, PositionError, described
from expert.support.text import listed

_MAX_GAME_LENGTH = 10_000
_MOST_OUTCOMES_TRIED = 60
_CHANGES_A_GAME = 4


def check_game(game: "str | Game[Any]", games: int = 30, seed: int = 0) -> None:
    """Play random games, and raise an ExpertError at the first violation of the protocol."""
    check_arguments(games=games, seed=seed)
    loaded = load_game(game)
    rng = Random(seed)
    program = load([Source("<nothing>", "")], host_of(loaded))
    encoding = GameEncoding(loaded, program, every_fact=True)
    seen: dict[str, object] = {}
    for violation in _game_violations(loaded):
        raise GameError(f"{loaded.name}: {violation}")
    secrecy = SecrecyCheck(loaded, encoding, Random(seed))
    for _ in range(games):
        history: list[tuple[Any, str]] = []
        for state in random_game(loaded, history, rng):
            played = [move for _, move in history]
            place = f"after {' '.join(played)}" if played else "at the start"
            try:
                violation = next(_state_violations(loaded, state, played, seen), "")
                if (moves := loaded.moves(state)) and not loaded.chance_outcomes(state):
                    encoding.turn(state, moves, seed, loaded.format(state))
                if not (moves or violation) and loaded.has_hidden_information:
                    violation = next(secrecy.violations(history), "")
                    place = "in hidden states"
            except Exception as error:
                raise GameError(f"{loaded.name}, {place}: {described(error)}") from error
            if violation:
                raise GameError(f"{loaded.name}, {place}: {violation}")
            if len(played) > _MAX_GAME_LENGTH:
                raise GameError(f"{loaded.name}: a game went on past {_MAX_GAME_LENGTH} moves")
    find = program.host and program.host.one_sided
    if find and (sided := sorted(find(program))):
        message = "%s: rules cannot look ahead at %s until the game defines seen_by"
        logging.getLogger("expert").warning(message, loaded.name, listed(sided))


def _game_violations(game: Game[Any]) -> Iterator[str]:
    try:
        pickle.loads(pickle.dumps(game))
    except Exception as error:
        yield f"the arena must be able to pickle the game: {error!r}"
    try:
        game.read("\u00a7 no position \u00a7")
        yield "parse must raise ValueError for text that is no position"
    except PositionError:
        pass


def _state_violations(
    game: Game[Any], state: Any, played: list[str], seen: dict[str, object]
) -> Iterator[str]:
    yield from basic_violations(game, state)
    text = game.format(state)
    moves = list(game.moves(state))
    if not isinstance(text, str) or "\n" in text:
        yield f"format must give one line of text, not {text!r}"
    if len(set(moves)) < len(moves):
        yield f"moves lists a move twice: {moves}"
    if moves and not -100 <= game.heuristic(state) <= 100:
        yield "heuristic must lie between -100 and 100"
    if not isinstance(game.draw(state), str) or not isinstance(game.key(state), str):
        yield "draw and key must give text"
    if not moves and [move for _, move in game.moves_so_far(state)] not in ([], played):
        yield "moves_so_far must give the moves that were played"
    is_chance = bool(game.chance_outcomes(state))
    yield from play_violations(game, state, moves[: _MOST_OUTCOMES_TRIED if is_chance else None])
    parsed = game.read(text)
    same_turn = not moves or game.to_move(parsed) == game.to_move(state)
    if game.format(parsed) != text or list(game.moves(parsed)) != moves or not same_turn:
        yield f"parse({text!r}) must give back the state that was formatted, side to move included"
    if moves and not is_chance:
        mover = game.to_move(state)
        successors = {
            (game.key(each), game.to_move(each) == mover)
            if game.moves(each)
            else game.value(each, mover)
            for each in (game.play(state, move) for move in moves)
        }
        if seen.setdefault(game.key(state), successors) != successors:
            yield f"two states have the key {game.key(state)!r}, but lead to different keys"


class SecrecyCheck:
    """Compares states that look alike to the player to move."""

    def __init__(self, game: Game[Any], encoding: Encoding, rng: Random) -> None:
        self._game = game
        self._encoding = encoding
        self._rng = rng
        self._seen: dict[tuple[int, str], tuple[str, dict[str, object]]] = {}

    def violations(self, history: History) -> Iterator[str]:
        """Look at the states of one game, and at others that differ in something hidden."""
        game = self._game
        rng = self._rng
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
                if self._view(twin) in self._seen:
                    yield from self._compare(twin)

    def _changed(self, history: History) -> Iterator[Any]:
        """The states that follow if the first move is another. Two cards may change places."""
        game = self._game
        state, old = history[0]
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
        game = self._game
        player = game.to_move(state)
        position = game.format(state)
        moves = list(game.moves(state))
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
