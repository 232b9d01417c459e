"""Checks on whole constructs: how they are declared, and the order in which rules fire."""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from msgspec import structs

from expert.language.builtins import JESS, builtins
from expert.language.directives import silenced
from expert.language.effects import Effects, called_name
from expert.language.lint.findings import (
    SpellingHints,
    fault,
    misspelt,
    user_constructs,
    warning,
)
from expert.language.program import Program
from expert.language.syntax.constructs import CONSTRUCTS, bare, body_of, constraints, slot_forms
from expert.language.syntax.reader import lookalike
from expert.language.syntax.tree import Node, Source
from expert.language.syntax.values import constant
from expert.language.usage import Construct, FactUse
from expert.language.verbs import CHOOSING
from expert.support.diagnostics import Diagnostic
from expert.support.text import count, shortened

_ALLOWED = "values symbols strings lexemes integers floats numbers instance-names classes"
_ATTRIBUTES = ["default", "default-dynamic", "type", "range", "cardinality"]
_ATTRIBUTES += [f"allowed-{kind}" for kind in _ALLOWED.split()] + ["allowed-instances"]
_NAMED_ONCE = ("defrule", "deftemplate", "deffacts", "deffunction", "defclass", "definstances")
_ONLY_IN = {
    "deftemplate": ["facet", "multifacet"],
    "defclass": "storage access propagation source pattern-match visibility create-accessor "
    "override-message".split(),
}
_TYPES = (
    "SYMBOL STRING LEXEME INTEGER FLOAT NUMBER INSTANCE-NAME INSTANCE-ADDRESS INSTANCE "
    "EXTERNAL-ADDRESS FACT-ADDRESS"
).split()
_MOST_RIVALS_TRIED = 20  # For each negation, so that checking takes linear time.


def attributes(program: Program) -> Iterator[Diagnostic]:
    for each in user_constructs(program):
        slots = (form for form in each.node.forms() if form.kind == "slot")
        for attribute in (form for slot in slots for form in slot.forms() if form.head):
            known = _ATTRIBUTES + _ONLY_IN[each.kind]
            name = attribute.items[0]
            if attribute.head not in known:
                yield misspelt(each, name, "syntax", f"a slot has no attribute {name}", known)
            if attribute.head != "type":
                continue
            for word in attribute.arguments:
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
    guess = SpellingHints()
    known = ["MAIN"]
    for each in (c for c in program.constructs if c.kind == "defmodule"):
        for port in each.node.forms("import"):
            for word in port.arguments[2:]:
                if word.text in ("initial-fact", "INITIAL-OBJECT"):
                    message = f"CLIPS 6.4 has no {word}"
                    yield fault(each, word, "dropped", message, "remove it from the import")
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
    return bool(construct.rule and construct.rule.has_auto_focus)


def duplicates(program: Program) -> Iterator[Diagnostic]:
    """Find names that are defined twice. Overriding an included construct is allowed."""
    seen: dict[tuple[str, str, str], Node] = {}
    clears: dict[Source, list[int]] = defaultdict(list)
    for command in program.commands:
        if command.head == "clear":
            clears[command.source].append(command.start)
    for each in user_constructs(program):
        key = (each.kind, each.module, each.name)
        earlier = seen.get(key)
        seen[key] = each.node
        if not earlier or each.kind not in _NAMED_ONCE:
            continue
        same_file = earlier.source is each.node.source
        if same_file and any(
            earlier.start < start < each.node.start for start in clears[earlier.source]
        ):
            continue
        is_forward = each.kind == "deffunction" and not body_of(earlier)
        if (same_file or earlier.source in program.user_sources) and not is_forward:
            place = f"line {earlier.line}" if same_file else f"{earlier.source.name}:{earlier.line}"
            message = f"{each.name} replaces the {each.kind.removeprefix('def')} at {place}"
            yield warning(each, each.node.items[1], "duplicate-name", message, "rename one")


