"""Put values as a player would: a move by its name, and a few squares for a long list of them."""

from collections.abc import Mapping, Sequence

from msgspec import Struct, structs

from expert.explain.data import Event, Firing, Miss
from expert.language.move_values import MoveValues
from expert.language.syntax.values import Fact, Instance, Text, Value, fields, written
from expert.support.text import assignments

_MOST_SQUARES = 6  # A longer list is cut,
_FEW_SQUARES = 4  # to this many.


class Wording(Struct, frozen=True):
    """By default, each value is written as CLIPS would write it."""

    move_names: Mapping[str, str] = {}  # For moves that are numbers or objects.
    rules: Mapping[tuple[str, str], MoveValues] = {}  # By file and name.
    squares: frozenset[str] = frozenset()
    lines: Mapping[str, Sequence[str]] = {}  # By stage, the names of the moves in its main line.

    @property
    def in_full(self) -> "Wording":
        return structs.replace(self, squares=frozenset())

    @property
    def with_exact_facts(self) -> "Wording":
        """For the answer about a fact, whose reader may go on to ask about those that it shows."""
        return Wording(self.move_names)

    @property
    def after_a_move(self) -> "Wording":
        """A later position has other moves, whose names are not known."""
        return Wording(squares=self.squares)

    def move(self, move: str) -> str:
        return self.move_names.get(move, move)

    def bindings(self, event: Firing | Miss) -> str:
        """A rule that works with the number of a move gets both the name and the number."""
        use = self._use(event)
        met = event.matched if isinstance(event, Firing) else event.nearest_facts
        has_address = any(str(value).startswith("(") for value in event.bindings.values())
        facts = {str(fact): fact for fact in met} if has_address else {}
        shown: dict[str, object] = {}
        for variable, value in event.bindings.items():
            if variable in use.variables and (name := self._name_of_number(value)):
                value = f"{name} ({value})" if use.reads_numbers else name
            elif isinstance(value, list):
                value = self._few(list(map(str, value))) or value
            elif isinstance(value, str) and value.startswith('"'):
                value = self._string(value[1:-1]) or value
            elif value in facts:
                value = self.fact(facts[str(value)], event)
            shown[variable] = value
        return assignments(shown | (event.objects if isinstance(event, Firing) else {}))

    def fact(self, fact: Fact, event: Event | None = None) -> str:
        """`event` is about the rule that met the fact."""
        if isinstance(fact, Instance) or not (self.rules or self.squares):
            return str(fact)
        use = self._use(event) if event else MoveValues()
        fields = frozenset() if use.reads_numbers else use.fields
        if fact.slots is None:
            words = [
                self._value(value, (fact.relation, index) in fields)
                for index, value in enumerate(fact.values)
            ]
            return _form(fact.relation, " ".join(self._few(words) or words))
        slots = (
            _form(slot, self._value(value, (fact.relation, slot) in fields))
            for slot, value in zip(fact.slots, fact.values)
        )
        return _form(fact.relation, " ".join(slots))

    def effects(self, firing: Firing) -> str:
        effects = firing.effects_with(self.move_names, lambda fact: self.fact(fact, firing))
        return "; ".join(effects) or "no effect"

    def reason(self, miss: Miss) -> str:
        """With the values that the variables had by then, without which it can mislead."""
        reason = miss.reason
        for fact in miss.nearest_facts:
            if str(fact) not in miss.condition:
                reason = reason.replace(str(fact), self.fact(fact, miss))
        if miss.condition and miss.bindings:
            return f"{reason}, where {self.bindings(miss)}"
        return reason

    def _use(self, event: Event) -> MoveValues:
        return self.rules.get((event.file, event.rule), MoveValues())

    def _name_of_number(self, value: object) -> str:
        return self.move_names.get(str(value), "") if type(value) is int else ""

    def _value(self, value: Value, is_move: bool) -> str:
        if is_move and (name := self._name_of_number(value)):
            return name
        if type(value) is tuple:
            words = list(map(written, fields(value)))
            return " ".join(self._few(words) or words)
        return (type(value) is Text and self._string(value)) or written(value)

    def _string(self, text: str) -> str:
        few = self._few(text.split())
        return f'"{" ".join(few)}"' if few else ""

    def _few(self, words: Sequence[str]) -> list[str]:
        """The start of a long list of squares, which marks may divide. Else it is empty."""
        places = [index for index, word in enumerate(words) if word in self.squares]
        if len(places) <= _MOST_SQUARES:
            return []
        rest = words[places[_FEW_SQUARES] :]
        if any(word not in self.squares and any(map(str.isalnum, word)) for word in rest):
            return []
        return [*words[: places[_FEW_SQUARES]], f"... {len(places) - _FEW_SQUARES} more"]


def _form(head: str, rest: str) -> str:
    return f"({head} {rest})" if rest else f"({head})"
