"""Writes a program as the text that CLIPS loads, with calls that report back to the engine.

CLIPS cannot tell a function which rule is firing, and cannot be stopped inside a loop. So a
rule may begin with `(expert-firing N)`, and loops and recursive routines call `(expert-tick N)`.
"""

from collections.abc import Iterable

from expert.language.constructs import Condition, body_of
from expert.language.program import ROUTINES, Program
from expert.language.tree import Node
from expert.language.usage import Construct

# Ours replace these: the engine must hear of a halt, and CLIPS's random numbers are shared by
# all environments and used up by every activation.
_REPLACED = ("halt", "random", "seed")
_LOOPS = ("while", "loop-for-count")


class Instrumented:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.ticks: list[tuple[Construct, Node]] = []

    def must_report(self, rule: Construct) -> bool:
        """Whether the engine may need this rule's name or salience in the middle of a firing."""
        host = self.program.host
        if host and host.epilogue:  # It listens to what any rule asserts.
            return True
        watched = {"choose", "prefer", "avoid", *_LOOPS, *(host.functions if host else ())}
        return any(each.called & watched or self._recurses(each) for each in self.program.reach(rule))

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
            (f"{each.address} <- " if each.address else "") + self.written(construct, [each.node])[0]
            for each in conditions
        )

    def written(self, within: Construct, nodes: Iterable[Node]) -> list[str]:
        calls = set(within.calls)

        def rewrite(form: Node, parts: list[str]) -> str | None:
            if form not in calls:
                return None
            if form.head in _REPLACED:
                return f"(expert-{' '.join(parts)})"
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
