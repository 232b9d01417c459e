"""The directive `memory`, which names the relations whose facts last through a game."""

from expert.language.directives.includes import directives
from expert.language.program import Program
from expert.support.diagnostics import Diagnostic
from expert.support.text import did_you_mean


def memory_of(program: Program) -> tuple[list[str], list[Diagnostic]]:
    """A comment that names anything else is prose, unless it is only misspelt."""
    asserted = {use.relation for each in program.constructs for use in each.asserts}
    known = asserted | {use.relation for each in program.left_out for use in each.asserts}
    relations, faults = list[str](), []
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
