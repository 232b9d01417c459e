"""Records of played games, and the JSON Lines files that store them."""

import itertools
import json
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, structs

from expert.games.game import Game, History
from expert.games.load_game import load_game, shipped_games
from expert.support.errors import ExpertError, FileError, MoveError
from expert.support.files import json_lines
from expert.support.text import count, other_version
from expert.support.writing import Output

SAVED_GAME_VERSION = 2
SAVED_GAMES = "file of saved games"  # Their kind of output.
_Index = Annotated[int, Meta(ge=0)]


class GameRecord(Struct, frozen=True, kw_only=True):
    """One game. Every tuple but `moves` is by seat."""

    version: int = SAVED_GAME_VERSION
    game: str
    players: tuple[str, ...]
    seed: int
    deal: _Index = 0  # The games of one deal share their opening and their luck.
    opening: int = 0  # This many of the first moves were picked at random.
    moves: tuple[str, ...]  # Those of chance are among them.
    winner: _Index | None
    scores: tuple[float, ...] | None = None  # A forfeit leaves none, except in a classic game.
    forfeit: str | None = None  # If a player forfeited, this is the reason.
    forfeited_by: _Index | None = None
    seconds: tuple[float, ...] = ()
    decisions: tuple[int, ...] = ()
    # The first warning about each rule that chose an illegal move.
    illegal_choices: tuple[dict[str, str], ...] = ()
    # Under a mapping, the number of moves that each rule made.
    answers: tuple[dict[str, int], ...] = ()

    def score_of(self, seats: Collection[int]) -> float | None:
        """The mean score of these seats."""
        return sum(self.scores[seat] for seat in seats) / len(seats) if self.scores else None

    def replay(self, game: Game[Any]) -> Iterator[tuple[Any, str]]:
        """Yield each move with the state in which it was made."""
        state = game.start()
        for move in self.moves:
            if move not in game.moves(state):
                raise MoveError(f"{move} is not a legal move in {game.format(state)}")
            yield state, move
            state = game.play(state, move)


def classic_scores(winner: int | None) -> tuple[float, ...]:
    if winner is None:
        return 0.0, 0.0
    return (1.0, -1.0) if winner == 0 else (-1.0, 1.0)


class AgentGame(Struct, frozen=True):
    """A game, its number from 1, and the seats of the agent in question."""

    number: int
    record: GameRecord
    seats: tuple[int, ...]

    @property
    def score(self) -> float | None:
        """In a classic game it is 1, 0 or -1. In any other, a forfeit leaves no score."""
        return self.record.score_of(self.seats)

    @property
    def is_won(self) -> bool:
        return self.record.winner in self.seats

    @property
    def has_forfeited(self) -> bool:
        return self.record.forfeited_by in self.seats

    def own_turns(self, game: Game[Any], history: History) -> list[int]:
        """The indexes of the moves that the agent decided."""
        return [
            index
            for index, (state, _) in enumerate(history)
            if index >= self.record.opening
            and not game.chance_outcomes(state)
            and game.to_move(state) in self.seats
        ]


def move_numbers(game: Game[Any], history: History) -> list[int | None]:
    """The number by which people know each move. Dice and deals have none, and do not count."""
    numbers = itertools.count(1)
    return [None if game.chance_outcomes(state) else next(numbers) for state, _ in history]


def games_of(player: str, game: Game[Any], records: Sequence[GameRecord]) -> list[AgentGame]:
    """One player's games. Where it met itself in a classic one, the seat that did worse counts."""
    games = []
    for number, record in enumerate(records, 1):
        seats = [seat for seat, name in enumerate(record.players) if name == player]
        if game.is_classic and len(seats) == 2:
            seats = [1 if record.winner == 0 else 0]
        if seats:
            games.append(AgentGame(number, record, tuple(seats)))
    return games


@contextmanager
def saving_to(out: Output | None) -> Iterator[Callable[[GameRecord], None]]:
    """Yield a function that saves a game. An earlier file stays until the block has ended well."""
    if not out:
        yield lambda record: None
        return
    with out.records() as write:
        # Unlike msgspec, json can write and read a file name that is not UTF-8.
        yield lambda record: write(
            json.dumps(msgspec.to_builtins(record), separators=(",", ":")) + "\n"
        )


class _Versioned(Struct):
    version: int


def read_record(path: Path, number: int, game: Game[Any]) -> GameRecord:
    """Read the game with this number from the file, counting from 1."""
    seen = 0
    for line, text in enumerate(json_lines(path), 1):
        seen += bool(text.strip())
        if seen == number:
            try:
                return _decoded(text, game)
            except (ValueError, RecursionError, msgspec.MsgspecError) as error:
                raise FileError(f"not a saved game: {error}", file=str(path), line=line) from None
            except ExpertError as error:
                raise FileError(str(error), file=str(path), line=line) from None
    raise FileError(f"there is no game {number}: it holds {count(seen, 'game')}", file=str(path))


def read_records(
    path: Path, game: Game[Any] | None, warn: Callable[[str], object]
) -> tuple[Game[Any], list[GameRecord]]:
    """Read all the games. Without a game, it is the one that the first line names."""
    records: list[GameRecord] = []
    lines = json_lines(path)
    for line, text in enumerate(lines, 1):
        try:
            if text.strip():
                game = game or _named_game(json.loads(text)["game"])
                records.append(_decoded(text, game))
        except (ValueError, KeyError, TypeError, RecursionError, msgspec.MsgspecError) as error:
            is_last = not "".join(lines[line:]).strip()
            if records and is_last and isinstance(error, json.JSONDecodeError):
                warn(f"{path}:{line}: this line is cut short, and is skipped")
                break
            raise FileError(f"not a saved game: {error}", file=str(path), line=line) from None
        except ExpertError as error:
            raise FileError(str(error), file=str(path), line=line) from None
    if not game or not records:
        raise FileError("it holds no games", file=str(path))
    return game, records


def _named_game(name: str) -> Game[Any]:
    """A file must not be able to make us run the Python of a game."""
    if name not in shipped_games() and not name.startswith("openspiel:"):
        raise FileError(f"these are games of {name}; give that game before the file")
    return load_game(name)


def _decoded(text: str, game: Game[Any]) -> GameRecord:
    data = json.loads(text)
    if not 1 <= (version := msgspec.convert(data, _Versioned).version) <= SAVED_GAME_VERSION:
        raise FileError(other_version(version, SAVED_GAME_VERSION))
    record = msgspec.convert(data, GameRecord)
    if record.game != game.name:
        raise FileError(f"this is a game of {record.game}, not of {game.name}")
    seats = len(game.players)
    sizes = {len(record.players), len(record.scores or record.players)}
    if sizes != {seats} or max(record.winner or 0, record.forfeited_by or 0) >= seats:
        raise FileError(f"not a saved game: {game.name} has {count(seats, 'seat')}")
    list(record.replay(game))
    # Version 1 has no scores, and did not always say who forfeited.
    if record.forfeit and record.forfeited_by is None and record.winner is not None:
        record = structs.replace(record, forfeited_by=1 - record.winner)
    if game.is_classic:
        record = structs.replace(record, scores=classic_scores(record.winner))
    return record
