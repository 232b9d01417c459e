"""Run a host's turns without the host, as logs and cases need."""

from collections.abc import Sequence
from pathlib import Path
from time import perf_counter

from msgspec import structs

from expert.bridge.checking import load
from expert.bridge.embedding.interface import Interface
from expert.bridge.embedding.turns import MoveEncoding, account_of, played, summary_of
from expert.bridge.explain.data import FinalFact, Firing
from expert.bridge.explain.trace import Trace
from expert.bridge.outcome import Outcome
from expert.bridge.rulebase import RuleBase
from expert.bridge.turn import INPUT, Call, Turn, never_called
from expert.facts.moves import MoveNames, label_of
from expert.facts.text import move_from_text
from expert.language.options import LoadOptions
from expert.language.syntax.tree import Source
from expert.language.syntax.values import fields
from expert.play.decision import Decision, Explanation
from expert.play.stage import Advice
from expert.support.errors import MoveError
from expert.support.text import shortened


class HostedRules:
    def __init__(
        self,
        interface: Interface,
        own: Sequence[Source],
        options: LoadOptions,
        calls: Sequence[Call] = (),
    ) -> None:
        """`calls` answers the host calls that loading makes."""
        self.program = program = load(own, interface.host(), options, interface.leave_out)
        setup = structs.replace(interface.setup(program, options.limits), calls=calls)
        names = [*interface.functions, *[INPUT] * interface.has_input]
        self.rule_base = RuleBase(setup, dict.fromkeys(names, never_called), options.isolated)
        self._moves = MoveEncoding(program)

    def complete(self, turn: Turn) -> Turn:
        return self._moves.complete(structs.replace(turn, calls=turn.calls or ()))[0]

    def run(self, turn: Turn) -> Outcome:
        return self.rule_base.run(self.complete(turn))

    def record(self, turn: Turn, position: str) -> "TurnRecord":
        """`position` is what the explanation calls this turn, such as `decision 3`."""
        started = perf_counter()
        trace = Trace(self.rule_base, self.complete(turn))
        return TurnRecord(trace, position, perf_counter() - started)

    def close(self) -> None:
        self.rule_base.close()


class TurnRecord:
    """As a `Record`, for a turn that comes from no `Game`."""

    game = state = None

    def __init__(self, trace: Trace, position: str, seconds: float) -> None:
        outcome, name = trace.outcome, trace.program.name
        self.traces = [trace]
        self.played = played(outcome, trace.program.ties)
        warnings = outcome.warnings(lambda vote: vote.ignored("not a legal move"))
        advice = Advice(outcome.keep, outcome.chosen, warnings=warnings, output=outcome.output)
        by, stages = name if self.played else "ties", ((name, advice),)
        move = "; ".join(self.played)
        self.decision = Decision(position, move, outcome.keep, outcome.chosen, by, seconds, stages)

    @property
    def fired(self) -> tuple[Firing, ...]:
        return self.traces[0].fired

    @property
    def summary(self) -> str:
        return summary_of(self.traces[0])

    def facts(self) -> list[FinalFact]:
        return self.traces[0].final_facts()

    def explain(self, why_not: str | None = None) -> Explanation:
        (trace,), asked = self.traces, None
        if why_not is not None:
            asked = read_move(trace.outcome.turn, why_not)
            if trace.outcome.turn.moves is None:
                names = MoveNames([move_from_text(why_not)]).names
                trace = Trace(trace.rules, structs.replace(trace.outcome.turn, names=names))
        return Explanation(*structs.astuple(self.decision), *account_of(trace, asked))  # type: ignore[call-arg]


def with_edit(own: Sequence[Source], edited: Source) -> list[Source]:
    """An edited file takes the place of the one with its name, or else of them all."""
    same = [Path(each.name).name == Path(edited.name).name for each in own]
    return (
        [edited if is_same else each for each, is_same in zip(own, same)] if any(same) else [edited]
    )


def read_move(turn: Turn, text: str) -> str:
    """The label of a move, which may be written in any way that a rule could write it."""
    try:
        move = move_from_text(text)
    except ValueError as error:
        raise MoveError(str(error)) from None
    label = turn.names.get(fields(move)) or label_of(move)
    if turn.moves is not None and label not in turn.moves:
        raise MoveError(f"{text} is not among the moves: {shortened('; '.join(turn.moves), 300)}")
    return label
