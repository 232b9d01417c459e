"""Encode a caller's own values as turns of one version of the rules, and decode the outcomes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, repeat
from time import monotonic
from typing import Any, NamedTuple, TypeVar

from msgspec import structs

from expert.bridge.results import ExplainedResult, Result
from expert.engine.callables import Callables
from expert.engine.outcome import Outcome
from expert.engine.persistent_objects import PersistentObjects
from expert.engine.rulebase import RuleBase
from expert.engine.turn import Call, PositionAfterMove, Turn
from expert.engine.votes import best_by_unit, played_moves, unit_of
from expert.explain.record import Record
from expert.explain.targets import move_target
from expert.explain.trace import Trace
from expert.facts.clips_text import as_text
from expert.facts.decode import to_python
from expert.facts.encode import Converter
from expert.facts.moves import NamedMove, Priorities
from expert.language.options import LoadOptions
from expert.language.program import Program
from expert.language.syntax.values import Fact
from expert.support.errors import ConversionError, RuleError, UsageError

_ITEMS_BETWEEN_LOOKS = 32
_MOST_KNOWN_MOVES = 20_000
_PLAIN = frozenset((int, str))
Item = TypeVar("Item")


class OutOfTime(Exception):
    """The deadline came while the turn was being made."""


class DecisionRequest(NamedTuple):
    turn: Turn
    legal: dict[str, Any] | None  # The caller's moves by label. With None the rules may name any.
    fallback: Any
    warnings: list[str]


class _Asked(NamedTuple):
    move: str | None = None  # Its label.
    fact: str = ""  # A pattern.


class LoadedRules:
    """One version of a bridge's rules, for a caller whose facts and moves are Python objects."""

    def __init__(
        self,
        program: Program,
        options: LoadOptions,
        callables: Callables,
        loading_calls: Sequence[Call] | None = None,
    ) -> None:
        assert program.host
        self.program = program
        self.callables = callables
        self.converter = Converter(program, callables.templates)
        functions = callables.for_rules(self.converter)
        self.rule_base = RuleBase(program, options, functions, loading_calls=loading_calls)
        self.options = options
        self._templates = {template.name: template for template in callables.templates}
        self._results = program.host.results
        self._moves = self.rule_base.moves
        self._known_moves: dict[Any, NamedMove] = {}

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """A copy has a CLIPS of its own, and does not make the calls of loading again."""
        calls = self.rule_base.config.loading_calls
        return LoadedRules, (self.program, self.options, self.callables, calls)

    def close(self) -> None:
        with self.rule_base.lock:
            self.rule_base.close()

    def facts(self, things: Any, rows: Sequence[str], deadline: float | None) -> list[Fact]:
        facts = self.converter.facts(things, rows)
        return list(_until(deadline, facts))

    def request(
        self, turn: Turn, moves: Sequence[Any] | None, fallback: Any, deadline: float | None = None
    ) -> DecisionRequest:
        warnings: list[str] = []
        if moves is None:
            return DecisionRequest(self._moves.complete(turn), None, fallback, warnings)
        named = self._named(moves, deadline)
        offered = [each.value for each in named]
        turn = self._moves.complete(structs.replace(turn, offered=offered), named)
        if self._moves.is_mixed and any(isinstance(move, tuple) for move in offered):
            warnings.append(
                "(candidate (move ?m)) cannot match a move of several fields while other "
                "patterns take such moves apart; write $?m"
            )
        labels = [each.label for each in reversed(named)]
        return DecisionRequest(turn, dict(zip(labels, reversed(moves))), fallback, warnings)

    def _named(self, moves: Sequence[Any], deadline: float | None) -> list[NamedMove]:
        """Most plain moves were on offer in an earlier turn too. Others often share a part."""
        known = self._known_moves
        if len(known) > _MOST_KNOWN_MOVES or not self.program.is_reusable:
            known.clear()
        parts: dict[int, NamedMove] = {}  # By identity, since no object changes during this call.

        def name(move: Any) -> NamedMove:
            if type(move) is tuple:
                return NamedMove.joined([parts.get(id(part)) or name(part) for part in move])
            found = parts[id(move)] = NamedMove.of(self.converter.move(move))
            return found

        if not _are_plain(moves):
            return list(_until(deadline, map(name, moves)))
        named: list[Any] = list(map(known.get, moves))
        if None in named:
            new = [index for index, each in enumerate(named) if each is None]
            for index in _until(deadline, new):
                named[index] = known[moves[index]] = name(moves[index])
        return named

    def with_positions_after(
        self,
        request: DecisionRequest,
        after: Callable[[Any], Any],
        kept: PersistentObjects,
        deadline: float | None,
    ) -> DecisionRequest:
        if request.legal is None:
            raise UsageError("these rules look ahead, so give the legal moves")
        later = []
        for label in request.turn.moves or ():
            if deadline is not None and monotonic() > deadline:
                raise OutOfTime
            facts = self.facts(after(request.legal[label]), (), deadline)
            later.append(PositionAfterMove(label, facts, replaces=kept.keys_of(facts)))
        return request._replace(
            turn=self._moves.complete(structs.replace(request.turn, later=later))
        )

    def result(self, request: DecisionRequest, outcome: Outcome, labels: Sequence[str]) -> Result:
        _, legal, fallback, warnings = request
        move_of = self._decoder(legal, outcome)
        best = tuple(map(move_of, outcome.best))
        if outcome.turn.units is not None:
            move = list(map(move_of, labels))
            if callable(fallback):
                done = {unit_of(label, outcome.turn, outcome.words) for label in labels}
                silent = (
                    unit_moves
                    for unit, unit_moves in best_by_unit(outcome).items()
                    if unit not in done
                )
                move += (fallback(list(map(move_of, unit_moves))) for unit_moves in silent)
        elif labels:
            move = move_of(labels[0])
        else:
            move = fallback(list(best)) if callable(fallback) else fallback
        stray = outcome.warnings()
        chosen = Priorities(zip(map(move_of, outcome.chosen), outcome.chosen.values()))
        facts = self.grouped(self._results, outcome.results)
        result = Result(
            move=move,
            best=best,
            chosen=chosen,
            spoke=bool(labels),
            facts=facts,
            output=outcome.output,
            warnings=(*warnings, *stray),
            timed_out=False,
        )
        self.make_explainable(result, request, outcome)
        return result

    def make_explainable(self, result: Result, request: DecisionRequest, outcome: Outcome) -> None:
        vars(result)["_explain"] = partial(self._explain_past, request.legal, outcome)

    def _decoder(self, legal: dict[str, Any] | None, outcome: Outcome) -> Callable[[str], Any]:
        """A function from a move's label to the caller's own value for it."""

        def named_by_rules(label: str) -> Any:
            words = outcome.words[label]
            return to_python(words[0] if len(words) == 1 else words, self._templates)

        return named_by_rules if legal is None else legal.__getitem__

    def failed(
        self, moves: Sequence[Any] | None, fallback: Any, each: bool, warnings: Sequence[str]
    ) -> Result:
        """The fallback's result. It needs nothing of the turn, which may be unfinished."""
        legal = list(moves or ())
        if not callable(fallback):
            move = list(fallback or ()) if each else fallback
        else:
            move = list(map(fallback, _by_unit(legal, self.converter))) if each else fallback(legal)
        chosen = Priorities(zip(legal, repeat(0)))
        facts = self.grouped(self._results, ())
        return Result(
            move=move,
            best=tuple(legal),
            chosen=chosen,
            spoke=False,
            facts=facts,
            output="",
            warnings=tuple(warnings),
            timed_out=False,
        )

    def explain(
        self, request: DecisionRequest, why_not: Any, why: Any, unit: Any
    ) -> ExplainedResult:
        turn, asked = self._about(request.turn, why_not, why)
        trace = Trace(self.rule_base, turn)
        labels = played_moves(trace.outcome, self.program.ties)
        result = self.result(request, trace.outcome, labels)
        return self._explained(result, request.legal, trace, asked, unit)

    def _explain_past(
        self,
        legal: dict[str, Any] | None,
        outcome: Outcome,
        result: Result,
        why_not: Any,
        why: Any,
        unit: Any,
    ) -> ExplainedResult:
        """The completed turn runs as it did before, and calls no host function."""
        untimed = structs.replace(outcome.turn, seconds=None, spent=0)
        with self.rule_base.borrowed():
            turn, asked = self._about(untimed, why_not, why)
            trace = Trace(self.rule_base, turn)
            if (trace.outcome.best, trace.outcome.chosen) != (outcome.best, outcome.chosen):
                raise RuleError("the rules do not repeat this decision", file=self.program.name)
            return self._explained(result, legal, trace, asked, unit)

    def _explained(
        self, result: Result, legal: dict[str, Any] | None, trace: Trace, asked: _Asked, unit: Any
    ) -> ExplainedResult:
        move_of = self._decoder(legal, trace.outcome)
        record = Record.of_turn(trace)
        fields = {name: getattr(result, name) for name in Result.__struct_fields__}
        if unit is not None:
            record = record.of_unit(as_text(self.converter.move(unit)))
            chosen = record.decision.chosen
            fields |= {
                "move": list(map(move_of, record.played)),
                "best": tuple(map(move_of, record.decision.best)),
                "chosen": Priorities(zip(map(move_of, chosen), chosen.values())),
                "spoke": bool(record.played),
            }
        found = record.explain_fact(asked.fact) if asked.fact else record.explain_label(asked.move)
        ((name, advice),) = found.stages
        stages = ((name, structs.replace(advice, warnings=result.warnings)),)
        explained = ExplainedResult(
            **fields,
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
            chances=Priorities(zip(map(move_of, found.chances), found.chances.values())),
            _explanation=structs.replace(found, stages=stages),
        )
        if explain := vars(result).get("_explain"):  # A further question is about the whole again.
            vars(explained)["_explain"] = lambda _, *question: explain(result, *question)
        return explained

    def _about(self, turn: Turn, move: Any, why: Any) -> tuple[Turn, _Asked]:
        """The turn with this move known to it, and the question."""
        if why is not None and move is not None:
            raise UsageError("ask one question at a time: why or why_not")
        if why is not None:
            return turn, _Asked(fact=self._pattern(why))
        if move is None:
            return turn, _Asked()
        asked = NamedMove.of(self.converter.move(move))
        value = asked.value
        label = asked.label
        named = structs.replace(turn, names={asked.whole: label})
        program = self.program
        is_text = isinstance(move, str) and move.lstrip().startswith("(")
        if turn.moves is None:
            is_move = not is_text and any(
                move_target(program, r, named, label) for r in program.rules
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


def listed_moves(moves: Iterable[Any] | None) -> list[Any] | None:
    if isinstance(moves, str):
        raise UsageError(f"moves come in a list, as in [{moves!r}]")
    return None if moves is None else list(moves)


def _until(deadline: float | None, items: Iterable[Item]) -> Iterable[Item]:
    return items if deadline is None else _before(deadline, iter(items))


def _before(deadline: float, items: Iterator[Item]) -> Iterator[Item]:
    while some := list(islice(items, _ITEMS_BETWEEN_LOOKS)):
        if monotonic() > deadline:
            raise OutOfTime
        yield from some


def _are_plain(moves: Sequence[Any]) -> bool:
    """Whether equal moves become the same value, unlike 1 and True."""
    kinds = set(map(type, moves))
    return _PLAIN.issuperset(map(type, chain.from_iterable(moves)) if kinds == {tuple} else kinds)


def _by_unit(moves: Sequence[Any], converter: Converter) -> Iterable[list[Any]]:
    units: dict[object, list[Any]] = {}
    for move in moves:
        unit = move[0] if type(move) in (tuple, list) and move else move
        if type(unit) not in _PLAIN:
            try:
                unit = NamedMove.of(converter.move((unit,) if unit is not move else move)).unit
            except ConversionError:
                unit = id(unit)
        units.setdefault(unit, []).append(move)
    return units.values()
