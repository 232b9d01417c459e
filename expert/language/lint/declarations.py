"""Checks on whole constructs: rules, templates, classes and modules."""

from collections import defaultdict
from collections.abc import Iterator

from expert.language.builtins import JESS, builtins
from expert.language.effects import called_name
from expert.language.lint.findings import SpellingHints, fault, misspelt, user_constructs, warning
from expert.language.program import Program
from expert.language.syntax.constructs import CONSTRUCTS, bare, body_of, slot_forms
from expert.language.syntax.reader import lookalike
from expert.language.syntax.tree import Node, Source
from expert.language.usage import Construct, FactUse
from expert.language.verbs import KEEPING
from expert.support.diagnostics import Diagnostic

_ALLOWED = "values symbols strings lexemes integers floats numbers instance-names classes"
_ATTRIBUTES = ["default", "default-dynamic", "type", "range", "cardinality"]
_NAMED_ONCE = ("defrule", "deftemplate", "deffacts", "deffunction", "defclass", "definstances")
_ATTRIBUTES += [f"allowed-{kind}" for kind in _ALLOWED.split()] + ["allowed-instances"]
_ONLY_IN = {
    "deftemplate": ["facet", "multifacet"],
    "defclass": "storage access propagation source pattern-match visibility create-accessor "
    "override-message".split(),
}
_TYPES = (
    "SYMBOL STRING LEXEME INTEGER FLOAT NUMBER INSTANCE-NAME INSTANCE-ADDRESS INSTANCE "
    "EXTERNAL-ADDRESS FACT-ADDRESS"
).split()


def attributes(program: Program) -> Iterator[Diagnostic]:
    for each in user_constructs(program):
        slots = (form for form in each.node.forms() if form.kind == "slot")
        for attribute in (form for slot in slots for form in slot.forms() if form.head):
            known, name = _ATTRIBUTES + _ONLY_IN[each.kind], attribute.items[0]
            if attribute.head not in known:
                yield misspelt(each, name, "syntax", f"a slot has no attribute {name}", known)
            for word in attribute.arguments if attribute.head == "type" else ():
                if word.kind == "symbol" and word.text not in _TYPES:
                    yield misspelt(each, word, "syntax", f"there is no type {word}", _TYPES)


def late_templates(program: Program) -> Iterator[Diagnostic]:
    """CLIPS refuses to declare a template that is in use, even as an ordered fact."""
    used: dict[tuple[str, str], FactUse] = {}
    for each in user_constructs(program):
        use = used.get((each.module, each.name)) if each.kind == "deftemplate" else None
        if use and (use.template or not slot_forms(use.node)):
            place = f"line {use.node.line}"
            if use.node.source is not each.node.source:
                place = f"{use.node.source.name}:{use.node.line}"
            how = "with its first deftemplate" if use.template else "as an ordered fact"
            hint = (
                "keep one of the two"
                if use.template
                else "move this above, and name the slots there"
            )
            message = f"{each.name} is used above {how}, at {place}"
            yield fault(each, each.node.items[1], "late-template", message, hint)
        for use in each.patterns + each.asserts:
            used.setdefault((each.module, use.relation), use)


def imports(program: Program) -> Iterator[Diagnostic]:
    guess, known = SpellingHints(), ["MAIN"]
    for each in (c for c in program.constructs if c.kind == "defmodule"):
        for port in each.node.forms("import"):
            for word in port.arguments[2:]:
                if word.text in ("initial-fact", "INITIAL-OBJECT"):
                    message, hint = f"CLIPS 6.4 has no {word}", "remove it from the import"
                    yield fault(each, word, "dropped", message, hint)
            origin = port.items[1]
            if origin.text not in known and not program.may_define(origin.text):
                hint = guess(origin.text, known) or "a module imports only from those above it"
                yield fault(each, origin, "unknown-module", f"there is no module {origin}", hint)
        known.append(each.name)


