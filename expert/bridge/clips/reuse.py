"""How little may be done between decisions, so that none depends on an earlier one."""

from collections.abc import Collection
from enum import Enum, auto

from expert.language.builtins import BY_NAME, REFUSED
from expert.language.program import Program
from expert.language.usage import Construct


class Between(Enum):
    RETRACT = auto()  # all but the fixed facts
    RESET = auto()
    RELOAD = auto()


_OUTLASTS_RESET = ("set-", "undef", "watch", "unwatch", "remove-break", "profile")
_NEEDS_RESET = {"fact-index", "fact-index-to-fact", "gensym", "gensym*", "setgen", "reset", "focus"}
_PLAIN = {"defrule", "deftemplate", "deffunction", "defgeneric", "defmethod"}


def between_decisions(program: Program, fixed: Collection[str]) -> Between:
    called = program.called
    if called & (REFUSED.keys() - BY_NAME) or any(c.startswith(_OUTLASTS_RESET) for c in called):
        return Between.RELOAD
    if called & _NEEDS_RESET or not all(_keeps(each, fixed) for each in program.constructs):
        return Between.RESET
    return Between.RETRACT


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
