"""The agent file: rules, advisors, and how a foreign rule base sees the game."""

from pathlib import Path
from typing import Literal

from msgspec import Struct, field

from expert.support.limits import DEFAULT_LIMITS, Limits
from expert.support.yamlfile import YamlFile

AGENT_FILE_VERSION = 2  # Version 2 adds several files, whole games and more kinds of fact.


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
