"""Find the mistakes in a program from its syntax tree. An error stops it from loading."""

from bisect import bisect_right

from expert.language.directives import silenced
from expert.language.lint import calls, declarations, loops, patterns
from expert.language.lint.mistakes import Mistake, mistakes
from expert.language.program import Program
from expert.support.diagnostics import Diagnostic


def lint(program: Program, trust: bool) -> list[Diagnostic]:
    general = [
        *calls.signatures(program),
        *calls.headless(program),
        *calls.bare_variables(program),
        *calls.query_slots(program),
        *calls.reads_after_retract(program),
        *calls.bare_returns(program),
        *declarations.attributes(program),
        *declarations.late_templates(program),
        *declarations.imports(program),
        *declarations.unfocused(program),
        *patterns.slots(program),
        *patterns.unmatched(program),
        *patterns.looks_too_far(program),
        *patterns.from_the_wrong_side(program),
        *patterns.impossible_moves(program),
        *calls.unbound(program),
        *calls.unknown_globals(program),
        *declarations.duplicates(program),
        *declarations.equal_facts(program),
        *declarations.tiers(program),
        *declarations.before_the_library(program),
        *declarations.before_a_peer(program),
        *declarations.stray_text(program),
        *loops.loops(program),
        *declarations.stale_tests(program),
    ]
    found = [] if trust else list(calls.unsafe(program))
    found += _with_causes(general, list(mistakes(program)))
    suppressed = {source.name: silenced(source) for source in program.sources} if found else {}
    return [
        fault
        for fault in found
        # A file must not be able to switch off the check that guards its reader.
        if fault.severity == "error" or (fault.line, fault.code) not in suppressed[fault.file]
    ]


def _with_causes(general: list[Diagnostic], causes: list[Mistake]) -> list[Diagnostic]:
    """Put each recognised mistake in place of the faults that follow from it."""
    spans: list[tuple[tuple[str, int, int], tuple[str, int, int]]] = []
    kept = []
    for fault, node in sorted(causes, key=lambda cause: (cause[1].source.name, cause[1].start)):
        start, end = ((node.source.name, *node.source.locate(at)) for at in (node.start, node.end))
        if not spans or start >= spans[-1][1]:
            spans.append((start, end))
            kept.append(fault)
        elif (start, end) == spans[-1]:
            kept.append(fault)
    for fault in general:
        place = fault.file, fault.line, fault.column
        index = bisect_right(spans, place, key=lambda span: span[0]) - 1
        if index < 0 or place >= spans[index][1]:
            kept.append(fault)
    return kept
