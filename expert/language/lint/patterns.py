"""Checks on patterns and asserted facts."""

from collections.abc import Iterator
from pathlib import Path

from expert.language.lint.findings import (
    SpellingHints,
    fault,
    lacks_template,
    user_constructs,
    warning,
    with_look_ahead,
)
from expert.language.lint.relations import call_as_pattern
from expert.language.lookahead import PREFIX
from expert.language.options import DISK
from expert.language.program import Program
from expert.language.syntax.constructs import Slot, Template, constraints, name_of, slot_forms
from expert.language.syntax.reader import parse
from expert.language.syntax.tree import Node
from expert.language.syntax.values import constant, same
from expert.language.usage import Construct, FactUse
from expert.support.diagnostics import Diagnostic, Fix
from expert.support.errors import FileError
from expert.support.files import KNOWLEDGE
from expert.support.text import did_you_mean, listed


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
    if name == "declare":
        message, hint = "declare is out of place", "it comes before all conditions"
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
        yield fault(construct, stray, "unknown-slot", message, _slot_list(template))
    else:
        yield from _slot_forms(construct, node.forms(), template, guess)


def _slot_list(template: Template) -> str:
    return f"its slots are {listed(template.slots)}" if template.slots else "it has no slots"


def _slot_forms(
    construct: Construct, forms: list[Node], template: Template, guess: SpellingHints
) -> Iterator[Diagnostic]:
    seen = set()
    for form in forms:
        name = form.items[0] if form.items else form
        if not (slot := template.slots.get(form.head)):
            hint = guess(form.head, template.slots) or _slot_list(template)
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
    symbols = program.host.symbols if program.host else {}
    for each in user_constructs(program) if symbols else ():
        for use in each.patterns + each.asserts:
            for form in slot_forms(use.node):
                if use.template and form.head not in use.template.slots:
                    continue
                known = symbols.get(use.relation, {}).get(form.head.replace("-", "_"))
                for term in form.arguments if known else ():
                    is_word = term.kind == "symbol" and term.text not in (":", "=")
                    if known and is_word and term.text not in known:
                        message = f"the slot {form.head} holds {listed(known, 'or')}, never {term}"
                        hint = did_you_mean(term.text, known)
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
