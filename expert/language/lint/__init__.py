"""Find the mistakes in a program from its syntax tree. An error stops it from loading."""

from expert.language.includes import silenced
from expert.language.lint import calls, facts, rules, variables
from expert.language.program import Program
from expert.support.diagnostics import Diagnostic

# These faults may be false if a form failed to parse, since it may define the missing name.
_NEEDS_WHOLE_PROGRAM = {"unknown-template", "unknown-function", "unknown-global", "never-asserted"}


def lint(program: Program, trust: bool, whole: bool) -> list[Diagnostic]:
    """Run every check. `whole` says that every form parsed and every include was found."""
    found = [
        *calls.unsafe(program, trust),
        *calls.signatures(program),
        *calls.headless(program),
        *calls.bare_variables(program),
        *facts.slots(program),
        *facts.relations(program),
        *variables.unbound(program),
        *variables.unknown_globals(program),
        *rules.duplicates(program),
        *rules.loops(program),
        *rules.tiers(program),
        *rules.too_early(program),
        *rules.stray_text(program),
    ]
    suppressed = {source.name: silenced(source) for source in program.sources} if found else {}
    return [
        fault
        for fault in found
        if (whole or fault.code not in _NEEDS_WHOLE_PROGRAM)
        # A file must not be able to switch off the check that guards its reader.
        and (fault.severity == "error" or (fault.line, fault.code) not in suppressed[fault.file])
    ]
