"""Refuse a mapping whose `move` the program cannot assert, since all its play would be random."""

from collections.abc import Iterable, Iterator, Sequence

from expert.language.builtins import BY_NAME, HIDDEN_ASSERTS
from expert.language.effects import changed_relations
from expert.language.program import Program
from expert.language.syntax.constructs import bare
from expert.language.syntax.tree import Node
from expert.language.syntax.values import constant, same
from expert.language.usage import Construct
from expert.play.agentfile import AgentFile
from expert.support.text import listed, nearest

_BRINGS_ANY_FACT = {*HIDDEN_ASSERTS, "load", "load*", "batch", "batch*", "bload"}


def require_move_fact(program: Program, move: Node, file: AgentFile) -> None:
    running = _running(program)
    if any(each.called & _BRINGS_ANY_FACT for each in running):
        return
    if not _asserting(program, running, move):
        message = f"nothing in {program.name} asserts {move}, so the program can never move"
        hint = _hint(program, running, move)
        raise file.error(".mapping.move", f"{message}\n  {hint}" if hint else message)


def _running(program: Program) -> list[Construct]:
    """The user's constructs, less the functions that nothing calls."""
    theirs = [each for each in program.constructs if not program.is_ours(each.node)]
    if not program.called.isdisjoint(BY_NAME):
        return theirs
    roots = (each for each in theirs if each.kind != "deffunction")
    return list(dict.fromkeys(each for root in roots for each in program.reach(root)))


def _hint(program: Program, running: Sequence[Construct], move: Node) -> str:
    hints = []
    if dropped := _asserting(program, program.left_out, move):
        hints.append(f"leave_out drops {listed(dropped)}, which might assert it")
    if uncalled := _asserting(program, program.constructs, move):
        hints.append(f"no rule calls {listed(uncalled, 'or')}, which might assert it")
    if guess := _guess(running, move):
        hints.append(guess)
    return "; ".join(hints)


def _guess(running: Sequence[Construct], move: Node) -> str:
    uses = [(use, each) for each in running if each.kind != "deffacts" for use in each.asserts]
    relation = nearest(move.head, {use.relation for use, _ in uses})
    facts = {str(use.node): each.name for use, each in uses if use.relation == relation}
    if not facts:
        return ""
    guess = nearest(str(move), facts) or next(iter(facts))
    return f"did you mean {guess}, which {facts[guess]} asserts?"


def _asserting(program: Program, constructs: Iterable[Construct], move: Node) -> list[str]:
    return [each.name for each in constructs if any(_fits(program, each, move))]


def _fits(program: Program, construct: Construct, move: Node) -> Iterator[bool]:
    """For each place that makes a fact of the move's relation, whether it may be the move."""
    relation = bare(move.head)
    for use in construct.asserts:
        if use.relation == relation and use.template:
            yield _slots_fit(program, construct, use.node, move)
        elif use.relation == relation:
            yield not move.forms() and _fields_fit(construct, use.node.arguments, move.arguments)
    for call in construct.calls:
        if call.head in ("modify", "duplicate") and relation in program.templates:
            targets = changed_relations(construct, call) or [relation]
            yield relation in targets and _slots_fit(program, construct, call, move)


def _slots_fit(program: Program, construct: Construct, fact: Node, move: Node) -> bool:
    """A slot that is not given keeps its value or its default, which may be anything."""
    template = program.templates.get(bare(move.head))
    wanted = {slot.head: slot.arguments for slot in move.forms()}
    if not wanted or (template and not wanted.keys() <= template.slots.keys()):
        return False
    given = (slot for slot in fact.forms() if slot.head in wanted)
    return all(_fields_fit(construct, slot.arguments, wanted[slot.head]) for slot in given)


def _fields_fit(construct: Construct, given: Sequence[Node], wanted: Sequence[Node]) -> bool:
    matched = {0}  # How many of the wanted fields the given ones may have filled so far.
    for value in (each for each in given if each.text != "="):
        if construct.is_one_field(value):
            matched = {n + 1 for n in matched if n < len(wanted) and _may_equal(value, wanted[n])}
        elif matched:
            matched = set(range(min(matched), len(wanted) + 1))
    return len(wanted) in matched


def _may_equal(value: Node, wanted: Node) -> bool:
    constants = constant(value), constant(wanted)
    return None in constants or same(*constants)
