"""Name suggested rules, give them a sentence, and write them in the style of the shipped files."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import chain, zip_longest
from itertools import count as numbers_from
from typing import NamedTuple

from expert.lab.suggest.vocabulary import Feature
from expert.language.directives import directives
from expert.language.lookahead import PREFIX
from expert.language.program import Program
from expert.language.syntax.constructs import Template
from expert.language.syntax.values import Text, constant, written
from expert.support.text import count

Condition = tuple[Feature, bool]  # The flag is False for a negated feature.
_SUBJECTS = {"me": "I", "them": "the opponent"}
_EXTREMES = {">": "highest", "<": "lowest"}
_OWNERS = {"me": "my", "them": "their"}


class Rule(NamedTuple):
    name: str
    sentence: str
    salience: int
    patterns: list[str]
    weights: Sequence[float] = ()  # If there are two, the weight slides from one to the other.
    factor: str = ""  # The variable by which the weight is multiplied.
    verb: str = "choose"


def make_rules(
    conjunctions: Sequence[Sequence[Condition]],
    weights: Sequence[float],
    saliences: Sequence[int],
    binder: str,
    program: Program,
    taken: set[str],
) -> list[Rule]:
    rules = []
    for (conditions, weight), salience in zip(zip_longest(conjunctions, weights), saliences):
        ordered = sorted(conditions, key=lambda each: (not each[1], not each[0].move_slot))
        is_bad = weight is not None and weight < 0
        taken.add(name := unused_name(list(names_for(ordered, program, is_bad)), taken))
        # Where a weight is added, the rule must fire once for a move, however many facts match.
        present = "{}" if weight is None else "(exists {})"
        patterns = [
            ("{}" if f.factor else present if holds else "(not {})").format(f.pattern())
            for f, holds in ordered
        ]
        verb = "Play" if weight is None else "Think less of" if is_bad else "Favour"
        rule = Rule(
            name, sentence_for(ordered, program.templates, verb), salience, [binder, *patterns]
        )
        factor = "".join(feature.factor for feature, _ in ordered)
        rules.append(
            rule
            if weight is None
            else rule._replace(weights=[weight], factor=factor, verb="prefer")
        )
    return rules


def unused_name(names: Sequence[str], taken: Container[str]) -> str:
    numbered = (f"{names[0]}-{number}" for number in numbers_from(2))
    return next(each for each in chain(names, numbered) if each not in taken)


def as_source(
    header: str, rules: Sequence[Rule], decided: Mapping[str, int], out_of: int, measure: str = ""
) -> str:
    """`measure` says what `decided` counts."""
    blocks = [header]
    for rule in rules:
        share = f"{decided.get(rule.name, 0):,} of {count(out_of, 'position')}"
        top = f"; {measure or ('Fires in' if rule.weights else 'Decides')} {share}.\n"
        amount = ""
        if rule.weights:
            top, amount = f"{_marked_global(rule)}\n{top}", f"?*{rule.name}*"
            amount = f"(by-phase {amount})" if len(rule.weights) > 1 else amount
            amount = f" (* {rule.factor} {amount})" if rule.factor else f" {amount}"
        lines = [f"(declare (salience {rule.salience}))", *rule.patterns, "=>"]
        blocks.append(
            f"{top}(defrule {rule.name} {written(Text(rule.sentence))}\n"
            + "".join(f"   {line}\n" for line in [*lines, f"({rule.verb} ?move{amount}))"])
        )
    return "\n".join(blocks)


def _marked_global(rule: Rule) -> str:
    weights = [float(f"{each:.2g}") for each in rule.weights]
    if max(map(abs, weights)) >= 8:
        weights = list(map(round, weights))
    low, high = 4 * min(0, *weights), 4 * max(0, *weights)
    value = f"(create$ {weights[0]} {weights[1]})" if len(weights) > 1 else weights[0]
    return f"; tune: {rule.name} {low} {high}\n(defglobal ?*{rule.name}* = {value})\n"


def names_for(conditions: Sequence[Condition], program: Program, is_bad: bool) -> Iterator[str]:
    """Yield names from the shortest on. `is_bad` says that the rule votes against its moves."""
    known = [text.split() for each in program.sources for text, _, _ in directives(each, "suggest")]
    own = [_given_name(feature, holds != is_bad, known) for feature, holds in conditions]
    if (given := list(filter(None, own))) and not (is_bad and len(conditions) > 1):
        yield from ("-and-".join(given[:length]) for length in range(1, len(given) + 1))
    yield ("avoid-" if is_bad else "") + _name(conditions, program.templates)


def _given_name(feature: Feature, holds: bool, known: Sequence[Sequence[str]]) -> str:
    """A library gives names with `; suggest: [not] FACT [VALUE...] NAME`."""
    subject = [*(["not"] if not holds else []), feature.relation]
    values = {f"?{slot}": written(value) for slot, value in feature.constants}
    for *words, name in filter(None, known) if feature.move_slot and not feature.number else ():
        name = re.sub(r"\?\w+", lambda found: values.get(found[0], "?"), name)
        is_about = words[: len(subject)] == subject and set(words[len(subject) :]) <= {
            *values.values()
        }
        if is_about and re.fullmatch(r"[^\W\d][\w-]*", name):
            return name
    return ""


def role_of(feature: Feature, templates: Mapping[str, Template]) -> str:
    """Return the slot that holds the move, or "" if that is the fact's main slot."""
    template = templates.get(feature.relation)
    slots = [s.name for s in template.slots.values() if not s.allowed] if template else []
    is_plain = (
        not slots or feature.in_multislot or feature.move_slot in ("", slots[0]) or feature.is_ahead
    )
    return "" if is_plain else feature.move_slot