def equal_facts(program: Program) -> Iterator[Diagnostic]:
    """Find a fact that one deffacts or one `assert` gives several times."""
    if "set-fact-duplication" in program.words or program.may_use("set-fact-duplication"):
        return
    for each in user_constructs(program):
        uses = {use.node: use for use in each.asserts}
        asserts = [call for call in each.calls if call.head == "assert"]
        for together in [each.node] if each.kind == "deffacts" else asserts:
            by_content = defaultdict(list)
            for node in together.forms():
                if node in uses and (content := _content(uses[node])):
                    by_content[content].append(node)
            for first, *copies in by_content.values():
                if copies:
                    message = (
                        f"{shortened(str(first))} is given {len(copies) + 1} times, "
                        "but CLIPS keeps only one of equal facts"
                    )
                    hint = f"the first is at line {first.line}; if each counts, give each an id"
                    yield warning(each, copies[0], "duplicate-fact", message, hint)


def _content(use: FactUse) -> Hashable:
    """What makes two facts equal, or None if a value is computed."""
    parts = use.node.arguments if use.template else [use.node]
    if any(not part.head or None in map(constant, part.arguments) for part in parts):
        return None
    given = {part.head for part in parts}
    for slot in use.template.node.forms() if use.template else ():
        if slot.forms("default-dynamic") and slot.items[1].text not in given:
            return None
    values = ((p.head, *((v.kind, constant(v)) for v in p.arguments)) for p in parts)
    return use.node.head, frozenset(values)


def tiers(program: Program) -> Iterator[Diagnostic]:
    module = None
    keeping = set(filter(program.has_our, CHOOSING))
    for each in user_constructs(program):
        if not each.rule:
            continue
        salience = each.rule.salience
        name = each.node.items[1]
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
        name = node.head
        source = node.source
        span = node.items[0].start, node.items[0].end
        if name in builtins():
            message = f"({name}) is a command for the CLIPS prompt, and is skipped here"
            yield source.fault(node.start, node.end, "command", message, severity="warning")
        elif name in JESS:
            message = f"{name} is Jess's, and CLIPS lacks it"
            yield source.fault(*span, "syntax", message, JESS[name])
        else:
            meant = guess(name, CONSTRUCTS)
            hint = meant.hint if meant else "a ) too many above may have ended its construct"
            message = f"{name} is not a construct"
            yield lookalike(source, *span) or source.fault(*span, "syntax", message, hint)
    for each in user_constructs(program):
        for node in each.node.walk():
            if node.kind == "symbol" and (found := lookalike(node.source, node.start, node.end)):
                yield found.as_warning()
                break


def before_the_library(program: Program) -> Iterator[Diagnostic]:
    """Find rules that choose, or test for an absence, before a library has derived its facts."""
    derived: dict[str, int] = {}
    for each in program.rules:
        if each.rule and program.is_ours(each.node) and program.is_library(each):
            for use in each.asserts:
                derived[use.relation] = min(
                    each.rule.salience or 0, derived.get(use.relation, 10_000)
                )
    for each in user_constructs(program):
        if not each.rule or each.rule.salience is None:
            continue
        negates = any(part.node.kind in ("not", "forall") for part in each.rule.all_conditions())
        if not (negates or each.called & {*CHOOSING, "halt"}):
            continue
        for use in each.patterns:
            if derived.get(use.relation, 10_001) <= each.rule.salience:
                message = f"this rule fires before all {use.relation} facts are derived"
                hint = f"give it a salience below {min(derived.values())}"
                yield warning(each, use.node.items[0], "too-early", message, hint)
                break


