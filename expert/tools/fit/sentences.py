"""Word a suggested rule as a player would. All that it knows of a game is the templates' comments.

The first sentence of a comment is a clause, such as "This side would win here", or names things,
such as "Pieces of this kind". The values that a rule asks for fill blanks like `this side`.
"""

import re
from collections.abc import Mapping, Sequence

from expert.language.lookahead import PREFIX
from expert.language.syntax.constructs import Template
from expert.language.syntax.values import Value, constant, written
from expert.support.text import listed
from expert.tools.fit.features import Condition, Feature
from expert.tools.fit.selection import Period

Templates = Mapping[str, Template]
OWNERS = {"me": "my", "mine": "my", "them": "their", "theirs": "their"}
EXTREMES = {">": "highest", "<": "lowest"}
_SUBJECTS = {"me": "I", "them": "the opponent"}
_VERBS_AFTER_I = {"is": "am", "has": "have", "does": "do"}
_AFTERWARDS = "afterwards "
_CLAUSE = re.compile(r"(an?|the|it|this|there|i|they|my|their) ", re.IGNORECASE)


def sentence_for(
    conditions: Sequence[Condition],
    weights: Sequence[float],
    templates: Templates,
    period: Period | None = None,
) -> str:
    """Without weights the rule chooses. Two have one sign, and the first is for the start."""
    if not weights:
        return f"{_advice(conditions, None, templates)}."
    advice = _advice(conditions, sum(weights) >= 0, templates)
    if period:
        return f"{_when(period)}, {advice[0].lower()}{advice[1:]}."
    early = abs(weights[0])
    late = abs(weights[-1])
    if max(early, late) > 2 * min(early, late):
        advice += f", above all {'early' if early > late else 'late'} in the game"
    return f"{advice}."


def _when(period: Period) -> str:
    if period.is_early:
        return "Early in the game" if period.turn < 2 / 3 else "Until the ending"
    return "Late in the game" if period.turn > 1 / 3 else "After the first moves"


def role_of(feature: Feature, templates: Templates) -> str:
    """Return the slot that holds the move, or "" if that is the fact's main slot."""
    main = _main_slot(templates.get(feature.relation))
    is_plain = not main or feature.in_multislot or feature.move_slot in ("", main)
    return "" if is_plain or feature.is_ahead else feature.move_slot


def _main_slot(template: Template | None) -> str:
    slots = template.slots.values() if template else ()
    return next((slot.name for slot in slots if not slot.allowed), "")


def _advice(conditions: Sequence[Condition], is_good: bool | None, templates: Templates) -> str:
    (first, _), *others = conditions
    is_aim = first.is_ahead and first.factor and not others
    if is_aim and (aim := _aim(first, bool(is_good), templates)):
        return aim
    verb = "Play" if is_good is None else "Favour" if is_good else "Think less of"
    wanted = [_clause(feature, templates) for feature, holds in conditions if holds]
    excluded = [_clause(feature, templates) for feature, holds in conditions if not holds]
    if not wanted:
        text = f"unless {', or '.join(excluded)}"
    else:
        text = _introduced(wanted[0]) + "".join(f", and {each}" for each in wanted[1:])
        text += f", but not if {', or if '.join(excluded)}" if excluded else ""
    return f"{verb} a move " + re.sub(r"\bhere\b", "there", text)


def _introduced(clause: str) -> str:
    if clause.startswith(_AFTERWARDS):
        return f"after which {clause.removeprefix(_AFTERWARDS)}"
    placed, count = re.subn(r" here\b", "", clause, count=1)
    return f"where {placed}" if count else f"when {clause}"


def _aim(term: Feature, is_good: bool, templates: Templates) -> str:
    """The advice for a number in the position after a move, unless its comment is a clause."""
    relation = term.relation.removeprefix(PREFIX)
    comment = _comment_of(relation, templates).removeprefix("how many ")
    things, details = _filled(comment or _words(relation), term, templates.get(relation))
    verb = "Allow them" if OWNERS.get(term.number) == "their" else "Aim for"
    if term.number in OWNERS and things.startswith(("a ", "an ")):
        return f"{verb} {'more' if is_good else 'less'} of each {things.partition(' ')[2]}{details}"
    if _CLAUSE.match(comment):
        return ""
    more = "more" if is_good else "fewer"
    if term.number == "lead":
        return f"Aim for {more} {things}{details} than they have"
    if term.number in OWNERS:
        return f"{verb} {more} {things}{details}"
    higher = "higher" if is_good else "lower"
    if comment:
        return f"Aim for {things}{details}{',' if details else ''} with a {higher} {_slot(term)}"
    number = "" if term.width else f" {_slot(term)}"
    return f"Aim for a {higher} {things}{number}{details}"


def _clause(feature: Feature, templates: Templates) -> str:
    clause = _fact_clause(feature, templates)
    clause = _AFTERWARDS + clause if feature.is_ahead else clause
    slot = _slot(feature)
    if "so many" in clause and feature.extreme:
        return clause.replace("so many", "the most" if feature.extreme == ">" else "the fewest")
    if "so many" in clause and feature.number:
        return clause.replace("so many", "many")
    clause = re.sub("so many( of)?", "any number of", clause)
    if feature.extreme:
        return f"{clause}, with the {EXTREMES[feature.extreme]} {slot} of all"
    if feature.number in OWNERS:
        return f"{clause}, the more so the more of it is {slot}"
    if feature.number:
        return f"{clause}, the more so the higher the {slot}"
    template = templates.get(feature.relation.removeprefix(PREFIX))
    fixed = len(feature.constants) + (not feature.is_ahead and not feature.in_multislot)
    is_single = template and len(template.slots) <= fixed
    return f"{clause}, once for each" if feature.is_count and not is_single else clause


