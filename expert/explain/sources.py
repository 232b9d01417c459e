"""Find the rules that could assert a fact, make an instance, set a global or focus a module."""

from collections.abc import Iterator, Mapping
from itertools import takewhile
from typing import Literal, NamedTuple

from expert.explain.patterns import filled
from expert.explain.targets import ANYTHING, Naming, Target, Word, word_in_slot, word_of
from expert.language.builtins import HIDDEN_ASSERTS
from expert.language.effects import called_name, changed_relations
from expert.language.lookahead import RENAMED
from expert.language.program import Program
from expert.language.syntax.constructs import Template, bare, constraints, slot_forms
from expert.language.syntax.tree import Node
from expert.language.syntax.values import (
    ANY_ADDRESS,
    Fact,
    InstanceName,
    Value,
    constant,
    is_address,
)
from expert.language.usage import Construct, FactUse

Place = str | int  # The name of a slot, or the number of a field.
_ANY_WAY = Naming([], [()])
# The messages that CLIPS itself may send when it makes, changes or deletes an instance.
_SYSTEM_MESSAGES = ("create", "init", "delete", "put-", "direct-", "message-")


class Wanted(NamedTuple):
    """Something that a question asks for, or that a rule waited for."""

    kind: Literal["fact", "global", "focus"]
    name: str  # That of the relation, the global or the module.
    text: str
    values: Mapping[Place, Value] = {}  # Those that a pattern fixes.
    slots: frozenset[str] = frozenset()  # All that it mentions.
    length: int | None = None  # Of an ordered fact, if the pattern fixes it.
    is_required: bool = True  # Otherwise it is one of the branches of an `or`.


def wanted_fact(pattern: Node, match: Mapping[str, Value], address: str = "") -> Wanted:
    """`match` may hold `?address:slot` for the slots that the pattern itself leaves open."""
    forms = slot_forms(pattern)
    every = constraints(pattern)
    length = None
    groups: dict[Place, list[Node]] = {}
    if forms:
        groups = {form.head: own[0] for form in forms if len(own := constraints(form)) == 1}
    else:
        groups = dict(enumerate(takewhile(lambda group: not group[0].text.startswith("$"), every)))
        length = len(every) if every and len(groups) == len(every) else None
    values = {
        place: value
        for place, (first, *rest) in groups.items()
        if (not rest or (first.variable and rest[0].text == "&"))
        and (value := match.get(first.variable, constant(first))) is not None
    }
    for name, value in match.items():
        if address and name.startswith(f"{address}:"):
            values[name.partition(":")[2]] = value
    values = {
        place: value
        for place, value in values.items()
        if not (isinstance(value, Fact) or is_address(value))  # Those cannot be compared here.
    }
    slots = frozenset([*(form.head for form in forms), *map(str, values)])
    return Wanted("fact", bare(pattern.head), filled(pattern, match), values, slots, length)


def after_its_move(wanted: Wanted, relation: str) -> tuple[Value | None, Wanted]:
    """The move that an `after-` fact is about, and the fact as the later position has it."""
    values = dict(wanted.values)
    move = values.pop("move", values.pop(0, None))
    names = {renamed: original for original, renamed in RENAMED.items()}
    values = {p - 1 if isinstance(p, int) else names.get(p, p): v for p, v in values.items()}
    slots = frozenset(names.get(slot, slot) for slot in wanted.slots - {"move"})
    return move, Wanted("fact", relation, wanted.text, values, slots)


def sources(program: Program, wanted: Wanted) -> Iterator[tuple[int, Target]]:
    """The number of each rule that could bring it about, and the matches in which it would."""
    for number, rule in enumerate(program.numbered_rules):
        namings = [
            naming
            for within in _reach(program, rule)
            for naming in _Actions(program, within, is_rule=within is rule).namings(wanted)
            if Target([]).allows(naming)
        ]
        if namings:
            yield number, Target(namings)


def may_focus(program: Program, construct: Construct, module: str) -> bool:
    return any(_focuses(each, module) for each in program.reach(construct))


def _focuses(construct: Construct, module: str) -> bool:
    words = (word for call in construct.calls if call.head == "focus" for word in call.arguments)
    is_hidden = any(called_name(call) in ("eval", "build") for call in construct.calls)
    return is_hidden or any(word.kind != "symbol" or word.text == module for word in words)


