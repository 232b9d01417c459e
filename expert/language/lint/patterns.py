"""Checks on patterns and asserted facts: their slots, and whether they can ever match."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from expert.language.builtins import HIDDEN_ASSERTS, builtins
from expert.language.lint.findings import (
    Replacement,
    SpellingHints,
    fault,
    lacks_template,
    spelling,
    user_constructs,
    warning,
    with_look_ahead,
)
from expert.language.lint.mistakes import COMPARISONS
from expert.language.lookahead import PREFIX, too_deep
from expert.language.options import DISK
from expert.language.program import Program
from expert.language.shortcuts import ANY_RELATION
from expert.language.syntax.constructs import Slot, Template, bare, constraints, name_of, slot_forms
from expert.language.syntax.reader import parse
from expert.language.syntax.tree import Node
from expert.language.syntax.values import Key, constant, same
from expert.language.usage import Construct, FactUse
from expert.language.verbs import VERBS
from expert.support.diagnostics import Diagnostic, Fix
from expert.support.errors import FileError
from expert.support.files import KNOWLEDGE
from expert.support.text import count, listed, shortened

# The number of a fact's fields that are surely single, and whether there may be more.
_Size = tuple[int, bool]


def slots(program: Program) -> Iterator[Diagnostic]:
    guess = SpellingHints()
    for each in user_constructs(program):
        for use in each.patterns + each.asserts:
            is_pattern = use.node.kind == "pattern"
            forms = slot_forms(use.node) if is_pattern else use.node.forms()
            if use.template:
                yield from _template_use(each, use.node, use.template, guess)
            elif is_pattern and forms and program.is_function(use.relation):
                yield call_as_pattern(program, each, use.node)
            elif program.may_define(use.relation):
                continue
            elif (is_pattern and forms) or lacks_template(program, use):
                yield _unknown_template(program, each, use, guess)
        for call, template in modifications(each):
            yield from _slot_forms(each, call.forms(), template, guess)
        if each.kind == "deftemplate":
            for slot in Template(each.node).slots.values():
                yield from _default(each, slot)
    yield from _replaced_templates(program)
    yield from _impossible_values(program)


def modifications(construct: Construct) -> Iterator[tuple[Node, Template]]:
    """Yield each `modify` or `duplicate` in a rule whose fact comes from a template pattern."""
    templates = {use.node: use.template for use in construct.patterns}
    for call in construct.calls:
        if construct.rule and call.head in ("modify", "duplicate") and call.arguments:
            pattern = construct.rule.pattern_of(call.items[1].variable or "?")
            if pattern and (template := templates.get(pattern)):
                yield call, template


def _unknown_template(
    program: Program, construct: Construct, use: FactUse, guess: SpellingHints
) -> Diagnostic:
    name = use.relation
    hint: str | Replacement | None
    if name == "declare":
        message = "declare is out of place"
        hint = "it comes before all conditions"
        return fault(construct, use.node.items[0], "syntax", message, hint)
    if name in program.templates:
        hint = "it is declared further down, or in a module that this one does not import"
    elif name in program.host_templates:
        hint = f"this file also uses {name} as an ordered fact, which takes the template's place"
    elif program.host and name.startswith(PREFIX * 2):
        hint = "look-ahead is one move deep"
    elif program.host and name.removeprefix(PREFIX) in program.templates:
        hint = "to look ahead, a Bridge needs after=, and an agent must have no mapping"
    elif program.host:
        library = _library_of(program, name.removeprefix(PREFIX)) if PREFIX in name else ""
        hint = library or guess(name, with_look_ahead(program, name, program.templates))
        hint = hint or _library_of(program, name) or "declare it with deftemplate"
    elif program.needs_game(construct):
        hint = "it may come with the game or the bridge; pass --game, --log or --bridge"
    else:
        hint = guess(name, program.templates) or (
            "if it is declared elsewhere, pass --game, --together, --log or --bridge"
        )
    message = f"there is no template {name}"
    return fault(construct, use.node.items[0], "unknown-template", message, hint)


def _library_of(program: Program, template: str) -> str:
    for folder in (*(program.host.include_paths if program.host else ()), KNOWLEDGE):
        for path in sorted(folder.glob("*.clp")):
            if template in _templates_in(path):
                return f"it comes with a library: add the line  ; include: {path.stem}"
    return ""


def _templates_in(path: Path) -> list[str]:
    try:
        forms, _ = parse(DISK.read(path))
    except FileError:
        return []
    return [name_of(form) for form in forms if form.kind == "deftemplate"]


def _template_use(
    construct: Construct, node: Node, template: Template, guess: SpellingHints
) -> Iterator[Diagnostic]:
    if stray := next((item for item in node.arguments if not item.is_form), None):
        message = f"{template.name} is a template, so {stray} needs a slot around it"
        yield fault(construct, stray, "unknown-slot", message, slot_list(template))
    else:
        yield from _slot_forms(construct, node.forms(), template, guess)


def slot_list(template: Template) -> str:
    return f"its slots are {listed(template.slots)}" if template.slots else "it has no slots"


def _slot_forms(
    construct: Construct, forms: list[Node], template: Template, guess: SpellingHints
) -> Iterator[Diagnostic]:
    seen = set()
    for form in forms:
        name = form.items[0] if form.items else form
        if not (slot := template.slots.get(form.head)):
            hint = guess(form.head, template.slots) or slot_list(template)
            yield fault(
                construct, name, "unknown-slot", f"{template.name} has no slot {name}", hint
            )
        elif slot.name in seen:
            yield fault(construct, name, "duplicate-slot", f"the slot {name} is given twice")
        else:
            seen.add(slot.name)
            yield from _values(construct, form, slot)


def _values(construct: Construct, form: Node, slot: Slot) -> Iterator[Diagnostic]:
    groups = constraints(form)
    if not slot.multi and len(groups) != 1:
        message = f"the slot {slot.name} holds one value, not {len(groups)}"
        yield fault(construct, form, "wrong-type", message, "a multislot holds any number")
    elif not slot.multi and groups[0][0].text.startswith("$") and form.start < _arrow(construct):
        term = groups[0][0]
        message = f"{term} matches any number of values, but the slot {slot.name} holds one"
        found = fault(construct, term, "wrong-type", message, f"write {term.text[1:]}")
        yield (
            found.with_fix(Fix(term.start, term.start + 1, ""))
            if term.kind == "wildcard"
            else found
        )
    for group in groups:
        # The field can still match unless every alternative is wrong.
        is_choice = all(term.text == "|" for term in group[1::2])
        errors = [_value_error(term, slot) for term in group[::2]]
        if is_choice and all(errors):
            yield fault(construct, group[0], "wrong-type", errors[0])


def _arrow(construct: Construct) -> int:
    return construct.rule.arrow.start if construct.rule else 0


def _default(construct: Construct, slot: Slot) -> Iterator[Diagnostic]:
    declaration = next(form for form in construct.node.forms() if form.items[1].text == slot.name)
    for facet in declaration.forms("default"):
        for value in facet.arguments:
            if error := _value_error(value, slot):
                yield fault(construct, value, "wrong-type", error)


def _value_error(term: Node, slot: Slot) -> str:
    value = constant(term)
    if value is None:
        return ""
    if slot.types and term.kind.upper() not in slot.types:
        return f"the slot {slot.name} holds {listed(sorted(slot.types), 'or')}, not {term}"
    alike = [each for each in slot.allowed if each.kind == term.kind]
    if alike and not any(same(constant(each), value) for each in alike):
        return f"the slot {slot.name} holds {listed(map(str, slot.allowed), 'or')}, not {term}"
    return ""


def _impossible_values(program: Program) -> Iterator[Diagnostic]:
    """Find words that a slot of an enum or a bool never holds."""
    if not (program.host and program.host.symbols):
        return
    for each in user_constructs(program):
        for use in each.patterns + each.asserts:
            symbols = program.host.symbols.get(use.relation, {})
            for form in slot_forms(use.node):
                known = symbols.get(form.head.replace("-", "_"))
                if not known or (use.template and form.head not in use.template.slots):
                    continue
                for term in form.arguments:
                    if term.kind == "symbol" and term.text not in (":", "=", *known):
                        message = f"the slot {form.head} holds {listed(known, 'or')}, never {term}"
                        hint = spelling(term.text, known)
                        yield warning(each, term, "impossible-value", message, hint)


def _replaced_templates(program: Program) -> Iterator[Diagnostic]:
    if program.host and program.host.fits_any_template:
        return
    for each in user_constructs(program):
        host_template = program.host_templates.get(each.name)
        if host_template and each.kind == "deftemplate" and not program.takes(each.name):
            declared = Template(each.node).slots
            if len(host_template.slots.keys() & declared.keys()) > 1:
                message = f"the game asserts no {each.name} facts for this template"
                missing = (name for name in host_template.slots if name not in declared)
                hint = f"it lacks {listed(missing)}"
                yield warning(each, each.node.items[1], "replaces-template", message, hint)


def unmatched(program: Program) -> Iterator[Diagnostic]:
    host = program.host
    guess = SpellingHints()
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
            name = use.relation
            node = use.node
            if later := program.look_ahead and program.look_ahead.relations.get(name):
                if not (is_open or later in given or later in known):
                    message = f"nothing asserts {later}, so {_consequence(each, node)}"
                    yield warning(each, node.items[0], "never-asserted", message)
                continue
            if name in given or (not use.template and slot_forms(node)):
                continue
            is_unknown = is_open or program.may_use(name)
            if name in known:
                if not is_unknown:
                    yield from known[name].mismatches(each, use)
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
    plan = program.look_ahead
    find = program.host and program.host.one_sided
    if not (plan and find):
        return
    sided = sorted(name for name in find(program) if not plan.read.isdisjoint((name, ANY_RELATION)))
    readers = [each for each in program.constructs if not each.relations.isdisjoint(plan.relations)]
    if sided and readers:
        patterns = (use.node for use in readers[0].patterns if use.relation in plan.relations)
        message = (
            "after your move the game gives the next player's facts, "
            f"so {listed(sided)} could be seen from the wrong side"
        )
        hint = (
            "add seen_by(state, player) to the game. "
            "It usually returns the same state with that player to move"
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
        self._possible = _possible_facts(uses)
        self._possible_sizes = set(self._possible.values())
        self._is_reported = False

    def mismatches(self, rule: Construct, use: FactUse) -> Iterator[Diagnostic]:
        name = use.relation
        node = use.node
        if self._program.owner(rule.module, name) not in self._owners:
            other = min(self._owners)
            message = f"{rule.module} does not import {name}, so it cannot see those of {other}"
            hint = f"export it from {other}, and add (import {other} ?ALL) to {rule.module}"
            if rule.module == "MAIN":
                hint = f"use {name} in MAIN above the defmodule {other}, which must import it"
            yield warning(rule, node.items[0], "not-imported", message, hint)
        elif use.template:
            return
        elif not _can_take(node, self._sizes):
            fields = _in_fields(self._sizes)
            message = f"{name} is only asserted with {fields}, so {_consequence(rule, node)}"
            yield warning(rule, node, "field-count", message, _size_hint(node, self._possible))
        elif self._is_never_reached(rule, use):
            fields = _in_fields(self._possible_sizes)
            message = (
                f"{name} starts with {fields}, and only rules that cannot fire would change that, "
                "so this pattern never matches"
            )
            self._is_reported = True  # The other rules share this cause.
            yield warning(rule, node, "field-count", message, _size_hint(node, self._possible))

    def _is_never_reached(self, rule: Construct, use: FactUse) -> bool:
        """If the program has no first fact at all, it must get one from elsewhere."""
        if self._is_reported or not self._possible:
            return False
        is_needed = use.node in _needed(rule, use.relation)
        return is_needed and not _can_take(use.node, self._possible_sizes)


def _possible_facts(uses: list[tuple[Construct, FactUse]]) -> dict[Node, _Size]:
    """Leave out the facts of rules that first need such a fact, of a size that never comes."""
    possible: dict[Node, _Size] = {}
    waiting = [(each, use.node, _needed(each, use.relation)) for each, use in uses]
    sizes: set[_Size] = set()
    while True:
        for each, fact, needed in waiting:
            if all(_can_take(pattern, sizes) for pattern in needed):
                possible[fact] = _size_of_fact(each, fact)
        if sizes == set(possible.values()):
            return possible
        sizes = set(possible.values())
        waiting = [each for each in waiting if each[1] not in possible]


@lru_cache(1)
def _needed(construct: Construct, relation: str) -> list[Node]:
    """The patterns of this relation without which a rule cannot fire."""
    nodes = (each.node for each in construct.rule.conditions) if construct.rule else ()
    return [node for node in nodes if node.kind == "pattern" and bare(node.head) == relation]


def _single_fields(pattern: Node) -> int:
    return sum(not group[0].text.startswith("$") for group in constraints(pattern))


def _can_take(pattern: Node, sizes: Collection[_Size]) -> bool:
    wanted = _single_fields(pattern)
    takes_more = wanted < len(constraints(pattern))
    return any(
        size == wanted or (takes_more if size > wanted else may_have_more)
        for size, may_have_more in sizes
    )


def _in_fields(sizes: Collection[_Size]) -> str:
    numbers = [f"{size} or more" if more else str(size) for size, more in sorted(sizes)]
    return listed(numbers, "or") + " field" + ("s" if numbers != ["1"] else "")


def _size_hint(pattern: Node, facts: Collection[Node]) -> str:
    """Name the word that is missing, if the only fact lacks just one of the pattern's."""
    wanted = _single_fields(pattern)
    if len(facts) == 1:
        (fact,) = facts
        words = [group[0] for group in constraints(pattern) if len(group) == 1]
        present = {item.text for item in fact.arguments}
        missing = [each for each in words if each.kind == "symbol" and each.text not in present]
        is_constant = None not in map(constant, fact.arguments)
        if is_constant and len(missing) == 1 and len(fact.arguments) == wanted - 1:
            place = "line " if fact.source is pattern.source else f"{fact.source.name}:"
            return f"{shortened(str(fact))} at {place}{fact.line} lacks the word {missing[0]}"
    return f"the pattern has {count(wanted, 'field')}; ? matches one, and $? any number"


def _size_of_fact(construct: Construct, fact: Node) -> _Size:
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
    patterns = []
    parts = [node.head]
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
    if not moves:
        return
    for each in user_constructs(program):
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
            if words and None not in key and key not in moves and not is_bare_variable:
                message = f"{' '.join(map(str, words))} is not a move of this game"
                hint = _move_hint(moves, key)
                yield warning(each, words[0], "no-such-move", message, hint)
