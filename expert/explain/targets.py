"""Find the rules that could favour a move, and the matches in which they would."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from expert.engine.outcome import Bindings
from expert.engine.turn import Turn
from expert.engine.votes import key_of, keys_for
from expert.language.program import Program
from expert.language.syntax.constructs import Rule, bare, constraints, parameters_of, slot_forms
from expert.language.syntax.tree import Node
from expert.language.syntax.values import Fact, Key, Value, constant, fields, instance_at, same
from expert.language.usage import Construct
from expert.language.verbs import VERBS

# A variable, or else a constant. With neither it may be anything. `?fact:slot` is a variable too.
Word = tuple[str, Value | None]
ANYTHING: Word = ("", None)


class Naming(Struct, frozen=True):
    """The words in which one action writes a move or a fact, and the values that they must have."""

    words: list[Word]
    keys: list[Key]  # A move may have several names, as a column and a square.


class Target(Struct, frozen=True):
    """It selects the matches of a rule that may still lead to the move or fact in a question."""

    namings: list[Naming]
    key_slots: Mapping[str, tuple[str, ...]] = {}
    is_exact: bool = True  # Whether types count. A move is found by 1.0 as well as by 1.

    def __call__(self, bindings: Bindings) -> bool:
        return any(self._keys(naming, bindings) for naming in self.namings)

    def wanted(self, bindings: Bindings, kinds: Mapping[str, type]) -> Bindings:
        """The values that the variables would need. `kinds` has the types of some."""
        for naming in sorted(self.namings, key=lambda each: sum(bool(n) for n, _ in each.words)):
            names = [name for name, _ in naming.words]
            if keys := [key for key in self._keys(naming, bindings) if len(key) == len(names)]:
                fit = [sum(kinds.get(n) is type(v) for n, v in zip(names, key)) for key in keys]
                return {
                    name: value for name, value in zip(names, keys[fit.index(max(fit))]) if name
                }
        return {}

    def _keys(self, naming: Naming, bindings: Bindings) -> list[Key]:
        values = [_value_of(name, bindings) if name else value for name, value in naming.words]
        return [key for key in naming.keys if self._fits(values, key)]

    def allows(self, naming: Naming) -> bool:
        """Whether the constants fit, and a variable that stands twice needs only one value."""
        names = [name for name, _ in naming.words]
        return any(
            self._keys(
                Naming(naming.words, [key]), dict(zip(names, key)) if len(key) == len(names) else {}
            )
            for key in naming.keys
        )

    def _fits(self, values: list[Value | None], key: Key) -> bool:
        if len(values) == 1 and isinstance(values[0], Fact) and not self.is_exact:
            return key == key_of(values[0], self.key_slots)
        if len(values) == len(key):
            return all(value is None or self._equal(value, own) for value, own in zip(values, key))
        # One word may be a multifield.
        return len(values) == 1 and (values[0] is None or fields(values[0]) == key)

    def _equal(self, value: Value, wanted: Value) -> bool:
        one, other = fields(value), fields(wanted)
        return one == other and (not self.is_exact or all(map(same, one, other)))


def _value_of(name: str, bindings: Bindings) -> Value | None:
    if name in bindings or ":" not in name:
        return bindings.get(name)
    address, _, slot = name.partition(":")
    owner = bindings.get(address)
    if isinstance(owner, Fact):
        return owner.get(slot)
    return instance_at(owner) if owner is not None and slot == "name" else None


def word_of(node: Node | None) -> Word:
    return (node.variable, constant(node)) if node else ANYTHING


def word_in_slot(pattern: Node, address: str, slot: str) -> Word:
    """What a slot holds in the fact that matched the pattern."""
    groups = next((constraints(form) for form in slot_forms(pattern) if form.head == slot), [])
    if len(groups) == 1 and (len(groups[0]) == 1 or groups[0][1].text == "&"):
        word = word_of(groups[0][0])
        if word != ANYTHING and (word[0] or len(groups[0]) == 1):
            return word
    return f"{address}:{slot}", None


def move_target(program: Program, rule: Construct, turn: Turn, move: str) -> Target | None:
    """None if the rule cannot favour the move."""
    keys = keys_for(turn, move)
    target = Target([], turn.key_slots, is_exact=False)
    for arguments in _favoured(program, rule, None, {rule}):
        words = [word for each in arguments for word in _key_words(program, rule.rule, each, turn)]
        naming = Naming(words, keys)
        if target.allows(naming):
            target.namings.append(naming)
    return target if target.namings else None


def _favoured(
    program: Program,
    within: Construct,
    given: Mapping[str, Node | None] | None,
    seen: set[Construct],
) -> Iterator[list[Node | None]]:
    """The words that name a move, in each call that may favour one. None stands for anything.

    In a function, `given` has the rule's own word for each parameter.
    """

    def in_rule(words: Sequence[Node]) -> list[Node | None]:
        found: list[Node | None] = []
        for word in words:
            if word.variable in within.rebound:
                found.append(None)
            elif given is not None and word.variable:
                found.append(given.get(word.variable))
            else:
                found.append(word)
        return found

    for use in within.asserts:
        yield from map(in_rule, _answered(program, use.node))
    for call in within.calls:
        words = call.arguments
        if call.head == "modify" and call.forms("chosen"):
            yield in_rule(words[:1])
        elif call.head in VERBS and program.has_our(call.head):
            verb = VERBS[call.head]
            if verb.chooses or (verb.has_amount and not _is_penalty(program, words[-1])):
                yield in_rule(verb.move_words(words))
        else:
            for routine in program.routines.get(bare(call.head), ()):
                if routine not in seen and program.can_vote(routine):
                    parameters = [p.items[0] if p.items else p for p in parameters_of(routine.node)]
                    names = [p.variable for p in parameters if p.kind == "variable"]
                    by_parameter = dict(zip(names, in_rule(words))) if call.head != "send" else {}
                    yield from _favoured(program, routine, by_parameter, seen | {routine})


def _is_penalty(program: Program, amount: Node) -> bool:
    """A negative number, a global that starts as one, or a count times one of those."""
    if amount.head == "*":
        return sum(_is_penalty(program, factor) for factor in amount.arguments) == 1
    if amount.kind == "global":
        forms = (each.node.items for each in program.constructs if each.kind == "defglobal")
        values = (
            value
            for items in forms
            for name, sign, value in zip(items, items[1:], items[2:])
            if (name.text, sign.text) == (amount.text, "=")
        )
        return any(value.text.startswith("-") for value in values)
    return amount.text.startswith("-")


def _answered(program: Program, fact: Node) -> Iterator[list[Node]]:
    """Under a mapping, a rule answers by asserting a fact. These are its words for the move."""
    for listener in program.listeners:
        pattern = listener.patterns[0].node
        own, theirs = (
            sorted(each.forms(), key=str) if slot_forms(pattern) else [each]
            for each in (pattern, fact)
        )
        pairs = [
            pair
            for a in own
            for b in theirs
            if a.head == b.head
            for pair in zip(a.arguments, b.arguments)
        ]
        clash = any(
            constant(a) is not None and constant(b) not in (None, constant(a)) for a, b in pairs
        )
        words = {a.variable: b for a, b in pairs}
        if pattern.head == fact.head and not clash and "?column" in words:
            yield [words[name] for name in ("?row", "?column") if name in words]


def _key_words(program: Program, rule: Rule | None, word: Node | None, turn: Turn) -> list[Word]:
    """A fact's address stands for the slots that identify its move."""
    pattern = rule.pattern_of(word.variable or "?") if rule and word else None
    template = program.templates.get(bare(pattern.head)) if pattern else None
    if not (word and pattern and template):
        return [word_of(word)]
    others = tuple(slot for slot in template.slots if slot != "chosen")
    slots = turn.key_slots.get(template.name, others)
    return [word_in_slot(pattern, word.variable, slot) for slot in slots]
