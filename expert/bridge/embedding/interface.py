"""What a host gives to its rules, as plain data that a log or a cases file can hold."""

from msgspec import Struct

from expert.bridge.turn import Setup
from expert.language.builtins import builtins
from expert.language.options import DISK
from expert.language.program import PRELUDE, Host, Program
from expert.language.syntax.reader import parse
from expert.language.syntax.tree import Source
from expert.language.syntax.values import is_symbol
from expert.language.usage import Modules, analyse
from expert.support.errors import UsageError
from expert.support.limits import Limits
from expert.support.text import unknown

_CANDIDATE = "(deftemplate candidate (multislot move) (slot chosen (type NUMBER) (default 0)))"


class Interface(Struct, frozen=True, omit_defaults=True):
    templates: str = ""  # CLIPS text.
    functions: list[str] = []
    has_input: bool = False
    leave_out: list[str] = []
    results: list[str] = []
    memory: list[str] = []  # Those of the results that last from one decision to the next.
    symbols: dict[str, dict[str, list[str]]] = {}
    has_after: bool = False
    is_program: bool = False  # It is run by `expert run`.
    part: int = -1  # Which part of a batch file.
    keys: dict[str, str] = {}  # By template, the slot that identifies an object.

    def host(self) -> Host:
        """The host's own text skips the safety check, so make sure that it can run nothing."""
        templates = Source("<templates>", f"{_CANDIDATE}\n{self.templates}")
        forms, faults = parse(templates)
        constructs = analyse(forms, Modules(forms))
        if faults or any(
            c.kind != "deftemplate" or c.calls or c.module != "MAIN" for c in constructs
        ):
            raise UsageError("the templates must be deftemplates without calls")
        for name in self.functions:
            if not is_symbol(name) or name in builtins() or name.startswith("expert-"):
                raise UsageError(f"{name!r} cannot be the name of a function")
        templates.includes = []
        return Host(
            [DISK.read(PRELUDE), templates],
            functions=self.functions,
            has_input=self.has_input,
            symbols=self.symbols,
            fits_any_template=True,
            looks_ahead=self.has_after,
            is_program=self.is_program,
            keys=self.keys,
        )

    def setup(self, program: Program, limits: Limits) -> Setup:
        scored = [name for name, each in program.templates.items() if "chosen" in each.slots]
        results = [name for name in self.results if _is_known(name, program)]
        return Setup(program, limits, scored=scored, results=results, remembered=self.memory)

    def require_results(self, program: Program) -> None:
        for name in self.results:
            if not _is_known(name, program):
                asserted = {use.relation for each in program.constructs for use in each.asserts}
                raise UsageError(unknown("relation", name, sorted(asserted)), file=program.name)


def _is_known(name: str, program: Program) -> bool:
    return name in program.owners or name.lower() in program.classes
