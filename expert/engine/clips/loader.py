"""Load a program into CLIPS, and move facts in and out of it."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain, groupby
from operator import itemgetter

from expert.engine.clips.binding import Clips, Pointer
from expert.engine.clips.failures import complaint, has_stopped, load_error
from expert.engine.clips.instrument import Instrumented
from expert.engine.turn import EngineConfig
from expert.facts.copies import union
from expert.language.effects import Effects
from expert.language.lookahead import PREFIX, RENAMED
from expert.language.syntax.constructs import bare
from expert.language.syntax.values import Fact, Value, fields, is_symbol, written
from expert.language.usage import Construct
from expert.support.errors import RuleError
from expert.support.text import shortened

Shape = tuple[str, tuple[str, ...] | None]  # A relation and its slots.
Function = tuple[str, bytes]  # A module and the name of a function in it.
_LARGEST_GROUP = 24
_WIDEST_ORDERED = 6
_shape_of = itemgetter(0, 1)
_values_of = itemgetter(2)


class LoadedProgram:
    """A program in an environment. The caller has defined the functions that its text calls."""

    def __init__(self, clips: Clips, config: EngineConfig, text: Instrumented) -> None:
        self.clips = clips
        self.program = program = config.program
        self.has_impure_conditions = any(map(Effects(program).in_conditions, program.constructs))
        self._modular = any(each.module != "MAIN" for each in program.constructs)
        self._asserters: dict[tuple[Shape, int, int | None, bool], list[Function]] = {}
        self._defined = 0
        self._sets_strategy = "set-strategy" in program.called
        # As a reset retracts the last turn's facts, a rule with auto-focus may take the focus.
        takes_focus = any(each.rule and each.rule.has_auto_focus for each in program.rules)
        self._may_reset_twice = not (self._sets_strategy or takes_focus) and not any(
            each.calls for each in program.constructs if each.kind not in ("defrule", "deffunction")
        )
        self.text_of = text.construct
        self._config = config
        self._templates: dict[Pointer, tuple[str, ...] | None] = {}  # With the slots to read.
        self._classes = {
            program.classes[name.lower()].name: name
            for name in config.results
            if name.lower() in program.classes
        }
        self._results = [
            f"{module}::{name}"
            for name in config.results
            for module in program.owners.get(name, ["MAIN"])
        ]
        self.has_scored = bool(config.scored) and program.sets_chosen
        self.first_values: list[Function] = []
        if not program.script:  # A script builds each construct when its turn comes.
            self._load()

    def _load(self) -> None:
        clips = self.clips
        config = self._config
        program = self.program
        for construct in program.constructs:
            clips.discard_messages()
            clips.enter(construct.module)
            self.build(construct)
        # Rules share parts of the network, so one that was never built could change the order in
        # which others fire. One that is built and then removed does not.
        for number in config.unused:
            rule = program.numbered_rules[number]
            clips.remove_rule(f"{rule.module}::{rule.name}")
        # In a function, an error that stops the reset is reported as such.
        self._fixed = self._constant_asserters(config.fixed)
        start = "() (reset)"
        if not self._modular:
            start += "".join(f" ({name.decode()})" for _, name in self._fixed)
            self._fixed = []
        self._reset = clips.prepare(self._define("MAIN", start)[1], ())
        self._retract = self._define(
            "MAIN",
            f"(?n) (foreach ?fact (subseq$ (get-fact-list) (+ ?n 1) {2**31}) (retract ?fact))",
        )[1]
        self.has_scored = bool(self._scored)
        self.first_values = [
            self._define(module, f"() (delayed-do-for-all-facts ((?f {name})) TRUE (retract ?f))")
            for name in sorted(program.initial_relations.intersection(program.memory))
            for module in program.owners[name]
        ]

    @cached_property
    def _scored(self) -> list[Function]:
        program = self.program
        # With shortcuts, a rule can set the slot only of a relation that it names.
        named = [
            name
            for name in self._config.scored
            if not program.shortcuts or name in program.read or name in program.words
        ]
        return [
            self._define(module, f"() (find-all-facts ((?fact {name})) (neq ?fact:chosen 0 0.0))")
            for name in (named if program.sets_chosen else ())
            for module, template in program.owners.get(name, {}).items()
            if template and "chosen" in template.slots
        ]

    def build(self, construct: Construct) -> None:
        if not self.clips.build(self.text_of(construct)) or self.clips.failure:
            raise self.clips.failure or load_error(construct, self.clips.take_errors())

    def retract_candidates(self) -> None:
        if "candidate" in self.program.read and self.program.takes("candidate"):
            self.clips.enter("MAIN")
            self.clips.run_command("(delayed-do-for-all-facts ((?c candidate)) TRUE (retract ?c))")

    def clear(self) -> None:
        """Remove what the last decision left. Errors that this causes in conditions are ignored."""
        clips = self.clips
        clips.retract_all()
        if self._sets_strategy:
            clips.call(b"set-strategy", ["depth"])
        if clips.output:
            clips.discard_messages()

    def retract_after(self, count: int) -> None:
        """Retract all but the oldest `count` facts."""
        self.clips.discard_messages()
        self.clips.call(self._retract, [count])

    def begin(self) -> None:
        """Bring a cleared environment to the state in which every decision starts."""
        clips = self.clips
        if self._modular:
            clips.enter("MAIN")
        self._reset()
        if self._fixed and not (clips.errors and has_stopped(clips.errors)):
            self._call_each(self._fixed, ())

    def retract_first_values(self) -> None:
        """Take back what the deffacts assert of the remembered relations."""
        self._call_each(self.first_values, ())

    def restart(self) -> None:
        """As `clear` and then `begin`. A reset clears too, but does not ignore errors."""
        if self._may_reset_twice and not self.clips.output:
            self.begin()
            if not self.clips.output:
                return
        self.clear()
        self.begin()

    # Facts go in

    def add(self, facts: Sequence[Fact], move: Value | None = None) -> None:
        """Assert the facts in order. With a move, they become the `after-` facts of that move.

        A call costs as much as several facts, so those of one shape go in groups.
        """
        errors = self.clips.errors
        first = () if move is None else (move,)
        for shape, same in groupby(facts, _shape_of):
            rows = list(map(_values_of, same))
            width = None
            if shape[1] is None:
                widths = set(map(len, rows))
                width = widths.pop() if len(widths) == 1 else _WIDEST_ORDERED + 1
                if width > _WIDEST_ORDERED:  # Each goes in as one multifield.
                    rows = [(row,) for row in rows]
                    width = 1
            for start in range(0, len(rows), _LARGEST_GROUP):
                group = rows[start : start + _LARGEST_GROUP]
                key = shape, len(group), width, move is not None
                functions = self._asserters.get(key) or self._asserter(*key)
                self._call_each(functions, [*first, *chain.from_iterable(group)])
                if errors and has_stopped(errors):
                    return

    def add_one(self, fact: Fact) -> Pointer:
        relation, slots, values = fact
        key = (relation, slots), 1, 1 if slots is None else None, False
        functions = self._asserters.get(key) or self._asserter(*key)
        self._call_each(functions, (values,) if slots is None else values)
        return self.clips.last_fact()

    def _call_each(self, functions: Sequence[Function], values: Sequence[Value]) -> None:
        for module, function in functions:
            if self._modular:
                self.clips.enter(module)
            self.clips.call(function, values)

    def _asserter(
        self, shape: Shape, count: int, width: int | None, is_after: bool
    ) -> list[Function]:
        """Values go in as arguments, never as source, so text stays text.

        `width` is the number of arguments for each ordered fact.
        """
        relation, slots = shape
        if is_after:
            relation = PREFIX + relation
            slots = None if slots is None else ("move", *(RENAMED.get(s, s) for s in slots))
        first = ["?move"] if is_after else []
        width = len(shape[1]) if shape[1] is not None else width or 0
        rows = [[f"?v{row}-{n}" for n in range(width)] for row in range(count)]
        if slots and (kind := self.program.classes.get(relation.lower())):
            modules = [kind.module]
            actions = " ".join(self._new_instance(kind, dict(zip(slots, row))) for row in rows)
        else:
            modules = self._modules_for(relation, slots)
            facts = " ".join(self._text(relation, slots, [*first, *row]) for row in rows)
            actions = f"(assert {facts})"
        body = f"({' '.join([*first, *chain.from_iterable(rows)])}) {actions}"
        functions = [self._define(module, body) for module in modules]
        self._asserters[shape, count, None if shape[1] is not None else width, is_after] = functions
        return functions

    def _new_instance(self, kind: Construct, variables: dict[str, str]) -> str:
        """A field that the class lacks is left out, and the field `name` names the instance."""
        self.clips.enter(kind.module)
        slot_names = map(str, fields(self.clips.evaluate(b"class-slots", [kind.name, "inherit"])))
        given = {slot.replace("_", "-"): variable for slot, variable in variables.items()}
        filled = [
            f"({slot} {given[key]})"
            for slot in slot_names
            if (key := slot.replace("_", "-")) in given
        ]
        name = f"(sym-cat {given['name']})" if "name" in given else ""
        return f"(make-instance {name} of {kind.name} {' '.join(filled)})"

    def _constant_asserters(self, facts: Sequence[Fact]) -> list[Function]:
        """The functions that assert the same facts each time, which CLIPS does best by itself."""
        functions = []
        for (relation, slots), same in groupby(facts, _shape_of):
            modules = self._modules_for(relation, slots)
            texts = (self._text(relation, slots, list(map(written, fact.values))) for fact in same)
            body = f"() (assert {' '.join(texts)})"
            functions += [self._define(module, body) for module in modules]
        return functions

    def _text(self, relation: str, slots: tuple[str, ...] | None, values: list[str]) -> str:
        if slots is None:
            return f"({' '.join([relation, *values])})"
        filled = [f"({slot} {value})" for slot, value in zip(slots, values)]
        if "chosen" not in slots and self._starts_as_nil(relation):
            filled.append("(chosen 0)")
        return f"({' '.join([relation, *filled])})"

    def _starts_as_nil(self, relation: str) -> bool:
        """A user's own version of the host's template may leave out the type of `chosen`."""
        ours, declared = (
            self.program.host_templates.get(relation),
            self.program.templates.get(relation),
        )
        if not (ours and declared and "chosen" in ours.slots):
            return False
        slots = (slot for slot in declared.node.forms("slot") if slot.items[1].text == "chosen")
        return any(not slot.forms() for slot in slots)

    def _modules_for(self, relation: str, slots: tuple[str, ...] | None) -> list[str]:
        """A fact goes into every module that has a relation of its name and shape.

        The names go into source text, and those in a log or a case may be anything.
        """
        owners = self.program.owners.get(relation) or {"MAIN": None}
        fitting = [
            module
            for module, template in owners.items()
            if (
                slots is not None and template.slots.keys() >= set(slots) if template else not slots
            )
        ]
        if not is_symbol(relation) or (slots and not fitting):
            shape = shortened(" ".join([relation, *(slots or ())]))
            message = f"no template of the rules fits the fact ({shape})"
            raise RuleError(message, file=self.program.name)
        return fitting or list(owners)[:1]

    def _define(self, module: str, body: str) -> Function:
        self._defined += 1
        name = f"expert-{self._defined}"
        if not self.clips.build(f"(deffunction {module}::{name} {body})"):
            reason = complaint(self.clips.take_errors())
            message = f"the host's facts do not fit the templates: {reason}"
            raise RuleError(message, file=self.program.name)
        self.clips.enter("MAIN")
        return module, name.encode()

    # Facts come out

    def scored(self) -> list[Fact]:
        """The facts whose `chosen` slot is not 0."""
        found = []
        for module, query in self._scored:
            if self._modular:
                self.clips.enter(module)
            found.append(self.clips.found_by(query))
        return self._joined(found)

    def results(self) -> list[Fact]:
        if not self.program.is_reusable or len(self._templates) < len(self._results):
            self._templates = {
                template: self._config.result_slots.get(bare(name))
                for name in self._results
                if (template := self.clips.template(name))
            }
        found = self._joined(list(map(self._facts_of, self._templates)))
        if self._classes:
            for each in self.clips.instances():
                name, classes, *values = each.values
                slots = ("name", *(each.slots or ())[2:])
                wanted = (self._classes.get(str(kind)) for kind in fields(classes))
                found += (
                    Fact(class_name, slots, (str(name), *values))
                    for class_name in wanted
                    if class_name
                )
        return found

    def _facts_of(self, template: Pointer) -> list[Fact]:
        """Once two facts differ only in slots that no rule reads, their template is read whole."""
        slots = self._templates[template]
        facts = self.clips.reader.facts_of(template, slots)
        if slots is None or len(facts) < 2 or len(set(facts)) == len(facts):
            return facts
        self._templates[template] = None
        return self._facts_of(template)

    def _joined(self, by_template: list[list[Fact]]) -> list[Fact]:
        """A fact that went into two modules comes back once."""
        if len(by_template) == 1:
            return by_template[0]
        return union(*by_template) if self._modular else list(chain.from_iterable(by_template))
