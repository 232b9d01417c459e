"""Decide how little may be done between decisions, so that none depends on an earlier one."""

from collections.abc import Collection
from enum import Enum, auto

from expert.language.builtins import BY_NAME, REFUSED, builtins
from expert.language.program import Program
from expert.language.usage import Construct


class Between(Enum):
    RETRACT = auto()  # Retract all but the fixed facts.
    RESET = auto()
    RELOAD = auto()


_OUTLASTS_RESET = ("undef", "set-break", "remove-break", "profile")
_NEEDS_RESET = {
    *"fact-index fact-index-to-fact timetag gensym gensym* setgen reset set-error".split(),
    *"focus pop-focus clear-focus-stack get-focus get-focus-stack watch refresh".split(),
}
_PLAIN = {"defrule", "deftemplate", "deffunction", "defgeneric", "defmethod"}


def changed_settings(program: Program) -> list[str]:
    """The settings that the program may change and that a reset would leave, such as strategy."""
    names = (name.removeprefix("set-") for name in program.called if name.startswith("set-"))
    return [name for name in names if f"get-{name}" in builtins() and name != "error"]


def between_decisions(program: Program, fixed: Collection[str], impure: bool) -> Between:
    """`impure` says that a condition has side effects, so each match must be made afresh."""
    called = program.called
    if called & (REFUSED.keys() - BY_NAME) or any(c.startswith(_OUTLASTS_RESET) for c in called):
        return Between.RELOAD
    if impure or called & _NEEDS_RESET or changed_settings(program):
        return Between.RESET
    return Between.RETRACT if all(_keeps(c, fixed) for c in program.constructs) else Between.RESET


def _keeps(construct: Construct, fixed: Collection[str]) -> bool:
    """Whether retracting the other facts puts this construct back as a reset would."""
    if construct.kind == "defmodule":
        return construct.name == "MAIN"
    if construct.kind not in _PLAIN or any(use.relation in fixed for use in construct.asserts):
        return False
    rule = construct.rule
    for call in construct.calls:
        if call.head in ("retract", "modify", "duplicate"):
            for target in call.arguments if call.head == "retract" else call.arguments[:1]:
                pattern = rule.pattern_of(target.variable or "?") if rule else None
                if pattern is None or pattern.head in fixed:
                    return False
    if not rule:
        return True
    # A match that outlives the decision, or that a retraction brings back, keeps its history.
    for condition in rule.conditions:
        if condition.node.kind == "pattern" and condition.node.head not in fixed:
            return rule.salience is not None
        if condition.node.kind not in ("pattern", "test"):
            return False
    return False
