"""The host of a rule base: whatever asserts its facts and reads its votes.

A game, a mapping, a `Bridge`, a log, a case and `expert run` are all described by one `Host`.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field, structs

from expert.language.builtins import builtins
from expert.language.options import DISK
from expert.language.syntax.reader import parse
from expert.language.syntax.tree import Source
from expert.language.syntax.values import is_symbol
from expert.language.usage import Modules, analyse
from expert.support.errors import UsageError
from expert.support.files import KNOWLEDGE

PRELUDE = KNOWLEDGE / "prelude.clp"
_CANDIDATE = "(deftemplate candidate (multislot move) (slot chosen (type NUMBER) (default 0)))"
# A log may come from anyone, so it must not be able to name a folder or add unchecked rules.
_NOT_STORED = "declarations epilogue include_paths asserts seen moves one_sided no_search".split()


class Host(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """The Python functions that its rules may call travel beside it."""

    templates: str = ""  # CLIPS text.
    functions: list[str] = []
    has_input: bool = False  # Whether it answers `read`.
    looks_ahead: bool = field(default=False, name="has_after")  # It gives the facts after a move.
    leave_out: list[str] = []  # The names of constructs to drop, with wildcards.
    values: dict[str, int | float] = {}  # For tunable globals.
    results: list[str] = []  # Relations whose facts it reads back.
    memory: list[str] = []  # Relations that it remembers, besides those that `; memory:` names.
    symbols: dict[str, dict[str, list[str]]] = {}  # By template and slot, all that it can hold.
    keys: dict[str, str] = {}  # By template, the slot that identifies an object.
    is_program: bool = False  # It stands for the CLIPS prompt, and follows every command.
    part: int = -1  # Which of the parts of a batch file, between which it clears CLIPS.

    # Only a game or a mapping has the rest.
    declarations: Sequence[Source] | None = None  # They take the place of `templates`.
    epilogue: Sequence[Source] = ()  # These are loaded after the rule base.
    include_paths: Sequence[Path] = ()
    asserts: Collection[str] | None = None  # Relations besides its templates. None stands for any.
    seen: Collection[str] = ()  # Where it may assert any relation, some that it was seen to.
    moves: Collection[Any] | None = None  # Every way to write a move, if the game knows them all.
    # Given the program, it finds the relations that a later position shows from the wrong side.
    one_sided: Callable[[Any], Collection[str]] | None = None
    no_search: str = ""  # Why its game cannot be searched, if it cannot.

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "Host":
        """Read what `msgspec` wrote for a bridge's host."""
        return msgspec.convert({k: v for k, v in stored.items() if k not in _NOT_STORED}, cls)

    def replace(self, **changes: Any) -> "Host":
        return structs.replace(self, **changes)

    @property
    def fits_any_template(self) -> bool:
        """A bridge fills the user's own version of a template. A game needs all of its slots."""
        return self.declarations is None

    @property
    def sources(self) -> Sequence[Source]:
        """What is loaded before the rule base."""
        if not self.epilogue:
            for name in self.functions:
                if not is_symbol(name) or name in builtins() or name.startswith("expert-"):
                    raise UsageError(f"{name!r} cannot be the name of a function")
        return _bridge_sources(self.templates) if self.declarations is None else self.declarations


@lru_cache(maxsize=32)
def _bridge_sources(templates: str) -> Sequence[Source]:
    """The host's own text skips the safety check, so make sure that it can run nothing."""
    source = Source("<templates>", f"{_CANDIDATE}\n{templates}")
    source.includes = []
    forms, faults = parse(source)
    constructs = analyse(forms, Modules(forms))
    if faults or any(c.kind != "deftemplate" or c.calls or c.module != "MAIN" for c in constructs):
        raise UsageError("the templates must be deftemplates without calls")
    return DISK.read(PRELUDE), source
