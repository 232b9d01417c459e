"""Turn source files into a checked program."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec import structs

from expert.language import lookahead, shortcuts
from expert.language.batch import Batch, forms_to_check, has_loads
from expert.language.directives import Includes, memory_of, ties_of
from expert.language.host import Host
from expert.language.lint import lint
from expert.language.options import DEFAULT_OPTIONS, LoadOptions
from expert.language.program import EXPORT_ALL, Program
from expert.language.settings import SETTINGS, apply_settings
from expert.language.syntax.constructs import name_of
from expert.language.syntax.reader import parse, parse_source
from expert.language.syntax.tree import Node, Source
from expert.language.tunables import Values, sources_with_values, tunables_in
from expert.language.verbs import VERBS
from expert.support.diagnostics import Diagnostic
from expert.support.errors import CheckError, FileError
from expert.support.text import count, did_you_mean

_ONCE = {"unknown-template", "unknown-function", "unknown-global", "never-asserted", "not-imported"}
_ONCE |= {"dropped", "command"}


def check(
    user_sources: Sequence[Source],
    host: Host | None = None,
    options: LoadOptions = DEFAULT_OPTIONS,
) -> tuple[Program, list[Diagnostic]]:
    """Find the faults that the syntax tree shows. `engine.checking` also asks CLIPS."""
    program, faults = read(user_sources, host, options)
    return program, tidy(program, faults)


def read(
    user_sources: Sequence[Source], host: Host | None, options: LoadOptions
) -> tuple[Program, list[Diagnostic]]:
    """Read the sources as one program, and lint it. Nothing in them is run."""
    overrides: Values = {}
    if host and host.values:
        user_sources, overrides = _with_values(user_sources, host, options)
    host_sources = host.sources if host else ()
    leave_out = [*(host.leave_out if host else ()), *options.leave_out]
    part = host.part if host and host.part >= 0 else options.part
    includes = Includes(host.include_paths if host else (), options)
    for source in (
        (EXPORT_ALL, *host_sources, *user_sources, *host.epilogue) if host else user_sources
    ):
        includes.add(source)
    ties, directive_faults = ties_of(user_sources[-1])
    directive_faults += includes.faults
    if not host:  # To CLIPS these are comments.
        directive_faults = [fault.as_warning() for fault in directive_faults]

    forms = list[Node]()
    faults = list[Diagnostic]()
    unparsed_rules = list[str]()
    broken: list[Node] = []
    for source in includes.sources:
        parsed, unparsed, loose = parse_source(source, options.limits)
        broken += loose
        forms += parsed
        unparsed_rules += (each.rule for each in unparsed if each.rule)
        faults += (
            f
            for f in unparsed
            if not any(fnmatchcase(f.rule or "", p) for p in leave_out if f.rule)
        )
    batch = Batch(options, is_confined=bool(host and host.is_program))
    script = None
    if _follows_commands(user_sources, host, forms):
        batch.follow(user_sources, forms)
        faults += batch.faults
        script = batch.script(part)
        ours = [form for form in forms if form.source in (EXPORT_ALL, *host_sources)]
        included = [f for f in forms if f not in ours and f.source not in user_sources]
        forms = [*included, *forms_to_check([script.commands[n] for n in script.part])]
        if not (host and host.is_program) or _votes(forms):
            forms = [*ours, *forms]
    sources = [*includes.sources, *batch.loaded.values()]
    program = Program(host, user_sources, sources, forms, host_sources, leave_out)
    if ahead := lookahead.relations_ahead(program):
        program = _with_templates_ahead(program, forms, ahead)
    program.ties = ties
    settings = {**overrides, **dict(options.settings)}
    setting_faults = []
    if options.reads_settings:
        setting_faults = apply_settings(program, settings, options.draws)
    if not host or host.is_program:
        setting_faults = [fault.as_warning() for fault in setting_faults]
    directive_faults += setting_faults
    program.script = script
    program.other_parts = batch.other_parts() if part < 0 else ()
    program.loaded = batch.loaded
    program.is_reusable = shortcuts.may_reuse(program)
    program.shortcuts = shortcuts.may_skip(program)
    if ahead:
        program.look_ahead = lookahead.plan(program, ahead)
    directive_faults += lookahead.without_a_later_position(program)
    directive_faults += _never_left_out(program, unparsed_rules)
    remembered, memory_faults = memory_of(program)
    program.memory = list(dict.fromkeys([*(host.memory if host else ()), *remembered]))
    directive_faults += memory_faults if host and not faults else ()
    if not faults:
        for source in user_sources:
            directive_faults += tunables_in(source, forms)[1]
    has_includes = not host or all(each.severity == "warning" for each in includes.faults)
    has_includes &= not any((f.code, f.severity) == ("bad-include", "error") for f in batch.faults)
    program.has_includes = has_includes
    program.broken = broken + batch.broken
    return program, faults + directive_faults + lint(program, options.trust)


def _with_values(
    user_sources: Sequence[Source], host: Host, options: LoadOptions
) -> tuple[list[Source], Values]:
    """The sources with the host's values for tunable globals, and its values for the settings."""
    is_batch = any(each.is_batch for each in user_sources)
    loaded: Mapping[str, Source] = {}
    if is_batch:  # A tunable global may stand in a file that a batch file loads.
        loaded = read(user_sources, host.replace(values={}), options)[0].loaded
    sources = [*loaded.values(), *user_sources]
    values = dict(host.values)
    overrides = {}
    if named := [name for name in SETTINGS if name in values]:
        marked = {each.name for source in sources for each in tunables_in(source)[0]}
        overrides = {name: values.pop(name) for name in named if name not in marked}
    changed = sources_with_values(sources, values)
    if is_batch:
        for each in changed[len(loaded) :]:
            each.loads = dict(zip(loaded, changed))
    return changed[len(loaded) :], overrides