def _reach(program: Program, rule: Construct) -> list[Construct]:
    """As `Program.reach`, but a message runs only the handlers of its own name."""
    reached = [rule]
    handlers = program.routines.get("send", ())
    for each in reached:
        routines = [
            r for name in sorted(each.called - {"send"}) for r in program.routines.get(name, ())
        ]
        routines += (handler for handler in handlers if _may_run(each, handler))
        reached += (routine for routine in dict.fromkeys(routines) if routine not in reached)
    return reached


def _may_run(caller: Construct, handler: Construct) -> bool:
    message = handler.node.items[2].text
    for call in caller.calls:
        if call.head == "send" and len(call.items) > 2:
            if call.items[2].kind != "symbol" or call.items[2].text == message:
                return True
        elif call.head.endswith("-instance") and message.startswith(_SYSTEM_MESSAGES):
            return True
    return False


class _Actions:
    """The calls in a rule, or in a routine that it runs, where its variables are unknown."""

    def __init__(self, program: Program, construct: Construct, is_rule: bool) -> None:
        self._program = program
        self._construct = construct
        self._rule = construct.rule if is_rule else None

    def namings(self, wanted: Wanted) -> Iterator[Naming]:
        construct = self._construct
        if wanted.kind == "focus":
            if _focuses(construct, wanted.name):
                yield _ANY_WAY
            return
        if construct.called & HIDDEN_ASSERTS:
            yield _ANY_WAY
        if wanted.kind == "global":
            binds = (call for call in construct.calls if call.head == "bind" and call.arguments)
            if any(call.items[1].text == wanted.name for call in binds):
                yield _ANY_WAY
            return
        writes = self._to_instances(wanted) if wanted.name == "object" else self._to_facts(wanted)
        for words in writes:
            places = [place for place in wanted.values if place in words]
            key = tuple(wanted.values[place] for place in places)
            yield Naming([words[place] for place in places], [key])

    def _to_facts(self, wanted: Wanted) -> Iterator[dict[Place, Word]]:
        construct = self._construct
        host = self._program.host
        calls_the_host = host and construct.called.intersection(host.functions)
        if calls_the_host and wanted.name in self._program.host_templates:  # It may return facts.
            yield {}
        for use in construct.asserts:
            if use.relation == wanted.name and (words := self._asserted(use, wanted)) is not None:
                yield words
        template = self._program.templates.get(wanted.name)
        for call in construct.calls:
            if not (template and call.head in ("modify", "duplicate") and call.arguments):
                continue
            slots = self._overrides(call.arguments[1:])
            is_such_a_fact = wanted.name in (changed_relations(construct, call) or [wanted.name])
            if is_such_a_fact and slots.keys() <= template.slots.keys() and wanted.slots & {*slots}:
                yield self._kept(call.items[1], wanted) | slots

    def _asserted(self, use: FactUse, wanted: Wanted) -> dict[Place, Word] | None:
        """None if the fact has another number of fields."""
        if use.template:
            return _defaults(use.template) | self._overrides(use.node.arguments)
        words = use.node.arguments
        single = list(takewhile(self._construct.is_one_field, words))
        is_whole = len(single) == len(words)
        least = sum(map(self._construct.is_one_field, words))
        if wanted.length is not None and (
            least > wanted.length or (is_whole and least < wanted.length)
        ):
            return None
        if is_whole and any(isinstance(place, int) and place >= least for place in wanted.values):
            return None
        return dict(enumerate(map(self._word, single)))

    def _to_instances(self, wanted: Wanted) -> Iterator[dict[Place, Word]]:
        for call in self._construct.calls:
            head = call.head.removeprefix("active-").removeprefix("message-")
            words = call.arguments
            if not words:
                continue
            if head == "make-instance":
                at = [*(word.text for word in words[:2]), "of"].index("of")
                if len(words) > at + 1 and self._may_be(words[at + 1], wanted):
                    yield self._name(words[:at]) | self._overrides(words[at + 2 :])
            elif head == "duplicate-instance":
                yield self._overrides(words[1:])
            elif (slots := self._slots_set(head, words)) is not None:
                is_own = head == "bind" or head.startswith(("dynamic-", "slot-direct-"))
                if (not slots or wanted.slots & {*slots}) and (
                    is_own or self._may_hold(words[0], wanted)
                ):
                    yield slots if is_own else self._kept(words[0], wanted) | slots

    def _slots_set(self, head: str, words: tuple[Node, ...]) -> dict[Place, Word] | None:
        """None if the call changes no instance. It is empty if it may change any slot."""
        if head == "modify-instance":
            return self._overrides(words[1:])
        if head == "initialize-instance" or (
            head == "send" and words[1:2] and words[1].kind != "symbol"
        ):
            return {}
        if head == "send" and words[1:2] and words[1].text.startswith("put-"):
            return {words[1].text.removeprefix("put-"): self._value(words[2:])}
        if head == "bind" and words[0].text.startswith("?self:"):
            return {words[0].text.removeprefix("?self:"): self._value(words[1:])}
        if head == "dynamic-put" or head.startswith(
            ("slot-direct-", "slot-insert", "slot-replace", "slot-delete")
        ):
            slot = words[0] if head.startswith(("dynamic-", "slot-direct-")) else words[:2][-1]
            return {slot.text: ANYTHING} if slot.kind == "symbol" else {}
        return None

    def _may_be(self, kind: Node, wanted: Wanted) -> bool:
        """Whether an instance of this class is of the wanted one."""
        if kind.kind != "symbol" or "is-a" not in wanted.values:
            return True
        return wanted.values["is-a"] in _lineage(self._program, bare(kind.text))

    def _may_hold(self, address: Node, wanted: Wanted) -> bool:
        """Whether the instance in a variable may be of the wanted class."""
        pattern = self._pattern_of(address)
        own = wanted_fact(pattern, {}).values.get("is-a") if pattern else None
        if own is None or "is-a" not in wanted.values:
            return True
        both = {own, wanted.values["is-a"]}
        classes = (each.name for each in self._program.classes.values())
        return any(both <= _lineage(self._program, name) for name in classes)

    def _kept(self, address: Node, wanted: Wanted) -> dict[Place, Word]:
        """The slots of a fact or instance as the rule matched it."""
        if not (pattern := self._pattern_of(address)):
            return self._name((address,)) if address.kind == "instance" else {}
        slots = wanted.slots - {"is-a"}
        if wanted.name == "object" and self._changes_instances_twice():
            slots &= {"name"}
        return {slot: word_in_slot(pattern, address.variable, slot) for slot in slots}

    def _changes_instances_twice(self) -> bool:
        calls = self._construct.calls
        return sum(call.head == "send" or call.head.endswith("-instance") for call in calls) > 1

    def _pattern_of(self, address: Node) -> Node | None:
        """None unless it is certain which pattern it is, and that its fact is still the same."""
        name = address.variable
        if not (self._rule and name) or name in self._construct.rebound:
            return None
        patterns = [each.node for each in self._rule.all_conditions() if each.address == name]
        changes = [
            c
            for c in self._construct.calls
            if c.head == "modify" and c.items[1:2] and c.items[1].variable == name
        ]
        return patterns[0] if len(patterns) == 1 and len(changes) < 2 else None

    def _name(self, words: tuple[Node, ...]) -> dict[Place, Word]:
        if words and words[0].kind in ("symbol", "instance"):
            return {"name": ("", InstanceName(str(constant(words[0]))))}
        return {}

    def _overrides(self, words: tuple[Node, ...]) -> dict[Place, Word]:
        return {slot.head: self._value(slot.arguments) for slot in words if slot.is_form}

    def _value(self, words: tuple[Node, ...]) -> Word:
        return self._word(words[0]) if len(words) == 1 else ANYTHING

    def _word(self, node: Node) -> Word:
        if self._pattern_of(node):
            return "", ANY_ADDRESS
        is_known = self._rule and node.variable not in self._construct.rebound
        return word_of(node) if is_known or not node.variable else ANYTHING


def _defaults(template: Template) -> dict[Place, Word]:
    """Those that are plain to see."""
    found: dict[Place, Word] = {}
    for slot in template.node.forms("slot"):
        defaults = [each.arguments for each in slot.forms("default")]
        if not slot.forms():
            found[slot.items[1].text] = "", "nil"
        elif defaults and len(defaults[0]) == 1:
            found[slot.items[1].text] = "", constant(defaults[0][0])
    return found


def _lineage(program: Program, name: str) -> set[Value]:
    """A class and all its superclasses."""
    classes = {each.name: each.node for each in program.classes.values()}
    found = [name, "USER", "OBJECT"]
    for each in found:
        parents = (
            (form.arguments for form in classes[each].forms("is-a")) if each in classes else ()
        )
        found += [
            bare(word.text) for words in parents for word in words if bare(word.text) not in found
        ]
    return set(found)
