"""Loads a program into CLIPS, and moves facts in and out of it."""

from collections.abc import Callable, Sequence

from expert.bridge.clips.failures import complaint, load_error
from expert.bridge.clips.native import Clips, Pointer
from expert.bridge.clips.reuse import Between, between_decisions
from expert.bridge.data import Setup
from expert.language.usage import Construct
from expert.language.values import Fact, Value, fields
from expert.support.errors import RuleError

Shape = tuple[str, tuple[str, ...] | None]  # a relation and its slots
_MOST_PREPARED = 4096
_MOST_GROUPED = 150
_MANY_ASSERTERS = 50


class Loaded:
    """A program in an environment. The caller has defined the functions that its text calls."""

    def __init__(self, clips: Clips, setup: Setup, text_of: Callable[[Construct], str]) -> None:
        self.clips = clips
        self.program = program = setup.program
        self.between = between_decisions(program, {fact.relation for fact in setup.fixed})
        self.modular = any(each.module != "MAIN" for each in program.constructs)
        self._setup = setup  # keeps alive the facts whose ids are noted
        self._counts_symbols = bool(program.called & {"gensym", "gensym*"})
        self._asserters: dict[tuple[tuple[Shape, ...], tuple[int, ...]], bytes] = {}
        self._usual = {id(fact) for fact in (*setup.fixed, *setup.usual)}
        self._prepared: dict[tuple[int, ...], tuple[bytes, Pointer]] = {}
        self._defined = 0
        self._used = False
        for construct in program.constructs:
            clips.printed.clear()
            if not clips.build(text_of(construct)) or complaint(self.stderr()):
                raise clips.failure or load_error(construct, self.stderr())
        self._retract = self._define(
            "MAIN",
            f"() (foreach ?fact (subseq$ (get-fact-list) {len(set(setup.fixed)) + 1} {2**31})"
            " (retract ?fact))",
        )
        scored = setup.scored if program.sets_chosen else ()
        self.scored = self._queries(scored, "(neq ?fact:chosen 0)")
        self.results = self._queries(setup.results, "TRUE")

    def stderr(self) -> str:
        """With the warnings, where CLIPS sometimes names the rule at fault."""
        pieces = (text for stream, text in self.clips.printed if stream != b"stdout")
        return b"".join(pieces).decode(errors="replace")

    def begin(self) -> None:
        """Back to the fixed facts alone."""
        clips = self.clips
        if self._used and self.between is Between.RETRACT:
            clips.call(self._retract)
            if not clips.printed:
                return
        if self._counts_symbols:
            clips.call(b"setgen", [1])
        clips.reset()
        if self._used and clips.printed:  # Half of the last board may have upset a condition.
            clips.printed.clear()
            clips.reset()
        self._used = True
        if self._setup.fixed:
            self.add(self._setup.fixed)

    def add(self, facts: Sequence[Fact]) -> None:
        """Assert the facts in order. A call costs as much as a fact, so they go in groups."""
        clips, prepared, ids = self.clips, self._prepared, tuple(map(id, facts))
        size = self._group_size()
        for first in range(0, len(facts), size):
            key = ids[first : first + size]
            if ready := prepared.get(key):
                clips.call_with(*ready)
            else:
                self._add_group(facts[first : first + size], key)
            if clips.printed and complaint(self.stderr()):
                return

    def _group_size(self) -> int:
        """Each mix of relations needs a function, and each mix of usual facts a prepared call."""
        if self.modular:  # No one module need see every relation.
            return 1
        if self._usual:
            return 3 if len(self._setup.usual) <= _MOST_GROUPED else 1
        return 8 if len(self._asserters) < _MANY_ASSERTERS else 3

    def _add_group(self, group: Sequence[Fact], key: tuple[int, ...]) -> None:
        prepare = len(self._prepared) < _MOST_PREPARED and self._usual.issuperset(key)
        values: list[Value] = []
        shapes: tuple[Shape, ...] = ()
        for relation, slots, own in group:
            values += (own,) if slots is None else own
            shapes += ((relation, slots),)
        # CLIPS looks over every multifield that we hold after each call, so hold single fields.
        widths = tuple(len(fields(value)) for value in values) if prepare else ()
        function = self._asserters.get((shapes, widths)) or self._asserter(shapes, widths)
        if prepare:
            values = [field for value in values for field in fields(value)]
            self._prepared[key] = function, self.clips.arguments(values)
        self.clips.call(function, values)

    def found(self, queries: Sequence[bytes]) -> list[Fact]:
        clips = self.clips
        if self.modular:
            clips.enter("MAIN")
        return [clips.read_fact(each) for query in queries for each in clips.found_facts(query)]

    def _queries(self, relations: Sequence[str], test: str) -> list[bytes]:
        return [
            self._define(module, f"() (find-all-facts ((?fact {relation})) {test})")
            for relation in relations
            if (module := self.program.module_of(relation))
        ]

    def _asserter(self, shapes: tuple[Shape, ...], widths: tuple[int, ...]) -> bytes:
        """Values go in as arguments, never as source, so text stays text.

        `widths` says how many arguments fill each slot; without it, one does.
        """
        parameters: list[str] = []
        width = iter(widths)

        def take() -> str:
            first = len(parameters)
            parameters.extend(f"?v{first + n}" for n in range(next(width, 1)))
            return " ".join(parameters[first:])

        def filled(slots: tuple[str, ...] | None) -> str:
            return take() if slots is None else " ".join(f"({slot} {take()})" for slot in slots)

        facts = " ".join(f"({relation} {filled(slots)})" for relation, slots in shapes)
        module = self.program.module_of(shapes[0][0]) or "MAIN"
        function = self._define(module, f"({' '.join(parameters)}) (assert {facts})")
        self._asserters[shapes, widths] = function
        return function

    def _define(self, module: str, body: str) -> bytes:
        self._defined += 1
        name = f"expert-{self._defined}"
        if not self.clips.build(f"(deffunction {module}::{name} {body})"):
            message = f"the host's facts do not fit the templates: {complaint(self.stderr())}"
            raise RuleError(message, file=self.program.name)
        self.clips.enter("MAIN")
        return (name if module == "MAIN" else f"{module}::{name}").encode()
