"""Decide whether the engine may skip any work for a program, or keep its facts between turns."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from expert.language.builtins import BY_NAME, KEYBOARD
from expert.language.effects import CLOCKS, Effects, called_name
from expert.language.program import Program
from expert.language.syntax.constructs import bare
from expert.language.syntax.tree import Node
from expert.language.usage import QUERIES, Construct
from expert.language.verbs import VERBS
from expert.support.text import listed

SWITCH = "EXPERT_NO_SHORTCUTS"  # It is in the environment, so that workers inherit it.
ANY_RELATION = "*"

_CONSTRUCTS = {"defmodule", "deftemplate", "defglobal", "deffacts", "deffunction", "defrule"}
# The result of these depends on their arguments alone.
_COMPUTE = {
    *"+ - * / ** = != <> < <= > >= abs div mod min max round integer float sqrt exp".split(),
    *"log log10 pi sin cos tan asin acos atan atan2 deg-rad rad-deg evenp oddp".split(),
    *"and or not eq neq if switch progn progn$ foreach while loop-for-count break".split(),
    *"numberp integerp floatp symbolp stringp lexemep multifieldp".split(),
    *"create$ nth$ member$ length$ first$ rest$ subseq$ insert$ delete$ replace$ expand$".split(),
    *"delete-member$ replace-member$ subsetp union$ intersection$ difference$ explode$".split(),
    *"str-cat sym-cat sub-string str-index str-length str-compare str-replace".split(),
    *"upcase lowcase string-to-field".split(),
}
_FACT_QUERIES = {name for name in QUERIES if "fact" in name}
_READ_A_FACT = {"fact-slot-value", "fact-existp", "fact-relation"}
_CHANGE_A_FACT = {"retract", "modify", "duplicate"}
_CHANGE_NOTHING = {*_COMPUTE, *_FACT_QUERIES, *_READ_A_FACT, *BY_NAME, *VERBS, "bind", "return"}
# These can tell neither how many facts there are, nor which number a fact has.
_SAFE_TO_SKIP = {
    *_CHANGE_NOTHING,
    *_CHANGE_A_FACT,
    *CLOCKS,
    *KEYBOARD,
    *"assert halt focus pop-focus random seed try format".split(),
}
# A reset undoes all that these do.
_SAFE_TO_REUSE = {
    *_SAFE_TO_SKIP,
    *"print println printout implode$ fact-index fact-slot-names get-fact-list facts".split(),
    *"get-strategy set-strategy".split(),  # The engine puts the strategy back.
}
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


def may_reuse(program: Program) -> bool:
    """Whether a reset is known to bring back the state in which the program was loaded."""
    if os.environ.get(SWITCH) or program.script:
        return False
    constructs = _of_the_user(program)
    if any(each.kind not in _CONSTRUCTS for each in constructs):
        return False
    # A reset evaluates a global again while those after it still have the last run's values.
    declarations = [each for each in constructs if each.kind in ("defglobal", "deftemplate")]
    if any(not each.called <= _COMPUTE | _host_functions(program) for each in declarations):
        return False
    defined = [name for each in declarations for name in _globals_defined(each.node)]
    if len(defined) > len(set(defined)):
        return False
    return _calls_only(_SAFE_TO_REUSE | _host_functions(program), constructs, program)


def may_skip(program: Program) -> bool:
    """Whether the user's rules are known not to notice facts that none of them reads."""
    constructs = _of_the_user(program)
    return (
        may_reuse(program)
        and _calls_only(_SAFE_TO_SKIP | _host_functions(program), constructs, program)
        and all(map(_names_its_facts, constructs))
    )


def unused_library_rules(program: Program, needed: Collection[str]) -> frozenset[int]:
    """The numbers of the shipped rules that assert none of the needed relations."""
    if not program.shortcuts:
        return frozenset()
    unused = {
        rule for rule in _library_rules(program) if _asserted_by(program, rule).isdisjoint(needed)
    }
    return frozenset(n for n, rule in enumerate(program.numbered_rules) if rule in unused)