def unfocused(program: Program) -> Iterator[Diagnostic]:
    calls = [call for c in program.constructs for call in c.calls if called_name(call) == "focus"]
    named = [word for call in (*calls, *program.commands) for word in call.arguments]
    if (
        program.called & {"eval", "build"}
        or program.may_use("focus")
        or any(w.kind != "symbol" for c in calls for w in c.arguments)
    ):
        return
    focused = {
        "MAIN",
        *(word.text for word in named),
        *(r.module for r in program.rules if _auto_focus(r)),
    }
    for rule in program.rules:
        if rule.module not in focused and not program.is_ours(rule.node):
            focused.add(rule.module)
            message = f"the module {rule.module} never gets the focus, so its rules never fire"
            hint = f"call (focus {rule.module}) in a rule, or declare (auto-focus TRUE)"
            yield warning(rule, rule.node.items[1], "never-focused", message, hint)


def _auto_focus(construct: Construct) -> bool:
    declaration = construct.rule.declaration if construct.rule else None
    forms = declaration.forms("auto-focus") if declaration else ()
    return any(bare(form.items[-1].text) == "TRUE" for form in forms)


def duplicates(program: Program) -> Iterator[Diagnostic]:
    """Find names that are defined twice. Overriding an included construct is allowed."""
    seen: dict[tuple[str, str, str], Node] = {}
    clears: dict[Source, list[int]] = defaultdict(list)
    for command in program.commands:
        clears[command.source] += [command.start] if command.head == "clear" else []
    for each in user_constructs(program):
        key = (each.kind, each.module, each.name)
        earlier, seen[key] = seen.get(key), each.node
        if not earlier or each.kind not in _NAMED_ONCE:
            continue
        same_file = earlier.source is each.node.source
        if same_file and any(
            earlier.start < start < each.node.start for start in clears[earlier.source]
        ):
            continue
        is_forward = each.kind == "deffunction" and not body_of(earlier)
        if (same_file or earlier.source in program.own) and not is_forward:
            place = f"line {earlier.line}" if same_file else f"{earlier.source.name}:{earlier.line}"
            message = f"{each.name} replaces the {each.kind.removeprefix('def')} at {place}"
            yield warning(each, each.node.items[1], "duplicate-name", message, "rename one")


def tiers(program: Program) -> Iterator[Diagnostic]:
    module = None
    keeping = set(filter(program.has_our, KEEPING))
    for each in user_constructs(program):
        if not each.rule:
            continue
        salience, name = each.rule.salience, each.node.items[1]
        if salience is not None and abs(salience) > 10_000:
            message = "a salience lies between -10000 and 10000"
            yield fault(each, each.rule.declaration or name, "wrong-type", message)
        if any(keeping & reached.called for reached in program.reach(each)):
            module = module or each.module
            if each.module != module:
                message = "choose cannot tell which rules rank below this one"
                hint = "put the rules that choose in one module"
                yield warning(each, name, "unclear-tier", message, hint)


def stray_text(program: Program) -> Iterator[Diagnostic]:
    guess = SpellingHints()
    for node in program.commands:
        name, source = node.head, node.source
        if name in builtins():
            message = f"({name}) is a command for the CLIPS prompt, and is skipped here"
            yield source.fault(node.start, node.end, "command", message, severity="warning")
        elif name in JESS:
            span, message = (
                (node.items[0].start, node.items[0].end),
                f"{name} is Jess's, and CLIPS lacks it",
            )
            yield source.fault(*span, "syntax", message, JESS[name])
        else:
            hint = guess(name, CONSTRUCTS) or "a ) too many above may have ended its construct"
            span = node.items[0].start, node.items[0].end
            message = f"{name} is not a construct"
            yield lookalike(source, *span) or source.fault(*span, "syntax", message, hint)
    for each in user_constructs(program):
        for node in each.node.walk():
            if node.kind == "symbol" and (found := lookalike(node.source, node.start, node.end)):
                yield found.as_warning()
                break
