"""Turn facts into features: conditions, which hold for a move or not, and terms, which are numbers.

`Terms` finds the numbers in facts, for labels and for self-play alike. `Vocabulary` finds which
move a fact is about, and adds the conditions.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import combinations, islice, product
from typing import NamedTuple

from expert.games.game_facts import MoveNames
from expert.language.syntax.values import Fact, Value, fields, written

_MAX_CONSTANTS = 2
_MAX_VALUES = 17  # A slot with more values than this gives no constants.
_MOVE_SLOT_COVERAGE = 0.6
_MOST_KINDS = 8  # A slot with more values than this, such as a square, does not tell terms apart.
_POSITIONS_CHECKED = 300
Slot = tuple[str, str]  # This is a relation and a slot name, or an ordered field's number.
_SlotValues = dict[Slot, set[Value]]


class Feature(NamedTuple):
    """A fact pattern. Without a `move_slot`, it holds for all of a position's moves or none."""

    relation: str
    move_slot: str
    constants: tuple[tuple[str, Value], ...]
    in_multislot: bool = False
    width: int | None = None  # An ordered fact has this many fields.
    is_ahead: bool = False  # It is about the position after the move.
    variable: str = "?move"  # This stands for the move in `move_slot`.
    number: str = ""  # A slot whose numbers are summed, or compared if there is an `extreme`.
    extreme: str = ""  # With > it holds if no such fact has a greater number, and with < a smaller.
    is_count: bool = False  # Whether the matching facts are counted.

    @property
    def is_term(self) -> bool:
        return self.is_count or bool(self.factor)

    @property
    def factor(self) -> str:
        """The variable that holds its number, if a weight is multiplied by that."""
        return "" if self.extreme or not self.number else self._number_variable

    @property
    def _number_variable(self) -> str:
        name = self.number if self.width is None else "number"
        words = [self.relation, *(written(v) for _, v in self.constants)] if self.extreme else []
        return "?" + re.sub(r"\W+", "-", " ".join([*words, name]))

    def pattern(self) -> str:
        terms = {slot: written(value) for slot, value in self.constants}
        move = f"$? {self.variable} $?" if self.in_multislot else self.variable
        move_field = {self.move_slot: move} if self.move_slot else {}
        if not self.number:
            return self._pattern(terms | move_field if not self.is_count else move_field | terms)
        variable = self._number_variable
        if not self.extreme:
            return self._pattern(move_field | terms | {self.number: f"{variable}&~0"})
        rival = self._pattern(terms | {self.number: f"?other&:({self.extreme} ?other {variable})"})
        return f"(and {self._pattern(move_field | terms | {self.number: variable})} (not {rival}))"

    def _pattern(self, terms: Mapping[str, str]) -> str:
        if self.width is None:
            parts = [f"({slot} {term})" for slot, term in terms.items()]
        else:
            parts = [terms.get(str(index), "?") for index in range(self.width)]
        return f"({' '.join([self.relation, *parts])})"


Condition = tuple[Feature, bool]  # The flag is False for a negated feature.
_CANDIDATE = Feature("candidate", "move", ())
# A fact gives features to the position, and to each of its words that may name a move.
_FactFeatures = tuple[set[Feature], list[tuple[Slot, Value, set[Feature]]]]


class Terms:
    """A term is a number in the facts of one kind, summed, or else the count of those facts."""

    def __init__(self, sample: Iterable[Fact], move_slots: Collection[Slot] = ()) -> None:
        """The sample shows which slots tell kinds of fact apart."""
        self._ignored = set(move_slots)
        self._numeric_kinds: set[Slot] = set()  # Such as the length of a line.
        self._cache: dict[Fact, dict[Feature, float]] = {}
        values: dict[str, dict[str, set[Value]]] = defaultdict(lambda: defaultdict(set))
        for fact in set(sample):
            for slot, value in self._usable(fact):
                values[fact.relation][slot].add(value)
        for relation, slots in values.items():
            numbers = [
                slot for slot, slot_values in slots.items() if all(map(_is_number, slot_values))
            ]
            for slot, slot_values in slots.items():
                if slot not in numbers and len(slot_values) > _MOST_KINDS:
                    self._ignored.add((relation, slot))
                elif numbers == [slot] and len(slot_values) <= _MOST_KINDS // 2 and len(slots) > 1:
                    self._numeric_kinds.add((relation, slot))

    def of(self, fact: Fact) -> dict[Feature, float]:
        """What the fact adds to each term. The features do not name a move yet."""
        if fact not in self._cache:  # The same few facts come in most positions.
            constants = []
            numbers: dict[str, float] = {}
            for slot, value in self._usable(fact):
                is_kind = (fact.relation, slot) in self._numeric_kinds
                if isinstance(value, int | float) and not is_kind:
                    numbers[slot] = value
                else:
                    constants.append((slot, value))
            kind = Feature(fact.relation, "", tuple(constants), width=_width(fact))
            terms = {kind._replace(number=slot): number for slot, number in numbers.items()}
            self._cache[fact] = terms or {kind._replace(is_count=True): 1}
        return self._cache[fact]

    def _usable(self, fact: Fact) -> Iterator[tuple[str, Value]]:
        for slot, value in _slots(fact).items():
            if (fact.relation, slot) not in self._ignored and _is_plain(slot, value):
                yield slot, value


