"""Find the rules that could favour a move or assert a fact, and the matches in which they would."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile

from msgspec import Struct

from expert.engine.outcome import Bindings, Probe
from expert.engine.turn import Turn
from expert.engine.votes import key_of
from expert.language.effects import changed_relations
from expert.language.lookahead import RENAMED
from expert.language.program import Program
from expert.language.syntax.constructs import Rule, bare, constraints, parameters_of, slot_forms
from expert.language.syntax.tree import Node
from expert.language.syntax.values import Fact, Key, Value, constant, fields
from expert.language.usage import Construct
from expert.language.verbs import VERBS

Place = str | int  # The name of a slot, or the number of a field.


class Target(Struct, frozen=True):
    """How a rule writes a move, and the keys that would name the move that was asked about.

    Each word is a variable or a constant. A word that is neither may stand for anything.
    """

    words: list[tuple[str, Value | None]]
    keys: list[Key]
    key_slots: Mapping[str, tuple[str, ...]]

    def __call__(self, bindings: Bindings) -> bool:
        """Whether a match with these bindings may still come to name the move."""
        values = [bindings.get(variable, value) for variable, value in self.words]
        return any(self._fits(values, key) for key in self.keys)

    def wanted(self, kinds: Mapping[str, type]) -> Bindings:
        """The values that the variables would need.

        A move may have several names, as a column and a square. `kinds` has some variables' types.
        """
        keys = [key for key in self.keys if len(key) == len(self.words)]
        key = max(
            keys,
            key=lambda key: sum(
                kinds.get(v) is type(part) for (v, _), part in zip(self.words, key)
            ),
            default=(),
        )
        return {variable: value for (variable, _), value in zip(self.words, key) if variable}

    def _fits(self, values: list[Value | None], key: Key) -> bool:
        if len(values) == len(key):
            return all(value in (None, part) for value, part in zip(values, key))
        whole = values[0] if len(values) == 1 else ()  # One word may be a fact or a multifield.
        return whole is None or key == (
            key_of(whole, self.key_slots) if isinstance(whole, Fact) else fields(whole)
        )


# Rules that could favour a move


def target_of(program: Program, rule: Construct, turn: Turn, move: str) -> Target | None:
    """None if the rule cannot favour the move."""
    keys = [key for key, name in turn.names.items() if name == move]
    for arguments in _favoured(program, rule, None, {rule}):
        nodes = [n for each in arguments for n in _key_terms(program, rule.rule, each, turn)]
        words = [(node.variable, constant(node)) if node else ("", None) for node in nodes]
        if fitting := [key for key in keys if Target(words, [key], turn.key_slots)({})]:
            return Target(words, fitting, turn.key_slots)
    return None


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


def _key_terms(
    program: Program, rule: Rule | None, word: Node | None, turn: Turn
) -> list[Node | None]:
    """A fact's address stands for the slots that identify its move."""
    pattern = rule.pattern_of(word.variable or "?") if rule and word else None
    template = program.templates.get(bare(pattern.head)) if pattern else None
    if not pattern or not template:
        return [word]
    others = tuple(slot for slot in template.slots if slot != "chosen")
    written_as = {form.head: constraints(form) for form in slot_forms(pattern)}
    slots = (written_as.get(slot, []) for slot in turn.key_slots.get(template.name, others))
    return [
        slot_terms[0][0] if len(slot_terms) == 1 and _is_one_value(slot_terms[0]) else None
        for slot_terms in slots
    ]


def _is_one_value(group: list[Node]) -> bool:
    return len(group) == 1 or (bool(group[0].variable) and group[1].text == "&")


# Rules that could assert a fact


def wanted_after(pattern: Node, match: Bindings) -> tuple[Value | None, dict[Place, Value]]:
    """The move that an `after-` pattern asks about, and the other values that it fixes."""
    values = wanted_values(pattern, match)
    move = values.pop("move", values.pop(0, None))
    names = {renamed: original for original, renamed in RENAMED.items()}
    return move, {p - 1 if isinstance(p, int) else names.get(p, p): v for p, v in values.items()}


def wanted_values(pattern: Node, match: Bindings) -> dict[Place, Value]:
    """The values that a pattern fixes."""
    slots = {form.head: constraints(form) for form in slot_forms(pattern)}
    groups: dict[Place, list[Node]] = {
        name: slot_terms[0] for name, slot_terms in slots.items() if len(slot_terms) == 1
    }
    if not slots:
        single = takewhile(lambda group: not group[0].text.startswith("$"), constraints(pattern))
        groups.update(enumerate(single))
    return {
        place: value
        for place, (first, *rest) in groups.items()
        if (not rest or rest[0].text == "&")
        and (value := match.get(first.variable, constant(first))) is not None
    }


def probes_for(program: Program, relation: str, wanted: dict[Place, Value]) -> Iterator[Probe]:
    """One for each rule that may assert such a fact. It selects the matches in which it would."""
    for number, rule in enumerate(program.numbered_rules):
        for within in program.reach(rule):
            facts = [use.node for use in within.asserts if bare(use.node.head) == relation]
            facts += _changes_to(within, relation, wanted)
            targets = (_fact_target(fact, wanted, within is rule, within.rebound) for fact in facts)
            if target := next(filter(None, targets), None):
                yield Probe(number, target)
                break


def _changes_to(construct: Construct, relation: str, wanted: dict[Place, Value]) -> Iterator[Node]:
    """Each `modify` or `duplicate` of such a fact that sets one of the wanted slots."""
    for call in construct.calls:
        is_change = call.head in ("modify", "duplicate") and any(
            f.head in wanted for f in call.forms()
        )
        if is_change and relation in changed_relations(construct, call):
            yield call


def _fact_target(
    fact: Node, wanted: dict[Place, Value], in_rule: bool, rebound: set[str]
) -> Target | None:
    single = takewhile(lambda word: not word.text.startswith("$"), fact.arguments)
    words: dict[Place, Node] = dict(enumerate(single))
    words |= {s.head: s.items[1] for s in fact.forms() if len(s.items) == 2}
    known = []
    key = []
    for place, value in wanted.items():
        if word := words.get(place):
            variable = word.variable if in_rule and word.variable not in rebound else ""
            known.append((variable, constant(word)))
            key.append(value)
    target = Target(known, [tuple(key)], {})
    return target if target({}) else None
