"""Encode a caller's own values as a turn, and decode the outcome."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec import structs

from expert.bridge.explain import text
from expert.bridge.explain.trace import Trace
from expert.bridge.explain.whynot import misses
from expert.bridge.outcome import Outcome
from expert.bridge.results import ExplainedResult, Result
from expert.bridge.turn import Turn
from expert.bridge.votes import break_tie
from expert.facts.classes import field_names
from expert.facts.decode import to_python
from expert.facts.encode import Converter
from expert.facts.moves import LegalMoves, Priorities
from expert.language.program import Program
from expert.language.values import Fact, Value
from expert.support.errors import UsageError


class Question(NamedTuple):
    turn: Turn
    legal: LegalMoves | None  # None where the rules may name any move
    fallback: Any


class Translation:
    def __init__(
        self, program: Program, classes: Mapping[str, type], results: Sequence[str]
    ) -> None:
        self._program = program
        self._classes = classes
        self._results = results
        self._converter = Converter(program, classes)

    def function(self, function: Callable[..., Any]) -> Callable[..., Value]:
        """The caller's function, as rules can call it."""

        def call(*values: Value) -> Value:
            arguments = (to_python(value, self._classes) for value in values)
            return self._converter.value(function(*arguments), "its result")

        return call

    def question(
        self,
        remembered: list[Fact],
        things: Any,
        moves: Iterable[Any] | None,
        fallback: Any,
        seconds: float | None,
        seed: int,
    ) -> Question:
        if isinstance(moves, str):
            raise UsageError(f"moves come in a list, as in [{moves!r}]")
        facts = self._converter.facts(things)
        legal = None if moves is None else LegalMoves(moves, self._converter)
        if legal:
            facts += self._facts_of(legal)
        given = {fact.relation: fact.slots for fact in (*remembered, *facts)}
        key_slots = {
            relation: tuple(slot for slot in slots if slot != "chosen")
            for relation, slots in given.items()
            if slots
        }
        labels, names = (list(legal.by_label), legal.names) if legal else (None, {})
        turn = Turn(facts, labels, names, key_slots, seed, None, remembered, seconds)
        return Question(turn, legal, fallback)

    def about(self, question: Question, move: Any) -> tuple[Question, str]:
        """The question with this move known to it, and the move's label."""
        one = LegalMoves([move], self._converter)
        (label,) = one.by_label
        if question.legal is None:
            return question._replace(turn=structs.replace(question.turn, names=one.names)), label
        if label not in question.legal.by_label:
            raise UsageError(f"{move!r} is not among the legal moves")
        return question, label

    def result(self, question: Question, outcome: Outcome, warnings: Sequence[str]) -> Result:
        _, legal, fallback = question

        def move_of(label: str) -> Any:
            if legal:
                return legal.by_label[label]
            words = outcome.words[label]
            return to_python(words[0] if len(words) == 1 else words, self._classes)

        spoke = bool(outcome.keep) and any(vote.move in outcome.chosen for vote in outcome.votes)
        best = tuple(map(move_of, outcome.keep))
        if spoke:
            move = move_of(self._pick(outcome))
        else:
            move = fallback(list(best)) if callable(fallback) else fallback
        stray = outcome.warnings(lambda vote: vote.ignored("not a legal move"))
        chosen = Priorities((move_of(label), value) for label, value in outcome.chosen.items())
        facts = self.grouped(self._results, outcome.results)
        return Result(move, best, chosen, spoke, facts, outcome.output, (*warnings, *stray), False)

    def timed_out(self, question: Question, warnings: Sequence[str]) -> Result:
        silence = Outcome(question.turn, tuple(question.turn.moves or ()), {})
        return structs.replace(self.result(question, silence, warnings), timed_out=True)

    def explained(
        self, question: Question, trace: Trace, asked: str | None, warnings: Sequence[str]
    ) -> ExplainedResult:
        outcome, fired = trace.outcome, trace.fired
        result = self.result(question, outcome, warnings)
        played, summary, dropped = "", "No rule spoke for any move.", ""
        if result.spoke:
            played = self._pick(outcome)
            reason = text.because(fired, played) or "the rules kept it"
            summary = text.summary(played, len(outcome.keep), self._program.ties, reason)
        if asked and played and asked not in outcome.keep:
            dropped = text.verdict("The rule base", asked, played, outcome.chosen, fired)
        not_fired, would_choose = misses(trace, asked)
        why_not = text.why_not(asked, played, dropped, fired, would_choose) if asked else None
        return ExplainedResult(
            **structs.asdict(result),
            summary=summary,
            fired=fired,
            not_fired=not_fired,
            why_not=why_not,
        )

    def grouped(self, relations: Sequence[str], facts: Sequence[Fact]) -> dict[str, list[Any]]:
        return {
            relation: [to_python(f, self._classes) for f in facts if f.relation == relation]
            for relation in relations
        }

    def _facts_of(self, legal: LegalMoves) -> list[Fact]:
        program, converter = self._program, self._converter
        facts = [
            converter.fact(move)
            for move in legal.by_label.values()
            if field_names(type(move)) is not None
            and converter.relation(type(move)) in program.read
        ]
        if "candidate" in program.read and program.takes("candidate"):
            facts += legal.candidates
        return facts

    def _pick(self, outcome: Outcome) -> str:
        return break_tie(outcome.keep, self._program.ties, outcome.turn.random_seed)