def before_a_peer(program: Program) -> Iterator[Diagnostic]:
    """Find a `(not ...)` that a rule of the same salience may make false, before or after.

    Rules that change or retract the facts involved take turns by those, and are left alone.
    """
    effects = Effects(program)
    removed = {relation for rule in program.rules for relation in effects.removed_by(rule)}
    makers: dict[str, list[tuple[Construct, Node]]] = defaultdict(list)
    for maker in program.rules:
        for use in maker.asserts:
            makers[use.relation].append((maker, use.node))
    for each in user_constructs(program):
        rule = each.rule
        read = {use.relation for use in each.patterns}
        if not rule or rule.salience is None or not removed.isdisjoint(["*", *read]):
            continue
        for negation in (c for c in rule.conditions if c.node.kind == "not" and c.inner):
            pattern = negation.inner[0].node
            if pattern.kind != "pattern" or any(_may_fit(u.node, pattern) for u in each.asserts):
                continue  # A rule that asserts what it rules out is meant to be the only one.
            for other, fact in makers[bare(pattern.head)][:_MOST_RIVALS_TRIED]:
                if _may_fit(fact, pattern) and _is_in_a_race(program, each, other, removed):
                    message = f"this rule may fire before {other.name} asserts {fact}"
                    hint = f"both have salience {rule.salience}; give this one a lower salience"
                    yield warning(each, negation.node, "too-early", message, hint)
                    break


def _is_in_a_race(program: Program, one: Construct, other: Construct, removed: set[str]) -> bool:
    """Whether neither rule waits for the other."""
    assert one.rule and other.rule
    if (one.module, one.rule.salience) != (other.module, other.rule.salience):
        return False
    if "halt" in other.called or not removed.isdisjoint(use.relation for use in other.patterns):
        return False
    return not _feeds(program, one, other) and not _feeds(program, other, one)


def _feeds(program: Program, first: Construct, last: Construct) -> bool:
    """Whether `last` may need a fact that comes from `first`, directly or through other rules."""
    reached = [first]
    seen = {first}
    for rule in reached:
        for use in rule.asserts:
            for reader in program.readers.get(use.relation, ()):
                conditions = reader.rule.conditions if reader.rule else ()
                needed = (
                    inner.node for c in conditions if c.node.kind != "not" for inner in c.walk()
                )
                if reader not in seen and any(_may_fit(use.node, node) for node in needed):
                    if reader is last:
                        return True
                    seen.add(reader)
                    reached.append(reader)
    return False


def _may_fit(fact: Node, pattern: Node) -> bool:
    """False only if the relation or a constant differs."""
    if bare(fact.head) != bare(pattern.head):
        return False
    slots = {form.head: form for form in fact.forms()}
    pairs = [(slots[s.head], s) for s in slot_forms(pattern) if s.head in slots]
    for given, wanted in pairs if slot_forms(pattern) else [(fact, pattern)]:
        for value, group in zip(given.arguments, constraints(wanted)):
            if group[0].text.startswith("$") or value.text.startswith("$"):
                break
            if (
                len(group) == 1
                and None not in (values := {constant(value), constant(group[0])})
                and len(values) > 1
            ):
                return False
    return True


def stale_tests(program: Program) -> Iterator[Diagnostic]:
    """There is one warning for each global or relation, at the first test that reads it."""
    found: dict[str, list[Diagnostic]] = defaultdict(list)
    every = list(_each_stale_test(program))
    quiet = {source.name: silenced(source) for source in program.sources} if every else {}
    for name, stale in every:
        if (stale.line, stale.code) not in quiet[stale.file]:
            found[name].append(stale)
    for first, *rest in found.values():
        more = f" (and {count(len(rest), 'more test')})" if rest else ""
        yield structs.replace(first, message=first.message + more)


def _each_stale_test(program: Program) -> Iterator[tuple[str, Diagnostic]]:
    effects = Effects(program)
    for each in user_constructs(program):
        if not each.rule:
            continue
        for condition in each.rule.conditions:
            changed = effects.changing_inputs(each, condition.node)
            if not changed:
                continue
            name, changer = next(iter(changed.items()))
            if name.startswith("?*"):
                what = f"reads {name}, which {changer.name} sets"
                hint = "keep the value in a fact, and match that"
            else:
                what = f"queries {name} facts, which {changer.name} changes"
                hint = f"match them with a pattern, such as (not ({name} ...))"
            message = f"this {what}; CLIPS does not run the test again when that happens"
            yield name, warning(each, condition.node, "stale-test", message, hint)