class PositionFacts(NamedTuple):
    """One position, as the rules see it."""

    facts: Sequence[Fact]
    moves: Sequence[str]
    names: MoveNames


class Vocabulary:
    """The features that the facts of some positions provide.

    A move may have several names, such as its column and its square. If some fact gives both, rules
    use both. Otherwise they use the kind of name that most slots use. `binder` is the pattern that
    gives each legal move to a rule.
    """

    def __init__(self, positions: Sequence[PositionFacts], ahead: Collection[str] = ()) -> None:
        """`ahead` are the `after-` relations. Their first slot is the move."""
        self._ahead = ahead
        self._feature_cache: dict[Fact, _FactFeatures] = {}
        self._term_cache: dict[Fact, list[tuple[Feature, Value, float]]] = {}
        values, naming = _slot_values(positions)
        self._choices = {slot: len(found) for slot, found in values.items()}
        slots = _naming_slots(values, naming)
        later = {slot for slot in slots if slot[0] in ahead}
        own_later = {slot for slot in values if slot[0] in ahead and slot[1] in ("move", "0")}
        slots |= own_later
        by_own = {slot for slot in slots if naming[slot] <= naming["candidate", "move"]}
        self._constant_slots = {
            slot for slot, found in values.items() if len(found) <= _MAX_VALUES
        } - slots
        self._terms = Terms((fact for each in positions for fact in each.facts), slots)
        self._variables: dict[Slot, str] = {}
        if link := _link(positions, by_own - later, slots - by_own - later):
            relation, move, other = link
            self._move_slots = slots - later | own_later
            self._variables = dict.fromkeys(slots - by_own - later, f"?{other}")
            self.binder = f"({relation} ({move} ?move) ({other} ?{other}))"
            return
        self._move_slots = slots - by_own
        has_other_name = not ahead and len(slots - by_own) > len(by_own)
        binders = self._always_true(positions) if has_other_name else set()
        if not binders:
            self._move_slots = by_own - later | own_later
            self._term_cache.clear()
        self.binder = min(binders, key=complexity, default=_CANDIDATE).pattern()

    def conditions(self, position: PositionFacts) -> dict[str, set[Feature]]:
        """For each move, the conditions that hold."""
        found: dict[str, set[Feature]] = {move: set() for move in position.moves}
        of_position: set[Feature] = set()
        for fact in position.facts:
            if fact not in self._feature_cache:  # The same few facts come in most positions.
                self._feature_cache[fact] = self._features_of(fact)
            general, by_word = self._feature_cache[fact]
            of_position |= general
            for slot, word, features in by_word:
                if slot in self._move_slots and (move := position.names.get((word,))) in found:
                    found[move] |= features
        for term, pairs in self._amounts(position).items():
            if term.is_count:
                continue
            numbers = [number for _, number in pairs]
            for extreme, top in (">", max(numbers)), ("<", min(numbers)):
                for move, number in pairs:
                    if number == top and move in found:
                        found[move].add(term._replace(extreme=extreme))
        return {move: features | of_position for move, features in found.items()}

    def terms(self, position: PositionFacts) -> dict[Feature, dict[str, float]]:
        """For each term, its sum for each move."""
        found: dict[Feature, dict[str, float]] = {}
        for term, pairs in self._amounts(position).items():
            found[term] = sums = dict.fromkeys(position.moves, 0.0)
            for move, number in pairs:
                if move in sums:
                    sums[move] += number
        return found

    def _amounts(self, position: PositionFacts) -> dict[Feature, list[tuple[str, float]]]:
        """The move is "" in a fact that names no legal one."""
        found = defaultdict(list)
        for fact in position.facts:
            if fact not in self._term_cache:
                self._term_cache[fact] = list(self._terms_of(fact))
            for term, word, number in self._term_cache[fact]:
                found[term].append((position.names.get((word,), ""), number))
        return found

    def _terms_of(self, fact: Fact) -> Iterator[tuple[Feature, Value, float]]:
        for slot, word in self._words(fact).items():
            if (fact.relation, slot) in self._move_slots and type(word) is not tuple:
                for term, number in self._terms.of(fact).items():
                    yield self._about_move(term, slot), word, number

    def _features_of(self, fact: Fact) -> _FactFeatures:
        plain = [
            Feature(fact.relation, "", constants, width=_width(fact))
            for constants in self._constants(fact)
        ]
        by_word = []
        for slot, value in self._words(fact).items():
            features = {self._about_move(each, slot, type(value) is tuple) for each in plain}
            by_word += [((fact.relation, slot), word, features) for word in fields(value)]
        if fact.relation in self._ahead:
            return set(), by_word
        return {each for each in plain if len(each.constants) < 2}, by_word

    def _words(self, fact: Fact) -> dict[str, Value]:
        """The slots that may name the move that the fact is about."""
        slots = _slots(fact)
        return dict(islice(slots.items(), 1)) if fact.relation in self._ahead else slots

    def _about_move(self, feature: Feature, slot: str, in_multislot: bool = False) -> Feature:
        if feature.relation in self._ahead:
            return feature._replace(move_slot=slot, is_ahead=True)
        variable = self._variables.get((feature.relation, slot), "?move")
        return feature._replace(move_slot=slot, in_multislot=in_multislot, variable=variable)

    def reading_cost(self, feature: Feature, holds: bool) -> float:
        """Estimate how much harder a feature makes a rule to read. A two-way constant helps."""
        constants = sum(
            0.3 * (self._choices[feature.relation, s] - 2.2) for s, _ in feature.constants
        )
        is_involved = feature.in_multislot or not feature.move_slot
        return 1 + min(2, constants) + is_involved + ((2 if holds else 4) if feature.extreme else 0)

    def _constants(self, fact: Fact) -> Iterator[tuple[tuple[str, Value], ...]]:
        usable = [
            (slot, value)
            for slot, value in _slots(fact).items()
            if (fact.relation, slot) in self._constant_slots and _is_plain(slot, value)
        ]
        for size in range(_MAX_CONSTANTS + 1):
            yield from combinations(usable, size)

    def _always_true(self, positions: Sequence[PositionFacts]) -> set[Feature]:
        """Return the features that hold for every legal move and for nothing else."""
        checked = positions[:_POSITIONS_CHECKED]
        by_move = [
            of_move for position in checked for of_move in self.conditions(position).values()
        ]
        common = set.intersection(*by_move) if by_move else set()
        return {
            feature
            for feature in common
            if feature.move_slot and not feature.number
            if all(_names_only_legal_moves(feature, position) for position in checked)
        }


