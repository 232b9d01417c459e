"""Records of played games, and the JSON Lines files that store them."""

import json
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, structs

from expert.games.game import Game
from expert.games.game_spec import shipped_games
from expert.games.load_game import load_game
from expert.support.errors import ExpertError, FileError, MoveError
from expert.support.files import json_lines
from expert.support.text import count, other_version
from expert.support.writing import Output

SAVED_GAME_VERSION = 2
CLASSIC_VERSION = 1  # Classic games keep it, so that programs which read it go on working.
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
    scores: tuple[float, ...] | None = None  # A classic game has none, nor has a forfeited one.
    forfeit: str | None = None  # If a player forfeited, this is the reason.
    forfeited_by: _Index | None = None
    seconds: tuple[float, ...] = ()
    decisions: tuple[int, ...] = ()
    # The first warning about each rule that chose an illegal move.
    illegal_choices: tuple[dict[str, str], ...] = ()
    # Under a mapping, the number of moves that each rule made.
    answers: tuple[dict[str, int], ...] = ()

    def score_of(self, seats: Collection[int]) -> float | None:
        """The mean score of these seats: 1, 0 or -1 in a classic game, even a forfeited one."""
        if self.scores:
            return sum(self.scores[seat] for seat in seats) / len(seats)
        if self.version > CLASSIC_VERSION:
            return None
        signs = (0 if self.winner is None else 1 if self.winner == seat else -1 for seat in seats)
        return sum(signs) / len(seats)

    def replay(self, game: Game[Any]) -> Iterator[tuple[Any, str]]:
        """Yield each move with the state in which it was made."""
        state = game.start()
        for move in self.moves:
            if move not in game.moves(state):
                raise MoveError(f"{move} is not a legal move in {game.format(state)}")
            yield state, move
            state = game.play(state, move)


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
            if (
                records
                and isinstance(error, json.JSONDecodeError)
                and not "".join(lines[line:]).strip()
            ):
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
    if record.forfeit and record.forfeited_by is None and record.winner is not None:
        return structs.replace(record, forfeited_by=1 - record.winner)  # Version 1 did not say.
    return record
