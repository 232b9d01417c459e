"""Rewrite a program so that it reports back to the engine.

CLIPS cannot tell a function which rule is firing, and cannot be stopped inside a loop. So a verb
in rule N becomes `(expert-choose-N ...)`, a rule that reaches a verb through a function begins
with `(expert-firing-N)`, and loops and recursive routines call `(expert-tick N)`.
"""

from collections.abc import Iterable

from expert.engine.clips.outside import guarded
from expert.language.builtins import BY_NAME
from expert.language.program import Program
from expert.language.syntax.constructs import ROUTINES, body_of
from expert.language.syntax.tree import Node
from expert.language.usage import QUERIES, Construct
from expert.language.verbs import VERBS

_LOOPS = {"while", "loop-for-count", "foreach", "progn$", *QUERIES}


class Instrumented:
    def __init__(self, program: Program, report_all: bool, votes_count: bool) -> None:
        """With `report_all`, each of the user's rules reports when it begins to fire."""
        self.program = program
        self.numbers = {rule: number for number, rule in enumerate(program.numbered_rules)}
        self.verbs = {verb for verb in VERBS if program.has_our(verb)}
        self.ticks: list[tuple[Construct, Node]] = []
        self._report_all = report_all
        self._votes_count = votes_count
        self._texts: dict[Construct, str] = {}  # A program may be loaded for every decision.

    def construct(self, construct: Construct) -> str:
        if construct not in self._texts:
            self._texts[construct] = self._construct(construct)
        return self._texts[construct]

    def _construct(self, construct: Construct) -> str:
        node = construct.node
        if construct.is_command:
            return self.written(construct, node.items[-1:])[0]
        parts = self.written(construct, node.items)
        if construct.rule:
            parts.insert(len(parts) - len(construct.rule.actions), self._report(construct))
        elif construct.kind in ROUTINES:
            parts.insert(len(parts) - len(body_of(node)), self._entry_tick(construct))
        elif (construct.kind, construct.name) == ("defmodule", "MAIN") and self.program.has_prelude:
            parts.append("(export ?ALL)")
        return _form(parts)

    def written(self, within: Construct, nodes: Iterable[Node]) -> list[str]:
        calls = set(within.calls)

        def rewrite(form: Node, parts: list[str]) -> str | None:
            return self._call(within, form, parts) if form in calls else self._data(form, parts)

        return [node.written(rewrite) for node in nodes]

    def _data(self, form: Node, parts: list[str]) -> str | None:
        """Other text for a form that is not a call, if it needs any."""
        return None

    def _report(self, rule: Construct) -> str:
        followed = self._report_all and not self.program.is_ours(rule.node)
        return (
            f"(expert-firing-{self.numbers[rule]})" if followed or self._must_report(rule) else ""
        )

    def _must_report(self, rule: Construct) -> bool:
        """Whether the engine may need this rule's name or salience in the middle of a firing."""
        host = self.program.host
        if host and host.epilogue:  # It listens to what any rule asserts.
            return True
        if self.program.is_library(rule) and self.program.is_ours(rule.node):
            return False
        watched = {*_LOOPS, *BY_NAME, *(host.functions if host else ())}
        helpers = [each for each in self.program.reach(rule)[1:] if not self._is_verb(each)]
        return bool(rule.called & watched) or any(
            not self.program.is_ours(each.node) or each.called & self.verbs for each in helpers
        )

    def _is_verb(self, routine: Construct) -> bool:
        return routine.name in self.verbs

    def _call(self, within: Construct, form: Node, parts: list[str]) -> str:
        head = form.head
        if head in BY_NAME and len(parts) > 1:
            parts[1] = self._function(within, parts[1])
        elif head in self.verbs and not self._votes_count:
            parts = ["progn", *parts[1:], "FALSE"]
        elif head == "try":
            catch = parts.index("catch") if "catch" in parts else len(parts)
            parts[1:] = (
                "(expert-try)",
                *parts[1:catch],
                "catch (expert-caught)",
                *parts[catch + 1 :],
            )
        elif head in ("while", "loop-for-count"):
            parts.append(self._sampled_tick(within, form))
        elif head in QUERIES and len(parts) > 2:
            tick = self._sampled_tick(within, form)
            parts[2] = f"(progn {tick} {parts[2]})" if tick else parts[2]
        elif head in ("foreach", "progn$"):  # Their value is that of their last action.
            parts.insert(3 if head == "foreach" else 2, self._sampled_tick(within, form))
        else:
            parts[0] = self._function(within, head)
        parts = guarded(form, parts, self.program)
        if self._may_reenter(within, form):
            return f"(progn {self._tick(within, form)} {_form(parts)})"
        return _form(parts)

    def _function(self, within: Construct, name: str) -> str:
        if name in self.verbs:
            return f"expert-{name}" + (f"-{self.numbers[within]}" if within.rule else "")
        # `run` would fire rules behind the engine's back.
        return "expert-run" if name == "run" and name not in self.program.routines else name

    def _may_reenter(self, within: Construct, call: Node) -> bool:
        """A default, a global or a salience may call code that makes CLIPS evaluate it again."""
        if within.rule:
            declaration = within.rule.declaration
            return declaration is not None and call.end <= declaration.end
        return within.kind in ("deftemplate", "defclass", "defglobal") and (
            call.head in self.program.routines
            or call.head in ("assert", "bind", "send", "duplicate", *BY_NAME)
            or call.head.endswith("-instance")
        )

    def _entry_tick(self, routine: Construct) -> str:
        """Recursion is checked at every call. A tree of calls only needs a look now and then."""
        reached = self.program.reach(routine)
        if not body_of(routine.node) or self._is_verb(routine):
            return ""
        if routine.kind != "deffunction" or any(routine.name in each.called for each in reached):
            return self._tick(routine, routine.node)
        return self._sampled_tick(routine, routine.node) if reached[1:] else ""

    def _tick(self, within: Construct, node: Node) -> str:
        self.ticks.append((within, node))
        return f"(expert-tick {len(self.ticks) - 1})"

    def _sampled_tick(self, within: Construct, node: Node) -> str:
        """A call to Python costs more than most loop bodies, so one pass in 16 makes it."""
        if self.program.is_ours(node):  # The shipped libraries loop only over facts.
            return ""
        if self.program.script and "set-strategy" in self.program.called:
            return self._tick(within, node)  # A draw would disturb CLIPS's random strategy.
        return f"(if (eq (random 0 15) 0) then {self._tick(within, node)})"


def _form(parts: Iterable[str]) -> str:
    return f"({' '.join(parts)})"