def needed_relations(program: Program, results: Iterable[str], votes: bool = True) -> set[str]:
    """The results, what the user's constructs read, and what the libraries derive those from.

    Where no `votes` count, a rule that only votes may go without the facts that make it fire.
    """
    library = _library_rules(program)
    makers = defaultdict(list)
    for rule in library:
        for relation in _asserted_by(program, rule):
            makers[relation].append(rule)
    pending = list(results)
    for each in program.constructs:
        is_our_function = each.kind == "deffunction" and program.is_ours(each.node)
        if each in library or is_our_function:
            continue
        if not votes and each.rule and _does_only(_CHANGE_NOTHING, program, each):
            pending += _read_by(program, each, but_for=_required_patterns(each))
        else:
            pending += _read_by(program, each)
    needed: set[str] = set()
    while pending:
        needed.add(relation := pending.pop())
        for rule in makers.pop(relation, ()):
            pending += _read_by(program, rule)
    return needed


def may_change(program: Program, relations: Collection[str]) -> bool:
    """False if the facts of these relations are known to stay as the host gives them."""
    if not program.shortcuts or program.called & (_CHANGE_A_FACT | _host_functions(program)):
        return True
    return any(use.relation in relations for each in program.constructs for use in each.asserts)


def _of_the_user(program: Program) -> list[Construct]:
    return [each for each in program.constructs if not program.is_ours(each.node)]


def _host_functions(program: Program) -> set[str]:
    return set(program.host.functions if program.host else ())


def _globals_defined(node: Node) -> list[str]:
    pairs = zip(node.items, node.items[1:])
    return [name.text for name, sign in pairs if name.kind == "global" and sign.text == "="]


def _calls_only(safe: set[str], constructs: Iterable[Construct], program: Program) -> bool:
    """The program's own functions are not on any list, since their bodies are checked."""
    allowed = safe | program.routines.keys()
    return all(each.called <= allowed and not each.headless for each in constructs)


def _names_its_facts(construct: Construct) -> bool:
    """Whether each query names its relations, and no call can be given a fact by its number."""
    conditions = construct.rule.all_conditions() if construct.rule else ()
    addresses = {each.address for each in conditions if each.address}
    for call in construct.calls:
        if call.head in _FACT_QUERIES and call.arguments:
            members = call.arguments[0].items
            addresses.update(member.items[0].variable for member in members if member.items)
    addresses -= construct.rebound
    for call in construct.calls:
        if called_name(call) in _READ_A_FACT | _CHANGE_A_FACT:
            targets = call.arguments if call.head == "retract" else call.arguments[:1]
            if any(each.variable not in addresses for each in targets):
                return False
    return all(map(_is_a_name, construct.queried))


def _is_a_name(queried: str) -> bool:
    """A query may also take its relation from a variable or from a call."""
    return bool(queried) and not queried.startswith(("?", "$?"))


def _library_rules(program: Program) -> set[Construct]:
    """The shipped rules that only derive facts. The user may have replaced a function of theirs."""
    return {
        rule
        for rule in program.rules
        if all(program.is_ours(each.node) for each in program.reach(rule))
        and program.is_library(rule)
        and _does_only({*_CHANGE_NOTHING, "assert"}, program, rule)
    }


def _asserted_by(program: Program, rule: Construct) -> set[str]:
    return {use.relation for each in program.reach(rule) for use in each.asserts}


def _read_by(program: Program, construct: Construct, but_for: Collection[Node] = ()) -> list[str]:
    read = [use.relation for use in construct.patterns if use.node not in but_for]
    for each in program.reach(construct):
        read += (name if _is_a_name(name) else ANY_RELATION for name in each.queried)
    return read


def _required_patterns(construct: Construct) -> list[Node]:
    """Without the facts for these, a rule fires less often, and never more."""
    conditions = construct.rule.conditions if construct.rule else ()
    return [each.node for each in conditions if each.node.kind == "pattern"]


def _does_only(calls: set[str], program: Program, rule: Construct) -> bool:
    """Whether a rule makes only these calls, and changes neither a global nor the focus."""
    assert rule.rule
    if rule.rule.declaration and rule.rule.declaration.forms("auto-focus"):
        return False
    if "return" in rule.called:  # In a rule, it takes the focus from the module.
        return False
    verbs = {name for name in VERBS if program.has_our(name)}
    routines = [each for each in program.reach(rule) if each.rule or each.name not in verbs]
    binds = (call for each in routines for call in each.calls if call.head == "bind")
    binds_a_global = any(call.items[1].kind == "global" for call in binds if call.arguments)
    return not binds_a_global and _calls_only(calls, routines, program)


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
