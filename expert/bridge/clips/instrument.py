"""Writes a program as the text that CLIPS loads, with calls that report back to the engine.

CLIPS cannot tell a function which rule is firing, and cannot be stopped inside a loop. So a
verb in rule N becomes `(expert-choose-N ...)`, a rule that reaches one through a function begins
with `(expert-firing N)`, and loops and recursive routines call `(expert-tick N)`.
"""

from collections.abc import Iterable

from expert.language.builtins import BY_NAME
from expert.language.constructs import Condition, body_of
from expert.language.program import ROUTINES, VERBS, Program
from expert.language.tree import Node
from expert.language.usage import Construct

# Ours replace these: the engine must hear of a halt, and CLIPS's random numbers are shared by
# all environments and used up by every activation.
_REPLACED = ("halt", "random", "seed")
_LOOPS = ("while", "loop-for-count")


class Instrumented:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.numbers = {rule: n for n, rule in enumerate(c for c in program.constructs if c.rule)}
        self.verbs = {verb for verb in VERBS if program.has_our(verb)}
        self.ticks: list[tuple[Construct, Node]] = []

    def must_report(self, rule: Construct) -> bool:
        """Whether the engine may need this rule's name or salience in the middle of a firing."""
        host = self.program.host
        if host and host.epilogue:  # It listens to what any rule asserts.
            return True
        watched = {*_LOOPS, *(host.functions if host else ())}
        helpers = self.program.reach(rule)[1:]
        return (
            any(each.called & watched or self._recurses(each) for each in (rule, *helpers))
            or any(each.called & self.verbs for each in helpers)
            or any(call.head in BY_NAME for call in rule.calls)
        )

    def construct(self, construct: Construct) -> str:
        node = construct.node
        parts = self.written(construct, node.items)
        if construct.kind in ROUTINES and self._recurses(construct):
            parts.insert(len(parts) - len(body_of(node)), self._tick(construct, node))
        return f"({' '.join(parts)})"

    def rule(self, construct: Construct, conditions: str, report: str) -> str:
        """The rule with the given conditions, and `report` as its first action."""
        rule = construct.rule
        assert rule
        heading = [construct.node.items[1], *filter(None, [rule.declaration])]
        actions = " ".join(self.written(construct, rule.actions))
        name_and_salience = " ".join(self.written(construct, heading))
        return f"(defrule {name_and_salience} {conditions} => {report} {actions})"

    def conditions(self, construct: Construct, conditions: Iterable[Condition]) -> str:
        return " ".join(
            (f"{each.address} <- " if each.address else "")
            + self.written(construct, [each.node])[0]
            for each in conditions
        )

    def written(self, within: Construct, nodes: Iterable[Node]) -> list[str]:
        calls = set(within.calls)

        def rewrite(form: Node, parts: list[str]) -> str | None:
            if form not in calls:
                return None
            if form.head in _REPLACED:
                return f"(expert-{' '.join(parts)})"
            if within.rule and form.head in self.verbs:
                return f"(expert-{form.head}-{self.numbers[within]} {' '.join(parts[1:])})"
            if form.head in _LOOPS:
                return f"({' '.join(parts)} {self._tick(within, form)})"
            return None

        return [node.written(rewrite) for node in nodes]

    def _tick(self, within: Construct, node: Node) -> str:
        self.ticks.append((within, node))
        return f"(expert-tick {len(self.ticks) - 1})"

    def _recurses(self, routine: Construct) -> bool:
        if routine.kind != "deffunction":
            return routine.kind in ROUTINES and bool(body_of(routine.node))
        return any(routine.name in each.called for each in self.program.reach(routine))