def _fact_clause(feature: Feature, templates: Templates) -> str:
    relation = feature.relation.removeprefix(PREFIX) if feature.is_ahead else feature.relation
    template = templates.get(relation)
    comment = _comment_of(relation, templates).removeprefix("how many ")
    is_of_move = bool(feature.move_slot) and not feature.is_ahead
    if role := role_of(feature, templates):
        name, details = _filled(_words(relation), feature, None)
        return f"it is the {_words(role)} of {_with_article(name)}{details}"
    text, details = _filled(comment or _words(relation), feature, template)
    if not comment:
        said = f"it is marked {text}" if is_of_move else f"there is {_with_article(text)}"
    elif text.startswith(("a ", "an ")):
        said = f"it is on {text}" if is_of_move else f"there is {text}"
    elif not _CLAUSE.match(comment):
        if not is_of_move and (counted := _counted(comment, feature, template)):
            return counted
        said = f"it is among the {text}" if is_of_move else f"there are {text}"
    elif is_of_move:
        said = text
    else:
        said = re.sub(r"\bhere\b", "somewhere", re.sub(r"\bhere, (on [^,]*),", r"\1", text))
        if main := _main_slot(template):
            said = re.sub(rf"^(it|the {re.escape(main)})\b", f"some {_words(main)}", said)
    return said + details


def _counted(comment: str, feature: Feature, template: Template | None) -> str:
    """How many of the things each side has, if the feature says so."""
    counts = {slot: value for slot, value in feature.constants if slot in (*OWNERS, "lead")}
    kinds = tuple(each for each in feature.constants if each[0] not in counts)
    things = "".join(_filled(comment, feature._replace(constants=kinds), template))
    clauses = []
    for slot, number in counts.items():
        if slot != "lead":
            clauses.append(
                f"{'I' if OWNERS[slot] == 'my' else 'they'} have {number or 'no'} {things}"
            )
        else:
            clauses.append(f"my lead in {things} is {number}")
    return " and ".join(clauses)


def _filled(text: str, feature: Feature, template: Template | None) -> tuple[str, str]:
    """The text with the feature's values in its blanks, and words for those that have no blank."""
    side = ""
    shares = []
    others = []
    for slot, value in feature.constants:
        filled = _with_value(text, slot, value)
        if filled == text and slot == _main_slot(template):
            filled = re.sub(r"\bhere\b", f"on {written(value)}", text)
        if filled != text:
            text = filled
        elif value in _SUBJECTS:
            side += " for me" if value == "me" else " for the opponent"
        elif feature.width:  # An ordered fact reads best as it is written.
            side += f" {written(value)}"
        elif slot in OWNERS:
            shares.append(f"{written(value) if value else 'none'} of {slot}")
        else:
            others.append(f"the {_words(slot)} is {written(value)}")
    for slot in template.slots if template else ():
        name = re.escape(_words(slot))
        text = re.sub(rf" of this {name}\b(?!')|,? \w+ these {name}\b|, on this {name},", "", text)
        text = re.sub(rf"\bthis {name}\b", f"either {_words(slot)}", text)
    details = side + (f" with {listed(shares)}" if shares else "")
    return text, details + (f", where {listed(others)}" if others else "")


def _with_value(text: str, slot: str, value: Value) -> str:
    name = re.escape(_words(slot))
    word = written(value)
    if value in _SUBJECTS:
        text = re.sub(rf"\bthis {name}'s", OWNERS[str(value)], text)
        text = re.sub(rf"\bthis {name}\b", _SUBJECTS[str(value)], text)
        return re.sub(r"\bI (is|has|does)\b", lambda found: f"I {_VERBS_AFTER_I[found[1]]}", text)
    if type(value) is int and "so many" in text and slot not in OWNERS:
        if value == 1 and "so many of" not in text:
            text = re.sub(r"(so many [\w ]*?\w)s\b", r"\1", text)
        return text.replace("so many", str(value or "no"))
    if type(value) is not str:
        return text
    if re.fullmatch(r"[a-z]{3,}(-[a-z]+)*", value):  # "Pieces of this kind" are kings.
        text = re.sub(rf"^an? \w+ of this {name}\b", _with_article(word), text)
        text = re.sub(rf"^\w+ of this {name}\b", _plural(word), text)
    fills = {
        f"of this {_words(slot)}": f"of the {_words(slot)} {word}",
        f"this {_words(slot)}": _with_article(f"{word} {_words(slot)}"),
        f"these {_words(slot)}": f"{word} {_words(slot).removesuffix('s' * (word == 'one'))}",
    }
    for blank, fill in fills.items():
        text = text.replace(blank, fill)
    return text


def _comment_of(relation: str, templates: Templates) -> str:
    """The first sentence of a template's comment, as it would stand inside another."""
    template = templates.get(relation)
    comment = template.node.items[2] if template and len(template.node.items) > 2 else None
    text = str(constant(comment)) if comment and comment.kind == "string" else ""
    text = text.partition(". ")[0].rstrip(".")
    return text if text.startswith("I ") else text[:1].lower() + text[1:]


def _slot(term: Feature) -> str:
    return "number" if term.width else _words(term.number)


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])[-_](?=[a-z])", " ", name)


def _with_article(noun: str) -> str:
    return f"{'an' if noun.startswith(tuple('aeiou')) else 'a'} {noun}"


def _plural(noun: str) -> str:
    for ending, plural in ("man$", "men"), ("(?<=[^aeiou])y$", "ies"), ("(s|x|ch|sh)$", r"\1es"):
        if re.search(ending, noun):
            return re.sub(ending, plural, noun)
    return f"{noun}s"
