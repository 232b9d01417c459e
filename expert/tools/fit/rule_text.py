"""Name suggested rules, give them a sentence, and write them in the style of the shipped files."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import chain
from itertools import count as numbers_from
from typing import NamedTuple

from expert.language.directives import directives
from expert.language.lookahead import PREFIX
from expert.language.program import Program
from expert.language.syntax.constructs import Template
from expert.language.syntax.values import Text, constant, written
from expert.support.text import count
from expert.tools.fit.features import Condition, Feature

_SUBJECTS = {"me": "I", "them": "the opponent"}
_EXTREMES = {">": "highest", "<": "lowest"}
_OWNERS = {"me": "my", "mine": "my", "them": "their", "theirs": "their"}


class Rule(NamedTuple):
    name: str
    sentence: str
    salience: int
    patterns: list[str]
    weights: Sequence[float] = ()  # If there are two, the weight slides from one to the other.
    factor: str = ""  # The variable by which the weight is multiplied.
    verb: str = "choose"


def write_rule(
    conditions: Sequence[Condition],
    weights: Sequence[float],
    *,
    salience: int,
    program: Program,
    taken: Container[str],
    binder: str = "",
) -> Rule:
    """A `prefer` rule, or without weights a `choose` rule. `binder` gives it each legal move."""
    conditions = sorted(conditions, key=lambda each: (not each[1], not each[0].move_slot))
    patterns = [_pattern(feature, holds, bool(weights)) for feature, holds in conditions]
    (first, _), *others = conditions
    is_trait = first.is_term and first.is_ahead and first.width is None and not others
    if is_trait and (len(weights) > 1 or not _has_blanks(first, program.templates)):
        name, sentence = _advice(first, weights, program.templates)
        names = [name]
    else:
        is_bad = sum(weights) < 0
        verb = "Think less of" if is_bad else "Favour" if weights else "Play"
        names = list(_names(conditions, program, is_bad))
        sentence = _sentence(conditions, program.templates, verb)
    if not is_trait:  # The pattern of a trait gives the move itself.
        patterns.insert(0, binder)
    return Rule(
        name=unused_name(names, taken),
        sentence=sentence,
        salience=salience,
        patterns=patterns,
        weights=weights,
        factor="".join(feature.factor for feature, _ in conditions),
        verb="prefer" if weights else "choose",
    )


def _pattern(feature: Feature, holds: bool, is_weighted: bool) -> str:
    if not holds:
        return f"(not {feature.pattern()})"
    if is_weighted and not feature.is_term:
        # The weight must be added once for a move, however many facts match.
        return f"(exists {feature.pattern()})"
    return feature.pattern()


def unused_name(names: Sequence[str], taken: Container[str]) -> str:
    numbered = (f"{names[0]}-{number}" for number in numbers_from(2))
    return next(each for each in chain(names, numbered) if each not in taken)


def as_source(
    header: str,
    rules: Sequence[Rule],
    decided: Mapping[str, int] = {},
    out_of: int = 0,
    measure: str = "",
) -> str:
    """`measure` says what `decided` counts."""
    blocks = [header]
    for rule in rules:
        counted = measure or ("Fires in" if rule.weights else "Decides")
        lines = [_marked_global(rule)] if rule.weights else []
        lines += [
            f"; {counted} {decided.get(rule.name, 0):,} of {count(out_of, 'position')}.",
            f"(defrule {rule.name} {written(Text(rule.sentence))}",
            f"   (declare (salience {rule.salience}))",
            *(f"   {pattern}" for pattern in rule.patterns),
            "   =>",
            f"   {_action(rule)})\n",
        ]
        blocks.append("\n".join(lines))
    return "\n".join(blocks)


def _action(rule: Rule) -> str:
    if not rule.weights:
        return f"({rule.verb} ?move)"
    amount = f"?*{rule.name}*"
    if len(rule.weights) > 1:
        amount = f"(by-phase {amount})"
    if rule.factor:
        amount = f"(* {rule.factor} {amount})"
    return f"({rule.verb} ?move {amount})"


def _marked_global(rule: Rule) -> str:
    weights = [float(f"{each:.2g}") for each in rule.weights]
    if max(map(abs, weights)) >= 8:
        weights = list(map(round, weights))
    low = 4 * min(0, *weights)
    high = 4 * max(0, *weights)
    value = f"(create$ {weights[0]} {weights[1]})" if len(weights) > 1 else weights[0]
    return f"; tune: {rule.name} {low} {high}\n(defglobal ?*{rule.name}* = {value})\n"


def _names(conditions: Sequence[Condition], program: Program, is_bad: bool) -> Iterator[str]:
    """Yield names from the shortest on. `is_bad` says that the rule votes against its moves."""
    known = [text.split() for each in program.sources for text, _, _ in directives(each, "suggest")]
    given_names = [_given_name(feature, holds != is_bad, known) for feature, holds in conditions]
    if (given := list(filter(None, given_names))) and not (is_bad and len(conditions) > 1):
        yield from ("-and-".join(given[:length]) for length in range(1, len(given) + 1))
    yield ("avoid-" if is_bad else "") + _name(conditions, program.templates)


def _given_name(feature: Feature, holds: bool, known: Sequence[Sequence[str]]) -> str:
    """A library gives names with `; suggest: [not] FACT [VALUE...] NAME`."""
    subject = [*(["not"] if not holds else []), feature.relation]
    values = {f"?{slot}": written(value) for slot, value in feature.constants}
    if feature.number or feature.is_count or not feature.move_slot:
        return ""
    for *words, name in filter(None, known):
        name = re.sub(r"\?\w+", lambda found: values.get(found[0], "?"), name)
        fact, constants = words[: len(subject)], words[len(subject) :]
        is_about = fact == subject and set(constants) <= set(values.values())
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


def _sentence(conditions: Sequence[Condition], templates: Mapping[str, Template], verb: str) -> str:
    wanted = [_clause(feature, templates) for feature, holds in conditions if holds]
    excluded = [_clause(feature, templates) for feature, holds in conditions if not holds]
    if not wanted:
        return f"{verb} a move unless {', or '.join(excluded)}."
    sentence = f"{verb} a move when {', and '.join(wanted)}"
    return sentence + (f"; but not when {', nor when '.join(excluded)}." if excluded else ".")


def _listed(feature: Feature) -> str:
    values = ", ".join(f"{slot} {written(value)}" for slot, value in feature.constants)
    return f" ({values})" if values else ""


def _comment_of(relation: str, templates: Mapping[str, Template]) -> str:
    """The first sentence of a template's comment, without its full stop."""
    template = templates.get(relation)
    comment = template.node.items[2] if template and len(template.node.items) > 2 else None
    text = str(constant(comment)) if comment and comment.kind == "string" else ""
    return text.partition(". ")[0].rstrip(".")


