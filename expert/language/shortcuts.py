"""Decide whether the engine may skip work for a program, and what a reset fails to put back."""

import os

from expert.language.builtins import BY_NAME, KEYBOARD, REFUSED, builtins
from expert.language.effects import called_name
from expert.language.program import Program
from expert.language.syntax.tree import Node
from expert.language.usage import QUERIES, Construct
from expert.language.verbs import VERBS

SWITCH = "EXPERT_NO_SHORTCUTS"  # It is in the environment, so that workers inherit it.
_SEE_ALL_FACTS = {
    *"get-fact-list facts fact-index fact-index-to-fact timetag agenda matches watch".split(),
    *"dependencies dependents".split(),
    *REFUSED.keys() - {*BY_NAME, *KEYBOARD},
}
_TAKE_A_FACT = set(
    "modify duplicate fact-existp fact-relation fact-slot-names fact-slot-value ppfact".split()
)
_MAKE_TEXT = set("print println printout format str-cat sym-cat implode$".split())
_GIVE_A_FACT = set("assert modify duplicate find-fact find-all-facts".split())
_HIDE_THE_NUMBER = {
    *"retract eq neq not and or length$ if while progn foreach progn$ loop-for-count".split(),
    *_TAKE_A_FACT,
    *VERBS,
    *QUERIES,
}
_OUTLASTS_RESET = ("undef", "set-break", "remove-break", "profile")


def are_switched_off() -> bool:
    return bool(os.environ.get(SWITCH))


def sees_fact_numbers(program: Program) -> bool:
    """Whether the rules can list all facts, name one by its number, or print a fact's address."""
    theirs = [each for each in program.constructs if not program.is_ours(each.node)]
    calls = [(each, call) for each in theirs for call in each.calls]
    names = {called_name(call) for _, call in calls} - program.routines.keys()
    if names & _SEE_ALL_FACTS or any(name.startswith("?") for name in names):
        return True
    if any(_may_take_a_number(each, call) for each, call in calls):
        return True
    return bool(names & _MAKE_TEXT) and any(_lets_an_address_out(program, each) for each in theirs)


def _addresses(construct: Construct) -> set[str]:
    """The variables that hold a fact because a pattern or a query bound them."""
    conditions = construct.rule.all_conditions() if construct.rule else ()
    found = {each.address for each in conditions if each.address and each.node.head != "object"}
    for call in construct.calls:
        if call.head in QUERIES and "fact" in call.head and call.arguments:
            found.update(pair.items[0].variable for pair in call.items[1].items if pair.items)
    return found


def _may_take_a_number(construct: Construct, call: Node) -> bool:
    if call.head != "retract" and call.head not in _TAKE_A_FACT:
        return called_name(call) in ("retract", *_TAKE_A_FACT)
    targets = call.arguments if call.head == "retract" else call.arguments[:1]
    known = _addresses(construct) - construct.rebound
    return any(each.variable not in known for each in targets)


def _lets_an_address_out(program: Program, construct: Construct) -> bool:
    addresses = _addresses(construct)
    givers = _GIVE_A_FACT | set(program.host.functions if program.host else ())
    givers |= {
        name
        for name in construct.called & program.routines.keys() - set(VERBS)
        for routine in program.routines[name]
        if any(each.called & givers or _addresses(each) for each in program.reach(routine))
    }
    holders = [call for call in construct.calls if call.head not in {*_HIDE_THE_NUMBER, "assert"}]
    holders += (use.node for use in construct.asserts)
    holders += (
        slot for call in construct.calls if call.head in _TAKE_A_FACT for slot in call.forms()
    )

    def may_be_one(node: Node) -> bool:
        if node.head in ("length$", "eq", "neq") or node.head.startswith("fact-"):
            return False
        return node.variable in addresses or node.head in givers or any(map(may_be_one, node.items))

    return any(may_be_one(each) for holder in holders for each in holder.arguments)


def changed_settings(program: Program) -> list[str]:
    """The settings that the program may change and that a reset would leave, such as strategy."""
    names = (name.removeprefix("set-") for name in program.called if name.startswith("set-"))
    return [name for name in names if f"get-{name}" in builtins() and name != "error"]


def needs_reload(program: Program) -> bool:
    """Whether a run may change more than a reset puts back."""
    called = program.called
    changes_itself = called & (REFUSED.keys() - BY_NAME) or any(
        name.startswith(_OUTLASTS_RESET) for name in called
    )
    return bool(changes_itself or program.script) or are_switched_off()
