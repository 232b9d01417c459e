"""Load a program into CLIPS, and move facts in and out of it."""

from collections.abc import Sequence

from clips._clips import ffi

from expert.bridge.clips.binding.convert import Pointer
from expert.bridge.clips.binding.native import Clips
from expert.bridge.clips.failures import complaint, has_stopped, load_error
from expert.bridge.clips.instrument import Instrumented
from expert.bridge.clips.reuse import Between, between_decisions, changed_settings
from expert.bridge.turn import Setup
from expert.language.effects import Effects
from expert.language.syntax.values import Fact, Value, fields, is_symbol
from expert.support.errors import RuleError
from expert.support.text import shortened

Shape = tuple[str, tuple[str, ...] | None]  # A relation and its slots.
Function = tuple[str, bytes]  # A module and the name of a function in it.
_MOST_PREPARED = 4096
_MOST_GROUPED = 150
_MANY_ASSERTERS = 50


class Loaded:
    """A program in an environment. The caller has defined the functions that its text calls."""

    def __init__(self, clips: Clips, setup: Setup, text: Instrumented) -> None:
        self.clips = clips
        self.program = program = setup.program
        self.has_impure_conditions = any(map(Effects(program).in_conditions, program.constructs))
        fixed = {fact.relation for fact in setup.fixed}
        self.between = between_decisions(program, fixed, self.has_impure_conditions)
        # The number of facts that stay between decisions.
        self.lasting = len(set(setup.fixed)) if self.between is Between.RETRACT else 0
        self._modular = any(each.module != "MAIN" for each in program.constructs)
        self._setup = setup  # This keeps alive the facts whose ids are noted.
        self._asserters: dict[tuple[tuple[Shape, ...], tuple[int, ...]], list[Function]] = {}
        self._usual = {id(fact) for fact in (*setup.fixed, *setup.usual)}
        self._prepared: dict[tuple[int, ...], tuple[Pointer, bytes, Pointer]] = {}
        self._defined = 0
        self._has_fixed_facts = False
        self._restoring = self._initial_settings()
        for construct in program.constructs:
            clips.discard_messages()
            clips.enter(construct.module)
            if not clips.build(text.construct(construct)) or clips.failure:
                raise clips.failure or load_error(construct, clips.take_errors())
        # In a function, an error that stops the reset is reported as such.
        self._reset = self._define("MAIN", "() (reset)")[1]
        self._retract = self._define(
            "MAIN",
            f"(?n) (foreach ?fact (subseq$ (get-fact-list) (+ ?n 1) {2**31}) (retract ?fact))",
        )[1]
        self._lasting = clips.prepare([self.lasting])
        scored = setup.scored if program.sets_chosen else ()
        self.scored = self._queries(scored, "(neq ?fact:chosen 0)")
        self.results = self._queries(setup.results, "TRUE")

    def _initial_settings(self) -> list[tuple[bytes, list[Value]]]:
        """The calls that put back what a reset does not."""
        program = self.program
        calls = [
            (f"set-{name}".encode(), [self.clips.evaluate(f"get-{name}".encode())])
            for name in changed_settings(program)
        ]
        if "watch" in program.called:
            calls.append((b"unwatch", ["all"]))
        has_classes = any(each.kind == "defclass" for each in program.constructs)
        if has_classes or program.called & {"gensym", "gensym*", "setgen"}:
            calls.append((b"setgen", [1]))  # An instance without a name gets one from gensym*.
        return calls

    def clear(self) -> None:
        """Remove what the last decision left. Errors that this causes in conditions are ignored."""
        clips = self.clips
        if clips.output:
            clips.discard_messages()
        if self._has_fixed_facts and self.between is Between.RETRACT:
            clips.call_prepared(self._lasting, self._retract, ffi.NULL)
            if not clips.output:
                return
        self._has_fixed_facts = False
        clips.remove_everything()
        for function, arguments in self._restoring:
            clips.call(function, arguments)
        if clips.output:
            clips.discard_messages()

    def retract_after(self, count: int) -> None:
        """Retract all but the oldest `count` facts."""
        self.clips.discard_messages()
        self.clips.call(self._retract, [count])

    def begin(self) -> None:
        """Bring a cleared environment to the state in which every decision starts."""
        if not self._has_fixed_facts:
            self._has_fixed_facts = True
            if self._modular:
                self.clips.enter("MAIN")
            self.clips.call(self._reset)
            if self._setup.fixed and not (self.clips.errors and has_stopped(self.clips.errors)):
                self.add(self._setup.fixed)

    def add(self, facts: Sequence[Fact]) -> None:
        """Assert the facts in order. A call costs as much as a fact, so they go in groups."""
        clips, prepared, ids = self.clips, self._prepared, tuple(map(id, facts))
        size, errors = self._group_size(), clips.errors
        for first in range(0, len(facts), size):
            key = ids[first : first + size]
            if ready := prepared.get(key):
                clips.call_prepared(*ready)
            else:
                self._add_group(facts[first : first + size], key)
            if errors and has_stopped(errors):
                return

    def add_one(self, fact: Fact) -> Pointer:
        relation, slots, values = fact
        if not self._modular and (known := self._asserters.get((((relation, slots),), ()))):
            self.clips.call(known[0][1], (values,) if slots is None else values)
        else:
            self._add_group([fact], (0,))
        return self.clips.last_fact()

    def _group_size(self) -> int:
        """Each mix of relations needs a function, and each mix of usual facts a prepared call."""
        if self._modular:  # There may be no module that sees every relation.
            return 1
        if self._usual:
            return 3 if len(self._setup.usual) <= _MOST_GROUPED else 1
        return 8 if len(self._asserters) < _MANY_ASSERTERS else 3

    def _add_group(self, group: Sequence[Fact], key: tuple[int, ...]) -> None:
        has_room = len(self._prepared) < _MOST_PREPARED and not self._modular
        prepare = has_room and self._usual.issuperset(key)
        values: list[Value] = []
        shapes: tuple[Shape, ...] = ()
        for relation, slots, own in group:
            values += (own,) if slots is None else own
            shapes += ((relation, slots),)
        # CLIPS looks over every multifield that we hold after each call, so hold single fields.
        widths = tuple(len(fields(value)) for value in values) if prepare else ()
        functions = self._asserters.get((shapes, widths)) or self._asserter(shapes, widths)
        if prepare:
            values = [field for value in values for field in fields(value)]
            self._prepared[key] = self.clips.prepare(values), functions[0][1], ffi.NULL
        for module, function in functions:
            if self._modular:
                self.clips.enter(module)
            self.clips.call(function, values)

    def found(self, queries: Sequence[Function]) -> list[Fact]:
        found: list[Fact] = []
        for module, query in queries:
            if self._modular:
                self.clips.enter(module)
            found += self.clips.evaluate(query)  # type: ignore[arg-type]
        # A fact that went into two modules comes back once.
        return list({str(fact): fact for fact in found}.values()) if self._modular else found

    def _queries(self, relations: Sequence[str], test: str) -> list[Function]:
        return [
            self._define(module, f"() (find-all-facts ((?fact {relation})) {test})")
            for relation in relations
            for module, template in self.program.owners.get(relation, {}).items()
            if test == "TRUE" or (template and "chosen" in template.slots)
        ]

    def _asserter(self, shapes: tuple[Shape, ...], widths: tuple[int, ...]) -> list[Function]:
        """Values go in as arguments, never as source, so text stays text.

        `widths` says how many arguments fill each slot. Without it, one does.
        """
        for shape in shapes:
            self._check_shape(*shape)
        parameters: list[str] = []
        width = iter(widths)

        def take() -> str:
            first = len(parameters)
            parameters.extend(f"?v{first + n}" for n in range(next(width, 1)))
            return " ".join(parameters[first:])

        def filled(slots: tuple[str, ...] | None) -> str:
            return take() if slots is None else " ".join(f"({slot} {take()})" for slot in slots)

        facts = " ".join(f"({relation} {filled(slots)})" for relation, slots in shapes)
        body = f"({' '.join(parameters)}) (assert {facts})"
        functions = [self._define(module, body) for module in self._modules_for(*shapes[0])]
        self._asserters[shapes, widths] = functions
        return functions

    def _check_shape(self, relation: str, slots: tuple[str, ...] | None) -> None:
        """The names go into source text, and those in a log or a case may be anything."""
        templates = self.program.owners.get(relation, {}).values()
        if not is_symbol(relation) or (
            slots and not any(t and t.slots.keys() >= set(slots) for t in templates)
        ):
            shape = shortened(" ".join([relation, *(slots or ())]))
            message = f"no template of the rules fits the fact ({shape})"
            raise RuleError(message, file=self.program.name)

    def _modules_for(self, relation: str, slots: tuple[str, ...] | None) -> list[str]:
        """A fact goes into every module that has a relation of its name and shape."""
        owners = self.program.owners.get(relation) or {"MAIN": None}
        fitting = [
            module
            for module, template in owners.items()
            if (
                slots is not None and template.slots.keys() >= set(slots) if template else not slots
            )
        ]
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
