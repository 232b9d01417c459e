"""Turn facts into features: patterns that are true or false for a move, or give it a number."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations, product
from typing import NamedTuple

from expert.games.game_facts import MoveNames
from expert.language.syntax.values import Fact, Value, fields, written

_MAX_CONSTANTS = 2
_MAX_VALUES = 17  # A slot with more values than this gives no constants.
_MOVE_SLOT_COVERAGE = 0.6
_FEWEST_AMOUNTS = 4  # A slot with fewer numbers than this is covered by its constants.
Slot = tuple[str, str]  # This is a relation and a slot name, or an ordered field's number.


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
        own = {self.move_slot: move} if self.move_slot else {}
        if not self.number:
            return self._pattern(terms | own if not self.is_count else own | terms)
        variable = self._number_variable
        if not self.extreme:
            return self._pattern(own | terms | {self.number: f"{variable}&~0"})
        rival = self._pattern(terms | {self.number: f"?other&:({self.extreme} ?other {variable})"})
        return f"(and {self._pattern(own | terms | {self.number: variable})} (not {rival}))"

    def _pattern(self, terms: Mapping[str, str]) -> str:
        if self.width is None:
            parts = [f"({slot} {term})" for slot, term in terms.items()]
        else:
            parts = [terms.get(str(index), "?") for index in range(self.width)]
        return f"({' '.join([self.relation, *parts])})"


_CANDIDATE = Feature("candidate", "move", ())
# A fact gives features to the position, and to each of its words that may name a move.
_FactFeatures = tuple[set[Feature], list[tuple[Slot, Value, set[Feature]]]]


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
        values: dict[Slot, set[Value]] = defaultdict(set)
        naming: dict[Slot, set[Value]] = defaultdict(set)
        self._feature_cache: dict[Fact, _FactFeatures] = {}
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
        self._choices = {slot: len(found) for slot, found in values.items()}
        words = set().union(*naming.values())
        own = naming["candidate", "move"]
        # A count of 3 is not the piece 3, so a slot names moves only if it covers most of them.
        slots = {
            slot
            for slot, found in naming.items()
            for alike in [{w for w in words if type(w) in map(type, found)}]
            if found
            and (len(found) >= _MOVE_SLOT_COVERAGE * len(alike) or str in map(type, found))
            and all(value in words for value in values[slot] if type(value) is int)
        }
        later = {slot for slot in slots if slot[0] in ahead}
        own_later = {slot for slot in values if slot[0] in ahead and slot[1] in ("move", "0")}
        slots |= own_later
        by_own = {slot for slot in slots if naming[slot] <= own}
        self._constant_slots = {
            s for s in values if len(values[s]) <= _MAX_VALUES and s not in slots
        }
        self._number_slots = {
            slot
            for slot, found in values.items()
            if slot not in slots and slot[1] != "chosen" and len(found) >= _FEWEST_AMOUNTS
            if all(type(value) in (int, float) for value in found)
        }
        self._number_cache: dict[Fact, list[tuple[Feature, Value, float]]] = {}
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
        self.binder = min(binders, key=complexity, default=_CANDIDATE).pattern()

    def features(self, position: PositionFacts) -> dict[str, set[Feature]]:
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
        for feature, pairs in self._numbers(position).items():
            for extreme, pick in (">", max), ("<", min):
                top, marked = pick(n for _, n in pairs), feature._replace(extreme=extreme)
                for move in (move for move, number in pairs if number == top and move in found):
                    found[move].add(marked)
        return {move: features | of_position for move, features in found.items()}

    def amounts(self, position: PositionFacts) -> dict[Feature, dict[str, float]]:
        """For each feature that gives a number, its sum for each move."""
        found: dict[Feature, dict[str, float]] = {}
        for feature, pairs in self._numbers(position).items():
            found[feature] = sums = dict.fromkeys(position.moves, 0.0)
            for move, number in pairs:
                if move in sums:
                    sums[move] += number
        return found

    def _numbers(self, position: PositionFacts) -> dict[Feature, list[tuple[str, float]]]:
        """The move is "" in a fact that names no legal one."""
        found = defaultdict(list)
        for fact in position.facts:
            if fact not in self._number_cache:
                self._number_cache[fact] = list(self._numbers_of(fact))
            for feature, word, number in self._number_cache[fact]:
                found[feature].append((position.names.get((word,), ""), number))
        return found

    def _numbers_of(self, fact: Fact) -> Iterator[tuple[Feature, Value, float]]:
        slots = _slots(fact)
        for slot, number in slots.items():
            if (fact.relation, slot) in self._number_slots and isinstance(number, int | float):
                for move_slot, word, features in self._features_of(fact)[1]:
                    for each in features if move_slot in self._move_slots else ():
                        is_plain = all(isinstance(value, str) for _, value in each.constants)
                        if is_plain and not each.in_multislot:
                            yield each._replace(number=slot), word, number

    def _features_of(self, fact: Fact) -> _FactFeatures:
        relation, slots = fact.relation, _slots(fact)
        width = len(fact.values) if fact.slots is None else None
        choices = list(self._constants(relation, slots))
        if relation in self._ahead:
            slot, move = next(iter(slots.items()))
            return set(), [
                (
                    (relation, slot),
                    move,
                    {Feature(relation, slot, c, False, width, True) for c in choices},
                )
            ]
        by_word = [
            (
                (relation, slot),
                word,
                {
                    Feature(relation, slot, c, type(value) is tuple, width, variable=variable)
                    for c in choices
                },
            )
            for slot, value in slots.items()
            for variable in [self._variables.get((relation, slot), "?move")]
            for word in fields(value)
        ]
        return {Feature(relation, "", c, False, width) for c in choices if len(c) < 2}, by_word

    def reading_cost(self, feature: Feature, holds: bool) -> float:
        """Estimate how much harder a feature makes a rule to read. A two-way constant helps."""
        constants = sum(
            0.3 * (self._choices[feature.relation, s] - 2.2) for s, _ in feature.constants
        )
        is_involved = feature.in_multislot or not feature.move_slot
        return 1 + min(2, constants) + is_involved + ((2 if holds else 4) if feature.extreme else 0)

    def _constants(
        self, relation: str, slots: Mapping[str, Value]
    ) -> Iterator[tuple[tuple[str, Value], ...]]:
        usable = [
            (slot, value)
            for slot, value in slots.items()
            if (relation, slot) in self._constant_slots and type(value) is not tuple
            if slot != "chosen" and value != "<Fact>"
        ]
        for size in range(_MAX_CONSTANTS + 1):
            yield from combinations(usable, size)

    def _always_true(self, positions: Sequence[PositionFacts]) -> set[Feature]:
        """Return the features that hold for every legal move and for nothing else."""
        common: set[Feature] | None = None
        for position in positions[:300]:
            for features in self.features(position).values():
                common = (
                    {f for f in features if f.move_slot and not f.number}
                    if common is None
                    else common & features
                )
        return {
            feature
            for feature in common or ()
            if all(
                position.names.get((word,)) in position.moves
                for position in positions[:300]
                for fact in position.facts
                if fact.relation == feature.relation
                for word in fields(_slots(fact).get(feature.move_slot, ()))
            )
        }


def _link(
    positions: Sequence[PositionFacts], own: set[Slot], others: set[Slot]
) -> tuple[str, str, str] | None:
    """Find a relation, and two of its slots, that give both names of every legal move."""

    def holds(relation: str, move: str, other: str, position: PositionFacts) -> bool:
        facts = [_slots(fact) for fact in position.facts if fact.relation == relation]
        named = [[position.names.get((fact[slot],)) for slot in (move, other)] for fact in facts]
        return sorted(named, key=str) == sorted(([m, m] for m in position.moves), key=str)

    for (relation, move), (same, other) in product(sorted(own), sorted(others)):
        is_pair = relation == same and other != "move" and not other.isdigit()
        if is_pair and all(holds(relation, move, other, each) for each in positions[:300]):
            return relation, move, other
    return None


def complexity(feature: Feature) -> tuple[object, ...]:
    """Return a sort key that puts the simplest of equivalent features first."""
    return bool(feature.number), feature.in_multislot, len(feature.constants), feature.pattern()


def _slots(fact: Fact) -> dict[str, Value]:
    return dict(zip(fact.slots or map(str, range(len(fact.values))), fact.values))
