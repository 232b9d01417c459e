"""Read what describes an agent: the text of `--agent`, and an agent file."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Literal, NamedTuple

from msgspec import Struct, field

from expert.support.errors import UsageError
from expert.support.files import exists
from expert.support.limits import DEFAULT_LIMITS, Limits
from expert.support.python_files import PythonName
from expert.support.text import shortened
from expert.support.yamlfile import YamlFile

_OPTIONS = re.compile(r"(.+?):([\w-]+=.*)", re.DOTALL)
_MOST_PIECES = 64
_MOST_CHARACTERS = 8000
AGENT_FILE_VERSION = 2  # Version 2 adds several files, whole games and more kinds of fact.


class StageSpec(NamedTuple):
    """A file or a name, with its options."""

    name: str
    options: Mapping[str, str] = MappingProxyType({})

    def __str__(self) -> str:
        options = ",".join(f"{option}={value}" for option, value in self.options.items())
        return f"{self.name}:{options}" if options else self.name

    def with_paths(self, write_path: Callable[[Path], str]) -> "StageSpec":
        """The same stage, in which each word that names a file is written in another way."""

        is_file = not re.fullmatch(r"[\w-]+", self.name)
        options = {
            option: write_path(Path(value))
            if value and not value.isdecimal() and exists(value)
            else value
            for option, value in self.options.items()
        }
        if python := PythonName.parse(self.name):
            place = write_path(python.path) if python.path else python.place
            return StageSpec(f"{place}:{python.name}", options)
        return StageSpec(write_path(Path(self.name)) if is_file else self.name, options)


def parse_agent(spec: str, folder: Path = Path()) -> list[StageSpec]:
    return [parse_stage(part, folder) for part in _split_stages(spec, folder)]


def agent_words(stages: Iterable[StageSpec]) -> str:
    return "+".join(map(str, stages))


def _split_stages(spec: str, folder: Path = Path()) -> Iterator[str]:
    pieces = spec.split("+")
    # Every run of pieces is tried as a path, which takes cubic time.
    if len(pieces) > _MOST_PIECES or len(spec) > _MOST_CHARACTERS:
        raise UsageError(
            f"the agent {shortened(spec)!r} is too long: the most is {_MOST_PIECES} stages "
            f"and {_MOST_CHARACTERS:,} characters"
        )
    while pieces:
        length = next(
            (n for n in range(len(pieces), 1, -1) if _is_whole("+".join(pieces[:n]), folder)), 1
        )
        part = "+".join(pieces[:length])
        pieces = pieces[length:]
        if not part.strip():
            raise UsageError(f"a stage is missing in the agent {spec!r}")
        yield part if exists(folder / part) else part.strip()


def _is_whole(part: str, folder: Path) -> bool:
    found = _OPTIONS.fullmatch(part)
    path = found[2].partition("=")[2] if found else ""
    return exists(folder / part) or ("+" in path and exists(folder / path))


def parse_stage(part: str, folder: Path = Path()) -> StageSpec:
    found = None if exists(folder / part) else _OPTIONS.fullmatch(part)
    if not found:
        is_class = re.fullmatch(r"\w+:[A-Z]\w*", part)
        if re.fullmatch(r"[\w-]{2,}:[^/\\]*", part) and not (is_class or exists(folder / part)):
            raise UsageError(f"in {part!r}, write options as name=value, as in alphabeta:depth=4")
        return StageSpec(part)
    pairs = (pair.partition("=") for pair in re.split(r",(?=[\w-]+=)", found[2]))
    return StageSpec(found[1], {option: value for option, _, value in pairs})


class Marks(Struct, forbid_unknown_fields=True):
    empty: str = "0"
    theirs: str = "1"
    mine: str = "2"


class WholeGame(Struct, forbid_unknown_fields=True):
    """The lines that a program reads: at the start, by its seat, and for the opponent's move."""

    first: str | list[str] = []
    second: str | list[str] = []
    opponent: str | list[str] = []


class FactMapping(Struct, forbid_unknown_fields=True):
    move: str
    square: str = ""
    board: str = ""
    playable: str = ""
    whole_game: WholeGame | None = None
    marks: Marks = field(default_factory=Marks)
    facts: list[str] = []
    first_row: str = "1"  # A number or a letter.
    first_column: str = "1"
    first_square: int = 1
    rows_from: Literal["top", "bottom"] = "top"


class AgentSettings(Struct, forbid_unknown_fields=True):
    rules: str | list[str] = ""
    advisors: list[str] = []
    ties: Literal["first", "random"] | None = None
    mapping: FactMapping | None = None
    leave_out: list[str] = []

    @property
    def rule_files(self) -> list[str]:
        """The last is the agent's own, which the option `rules` replaces."""
        return ([self.rules] if self.rules else []) if isinstance(self.rules, str) else self.rules


AgentFile = YamlFile[AgentSettings]


def read_agent_file(path: Path, limits: Limits = DEFAULT_LIMITS) -> AgentFile:
    return YamlFile(path, AgentSettings, AGENT_FILE_VERSION, limits)
