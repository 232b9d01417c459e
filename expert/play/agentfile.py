"""The agent file: rules, advisors, and how a foreign rule base sees the game."""

from pathlib import Path
from typing import Literal

from msgspec import Struct, field

from expert.support.limits import DEFAULT_LIMITS, Limits
from expert.support.yamlfile import YamlFile

AGENT_FILE_VERSION = 1


class Marks(Struct, forbid_unknown_fields=True):
    empty: str = "0"
    theirs: str = "1"
    mine: str = "2"


class FactMapping(Struct, forbid_unknown_fields=True):
    square: str
    move: str
    marks: Marks = field(default_factory=Marks)
    facts: list[str] = []
    first_row: int = 1
    first_column: int = 1
    rows_from: Literal["top", "bottom"] = "top"


class AgentSettings(Struct, forbid_unknown_fields=True):
    rules: str = ""
    advisors: list[str] = []
    ties: Literal["first", "random"] | None = None
    mapping: FactMapping | None = None
    leave_out: list[str] = []


AgentFile = YamlFile[AgentSettings]


def read_agent_file(path: Path, limits: Limits = DEFAULT_LIMITS) -> AgentFile:
    return YamlFile(path, AgentSettings, AGENT_FILE_VERSION, limits)
