"""The numbers that the facts after a move give, and the few of them that tell moves apart."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from expert.lab.fitting.afterstate_values import Floats
from expert.lab.suggest.rule_text import comment_of
from expert.lab.suggest.vocabulary import Feature
from expert.language.lookahead import PREFIX
from expert.language.syntax.constructs import Template
from expert.language.syntax.values import Fact, Value, written

_MOST_KINDS = 8  # A slot with more values than this, such as a square, does not tell facts apart.
_OWNERS = {"me": "my", "mine": "my", "them": "their", "theirs": "their"}
_LEAST_GAIN = 0.004  # The share of the differences that a second weight must account for.
_LEAST_CHANGED = 0.01  # The share of the positions in which a rule must change the move.
_POINTS = 1000  # The priority of one unit of value.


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
    words += [term.number] if term.number not in ("", "lead", *_OWNERS) else []
    verb = "seek" if is_good else "limit" if owners == ["their"] else "avoid"
    turns = min(weights) < 0 < max(weights)
    if turns:
        is_good = weights[0] > 0
        verb = "time" if 3 * min(map(abs, weights)) > max(map(abs, weights)) else verb
    name = re.sub(r"\W+", "-", " ".join([verb, *owners, relation, *words]))
    subject = comment_of(relation, templates) or relation.replace("-", " ")
    details = ", ".join(f"{slot} {value}" for slot, value in kinds)
    subject = subject[:1].upper() + subject[1:] + (f" ({details})" if details else "")
    more, less = ("more", "fewer") if is_good else ("fewer", "more")
    if term.number == "lead":
        advice = f"have {more} than they have"
    elif owners:
        advice = f"{'have' if owners == ['my'] else 'leave them'} {more}"
    else:
        advice = (
            f"aim for {'a high' if is_good else 'a low'} {term.number}"
            if term.number
            else f"{'seek' if is_good else 'avoid'} this"
        )
    early, late = abs(weights[0]), abs(weights[-1])
    if turns:
        advice += (
            f" early on, but {less if owners or term.number == 'lead' else 'the opposite'} later"
        )
    elif max(early, late) > 2 * min(early, late):
        advice += f", above all {'early' if early > late else 'late'} in the game"
    return name, f"{subject}: {advice}."


class Selection:
    """The columns are the terms, the terms times the game's progress, and the old priority."""

    def __init__(self, columns: Floats, target: Floats, sizes: Any, ease: Floats) -> None:
        """`sizes` are the numbers of rows in each position. `ease` favours readable terms."""
        self._columns, self._ease, self._count = columns, ease, len(ease)
        self._gram, self._target = columns.T @ columns, columns.T @ target
        self._least = _LEAST_GAIN * float(target @ target)
        self._has_place = np.arange(sizes.max()) < sizes[:, None]

    def terms(self, most: int) -> Iterator[tuple[int, list[float], int]]:
        """Each term, with its weights, and the number of positions in which it changes the move."""
        old, size = 2 * self._count, self._count
        chosen, unused = [old], set(range(size))
        while unused and len(chosen) < 2 * most:
            fit = self._fit(chosen)[1]
            gains = {
                n: (self._fit([*chosen, n, size + n])[1] - fit) * self._ease[n] for n in unused
            }
            term = max(gains, key=gains.__getitem__)
            if gains[term] <= self._least / 4:
                break
            unused.remove(term)
            chosen += [term, size + term]
        for column in [each for each in chosen if size <= each < old]:
            constant = [each for each in chosen if each != column]
            if self._fit(chosen)[1] - self._fit(constant)[1] <= self._least:
                chosen = constant
        while changed := self._changes(chosen):
            idle = min(changed, key=changed.__getitem__)
            if changed[idle] >= _LEAST_CHANGED * len(self._has_place):
                break
            chosen = [each for each in chosen if each not in (idle, size + idle)]
        weights = dict(zip(chosen, self._fit(chosen)[0].tolist()))
        scale = 1 / weights[old] if weights[old] > 0 else _POINTS
        if self._gram[old, old] and weights[old] <= 0:  # The old priorities should not prevail.
            scale = max(scale, 10 * np.sqrt(self._gram[old, old] * _LEAST_GAIN / self._least))
        for term in sorted(changed, key=changed.__getitem__, reverse=True):
            late = [weights[term] + weights[size + term]] if size + term in weights else []
            yield term, [scale * each for each in (weights[term], *late)], changed[term]

    def _fit(self, chosen: list[int]) -> tuple[Any, float]:
        """The weights of these columns, and how much they account for."""
        gram = self._gram[np.ix_(chosen, chosen)]
        weights = np.linalg.solve(
            gram + np.diag(1e-4 * gram.diagonal() + 1e-9), self._target[chosen]
        )
        return weights, float(weights @ self._target[chosen])

    def _changes(self, chosen: list[int]) -> dict[int, int]:
        """For each term, in how many positions the best moves are others without it."""
        parts = self._columns[:, chosen] * self._fit(chosen)[0]

        def best(left_out: int) -> Any:
            kept = [column not in (left_out, left_out + self._count) for column in chosen]
            scores = np.full(self._has_place.shape, -np.inf)
            scores[self._has_place] = parts[:, kept].sum(axis=1).round(9)
            return scores == scores.max(axis=1, keepdims=True)

        with_all = best(-1 - self._count)
        terms = (each for each in chosen if each < self._count)
        return {term: int((best(term) != with_all).any(axis=1).sum()) for term in terms}
