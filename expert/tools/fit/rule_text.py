"""Name suggested rules, and write them in the style of the shipped files."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import chain
from itertools import count as numbers_from
from typing import NamedTuple

from expert.language.directives import directives
from expert.language.lookahead import PREFIX
from expert.language.program import Program
from expert.language.syntax.constructs import Template
from expert.language.syntax.values import Text, written
from expert.support.text import count
from expert.tools.fit.features import Condition, Feature
from expert.tools.fit.selection import Period
from expert.tools.fit.sentences import EXTREMES, OWNERS, role_of, sentence_for


class Rule(NamedTuple):
    name: str
    sentence: str
    salience: int
    patterns: list[str]
    weights: Sequence[float] = ()  # If there are two, the weight slides from one to the other.
    factor: str = ""  # The variable by which the weight is multiplied.
    verb: str = "choose"
    period: Period | None = None


def write_rule(
    conditions: Sequence[Condition],
    weights: Sequence[float],
    *,
    salience: int,
    program: Program,
    taken: Container[str],
    binder: str = "",
    period: Period | None = None,
) -> Rule:
    """A `prefer` rule, or without weights a `choose` rule. `binder` gives it each legal move."""
    conditions = sorted(conditions, key=lambda each: (not each[1], not each[0].move_slot))
    patterns = [_pattern(feature, holds, bool(weights)) for feature, holds in conditions]
    (first, _), *others = conditions
    is_trait = first.is_term and first.is_ahead and first.width is None and not others
    if is_trait:
        names = [_trait_name(first, weights)]
    else:
        names = list(_names(conditions, program, is_bad=sum(weights) < 0))
        patterns.insert(0, binder)  # The pattern of a trait gives the move itself.
    if period:
        when = "early" if period.is_early else "late"
        names = [f"{name}-{when}" for name in names]
        test = f"({'<' if period.is_early else '>'} ?progress {period.turn})"
        patterns.insert(0, f"(phase (progress ?progress&:{test}))")
    return Rule(
        name=unused_name(names, taken),
        sentence=sentence_for(conditions, weights, program.templates, period),
        salience=salience,
        patterns=patterns,
        weights=weights,
        factor="".join(feature.factor for feature, _ in conditions),
        verb="prefer" if weights else "choose",
        period=period,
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
    if period := rule.period:
        distance = f"{period.turn} ?progress" if period.is_early else f"?progress {period.turn}"
        amount = f"(* (- {distance}) {amount})"
        amount = f"(round {amount})" if type(_rounded(rule.weights)[0]) is int else amount
    if rule.factor:
        amount = f"(* {rule.factor} {amount})"
    return f"({rule.verb} ?move {amount})"


def _rounded(weights: Sequence[float]) -> list[float]:
    short = [float(f"{each:.2g}") for each in weights]
    return list(map(round, short)) if max(map(abs, short)) >= 8 else short


def _marked_global(rule: Rule) -> str:
    """The range keeps the sign, and so the sentence."""
    weights = _rounded(rule.weights)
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


def _name(conditions: Sequence[Condition], templates: Mapping[str, Template]) -> str:
    words = []
    for feature, holds in conditions:
        owners = [OWNERS[str(v)] for _, v in feature.constants if v in OWNERS]
        others = [
            str(value) if isinstance(value, str) or feature.width else f"{slot}-{value}"
            for slot, value in feature.constants
            if value not in OWNERS
        ]
        connective = (
            ("and" if holds else "not") if feature.move_slot else ("if" if holds else "unless")
        )
        words += [connective, *owners, feature.relation, *others, role_of(feature, templates)]
        words += [EXTREMES.get(feature.extreme, ""), feature.number]
    name = re.sub(r"[^\w]+", "-", " ".join(words)).strip("-").removeprefix("and-")
    return name if name[:1].isalpha() else f"rule-{name}"


def _trait_name(term: Feature, weights: Sequence[float]) -> str:
    """The name of a rule that weighs one trait of the position after a move."""
    values = (term.number, *dict(term.constants).values())
    owners = [OWNERS[value] for value in values if value in OWNERS]
    kinds = [written(value) for _, value in term.constants if value not in OWNERS]
    against = "limit" if owners == ["their"] else "avoid"
    verb = "seek" if sum(weights) > 0 else against
    words = [verb, *owners, term.relation.removeprefix(PREFIX), *kinds]
    if term.number not in ("", "lead", *OWNERS):
        words.append(term.number)
    return re.sub(r"\W+", "-", " ".join(words))
