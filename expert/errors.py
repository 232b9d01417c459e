"""The errors that expert raises, under their public names."""

from expert.support.errors import (
    AdvisorError,
    CheckError,
    ConversionError,
    ExpertError,
    FileError,
    GameError,
    LimitError,
    MoveError,
    PositionError,
    RuleError,
    TimeLimitError,
    UsageError,
)

__all__ = [
    "AdvisorError",
    "CheckError",
    "ConversionError",
    "ExpertError",
    "FileError",
    "GameError",
    "LimitError",
    "MoveError",
    "PositionError",
    "RuleError",
    "TimeLimitError",
    "UsageError",
]
