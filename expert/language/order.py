"""Tell whether a program's answer is the same in whatever order its facts arrive."""

from expert.language.effects import Effects, called_name
from expert.language.program import VERBS, Program
from expert.language.syntax.constructs import bare
from expert.language.usage import Construct

_PLAIN = {
    "defrule",
    "deftemplate",
    "deffunction",
    "defglobal",
    "deffacts",
    "defgeneric",
    "defmethod",
}
_SEES_ORDER = {"return", "try"}


def is_order_free(program: Program) -> bool:
    """Rules that only assert and vote reach one result, if each tier is complete before the next.

    So no rule may rank above one that feeds it, and a negation must rank below all that feed it.
    """
    effects = Effects(program)
    if not program.shortcuts or not all(
        _only_adds(program, effects, each) for each in program.constructs
    ):
        return False
    lowest: dict[str, int] = {}  # The lowest salience at which each relation is asserted.
    for each in program.rules:
        salience = each.rule.salience if each.rule else None
        if salience is None:
            return False
        for use in (use for reached in program.reach(each) for use in reached.asserts):
            lowest[use.relation] = min(salience, lowest.get(use.relation, salience))
    return all(_waits_for_its_facts(each, lowest) for each in program.rules)


def _only_adds(program: Program, effects: Effects, construct: Construct) -> bool:
    if construct.kind == "defmodule":
        return construct.name == "MAIN"
    if construct.name in VERBS and program.is_ours(construct.node):
        return True
    allowed = {"assert", *VERBS} if construct.kind in ("defrule", "deffunction") else set()
    sees_order = _SEES_ORDER - {"return"} if construct.kind != "defrule" else _SEES_ORDER
    return (
        construct.kind in _PLAIN
        and not construct.queried
        and construct.called.isdisjoint(sees_order)
        and not effects.in_conditions(construct)
        and all(
            called_name(call) in allowed or not effects.is_impure(call) for call in construct.calls
        )
        and (
            construct.kind in ("defrule", "deffunction")
            or not effects.within(construct, construct.node)
        )
        and not any(
            c.node.kind == "logical"
            for c in (construct.rule.all_conditions() if construct.rule else ())
        )
    )


def _waits_for_its_facts(construct: Construct, lowest: dict[str, int]) -> bool:
    rule = construct.rule
    assert rule and rule.salience is not None
    negations = (each for each in rule.all_conditions() if each.node.kind in ("not", "forall"))
    negated = {bare(inner.node.head) for each in negations for inner in each.walk()}
    return all(
        lowest[use.relation] >= rule.salience + (use.relation in negated)
        for use in construct.patterns
        if use.relation in lowest
    )
