"""Run a host's turns without the host, as logs and cases need."""

from collections.abc import Callable, Sequence
from pathlib import Path
from time import perf_counter

from msgspec import structs

from expert.bridge.checking import load
from expert.bridge.codec import to_json
from expert.bridge.embedding.functions import LiveHost
from expert.bridge.embedding.interface import Interface
from expert.bridge.embedding.turn_encoding import MoveEncoding
from expert.bridge.explain.record import Record
from expert.bridge.explain.trace import Trace
from expert.bridge.outcome import Outcome
from expert.bridge.rulebase import RuleBase
from expert.bridge.turn import INPUT, Call, Turn, never_called
from expert.facts.copies import split_copies
from expert.facts.encode import Converter
from expert.language.options import LoadOptions
from expert.language.syntax.tree import Source
from expert.language.syntax.values import Value


class HostedRules:
    def __init__(
        self,
        interface: Interface,
        own: Sequence[Source],
        options: LoadOptions,
        calls: Sequence[Call] = (),
        host: LiveHost | None = None,
    ) -> None:
        """`calls` answers the host calls that loading makes. `host` answers those of no record."""
        options = options._replace(part=interface.part)
        self.program = program = load(own, interface.host(), options, interface.leave_out)
        setup = structs.replace(
            interface.setup(program, options.limits), calls=calls, asks_host=bool(host)
        )
        functions: dict[str, Callable[..., Value]] = dict.fromkeys(
            interface.functions, never_called
        )
        if host:
            functions |= host.for_rules(Converter(program, host.templates))
        functions.pop(INPUT, None)
        if interface.has_input:  # Its answers always come from the record.
            functions[INPUT] = never_called
        self.rule_base = RuleBase(setup, functions, options.isolated)
        self._moves = MoveEncoding(program)

    def complete(self, turn: Turn) -> Turn:
        earlier = tuple(map(self.complete, turn.earlier))
        return self._moves.complete(structs.replace(turn, calls=turn.calls or (), earlier=earlier))

    def run(self, turn: Turn) -> Outcome:
        return self.rule_base.run(self.complete(turn))

    def record(self, turn: Turn, position: str) -> Record:
        """`position` is what the explanation calls this turn, such as `decision 3`."""
        started = perf_counter()
        trace = Trace(self.rule_base, self.complete(turn))
        return Record.of_turn(trace, position, perf_counter() - started)

    def close(self) -> None:
        self.rule_base.close()


def without_copies(turn: Turn) -> Turn:
    """The turn as it ran when it was stored, if equal facts counted as one then."""
    later = turn.later and [structs.replace(e, facts=split_copies(e.facts)[0]) for e in turn.later]
    return structs.replace(
        turn,
        facts=split_copies(turn.facts)[0],
        offered=turn.offered and list({to_json(move): move for move in turn.offered}.values()),
        later=later,
        earlier=list(map(without_copies, turn.earlier)),
    )


def with_edit(own: Sequence[Source], edited: Source) -> list[Source]:
    """An edited file takes the place of the one with its name, or else of them all."""
    for source in own:
        loads = source.loads or {}
        if alike := [
            key for key, each in loads.items() if Path(each.name).name == Path(edited.name).name
        ]:
            source.loads = loads | dict.fromkeys(alike, edited)
            return list(own)
    same = [Path(each.name).name == Path(edited.name).name for each in own]
    return (
        [edited if is_same else each for each, is_same in zip(own, same)] if any(same) else [edited]
    )
