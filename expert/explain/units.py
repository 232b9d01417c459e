"""The units of a decision that gives each one a move: their names, and its headline."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from expert.engine.outcome import Outcome
from expert.engine.votes import unit_of
from expert.explain.data import Firing, Statement
from expert.explain.why import Headline
from expert.facts.clips_text import move_from_text
from expert.facts.moves import NamedMove, by_key, label_of
from expert.language.syntax.values import Fact, Text, Value, fields, word, written
from expert.support.errors import MoveError
from expert.support.text import count, listed, shortened

_MOST_ACTIONS = 4
_MOST_RULES = 5
_MOST_EXAMPLES = 3


class Units:
    def __init__(self, outcome: Outcome, keys: Mapping[str, str]) -> None:
        """`keys` has, by template, the slot that identifies an object."""
        self._outcome = outcome
        self._keys = keys

    def of(self, move: str) -> str:
        """The unit of a move, which no rule need have named."""
        words = self._outcome.words
        known = words if move in words else {move: tuple(map(word, move.split()))}
        return unit_of(move, self._outcome.turn, known)

    @cached_property
    def names(self) -> dict[str, str]:
        """What people call each unit. An object with a key goes by that."""
        names = {self.of(move): self.of(move) for move in self._outcome.chosen}
        return names | {unit: by_key(each, self._keys) for unit, each in self._objects.items()}

    def value(self, unit: str) -> Value:
        """The unit's object if the host offered one, and else the field that names it."""
        return self._objects.get(unit) or move_from_text(unit)

    def action(self, move: str) -> str:
        """The word that follows the unit, or the kind of an object that is a whole move."""
        first, *rest = _parts(self._values.get(move, ())) or [""]
        part = rest[0] if rest else first
        if isinstance(part, Fact):
            return part.relation
        return written(part) if rest else ""

    def read(self, text: str) -> str:
        """The unit that a user means. Where no moves were offered, it may be one that got none."""
        try:
            value = move_from_text(text)
        except ValueError as error:
            raise MoveError(str(error)) from None
        label = label_of(value)
        for exact in (label, written(Text(text))):  # A string may be typed without its quotes.
            if exact in self.names:
                return exact
        wanted = self._short_names(value)
        found = [unit for unit, name in self.names.items() if name in wanted]
        if not found:
            found = [u for u, each in self._objects.items() if self._identity(each) in wanted]
        if len(found) == 1:
            return found[0]
        if self._outcome.turn.moves is None:
            return self._first_field(value)
        known = shortened("; ".join(self.names[each] for each in found or self.names), 200)
        raise MoveError(
            f"{text} is {'not one' if not found else 'more than one'} of the units: {known}"
        )

    def _short_names(self, value: Value) -> list[str]:
        if not isinstance(value, Fact):
            return [label_of(value), str(value)]
        return [by_key(value, self._keys), self._identity(value)]

    def _identity(self, thing: Fact) -> str:
        key = thing.get(self._keys.get(thing.relation, ""))
        return label_of(thing.values[:1] if key is None else key)

    def _first_field(self, value: Value) -> str:
        """A unit that the rules name is one field, which may be written after its template."""
        if isinstance(value, Fact):
            return self._identity(value)
        parts = _parts(value)
        if len(parts) == 2 and parts[0] in self._keys:
            return label_of(parts[1])
        if len(parts) != 1:
            raise MoveError(f"a unit is the first part of a move, and not {written(value)!r}")
        return label_of(value)

    @cached_property
    def _values(self) -> dict[str, Value]:
        offered = self._outcome.turn.offered or ()
        return {label_of(move): move for move in offered} | dict(self._outcome.words)

    @cached_property
    def _objects(self) -> dict[str, Fact]:
        """The units that the host offered as objects."""
        moves = (each for each in self._outcome.turn.offered or () if type(each) is tuple and each)
        parts = ((move, _parts(move)[0]) for move in moves)
        return {NamedMove.of(move).unit: first for move, first in parts if isinstance(first, Fact)}


def _parts(move: Value) -> list[Value]:
    return list(fields(move))


def headline_of_units(
    units: Units,
    headlines: Mapping[str, Headline],
    fired: Sequence[Firing],
    move_names: Mapping[str, str],
) -> Headline:
    """Say what the units do, and which rules decided that. `headlines` are by played move."""
    opening = f"Gives a move to {count(len(headlines), 'unit')}"
    if len(units.names) > len(headlines):
        opening = f"Gives a move to {len(headlines):,} of {count(len(units.names), 'unit')}"
    if actions := _actions(map(units.action, headlines)):
        opening += f": {actions}"
    by_rule: dict[str, list[str]] = defaultdict(list)
    for move, headline in headlines.items():
        has_rule = headline.firings and not headline.is_behind
        by_rule[fired[headline.firings[0] - 1].rule if has_rule else ""].append(move)
    groups = sorted(by_rule.items(), key=lambda group: (not group[0], -len(group[1])))
    statements = [Statement(opening)]
    for rule, moves in groups[:_MOST_RULES]:
        examples = "; ".join(move_names.get(move, move) for move in moves[:_MOST_EXAMPLES])
        if len(moves) > _MOST_EXAMPLES:
            examples += f"; and {len(moves) - _MOST_EXAMPLES:,} more"
        comment = fired[headlines[moves[0]].firings[0] - 1].comment if rule else ""
        cause = f"{rule} decided" if rule else "No one rule decided"
        statements.append(
            Statement(f"{cause} for {count(len(moves), 'unit')}: {examples}", comment)
        )
    if rest := sum(len(moves) for _, moves in groups[_MOST_RULES:]):
        statements.append(Statement(f"The other {count(rest, 'unit')} had other reasons"))
    # The first firing of each rule comes first, so that a short list shows them all.
    firsts = (headlines[moves[0]].firings[0] for rule, moves in groups if rule)
    others = (number for each in headlines.values() for number in each.firings)
    return Headline(tuple(statements), tuple(dict.fromkeys([*firsts, *others])))


def _actions(actions: Iterable[str]) -> str:
    """As in `flee (12) and eat (4)`. Numbers and a word for each unit would say nothing."""
    counts = Counter(actions)
    if not all(action[:1].isalpha() for action in counts):
        return ""
    parts = [f"{action} ({times:,})" for action, times in counts.most_common(_MOST_ACTIONS)]
    if rest := counts.total() - sum(times for _, times in counts.most_common(_MOST_ACTIONS)):
        parts.append(f"others ({rest:,})")
    return listed(parts)
