"""Encode a caller's own values as turns of one version of the rules, and decode the outcomes."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import islice
from time import monotonic
from typing import Any, NamedTuple

from msgspec import structs

from expert.bridge.embedding.kept import KeptObjects
from expert.bridge.embedding.results import ExplainedResult, Result
from expert.bridge.embedding.turns import MoveEncoding
from expert.bridge.explain.record import Record
from expert.bridge.explain.targets import target_of
from expert.bridge.explain.trace import Trace
from expert.bridge.outcome import Outcome
from expert.bridge.rulebase import RuleBase
from expert.bridge.turn import INPUT, CallFailed, Later, Setup, Turn
from expert.bridge.votes import best_by_unit, played_moves, unit_of
from expert.facts.decode import to_python
from expert.facts.encode import Converter
from expert.facts.fields import as_lists, in_order, is_collection, quoted
from expert.facts.moves import MoveNames, Priorities
from expert.facts.template import Template
from expert.facts.text import as_text
from expert.language.syntax.values import Fact, Text, Value, written
from expert.support.errors import ConversionError, RuleError, UsageError

_FACTS_BETWEEN_LOOKS = 32


class Question(NamedTuple):
    turn: Turn
    legal: dict[str, Any] | None  # The caller's moves by label. With None the rules may name any.
    fallback: Any
    warnings: list[str]


class _Asked(NamedTuple):
    move: str | None = None  # Its label.
    fact: str = ""  # A pattern.


class Translation:
    def __init__(
        self,
        setup: Setup,
        templates: Sequence[Template],
        results: Sequence[str],
        functions: Mapping[str, Callable[..., Any]],
        isolated: bool,
    ) -> None:
        self.program = program = setup.program
        self.converter = Converter(program, templates)
        self._templates = {template.name: template for template in templates}
        self._results = results
        self._moves = MoveEncoding(program)
        callable_by_rules = {
            name: partial(_answer if name == INPUT else self._call, function)
            for name, function in functions.items()
        }
        self.rules = RuleBase(setup, callable_by_rules, isolated)

    def _call(self, function: Callable[..., Any], *values: Value) -> Value:
        result = function(*(to_python(value, self._templates) for value in values))
        try:
            return self._returned(result)
        except ConversionError as error:
            raise CallFailed(
                f"returned {quoted(result)}, which rules cannot take: {error}"
            ) from None

    def _returned(self, result: Any) -> Value:
        """Objects, dicts, and lists of objects or of rows such as ("seen", 3) become facts."""
        converter = self.converter
        if converter.is_object(result):
            return converter.fact(result)
        if is_collection(result):
            result = in_order(as_lists(result))
            if result and (converter.is_object(result[0]) or _is_row(result[0])):
                return tuple(converter.facts(result))
        if isinstance(result, Mapping):
            return tuple(converter.facts(result))
        return converter.value(result, "its result")

    def facts(self, things: Any, rows: Sequence[str], deadline: float | None) -> list[Fact]:
        """Stop converting at the deadline, after which the turn cannot run anyway."""
        facts = self.converter.facts(things, rows)
        if deadline is None:
            return list(facts)
        found: list[Fact] = []
        while (some := list(islice(facts, _FACTS_BETWEEN_LOOKS))) and monotonic() < deadline:
            found += some
        return found + some

    def question(self, turn: Turn, moves: Iterable[Any] | None, fallback: Any) -> Question:
        if isinstance(moves, str):
            raise UsageError(f"moves come in a list, as in [{moves!r}]")
        warnings = _merged(turn.facts) if len(turn.facts) > 1 else []
        if moves is None:
            return Question(self._moves.complete(turn)[0], None, fallback, warnings)
        moves = list(moves)
        offered = list(map(self.converter.move, moves))
        turn, labels = self._moves.complete(structs.replace(turn, offered=offered))
        if self._moves.is_mixed and any(isinstance(move, tuple) for move in offered):
            warnings.append(
                "(candidate (move ?m)) cannot match a move of several fields while other "
                "patterns take such moves apart; write $?m"
            )
        return Question(turn, dict(zip(reversed(labels), reversed(moves))), fallback, warnings)

    def with_later(
        self,
        question: Question,
        after: Callable[[Any], Any],
        kept: KeptObjects,
        deadline: float | None,
    ) -> Question:
        if question.legal is None:
            raise UsageError("these rules look ahead, so give the legal moves")
        later = []
        for label in question.turn.moves or ():
            if deadline is not None and monotonic() > deadline:
                break  # The turn cannot run any more.
            facts = self.facts(after(question.legal[label]), (), deadline)
            later.append(Later(label, facts, replaces=kept.keys_of(facts)))
        return question._replace(
            turn=self._moves.complete(structs.replace(question.turn, later=later))[0]
        )

    def result(self, question: Question, outcome: Outcome, labels: Sequence[str]) -> Result:
        _, legal, fallback, warnings = question
        move_of = self._decoder(legal, outcome)
        best = tuple(map(move_of, outcome.keep))
        if outcome.turn.units is not None:
            move = list(map(move_of, labels))
            if callable(fallback):
                done = {unit_of(label, outcome.turn, outcome.words) for label in labels}
                silent = (own for unit, own in best_by_unit(outcome).items() if unit not in done)
                move += (fallback(list(map(move_of, own))) for own in silent)
        elif labels:
            move = move_of(labels[0])
        else:
            move = fallback(list(best)) if callable(fallback) else fallback
        stray = outcome.warnings(lambda vote: vote.ignored("not a legal move"))
        chosen = Priorities(zip(map(move_of, outcome.chosen), outcome.chosen.values()))
        facts = self.grouped(self._results, outcome.results)
        result = Result(
            move, best, chosen, bool(labels), facts, outcome.output, (*warnings, *stray), False
        )
        vars(result)["_explain"] = partial(self._explain_later, legal, outcome)
        return result

    def _decoder(self, legal: dict[str, Any] | None, outcome: Outcome) -> Callable[[str], Any]:
        """A function from a move's label to the caller's own value for it."""

        def named_by_rules(label: str) -> Any:
            words = outcome.words[label]
            return to_python(words[0] if len(words) == 1 else words, self._templates)

        return named_by_rules if legal is None else legal.__getitem__

    def timed_out(self, question: Question, warning: str) -> Result:
        silence = Outcome(question.turn, tuple(question.turn.moves or ()), {})
        result = self.result(question._replace(warnings=[*question.warnings, warning]), silence, ())
        return structs.replace(result, timed_out=True)

    def explain(self, question: Question, why_not: Any, why: Any) -> ExplainedResult:
        turn, asked = self._about(question.turn, why_not, why)
        trace = Trace(self.rules, turn)
        labels = played_moves(trace.outcome, self.program.ties)
        result = self.result(question, trace.outcome, labels)
        return self._explained(result, question.legal, trace, asked)

    def _explain_later(
        self, legal: dict[str, Any] | None, outcome: Outcome, result: Result, why_not: Any, why: Any
    ) -> ExplainedResult:
        """The completed turn runs as it did before, and calls no host function."""
        was_open = self.rules.is_open
        turn, asked = self._about(
            structs.replace(outcome.turn, seconds=None, spent=0), why_not, why
        )
        try:
            trace = Trace(self.rules, turn)
            if (trace.outcome.keep, trace.outcome.chosen) != (outcome.keep, outcome.chosen):
                raise RuleError("the rules do not repeat this decision", file=self.program.name)
            return self._explained(result, legal, trace, asked)
        finally:
            if not was_open:
                self.rules.close()

    def _explained(
        self, result: Result, legal: dict[str, Any] | None, trace: Trace, asked: _Asked
    ) -> ExplainedResult:
        move_of = self._decoder(legal, trace.outcome)
        record = Record.of_turn(trace)
        found = record.explain_fact(asked.fact) if asked.fact else record.explain_label(asked.move)
        ((name, advice),) = found.stages
        stages = ((name, structs.replace(advice, warnings=result.warnings)),)
        explained = ExplainedResult(
            **{name: getattr(result, name) for name in Result.__struct_fields__},
            summary=found.summary,
            fired=found.fired,
            not_fired=found.not_fired,
            why_not=found.why_not,
            scorecard={
                rule: Priorities(zip(map(move_of, row), row.values()))
                for rule, row in found.scorecard.items()
            },
            rivals=tuple(
                structs.replace(each, move=move_of(each.move), played=move_of(each.played))
                for each in found.rivals
            ),
            _explanation=structs.replace(found, stages=stages),
        )
        vars(explained).update(vars(result))
        return explained

    def _about(self, turn: Turn, move: Any, why: Any) -> tuple[Turn, _Asked]:
        """The turn with this move known to it, and the question."""
        if why is not None and move is not None:
            raise UsageError("ask one question at a time: why or why_not")
        if why is not None:
            return turn, _Asked(fact=self._pattern(why))
        if move is None:
            return turn, _Asked()
        one = MoveNames([value := self.converter.move(move)])
        (label,) = one.labels
        named = structs.replace(turn, names={one.wholes[label]: label})
        program, is_text = self.program, isinstance(move, str) and move.lstrip().startswith("(")
        if turn.moves is None:
            is_move = not is_text and any(
                target_of(program, r, named, label) for r in program.rules
            )
        else:
            is_move = label in turn.moves
        if not is_move and (
            is_text or (isinstance(value, tuple) and value and value[0] in program.owners)
        ):
            return turn, _Asked(fact=self._pattern(move))
        if not is_move and turn.moves is not None:
            raise UsageError(f"{move!r} is not among the legal moves")
        return named if turn.moves is None else turn, _Asked(move=label)

    def _pattern(self, fact: Any) -> str:
        """A slot that a dict leaves out is open."""
        return fact if isinstance(fact, str) else as_text(self.converter.fact(fact))

    def grouped(self, relations: Sequence[str], facts: Sequence[Fact]) -> dict[str, list[Any]]:
        return {
            relation: [to_python(f, self._templates) for f in facts if f.relation == relation]
            for relation in relations
        }


def _is_row(item: object) -> bool:
    return type(item) is tuple and bool(item) and isinstance(item[0], str)


def _answer(function: Callable[[str], Any], prompt: Value) -> Value:
    """One line of input. None and EOFError mean the end of it."""
    try:
        answer = function(str(prompt))
    except EOFError:
        return "EOF"
    if isinstance(answer, bool):
        return Text(written("TRUE" if answer else "FALSE"))
    if "\0" in str(answer):
        raise ConversionError("CLIPS cannot read a line that holds a zero byte")
    return "EOF" if answer is None else Text(answer)


def _merged(facts: Sequence[Fact]) -> list[str]:
    """CLIPS keeps only one of several equal facts."""
    if len(set(facts)) == len(facts):
        return []
    given, distinct = Counter(f.relation for f in facts), Counter(f.relation for f in set(facts))
    return [
        f"equal facts count as one, so {given[name]} {name} facts became {distinct[name]}; "
        "add a field that tells them apart, such as an id"
        for name in given
        if distinct[name] < given[name]
    ]