def _has_blanks(feature: Feature, templates: Mapping[str, Template]) -> bool:
    """Whether the template's comment is a clause to fill in, such as "This side wins here"."""
    comment = _comment_of(feature.relation.removeprefix(PREFIX), templates).lower()
    return any(f"this {slot}" in comment for slot, _ in feature.constants)


def _clause(feature: Feature, templates: Mapping[str, Template]) -> str:
    """Describe a feature with its template's comment, filling in phrases like `this side`."""
    if feature.number:
        plain = _clause(feature._replace(number=""), templates)
        slot = "number" if feature.width else feature.number
        if feature.extreme:
            return f"{plain}, with the {_EXTREMES[feature.extreme]} {slot} of all"
        return f"{plain}, in proportion to the {slot}"
    if feature.is_count:
        return f"{_clause(feature._replace(is_count=False), templates)}, once for each"
    if feature.is_ahead:
        relation = feature.relation.removeprefix(PREFIX)
        later = Feature(relation, "", feature.constants, width=feature.width)
        return "after it, " + _fact_clause(later, templates, is_ahead=True)
    return _fact_clause(feature, templates)


def _fact_clause(
    feature: Feature, templates: Mapping[str, Template], is_ahead: bool = False
) -> str:
    template = templates.get(feature.relation)
    text = _comment_of(feature.relation, templates)
    rest = []
    for slot, value in feature.constants:
        if f"this {slot}" in text.lower() and value in _SUBJECTS:
            text = re.sub(f"(?i)this {re.escape(slot)}", _SUBJECTS[str(value)], text)
        elif "so many" in text and type(value) is int:
            text = text.replace("so many", str(value))
        else:
            rest.append(written(value) if feature.width else f"{slot} {written(value)}")
    if template:
        for slot, declared in template.slots.items():
            if declared.allowed and slot not in dict(feature.constants):
                text = re.sub(f"(?i)this {re.escape(slot)}", f"either {slot}", text)
    text = text.replace("so many", "any number of")
    details = f" ({', '.join(rest)})" if rest else ""
    text = text if text.startswith("I ") else text[:1].lower() + text[1:]
    if not (feature.move_slot or text):
        return f"there is some {feature.relation}{details}"
    if is_ahead:
        return re.sub(r"\bhere\b", "somewhere", text) + details
    if not feature.move_slot:
        return f"for some move {text}{details}"
    if not text:
        return f"it is marked {feature.relation}{details}"
    if role := role_of(feature, templates):
        return f"it is the {role} of a {feature.relation}{_listed(feature)}"
    return f"it is on {text}{details}" if text.startswith(("a ", "an ")) else text + details


def _advice(
    term: Feature, weights: Sequence[float], templates: Mapping[str, Template]
) -> tuple[str, str]:
    """The name and the sentence of a rule that weighs one trait of the position after a move.

    With two weights, the first is for early in the game.
    """
    relation = term.relation.removeprefix(PREFIX)
    values = (term.number, *dict(term.constants).values())
    owners = [_OWNERS[value] for value in values if value in _OWNERS]
    kinds = [(slot, written(value)) for slot, value in term.constants if value not in _OWNERS]
    early = abs(weights[0])
    late = abs(weights[-1])
    turns = min(weights) < 0 < max(weights)

    if turns and 3 * min(early, late) > max(early, late):
        verb = "time"
    elif sum(weights) > 0:
        verb = "seek"
    else:
        verb = "limit" if owners == ["their"] else "avoid"
    words = [verb, *owners, relation, *(value for _, value in kinds)]
    if term.number not in ("", "lead", *_OWNERS):
        words.append(term.number)

    subject = _comment_of(relation, templates) or relation.replace("-", " ")
    subject = subject[:1].upper() + subject[1:]
    if kinds:
        subject += f" ({', '.join(f'{slot} {value}' for slot, value in kinds)})"
    is_good = (weights[0] if turns else sum(weights)) > 0
    more, less = ("more", "fewer") if is_good else ("fewer", "more")
    if term.number == "lead":
        advice = f"have {more} than they have"
    elif owners:
        advice = f"{'have' if owners == ['my'] else 'leave them'} {more}"
    elif term.number:
        advice = f"aim for {'a high' if is_good else 'a low'} {term.number}"
    else:
        advice = "seek this" if is_good else "avoid this"
    if turns:
        later = less if owners or term.number == "lead" else "the opposite"
        advice += f" early on, but {later} later"
    elif max(early, late) > 2 * min(early, late):
        advice += f", above all {'early' if early > late else 'late'} in the game"
    return re.sub(r"\W+", "-", " ".join(words)), f"{subject}: {advice}."
