"""From files to a checked program."""

from collections.abc import Collection, Sequence
from pathlib import Path

from expert.language.includes import Includes, ties_of
from expert.language.lint import lint
from expert.language.options import DEFAULT_OPTIONS, LoadOptions
from expert.language.parser import parse
from expert.language.program import EXPORT_ALL, Host, Program
from expert.language.tree import Source
from expert.support.diagnostics import Diagnostic
from expert.support.errors import CheckError, FileError


def check(
    own: Sequence[Source],
    host: Host | None = None,
    options: LoadOptions = DEFAULT_OPTIONS,
    leave_out: Collection[str] = (),
) -> tuple[Program, list[Diagnostic]]:
    """Read the sources as one program and find its faults. Nothing in them is run."""
    includes = Includes(host.include_paths if host else (), options)
    for source in (EXPORT_ALL, *host.sources, *own, *host.epilogue) if host else own:
        includes.add(source)
    ties, directive_faults = ties_of(own[-1])
    directive_faults += includes.faults
    if not host:  # To CLIPS these are comments.
        directive_faults = [fault.as_warning() for fault in directive_faults]

    forms, faults = [], []
    for source in includes.sources:
        parsed, unparsed = parse(source, options.limits)
        forms += parsed
        faults += unparsed
    program = Program(host, own, includes.sources, forms, leave_out)
    program.ties = ties
    faults += directive_faults + lint(
        program,
        options.trust,
        whole=not faults and all(each.severity == "warning" for each in includes.faults),
    )
    order = {source.name: index for index, source in enumerate(includes.sources)}
    return program, sorted(set(faults), key=lambda f: (order[f.file], f.line, f.column, f.code))


def load(
    own: Sequence[Source],
    host: Host,
    options: LoadOptions = DEFAULT_OPTIONS,
    leave_out: Collection[str] = (),
) -> Program:
    """As `check`, but errors are raised, and warnings go with the program."""
    program, faults = check(own, host, options, leave_out)
    if any(fault.severity == "error" for fault in faults):
        raise CheckError.of(faults)
    program.warnings = faults
    return program


def is_strategy(path: Path, include_paths: Sequence[Path]) -> bool:
    """Whether some rule of the file, or of its includes, can speak for a move.

    The other files are libraries. A file that does not parse may be either, and counts as a
    strategy, so that its user finds it and sees the error.
    """
    includes = Includes(include_paths)
    try:
        includes.add(DEFAULT_OPTIONS.read(path))
    except FileError:
        return True
    parsed = [parse(source) for source in includes.sources]
    if includes.faults or any(faults for _, faults in parsed):
        return True
    forms = [form for own, _ in parsed for form in own]
    program = Program(None, includes.sources[-1:], includes.sources, forms)
    return any(map(program.speaks, program.rules))
