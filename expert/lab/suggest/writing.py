"""Write suggested rules in the style of the shipped rule files."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from expert.lab.suggest.vocabulary import Feature
from expert.language.constructs import Template
from expert.language.values import Text, constant, written
from expert.support.errors import UsageError
from expert.support.files import exists, is_rule_file, read_text
from expert.support.overwriting import check_new, check_writable
from expert.support.text import count

FIRST_LINE = "; Written by expert suggest, which will replace any file that begins with this line."
Condition = tuple[Feature, bool]  # The flag is False for a negated feature.
_SUBJECTS = {"me": "I", "them": "the opponent"}
_OWNERS = {"me": "my", "them": "their"}


class Rule(NamedTuple):
    name: str
    sentence: str
    salience: int
    patterns: list[str]


def check_replaceable(out: Path) -> None:
    """Raise an error unless the file is new, empty or an earlier suggestion."""
    if not is_rule_file(out):
        raise UsageError(f"--out is a .clp file, and {out} is not")
    old = read_text(out) if exists(out) else ""
    (check_new if old and not old.startswith(FIRST_LINE) else check_writable)(out)


def make_rules(
    conjunctions: Sequence[Sequence[Condition]],
    saliences: Sequence[int],
    binder: Feature,
    templates: Mapping[str, Template],
    taken: Collection[str],
) -> list[Rule]:
    rules, names = [], set(taken)
    for conditions, salience in zip(conjunctions, saliences):
        ordered = sorted(conditions, key=lambda each: (not each[1], not each[0].move_slot))
        name = stem = _name(ordered, templates)
        while name in names:
            name = f"{stem}-{sum(each.startswith(stem) for each in names) + 1}"
        names.add(name)
        patterns = [f.pattern() if holds else f"(not {f.pattern()})" for f, holds in ordered]
        rules.append(
            Rule(name, _sentence(ordered, templates), salience, [binder.pattern(), *patterns])
        )
    return rules


def as_source(header: str, rules: Sequence[Rule], decided: Mapping[str, int], out_of: int) -> str:
    blocks = [header]
    for rule in rules:
        lines = [f"(declare (salience {rule.salience}))", *rule.patterns, "=>", "(choose ?move))"]
        blocks.append(
            f"; Decides {decided.get(rule.name, 0):,} of {count(out_of, 'position')}.\n"
            f"(defrule {rule.name} {written(Text(rule.sentence))}\n"
            + "".join(f"   {line}\n" for line in lines)
        )
    return "\n".join(blocks)


def role_of(feature: Feature, templates: Mapping[str, Template]) -> str:
    """Return the slot that holds the move, or "" if that is the fact's main slot."""
    template = templates.get(feature.relation)
    slots = [s.name for s in template.slots.values() if not s.allowed] if template else []
    is_plain = not slots or feature.in_multislot or feature.move_slot in ("", slots[0])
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
    name = re.sub(r"[^\w]+", "-", " ".join(words)).strip("-").removeprefix("and-")
    return name if name[:1].isalpha() else f"rule-{name}"


def _sentence(conditions: Sequence[Condition], templates: Mapping[str, Template]) -> str:
    wanted = [_clause(feature, templates) for feature, holds in conditions if holds]
    excluded = [_clause(feature, templates) for feature, holds in conditions if not holds]
    sentence = f"Play a move when {', and '.join(wanted)}" if wanted else "Play any move"
    return sentence + (f"; but not when {', nor when '.join(excluded)}." if excluded else ".")


def _listed(feature: Feature) -> str:
    values = ", ".join(f"{slot} {written(value)}" for slot, value in feature.constants)
    return f" ({values})" if values else ""


def _clause(feature: Feature, templates: Mapping[str, Template]) -> str:
    """Describe a feature with its template's comment, filling in phrases like `this side`."""
    template = templates.get(feature.relation)
    comment = template.node.items[2] if template and len(template.node.items) > 2 else None
    text = str(constant(comment)) if comment and comment.kind == "string" else ""
    text, rest = text.partition(". ")[0].rstrip("."), []
    for slot, value in feature.constants:
        if f"this {slot}" in text.lower() and value in _SUBJECTS:
            text = re.sub(f"(?i)this {re.escape(slot)}", _SUBJECTS[str(value)], text)
        else:
            rest.append(written(value) if feature.width else f"{slot} {written(value)}")
    for slot in template.slots if template else ():
        if template and template.slots[slot].allowed and slot not in dict(feature.constants):
            text = re.sub(f"(?i)this {re.escape(slot)}", f"either {slot}", text)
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
