"""The directive `memory`, which names the relations whose facts last through a game."""

from expert.language.includes import directives
from expert.language.program import Program
from expert.support.diagnostics import Diagnostic
from expert.support.text import did_you_mean


def memory_of(program: Program) -> tuple[list[str], list[Diagnostic]]:
    """A comment that names anything else may be prose, so it gets only a warning."""
    asserted = {use.relation for each in program.constructs for use in each.asserts}
    known = asserted | {use.relation for each in program.left_out for use in each.asserts}
    relations, faults = list[str](), []
    for source in program.sources:
        for value, start, end in directives(source, "memory"):
            names = value.replace(",", " ").split()
            if wrong := next((name for name in names if name not in known), None):
                message = f"nothing asserts {wrong}, so this is only a comment"
                hint = did_you_mean(wrong, sorted(known)) or "list the relations to remember"
                faults.append(source.fault(start, end, "bad-directive", message, hint, "warning"))
            else:
                relations += (name for name in names if name in asserted)
    return list(dict.fromkeys(relations)), faults