def _names_only_legal_moves(feature: Feature, position: PositionFacts) -> bool:
    return all(
        position.names.get((word,)) in position.moves
        for fact in position.facts
        if fact.relation == feature.relation
        for word in fields(_slots(fact).get(feature.move_slot, ()))
    )


def _slot_values(positions: Sequence[PositionFacts]) -> tuple[_SlotValues, _SlotValues]:
    """For each slot, all its values, and those of them that named a legal move."""
    values: _SlotValues = defaultdict(set)
    naming: _SlotValues = defaultdict(set)
    for position in positions:
        legal = {
            key[0]
            for key, move in position.names.items()
            if len(key) == 1 and move in position.moves
        }
        for fact in position.facts:
            for slot, value in _slots(fact).items():
                values[fact.relation, slot].update(fields(value))
                naming[fact.relation, slot].update(legal.intersection(fields(value)))
    return values, naming


def _naming_slots(values: _SlotValues, naming: _SlotValues) -> set[Slot]:
    """A count of 3 is not the piece 3, so a slot names moves only if it covers most of them."""
    words = set().union(*naming.values())
    slots = set()
    for slot, found in naming.items():
        types = set(map(type, found))
        alike = [word for word in words if type(word) in types]
        covers_most = str in types or len(found) >= _MOVE_SLOT_COVERAGE * len(alike)
        has_other_numbers = any(type(each) is int and each not in words for each in values[slot])
        if found and covers_most and not has_other_numbers:
            slots.add(slot)
    return slots


def _link(
    positions: Sequence[PositionFacts], move_slots: set[Slot], others: set[Slot]
) -> tuple[str, str, str] | None:
    """Find a relation, and two of its slots, that give both names of every legal move."""

    def holds(relation: str, move: str, other: str, position: PositionFacts) -> bool:
        facts = [_slots(fact) for fact in position.facts if fact.relation == relation]
        named = [[position.names.get((fact[slot],)) for slot in (move, other)] for fact in facts]
        return sorted(named, key=str) == sorted(([m, m] for m in position.moves), key=str)

    checked = positions[:_POSITIONS_CHECKED]
    for (relation, move), (same, other) in product(sorted(move_slots), sorted(others)):
        is_pair = relation == same and other != "move" and not other.isdigit()
        if is_pair and all(holds(relation, move, other, each) for each in checked):
            return relation, move, other
    return None


def complexity(feature: Feature) -> tuple[object, ...]:
    """Return a sort key that puts the simplest of equivalent features first."""
    return bool(feature.number), feature.in_multislot, len(feature.constants), feature.pattern()


def _slots(fact: Fact) -> dict[str, Value]:
    return dict(zip(fact.slots or map(str, range(len(fact.values))), fact.values))


def _width(fact: Fact) -> int | None:
    return len(fact.values) if fact.slots is None else None


def _is_plain(slot: str, value: Value) -> bool:
    """Whether a pattern may test for it. `chosen` is a priority, and not a trait of the move."""
    return slot != "chosen" and type(value) is not tuple and value != "<Fact>"


def _is_number(value: Value) -> bool:
    return type(value) in (int, float)
