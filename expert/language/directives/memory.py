"""The directive `memory`, which names the relations whose facts last through a game."""

from collections.abc import Collection

from expert.language.directives.includes import directives
from expert.language.program import Program
from expert.support.diagnostics import Diagnostic
from expert.support.text import did_you_mean, listed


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


def ignored_memory(program: Program, remembered: Collection[str]) -> list[Diagnostic]:
    """A bridge goes by its own argument, and not by the directive."""
    faults = []
    for source in program.sources:
        for value, start, end in directives(source, "memory"):
            names = [name for name in value.replace(",", " ").split() if name in program.memory]
            if missing := [name for name in names if name not in remembered]:
                message = (
                    f"a Bridge ignores the comment `; memory:`, so it forgets {listed(missing)}"
                )
                hint = f"pass the argument memory={[*remembered, *missing]!r}"
                faults.append(source.fault(start, end, "bad-directive", message, hint, "warning"))
    return faults
