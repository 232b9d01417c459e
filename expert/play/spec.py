"""Splits the words of `--agent` into stages and their options. A path that exists stays whole."""

import re
from collections.abc import Iterator
from pathlib import Path

from expert.support.errors import UsageError
from expert.support.reading.files import exists
from expert.support.text import shortened

_OPTIONS = re.compile(r"(.+?):([\w-]+=.*)", re.DOTALL)
_MOST_PIECES, _MOST_CHARACTERS = 64, 8000


def split_stages(words: str, folder: Path = Path()) -> Iterator[str]:
    pieces = words.split("+")
    # Every run of pieces is tried as a path, which takes cubic time.
    if len(pieces) > _MOST_PIECES or len(words) > _MOST_CHARACTERS:
        raise UsageError(
            f"the agent {shortened(words)!r} is too long: the most is {_MOST_PIECES} stages "
            f"and {_MOST_CHARACTERS:,} characters"
        )
    while pieces:
        length = next(
            (n for n in range(len(pieces), 1, -1) if _is_whole("+".join(pieces[:n]), folder)), 1
        )
        part, pieces = "+".join(pieces[:length]), pieces[length:]
        if not part.strip():
            raise UsageError(f"a stage is missing in the agent {words!r}")
        yield part if exists(folder / part) else part.strip()


def _is_whole(part: str, folder: Path) -> bool:
    found = _OPTIONS.fullmatch(part)
    path = found[2].partition("=")[2] if found else ""
    return exists(folder / part) or ("+" in path and exists(folder / path))


def split_options(part: str, folder: Path = Path()) -> tuple[str, dict[str, str]]:
    found = None if exists(folder / part) else _OPTIONS.fullmatch(part)
    if not found:
        if re.fullmatch(r"[\w-]{2,}:[^/\\]*", part) and not exists(folder / part):
            raise UsageError(f"in {part!r}, write options as name=value, as in alphabeta:depth=4")
        return part, {}
    pairs = (pair.partition("=") for pair in re.split(r",(?=[\w-]+=)", found[2]))
    return found[1], {option: value for option, _, value in pairs}
