"""Write the probes of a rule: copies of its first few conditions, which report their matches.

A condition with side effects or random results is not copied. It is blamed only if all the others
held, and the rule was not activated.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from expert.engine.clips.instrument import Instrumented
from expert.engine.clips.recorder import Variables, fact_addresses
from expert.engine.outcome import ADDRESS, Bindings
from expert.language.effects import Effects
from expert.language.syntax.constructs import Condition, constraints, slot_forms, terms
from expert.language.syntax.tree import Node
from expert.language.syntax.values import Fact, Text, Value, fields, is_address, written
from expert.language.usage import Construct

# The functions that probes call.
REPORT = "expert-probe"
READING = "expert-probe-reading"
HOLDS = "expert-probe-holds"

_CONNECTIVES = {"and", "or", "not"}
_COMPARISONS = {"=", "<>", "<", ">", "<=", ">=", "eq", "neq"}
_ARITHMETIC = {"+", "-", "*", "/", "abs", "min", "max", "div", "mod"}
_STRING_OR_VARIABLE = re.compile(r'"(?:\\.|[^"\\])*"|(?<![^\s()&|~])\$?(\?[^\s()&|~<"]+)')

Kind = Literal["prefix", "counterexample", "pattern", "afresh"]


class ProbeRule(NamedTuple):
    kind: Kind
    rule: int
    length: int  # How many of the rule's conditions it copies as they are.
    conditions: str
    variables: Variables
    places: Sequence[int]  # For each fact that it reports, the index of the condition.
    ids: str  # The expressions that identify those facts.
    addresses: Sequence[str]  # The user's variables for whole facts, which are slow to read.
    globals_read: Sequence[str] = ()  # By the next condition.
    actions: str = ""

    def report(self, number: int) -> str:
        """The call that reports a match. `number` tells the prober which probe has it."""
        addresses = f"(create$ {' '.join(self.addresses)})" if self.addresses else ""
        return f"({REPORT} (create$ {number} {self.ids}) {self.variables.arguments} {addresses})"


class ProbeWriter:
    def __init__(self, text: Instrumented, effects: Effects, rule: Construct) -> None:
        assert rule.rule
        self.conditions = conditions = rule.rule.conditions
        self.assumed = tuple(
            index for index, each in enumerate(conditions) if effects.within(rule, each.node)
        )
        self.inputs = [effects.inputs(rule, each.node) for each in conditions]
        self._instrumented = text
        self._effects = effects
        self._rule = rule
        self._number = text.numbers[rule]

    def prefixes(self) -> Iterator[ProbeRule]:
        """No conditions at all need a probe only to report what the first one reads."""
        for length in range(len(self.conditions) + 1):
            probe = self._probe("prefix", length, [])
            if length < len(self.conditions) and length not in self.assumed:
                probe = probe._replace(
                    globals_read=self._globals(length), actions=self._evaluation(length)
                )
            if length or probe.globals_read or probe.actions or not self.conditions:
                yield probe

    def counterexamples(self) -> Iterator[ProbeRule]:
        """For each condition that can fail with no change to its own facts, where it does."""
        for index, condition in enumerate(self.conditions):
            if condition.node.kind not in ("pattern", "test") and index not in self.assumed:
                probe = self._probe("counterexample", index, condition.counterexample())
                yield probe._replace(globals_read=self._globals(index))

    def afresh(self, index: int) -> ProbeRule:
        """A new rule shares the old results of any test that is written like one it has seen."""
        calls = set(self._rule.calls)

        def unshared(form: Node, parts: list[str]) -> str | None:
            return f"(progn {self._written(form)})" if form in calls else None

        condition = self.conditions[index]
        probe = self._probe("afresh", index, [])
        text = condition.node.written(unshared)
        text = f"{condition.address} <- {text}" if condition.address else text
        return probe._replace(
            conditions=f"{probe.conditions} {text}",
            variables=_variables(self.conditions[: index + 1]),
            addresses=[each.address for each in self.conditions[: index + 1] if each.address],
        )

    def alone(self, index: int, given: Bindings) -> ProbeRule | None:
        """One pattern, with these values for its variables. None if they cannot be written."""
        condition = self.conditions[index]
        pattern = condition.node if condition.node.kind == "pattern" else condition.inner[0].node
        used = {node.variable for node in pattern.walk()}
        given = {name: value for name, value in given.items() if name in used}
        if index in self.assumed or not all(map(_is_writable, given.values())):
            return None
        own = _bound_by_itself(pattern)

        def filled(word: re.Match[str]) -> str:
            name = word[1]
            return _expression(given[name]) if name in given and name not in own else word[0]

        text = _STRING_OR_VARIABLE.sub(filled, self._written(pattern))
        tests = (f"(test (eq {name} {_expression(given[name])}))" for name in own & given.keys())
        return ProbeRule(
            kind="pattern",
            rule=self._number,
            length=0,
            conditions=" ".join([f"{ADDRESS}0 <- {text}", *tests]),
            variables=Variables([]),
            places=[index],
            ids=_id_of(f"{ADDRESS}0", pattern),
            addresses=(),
        )

    def _probe(self, kind: Kind, length: int, more: Sequence[Condition]) -> ProbeRule:
        """The first conditions, and then `more` in place of the next one."""
        conditions = [*self.conditions[:length], *more]
        names: dict[Node, str] = {}
        places = []
        ids = []
        texts = []
        for index, condition in enumerate(conditions):
            is_assumed = index < length and index in self.assumed
            if is_assumed and condition.node.kind != "pattern":
                continue
            for name, patterns in _addresses(condition, index):
                names |= dict.fromkeys(patterns, name)
                places.append(min(index, length))
                ids.append(_id_of(name, patterns[0]))
            is_guarded = bool(self.assumed) and index > self.assumed[0]
            texts.append(self._text(condition, names, is_assumed, is_guarded))
        copied = [
            each
            for index, each in enumerate(conditions)
            if index >= length or index not in self.assumed or each.node.kind == "pattern"
        ]
        return ProbeRule(
            kind=kind,
            rule=self._number,
            length=length,
            conditions=" ".join(texts),
            variables=_variables(copied),
            places=places,
            ids=" ".join(ids),
            addresses=[each.address for each in copied if each.address],
        )

    def _text(
        self, condition: Condition, names: dict[Node, str], is_assumed: bool, is_guarded: bool
    ) -> str:
        """A condition after an assumed one may rely on it as a guard, so its errors are caught."""
        node = condition.node
        if node.kind == "pattern":
            text = self._without_effects(node) if is_assumed else self._written(node)
            name = condition.address or names.get(node)
            return f"{name} <- {text}" if name else text
        if node.kind == "test":
            call = self._written(node.items[1])
            return f"(test (and (not {_tried(call)}) {call}))" if is_guarded else f"(test {call})"
        inner = (self._text(each, names, False, is_guarded) for each in condition.inner)
        return f"({'and' if node.kind == 'logical' else node.head} {' '.join(inner)})"

    def _without_effects(self, pattern: Node) -> str:
        """The pattern or slot, in which a field with an impure constraint takes any value."""
        slots = slot_forms(pattern)
        parts = list(map(self._without_effects, slots))
        if not slots:
            for group in constraints(pattern):
                if any(self._effects.within(self._rule, term) for term in group if term.is_form):
                    parts.append(group[0].text if group[0].variable else "?")
                else:
                    parts += map(self._written, group)
        return f"({pattern.head} {' '.join(parts)})"

    def _globals(self, index: int) -> list[str]:
        return [name for name in self.inputs[index] if name.startswith("?*")]

    def _evaluation(self, index: int) -> str:
        """For a test, actions that evaluate it again, and report the values that it compares."""
        node = self.conditions[index].node
        if node.kind != "test":
            return ""
        text = self._with_readings(node.items[1])
        if READING not in text and not self.inputs[index]:
            return ""
        return _tried(f"(if {text} then ({HOLDS}))")

    def _with_readings(self, call: Node) -> str:
        if call.head in _CONNECTIVES:
            return f"({call.head} {' '.join(map(self._with_readings, call.arguments))})"
        if call.head in _COMPARISONS:
            return f"({call.head} {' '.join(map(self._reading, call.arguments))})"
        return self._written(call)

    def _reading(self, operand: Node) -> str:
        """A reader can do plain arithmetic on the variables without help."""
        text = self._written(operand)
        if all(each.head in _ARITHMETIC for each in operand.walk() if each.is_form):
            return text
        report = f"({READING} {written(Text(operand))} ?expert-reading)"
        return f"(progn (bind ?expert-reading {text}) {report} ?expert-reading)"

    def _written(self, node: Node) -> str:
        return self._instrumented.written(self._rule, [node])[0]


def _variables(conditions: Sequence[Condition]) -> Variables:
    return Variables([Condition(each.node) for each in conditions])


def _addresses(condition: Condition, index: int) -> list[tuple[str, list[Node]]]:
    """A variable for each fact or instance of a condition, with its pattern in each branch."""
    if condition.node.kind == "pattern":
        return [(condition.address or f"{ADDRESS}{index}", [condition.node])]
    return [
        (f"{name}-of-{index}" if name.startswith(ADDRESS) else name, patterns)
        for name, patterns in fact_addresses([condition])
    ]


def _id_of(address: str, pattern: Node) -> str:
    return f"({'instance-name' if pattern.head == 'object' else 'fact-index'} {address})"


def _tried(action: str) -> str:
    """It gives TRUE only if the action fails."""
    return f"(try (expert-try) {action} catch (expert-caught))"


def _bound_by_itself(pattern: Node) -> set[str]:
    groups = (group for form in slot_forms(pattern) or [pattern] for group in constraints(form))
    first = {group[0] for group in groups if len(group) == 1 or group[1].text == "&"}
    return {term.variable for term in terms(pattern) if term.variable and term in first}


def _is_writable(value: Value) -> bool:
    """`gensym*` skips the symbols that exist, so to write one of its own would change the run."""
    return not any(
        isinstance(each, Fact) or is_address(each) or re.fullmatch(r"gen\d+", str(each))
        for each in fields(value)
    )


def _expression(value: Value) -> str:
    return f"(create$ {written(value)})" if type(value) is tuple else written(value)
