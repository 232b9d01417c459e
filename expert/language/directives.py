"""The comments that expert reads: `include`, `ties`, `memory` and `noqa`."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from expert.language.options import DEFAULT_OPTIONS, LoadOptions
from expert.language.program import Program
from expert.language.syntax.reader import comments
from expert.language.syntax.tree import Source
from expert.support.diagnostics import Diagnostic
from expert.support.errors import FileError
from expert.support.file_changes import note_missing, note_read
from expert.support.files import KNOWLEDGE, RULE_SUFFIXES
from expert.support.text import did_you_mean

_DIRECTIVE = re.compile(r";+\s*(include|ties|memory|tune|suggest)\s*:([^;]*)", re.IGNORECASE)
_SLIP = re.compile(
    r";+\s*(?:ties?[\s:=]+(?P<ties>first|random)|in[clud]{2,4}es?[\s:=]+(?P<include>[\w./-]+))\s*"
)
_NOQA = re.compile(r";\s*noqa\s*:([^;]*)")
_DEEPEST = 50
TIES = ("first", "random")


def directives(source: Source, name: str) -> list[tuple[str, int, int]]:
    """The value and the span of each such directive."""
    return [
        (match[2].strip(), comment.start(), comment.end())
        for comment in comments(source)
        if (match := _DIRECTIVE.match(comment[0])) and match[1].lower() == name
    ]


def ties_of(source: Source) -> tuple[str, list[Diagnostic]]:
    ties = "random"
    faults = []
    for value, start, end in directives(source, "ties"):
        if value.lower() in TIES:
            ties = value.lower()
        else:
            message = f"ties cannot be {value!r}"
            hint = "write first or random"
            faults.append(source.fault(start, end, "bad-directive", message, hint))
    return ties, faults


def silenced(source: Source) -> set[tuple[int, str]]:
    """Pairs of line and code. A `noqa` on a line of its own applies to the next line."""
    pairs = set()
    for comment in comments(source):
        if match := _NOQA.search(comment[0]):
            line, column = source.locate(comment.start())
            alone = not source.lines[line - 1][: column - 1].strip()
            pairs |= {(line + alone, code) for code in re.findall(r"[a-z-]+", match[1])}
    return pairs


class Includes:
    """Lists sources so that each comes once, after those that it includes."""

    def __init__(
        self, include_paths: Sequence[Path], options: LoadOptions = DEFAULT_OPTIONS
    ) -> None:
        self.include_paths = [*include_paths, KNOWLEDGE]
        self.options = options
        self.sources: list[Source] = []
        self.faults: list[Diagnostic] = []
        self._done: set[Path] = set()

    def add(self, source: Source, root: Path | None = None, chain: tuple[Path, ...] = ()) -> None:
        if source.includes is not None:
            self.sources += [*source.includes, source]
            return
        if source.path:
            if source.path.resolve() in self._done:
                return
            root = root or source.path.parent
            chain = (*chain, source.path.resolve())
        for name, start, end in directives(source, "include"):
            try:
                path = self._find(name, source, root)
                if path.resolve() in chain or len(chain) > _DEEPEST:
                    circle = " -> ".join(each.name for each in (*chain, path))
                    raise FileError(f"the includes go round in a circle: {circle}")
                self.add(self.options.read(path), root, chain)
            except FileError as error:
                self.faults.append(source.fault(start, end, "bad-include", str(error)))
        self.faults += () if source.shipped else self._slips(source, root)
        self._done.update(chain[-1:])
        self.sources.append(source)

    def _slips(self, source: Source, root: Path | None) -> Iterator[Diagnostic]:
        """Comments that are a directive but for a letter or the colon."""
        for comment in comments(source):
            if _DIRECTIVE.match(comment[0]) or not (slip := _SLIP.fullmatch(comment[0])):
                continue
            name = "ties" if slip["ties"] else "include"
            with suppress(FileError):
                if name == "ties" or self._find(slip[name], source, root):
                    message = "this is only a comment"
                    hint = f"write  ; {name}: {slip[name]}"
                    yield source.fault(*comment.span(), "bad-directive", message, hint, "warning")

    def _find(self, name: str, source: Source, root: Path | None) -> Path:
        folders = [source.path.parent, *self.include_paths] if source.path else self.include_paths
        trees = [folder.resolve() for folder in (root, *self.include_paths) if folder]
        itself = None
        for path in (folder / (name + end) for folder in folders for end in (*RULE_SUFFIXES, "")):
            if not self.options.workspace.has(path):
                if not path.is_relative_to(KNOWLEDGE):
                    note_missing(path)
                continue
            if not any(path.resolve().is_relative_to(tree) for tree in trees):
                raise FileError(f"{name} lies outside this rule base's folder")
            # A copy named classic.clp may extend the shipped classic.
            if not (source.path and path.resolve() == source.path.resolve()):
                return path
            itself = path
        if itself:
            return itself
        note_read(folders[0])  # It may be about to be written.
        known = [path.stem for folder in folders for path in sorted(folder.glob("*.clp"))]
        guess = did_you_mean(name, known)
        raise FileError(f"there is no {name!r} to include" + (f"; {guess}" if guess else ""))


def memory_of(program: Program) -> tuple[list[str], list[Diagnostic]]:
    """A comment that names anything else is prose, unless it is only misspelt."""
    asserted = {use.relation for each in program.constructs for use in each.asserts}
    known = asserted | {use.relation for each in program.left_out for use in each.asserts}
    relations = list[str]()
    faults = []
    for source in program.sources:
        for value, start, end in directives(source, "memory"):
            names = value.replace(",", " ").split()
            hints = {name: did_you_mean(name, sorted(known)) for name in names if name not in known}
            if not hints:
                relations += (name for name in names if name in asserted)
            elif all(hints.values()):
                name, hint = hints.popitem()
                message = f"nothing asserts {name}, so this is only a comment"
                faults.append(source.fault(start, end, "bad-directive", message, hint, "warning"))
    return list(dict.fromkeys(relations)), faults
