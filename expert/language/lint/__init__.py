"""Find the mistakes in a program from its syntax tree. An error stops it from loading."""

from bisect import bisect_right

from expert.language.directives import silenced
from expert.language.lint import (
    actions,
    calls,
    declarations,
    patterns,
    relations,
    timing,
    variables,
)
from expert.language.lint.mistakes import Mistake, mistakes
from expert.language.program import Program
from expert.support.diagnostics import Diagnostic


def lint(program: Program, trust: bool) -> list[Diagnostic]:
    general = [
        *calls.signatures(program),
        *calls.headless(program),
        *calls.bare_variables(program),
        *actions.query_slots(program),
        *actions.reads_after_retract(program),
        *actions.bare_returns(program),
        *declarations.attributes(program),
        *declarations.late_templates(program),
        *declarations.imports(program),
        *declarations.unfocused(program),
        *patterns.slots(program),
        *relations.unmatched(program),
        *relations.looks_too_far(program),
        *relations.from_the_wrong_side(program),
        *relations.impossible_moves(program),
        *variables.unbound(program),
        *variables.unknown_globals(program),
        *declarations.duplicates(program),
        *declarations.tiers(program),
        *timing.before_the_library(program),
        *timing.before_a_peer(program),
        *declarations.stray_text(program),
        *actions.loops(program),
        *timing.stale_tests(program),
    ]
    found = [*calls.unsafe(program, trust), *_with_causes(general, list(mistakes(program)))]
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
