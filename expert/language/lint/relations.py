"""Find patterns that can never match, because of what the program asserts."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache

from expert.language.builtins import HIDDEN_ASSERTS, builtins
from expert.language.lint.findings import (
    SpellingHints,
    fault,
    user_constructs,
    warning,
    with_look_ahead,
)
from expert.language.lint.mistakes import COMPARISONS
from expert.language.lookahead import too_deep
from expert.language.program import Program
from expert.language.shortcuts import ANY_RELATION
from expert.language.syntax.constructs import constraints, slot_forms
from expert.language.syntax.tree import Node
from expert.language.syntax.values import Key, constant
from expert.language.usage import Construct, FactUse
from expert.language.verbs import VERBS
from expert.support.diagnostics import Diagnostic, Fix
from expert.support.text import count, listed


def unmatched(program: Program) -> Iterator[Diagnostic]:
    host, guess = program.host, SpellingHints()
    asserts: dict[str, list[tuple[Construct, FactUse]]] = defaultdict(list)
    for each in (*program.constructs, *program.left_out):
        for use in each.asserts:
            asserts[use.relation].append((each, use))
    given = {*program.host_templates, *program.turn_facts, *((host and host.asserts) or ())}
    given |= {"my-last-move"} if program.memory else set()
    given |= {fact.head for command in program.commands for fact in command.forms()}
    is_open = bool(program.called & HIDDEN_ASSERTS or (host and host.asserts is None))
    known = {name: _Asserted(program, uses) for name, uses in asserts.items()}
    for each in user_constructs(program):
        for use in each.patterns:
            name, node = use.relation, use.node
            if later := program.look_ahead and program.look_ahead.relations.get(name):
                if not (is_open or later in given or later in known):
                    message = f"nothing asserts {later}, so {_consequence(each, node)}"
                    yield warning(each, node.items[0], "never-asserted", message)
                continue
            if name in given or (not use.template and slot_forms(node)):
                continue
            is_unknown = is_open or program.may_use(name)
            if name in known:
                yield from () if is_unknown else known[name].mismatches(each, use)
            elif name == "initial-fact":
                message = "(initial-fact) never matches in CLIPS 6.4"
                found = warning(each, node, "dropped", message, "remove the pattern")
                yield found.with_fix(Fix(node.start, node.end, ""))
            elif not use.template and _looks_like_call(node, program):
                yield call_as_pattern(program, each, node).as_warning()
            elif not is_unknown and (host or not use.template):
                message = f"nothing asserts {name}, so {_consequence(each, node)}"
                hint = (
                    f"write (declare {node})"
                    if name == "salience"
                    else guess(name, with_look_ahead(program, name, [*known, *given]))
                )
                yield warning(each, node.items[0], "never-asserted", message, hint)
            elif host and name not in host.seen and (hint := guess(name, host.seen)):
                message = f"the game asserted no {name} in a sample of its positions"
                yield warning(each, node.items[0], "never-asserted", message, hint)


def looks_too_far(program: Program) -> Iterator[Diagnostic]:
    for rule, pattern in too_deep(program):
        message = f"look-ahead is one move deep, but {rule.name} is needed after the move too"
        hint = "a rule that matches an after- fact cannot help to derive another one"
        yield fault(rule, pattern.items[0], "look-ahead", message, hint)


def from_the_wrong_side(program: Program) -> Iterator[Diagnostic]:
    plan, find = program.look_ahead, program.host and program.host.one_sided
    if not (plan and find):
        return
    sided = sorted(name for name in find(program) if not plan.read.isdisjoint((name, ANY_RELATION)))
    readers = [each for each in program.constructs if not each.relations.isdisjoint(plan.relations)]
    if sided and readers:
        patterns = (use.node for use in readers[0].patterns if use.relation in plan.relations)
        message = f"after a move, the game may give {listed(sided)} as the next player sees it"
        hint = (
            'add seen_by(state, player) to the game: a state whose facts call that player "me". '
            "If no fact has a side, it returns the state itself"
        )
        yield fault(
            readers[0], next(patterns, readers[0].node).items[0], "look-ahead", message, hint
        )


class _Asserted:
    """The modules in which a relation is asserted, and with how many fields."""

    def __init__(self, program: Program, uses: list[tuple[Construct, FactUse]]) -> None:
        self._program = program
        self._owners = {program.owner(each.module, use.relation) for each, use in uses}
        self._sizes = {_size_of_fact(each, use.node) for each, use in uses}

    def mismatches(self, rule: Construct, use: FactUse) -> Iterator[Diagnostic]:
        name, node = use.relation, use.node
        if self._program.owner(rule.module, name) not in self._owners:
            other = min(self._owners)
            message = f"{rule.module} does not import {name}, so it cannot see those of {other}"
            hint = f"export it from {other}, and add (import {other} ?ALL) to {rule.module}"
            if rule.module == "MAIN":
                hint = f"use {name} in MAIN above the defmodule {other}, which must import it"
            yield warning(rule, node.items[0], "not-imported", message, hint)
        elif not use.template:
            groups = constraints(node)
            wanted = sum(not group[0].text.startswith("$") for group in groups)
            takes_more = wanted < len(groups)
            if not any(
                size == wanted or (takes_more if size > wanted else may_have_more)
                for size, may_have_more in self._sizes
            ):
                sizes = [
                    f"{size} or more" if more else str(size) for size, more in sorted(self._sizes)
                ]
                fields = listed(sizes, "or") + " field" + ("s" if sizes != ["1"] else "")
                message = f"{name} is only asserted with {fields}, so {_consequence(rule, node)}"
                hint = f"the pattern has {count(wanted, 'field')}; ? matches one, and $? any number"
                yield warning(rule, node, "field-count", message, hint)


def _size_of_fact(construct: Construct, fact: Node) -> tuple[int, bool]:
    """The number of fields that are surely single, and whether there may be more."""
    values = [item for item in fact.arguments if item.text != "="]
    size = sum(map(construct.is_one_field, values))
    return size, size < len(values)


def _consequence(construct: Construct, pattern: Node) -> str:
    negation = _negations(construct).get(pattern)
    return f"the ({negation} ...) is always true" if negation else "this pattern never matches"


@lru_cache(1)
def _negations(construct: Construct) -> dict[Node, str]:
    """The patterns without which a `not` or a `forall` holds."""
    conditions = construct.rule.all_conditions() if construct.rule else ()
    return {c.inner[0].node: c.node.kind for c in conditions if c.node.kind in ("not", "forall")}


def _looks_like_call(pattern: Node, program: Program) -> bool:
    name = pattern.head
    is_predicate = name in builtins() and name.endswith(("p", "$")) and len(name) > 3
    return name in COMPARISONS or is_predicate or name in program.routines


def call_as_pattern(program: Program, construct: Construct, node: Node) -> Diagnostic:
    """A word that names a slot stands for its value, which must be matched first."""
    message = f"CLIPS takes this for a pattern, not a call of {node.head}"
    patterns, parts = [], [node.head]
    for word, following in zip(node.arguments, [*node.items[2:], None]):
        if word.text in ("=", ":") and following and following.is_form:
            continue  # In a pattern it marks a call. In a test it would be one more argument.
        owners = (
            name for name, template in program.templates.items() if word.text in template.slots
        )
        if owner := next(owners, None):
            patterns.append(f"({owner} ({word} ?{word}))")
        elif word.kind == "symbol" and node.head in COMPARISONS - {"eq", "neq"}:
            if word.text not in program.owners:
                hint = f"match the value of {word} with a variable, and compare that in a test"
                return fault(construct, node, "call-as-pattern", message, hint)
            patterns.append(f"({word} ?{word})")
        else:
            parts.append(str(word))
            continue
        parts.append(f"?{word}")
    test = f"(test ({' '.join(parts)}))"
    hint = f"match {' '.join(patterns)}, then write {test}" if patterns else f"write {test}"
    fix = Fix(node.start, node.end, " ".join([*patterns, test]))
    return fault(construct, node, "call-as-pattern", message, hint).with_fix(fix)


def _move_hint(moves: Collection[Key], wrong: Sequence[object]) -> str:
    numbers = [key[0] for key in moves if len(key) == 1 and type(key[0]) is int]
    if numbers and len(wrong) == 1 and type(wrong[0]) is int:
        return f"the moves that are numbers run from {min(numbers)} to {max(numbers)}"
    return f"a move is written like {next(iter(moves))[0]}"


def impossible_moves(program: Program) -> Iterator[Diagnostic]:
    moves = program.host.moves if program.host else None
    for each in user_constructs(program) if moves else ():
        named = [
            VERBS[call.head].move_words(call.arguments)
            for call in each.calls
            if call.head in VERBS and program.has_our(call.head)
        ]
        candidates = (
            u.node
            for u in each.patterns
            if u.relation == "candidate" and program.takes("candidate")
        )
        named += [slot.arguments for pattern in candidates for slot in pattern.forms("move")]
        variables = each.single_field_variables - each.rebound if named else set()
        for words in named:
            key = tuple(map(constant, words))
            is_bare_variable = any(f"?{word}" in variables for word in words)
            if moves and words and None not in key and key not in moves and not is_bare_variable:
                message = f"{' '.join(map(str, words))} is not a move of this game"
                hint = _move_hint(moves, key)
                yield warning(each, words[0], "no-such-move", message, hint)