def _follows_commands(
    user_sources: Sequence[Source], host: Host | None, forms: Sequence[Node]
) -> bool:
    """A game skips all commands, and a bridge follows those of a batch file only."""
    if not host:
        return any(each.is_batch for each in user_sources) or has_loads(forms)
    return host.is_program or (
        host.fits_any_template and any(each.is_batch for each in user_sources)
    )


def _votes(forms: Sequence[Node]) -> bool:
    """An ordinary program gets our verbs only if it uses them, since it could see them."""
    heads = {node.head for form in forms for node in form.walk()}
    return bool(heads.intersection(VERBS) - {name_of(form) for form in forms})


def _never_left_out(program: Program, unparsed: Sequence[str]) -> Iterator[Diagnostic]:
    names = [*map(name_of, program.written), *unparsed] if program.leave_out else []
    for pattern in program.leave_out:
        if not any(name == pattern or fnmatchcase(name, pattern) for name in names):
            message = f"leave_out names {pattern}, but there is no such construct"
            hint = did_you_mean(pattern, names)
            yield program.user_sources[-1].fault(0, 0, "bad-directive", message, hint, "warning")


def _with_templates_ahead(
    program: Program, forms: list[Node], relations: Mapping[str, str]
) -> Program:
    """The same program, with a template for each `after-NAME` that it reads."""
    source = lookahead.templates_ahead(program, relations)
    given = program.host_sources
    at = sum(form.source is EXPORT_ALL or form.source in given for form in forms)
    return Program(
        program.host,
        program.user_sources,
        [*program.sources, source],
        [*forms[:at], *parse(source)[0], *forms[at:]],
        [*given, source],
        program.leave_out,
    )


def tidy(program: Program, faults: Sequence[Diagnostic]) -> list[Diagnostic]:
    """Put the faults in order, and report each missing name once."""
    order = {source.name: index for index, source in enumerate(program.sources)}
    groups: dict[object, list[Diagnostic]] = defaultdict(list)
    for each in sorted(set(faults), key=lambda f: (order[f.file], f.line, f.column, f.code)):
        is_repeated = each.code in _ONCE or (each.code, each.severity) == ("unsafe-call", "warning")
        groups[(each.code, each.message) if is_repeated else each].append(each)
    return [
        structs.replace(first, message=f"{first.message} (and {count(len(rest), 'more use')})")
        if rest
        else first
        for first, *rest in groups.values()
    ]


def accepted(program: Program, faults: Sequence[Diagnostic]) -> Program:
    """Raise the errors, or else keep the warnings with the program."""
    program.warnings = tidy(program, faults)
    if any(fault.severity == "error" for fault in faults):
        raise CheckError.of(program.warnings)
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
    forms = [form for file_forms, _ in parsed for form in file_forms]
    program = Program(None, includes.sources[-1:], includes.sources, forms)
    return any(map(program.can_vote, program.rules))
