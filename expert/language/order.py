"""Tell whether a program's answer is the same in whatever order its facts arrive."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from expert.language.effects import Effects, called_name
from expert.language.program import Program
from expert.language.shortcuts import SWITCH
from expert.language.syntax.constructs import bare
from expert.language.usage import Construct
from expert.language.verbs import VERBS
from expert.support.text import listed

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


class UpdatePath(NamedTuple):
    """Whether facts can stay in CLIPS from one decision to the next, and else what prevents it."""

    is_quick: bool
    rule: str | None = None
    reason: str = ""

    def __str__(self) -> str:
        if self.is_quick:
            return "Only the facts that have changed are matched again."
        return f"All facts are matched again, because {self.reason}."


def update_path(program: Program, kept: Collection[str], has_moves: bool) -> UpdatePath:
    """`kept` has the relations of the facts that stay."""
    if program.ties == "first" and not has_moves:
        return UpdatePath(
            False, None, "with `ties: first` and no moves, the order of votes decides"
        )
    for construct, reason in _obstacles(program, kept):
        name = construct.name if construct else None
        return UpdatePath(False, name, f"{name} {reason}" if name else reason)
    return UpdatePath(True)


def _obstacles(program: Program, kept: Collection[str]) -> Iterator[tuple[Construct | None, str]]:
    """Rules that only assert and vote reach one result, if each tier is complete before the next.

    So no rule may rank above one that feeds it, and a negation must rank below all that feed it.
    """
    effects = Effects(program)
    if program.script:
        yield None, "the rules are a batch file"
    for each in program.constructs:
        if reason := _beyond_adding(program, effects, each):
            yield each, reason
        for use in each.asserts:
            if use.relation in kept:
                yield each, f"asserts {use.relation} facts of its own"
    if not program.shortcuts:
        yield None, f"the rules are not known to be safe for shortcuts, or {SWITCH} is set"
    lowest: dict[str, tuple[int, str]] = {}  # By relation, the lowest rule that asserts it.
    for each in program.rules:
        if not each.rule or each.rule.salience is None:
            yield each, "computes its salience"
            return
        for use in (use for reached in program.reach(each) for use in reached.asserts):
            rank = each.rule.salience, each.name
            lowest[use.relation] = min(rank, lowest.get(use.relation, rank))
    for each in program.rules:
        yield from ((each, reason) for reason in _early_matches(each, lowest))


def _beyond_adding(program: Program, effects: Effects, construct: Construct) -> str:
    """What a construct does besides asserting facts and voting."""
    if construct.kind == "defmodule":
        return "" if construct.name == "MAIN" else "is a module"
    if construct.name in VERBS and program.is_ours(construct.node):
        return ""
    if construct.kind not in _PLAIN:
        return f"is a {construct.kind}"
    acts = construct.kind in ("defrule", "deffunction")
    allowed = {"assert", *VERBS} if acts else set()
    sees_order = _SEES_ORDER if construct.kind == "defrule" else _SEES_ORDER - {"return"}
    impure = {called_name(call) for call in construct.calls if effects.is_impure(call)} - allowed
    if names := impure | (construct.called & sees_order):
        return f"calls {listed(sorted(names))}"
    if construct.queried:
        return "queries facts"
    if effects.in_conditions(construct) or (not acts and effects.within(construct, construct.node)):
        return "calls a function whose result may change"
    conditions = construct.rule.all_conditions() if construct.rule else ()
    return "uses logical" if any(each.node.kind == "logical" for each in conditions) else ""


def _early_matches(construct: Construct, lowest: dict[str, tuple[int, str]]) -> Iterator[str]:
    rule = construct.rule
    assert rule and rule.salience is not None
    negations = (each for each in rule.all_conditions() if each.node.kind in ("not", "forall"))
    negated = {bare(inner.node.head) for each in negations for inner in each.walk()}
    for use in (use for use in construct.patterns if use.relation in lowest):
        salience, maker = lowest[use.relation]
        if use.relation in negated and salience <= rule.salience:
            yield f"negates {use.relation}, but its salience is not below that of {maker}"
        elif salience < rule.salience:
            yield f"reads {use.relation}, but its salience is above that of {maker}"