def _name(conditions: Sequence[Condition], templates: Mapping[str, Template]) -> str:
    words = []
    for feature, holds in conditions:
        owners = [_OWNERS[str(v)] for _, v in feature.constants if v in _OWNERS]
        others = [
            str(value) if isinstance(value, str) or feature.width else f"{slot}-{value}"
            for slot, value in feature.constants
            if value not in _OWNERS
        ]
        connective = (
            ("and" if holds else "not") if feature.move_slot else ("if" if holds else "unless")
        )
        words += [connective, *owners, feature.relation, *others, role_of(feature, templates)]
        words += [_EXTREMES.get(feature.extreme, ""), feature.number]
    name = re.sub(r"[^\w]+", "-", " ".join(words)).strip("-").removeprefix("and-")
    return name if name[:1].isalpha() else f"rule-{name}"


def sentence_for(
    conditions: Sequence[Condition], templates: Mapping[str, Template], verb: str
) -> str:
    wanted = [_clause(feature, templates) for feature, holds in conditions if holds]
    excluded = [_clause(feature, templates) for feature, holds in conditions if not holds]
    if not wanted:
        return f"{verb} a move unless {', or '.join(excluded)}."
    sentence = f"{verb} a move when {', and '.join(wanted)}"
    return sentence + (f"; but not when {', nor when '.join(excluded)}." if excluded else ".")


def _listed(feature: Feature) -> str:
    values = ", ".join(f"{slot} {written(value)}" for slot, value in feature.constants)
    return f" ({values})" if values else ""


def comment_of(relation: str, templates: Mapping[str, Template]) -> str:
    """The first sentence of a template's comment, without its full stop."""
    template = templates.get(relation)
    comment = template.node.items[2] if template and len(template.node.items) > 2 else None
    text = str(constant(comment)) if comment and comment.kind == "string" else ""
    return text.partition(". ")[0].rstrip(".")


def _clause(feature: Feature, templates: Mapping[str, Template]) -> str:
    """Describe a feature with its template's comment, filling in phrases like `this side`."""
    if feature.number:
        plain = _clause(feature._replace(number=""), templates)
        slot = "number" if feature.width else feature.number
        if feature.extreme:
            return f"{plain}, with the {_EXTREMES[feature.extreme]} {slot} of all"
        return f"{plain}, in proportion to the {slot}"
    if feature.is_ahead:
        later = Feature(
            feature.relation.removeprefix(PREFIX), "", feature.constants, width=feature.width
        )
        text = _clause(later, templates).removeprefix("for some move ")
        return "after it, " + re.sub(r"\bhere\b", "somewhere", text)
    template = templates.get(feature.relation)
    text, rest = comment_of(feature.relation, templates), []
    for slot, value in feature.constants:
        if f"this {slot}" in text.lower() and value in _SUBJECTS:
            text = re.sub(f"(?i)this {re.escape(slot)}", _SUBJECTS[str(value)], text)
        elif "so many" in text and type(value) is int:
            text = text.replace("so many", str(value))
        else:
            rest.append(written(value) if feature.width else f"{slot} {written(value)}")
    for slot in template.slots if template else ():
        if template and template.slots[slot].allowed and slot not in dict(feature.constants):
            text = re.sub(f"(?i)this {re.escape(slot)}", f"either {slot}", text)
    text = text.replace("so many", "any number of")
    details = f" ({', '.join(rest)})" if rest else ""
    text = text if text.startswith("I ") else text[:1].lower() + text[1:]
    if not feature.move_slot:
        return (
            f"there is some {feature.relation}{details}"
            if not text
            else f"for some move {text}{details}"
        )
    if not text:
        return f"it is marked {feature.relation}{details}"
    if role := role_of(feature, templates):
        return f"it is the {role} of a {feature.relation}{_listed(feature)}"
    return f"it is on {text}{details}" if text.startswith(("a ", "an ")) else text + details
