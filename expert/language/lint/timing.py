"""Find conditions that CLIPS evaluates before what they read has its final value."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import structs

from expert.language.directives import silenced
from expert.language.effects import Effects
from expert.language.lint.findings import user_constructs, warning
from expert.language.program import Program
from expert.language.syntax.constructs import bare, constraints, slot_forms
from expert.language.syntax.tree import Node
from expert.language.syntax.values import constant
from expert.language.usage import Construct
from expert.language.verbs import KEEPING
from expert.support.diagnostics import Diagnostic
from expert.support.text import count

_MOST_RIVALS_TRIED = 20  # For each negation, so that checking takes linear time.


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
        for use in each.patterns if negates or each.called & {*KEEPING, "halt"} else ():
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
        rule, read = each.rule, {use.relation for use in each.patterns}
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
    reached, seen = [first], {first}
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
    for own, wanted in pairs if slot_forms(pattern) else [(fact, pattern)]:
        for value, group in zip(own.arguments, constraints(wanted)):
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
    for name, fault in every:
        if (fault.line, fault.code) not in quiet[fault.file]:
            found[name].append(fault)
    for first, *rest in found.values():
        more = f" (and {count(len(rest), 'more test')})" if rest else ""
        yield structs.replace(first, message=first.message + more)


def _each_stale_test(program: Program) -> Iterator[tuple[str, Diagnostic]]:
    effects = Effects(program)
    for each in user_constructs(program):
        for condition in each.rule.conditions if each.rule else ():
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
