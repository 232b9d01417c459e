"""The numbers that the facts after a move give, and the rules that weigh them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from expert.lab.suggest.vocabulary import Feature
from expert.lab.suggest.wording import comment_of
from expert.language.lookahead import PREFIX
from expert.language.syntax.constructs import Template
from expert.language.syntax.values import Fact, Value, written

_MOST_KINDS = 8  # A slot with more values than this, such as a square, does not tell facts apart.
_OWNERS = {"me": "my", "mine": "my", "them": "their", "theirs": "their"}


class Terms:
    """A term is a number in some facts, summed, or else the count of those facts."""

    def __init__(self, sample: Iterable[Fact]) -> None:
        """The facts lack their move. The sample shows which slots tell kinds of fact apart."""
        values: dict[str, dict[str, set[Value]]] = defaultdict(lambda: defaultdict(set))
        for fact in set(sample):
            for slot, value in zip(fact.slots or (), fact.values):
                values[fact.relation][slot].add(value)
        self._ignored, self._labels = set[tuple[str, str]](), set[tuple[str, str]]()
        for relation, slots in values.items():
            numbers = [s for s, own in slots.items() if all(type(v) in (int, float) for v in own)]
            for slot, own in slots.items():
                if slot not in numbers and len(own) > _MOST_KINDS:
                    self._ignored.add((relation, slot))
                elif numbers == [slot] and len(own) <= _MOST_KINDS // 2 and len(slots) > 1:
                    self._labels.add((relation, slot))  # Such as the length of a line.
        self.features: dict[Feature, int] = {}  # Each has a column.
        self._amounts: dict[Fact, list[tuple[int, float]]] = {}

    def row(self, facts: Sequence[Fact]) -> dict[int, float]:
        row = Counter[int]()
        for fact in facts:
            if fact not in self._amounts:
                self._amounts[fact] = self._amounts_of(fact)
            for column, amount in self._amounts[fact]:
                row[column] += amount  # type: ignore[assignment]
        return dict(row)

    def matrix(self, rows: Sequence[Mapping[int, float]]) -> NDArray[np.float32]:
        matrix = np.zeros((len(rows), len(self.features)), np.float32)
        numbers = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
        columns = np.fromiter((column for row in rows for column in row), int)
        matrix[numbers, columns] = [amount for row in rows for amount in row.values()]
        return matrix

    def _amounts_of(self, fact: Fact) -> list[tuple[int, float]]:
        constants, numbers = [], dict[str, float]()
        for slot, value in zip(fact.slots or (), fact.values):
            if isinstance(value, int | float) and (fact.relation, slot) not in self._labels:
                numbers[slot] = value
            elif (fact.relation, slot) not in self._ignored:
                constants.append((slot, value))
        counted = Feature(fact.relation, "move", tuple(constants), is_ahead=True, is_count=True)
        terms = {counted._replace(number=slot, is_count=False): n for slot, n in numbers.items()}
        return [
            (self.features.setdefault(feature, len(self.features)), amount)
            for feature, amount in (terms or {counted: 1}).items()
        ]


def without_move_and_lists(fact: Fact) -> Fact:
    pairs = [
        (slot, value)
        for slot, value in zip(fact.slots or (), fact.values)
        if slot != "move" and type(value) is not tuple
    ]
    return Fact(fact.relation, tuple([s for s, _ in pairs]), tuple([v for _, v in pairs]))


def describe(
    term: Feature, weights: Sequence[float], templates: Mapping[str, Template]
) -> tuple[str, str]:
    """A name and a comment. With two weights, the first is for early in the game."""
    relation, is_good = term.relation.removeprefix(PREFIX), sum(weights) > 0
    owners = [
        _OWNERS[word] for word in (term.number, *dict(term.constants).values()) if word in _OWNERS
    ]
    kinds = [(slot, written(value)) for slot, value in term.constants if value not in _OWNERS]
    words = [value for _, value in kinds]
    words += [term.number] * (term.number not in ("", "lead", *_OWNERS))
    verb = "seek" if is_good else "limit" if owners == ["their"] else "avoid"
    turns = min(weights) < 0 < max(weights) and 3 * min(map(abs, weights)) > max(map(abs, weights))
    if turns:
        verb, is_good = "time", weights[0] > 0
    name = re.sub(r"\W+", "-", " ".join([verb, *owners, relation, *words]))
    subject = comment_of(relation, templates) or relation.replace("-", " ")
    details = ", ".join(f"{slot} {value}" for slot, value in kinds)
    subject = subject[:1].upper() + subject[1:] + f" ({details})" * bool(details)
    more, less = ("more", "fewer") if is_good else ("fewer", "more")
    if term.number == "lead":
        advice = f"have {more} than they have"
    elif owners:
        advice = f"{'have' if owners == ['my'] else 'leave them'} {more}"
    else:
        advice = (
            f"aim for {'a high' if is_good else 'a low'} {term.number}"
            if term.number
            else f"{verb} this"
        )
    early, late = abs(weights[0]), abs(weights[-1])
    if turns:
        advice += f" early on, but {less} later"
    elif max(early, late) > 2 * min(early, late):
        advice += f", above all {'early' if early > late else 'late'} in the game"
    return name, f"{subject}: {advice}."
