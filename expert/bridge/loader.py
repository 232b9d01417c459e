"""Loads a program into CLIPS, and moves facts in and out of it."""

from collections.abc import Callable, Iterable, Sequence

from expert.bridge.data import Setup
from expert.bridge.failures import complaint, load_error
from expert.bridge.native import Clips, Pointer
from expert.bridge.reuse import Between, between_decisions
from expert.errors import RuleError
from expert.language.facts import Fact
from expert.language.usage import Construct


class Loaded:
    """A program in an environment. The caller has defined the functions that its text calls."""

    def __init__(self, clips: Clips, setup: Setup, text_of: Callable[[Construct], str]) -> None:
        self.clips = clips
        self.program = program = setup.program
        self.between = between_decisions(program, {fact.relation for fact in setup.fixed})
        self.modular = any(each.module != "MAIN" for each in program.constructs)
        self._setup = setup  # keeps alive the facts whose ids are noted
        self._counts_symbols = bool(program.called & {"gensym", "gensym*"})
        self._asserters: dict[tuple[str, tuple[str, ...] | None], bytes] = {}
        self._usual = {id(fact) for fact in (*setup.fixed, *setup.usual)}
        self._prepared: dict[int, tuple[bytes, Pointer]] = {}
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
        self._scored = self._queries(scored, "(neq ?fact:chosen 0)")
        self._results = self._queries(setup.results, "TRUE")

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
        if self._used:  # Half-retracted boards may upset a condition; that is no one's fault.
            clips.call(b"retract", ["*"])
        clips.printed.clear()
        self._used = True
        if self._counts_symbols:
            clips.call(b"setgen", [1])
        clips.reset()
        self.add(self._setup.fixed)

    def add(self, facts: Iterable[Fact]) -> None:
        clips, prepared = self.clips, self._prepared
        for fact in facts:
            if ready := prepared.get(id(fact)):
                clips.call_with(*ready)
            else:
                function = self._asserters.get(fact[:2]) or self._asserter(fact)
                if id(fact) in self._usual:
                    prepared[id(fact)] = (function, clips.arguments(fact.values))
                clips.call(function, fact.values)
            if clips.printed and complaint(self.stderr()):
                return

    def scored_facts(self) -> list[Fact]:
        """The facts whose `chosen` is not 0."""
        return self._found(self._scored)

    def result_facts(self) -> list[Fact]:
        return self._found(self._results)

    def _found(self, queries: Sequence[bytes]) -> list[Fact]:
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

    def _asserter(self, fact: Fact) -> bytes:
        """Values go in as arguments, never as source, so text stays text."""
        if fact.slots is None:
            body = f"($?values) (assert ({fact.relation} ?values))"
        else:
            parameters = " ".join(f"?v{index}" for index in range(len(fact.slots)))
            slots = " ".join(f"({slot} ?v{index})" for index, slot in enumerate(fact.slots))
            body = f"({parameters}) (assert ({fact.relation} {slots}))"
        module = self.program.module_of(fact.relation) or "MAIN"
        self._asserters[fact[:2]] = self._define(module, body)
        return self._asserters[fact[:2]]

    def _define(self, module: str, body: str) -> bytes:
        self._defined += 1
        name = f"expert-{self._defined}"
        if not self.clips.build(f"(deffunction {module}::{name} {body})"):
            message = f"the host's facts do not fit the templates: {complaint(self.stderr())}"
            raise RuleError(message, file=self.program.name)
        self.clips.enter("MAIN")
        return (name if module == "MAIN" else f"{module}::{name}").encode()
