"""Run stored turns without their host, as logs and cases need."""

from collections.abc import Callable, Sequence
from pathlib import Path
from time import perf_counter

from msgspec import structs

from expert.engine.callables import Callables
from expert.engine.checking import load
from expert.engine.rulebase import RuleBase
from expert.engine.turn import INPUT, Call, Turn, never_called
from expert.explain.record import Record
from expert.explain.trace import Trace
from expert.facts.copies import split_copies
from expert.facts.encode import Converter
from expert.language.host import Host
from expert.language.options import LoadOptions
from expert.language.syntax.tree import Source
from expert.language.syntax.values import Value
from expert.log.format import to_json


def rules_for_replay(
    user_sources: Sequence[Source],
    host: Host,
    options: LoadOptions,
    loading_calls: Sequence[Call] = (),
    callables: Callables | None = None,
) -> RuleBase:
    """Each call is answered from the turn's record, or else by the `callables`."""
    program = load(user_sources, host, options)
    functions: dict[str, Callable[..., Value]] = dict.fromkeys(host.functions, never_called)
    if callables:
        functions |= callables.for_rules(Converter(program, callables.templates))
    functions.pop(INPUT, None)
    if host.has_input:  # Its answers always come from the record.
        functions[INPUT] = never_called
    return RuleBase(
        program, options, functions, loading_calls=loading_calls, asks_host=bool(callables)
    )


def completed(rules: RuleBase, turn: Turn) -> Turn:
    """A stored turn with the names and the facts of its moves, as these rules need them."""
    earlier = [completed(rules, each) for each in turn.earlier]
    return rules.moves.complete(structs.replace(turn, calls=turn.calls or (), earlier=earlier))


def record_turn(rules: RuleBase, turn: Turn, label: str = "") -> Record:
    """`label` is what the explanation calls this turn, such as `decision 3`."""
    started = perf_counter()
    trace = Trace(rules, completed(rules, turn))
    return Record.of_turn(trace, label, perf_counter() - started)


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


def with_edit(user_sources: Sequence[Source], edited: Source) -> list[Source]:
    """An edited file takes the place of the one with its name, or else of them all."""
    for source in user_sources:
        loads = source.loads or {}
        if alike := [
            key for key, each in loads.items() if Path(each.name).name == Path(edited.name).name
        ]:
            source.loads = loads | dict.fromkeys(alike, edited)
            return list(user_sources)
    same = [Path(each.name).name == Path(edited.name).name for each in user_sources]
    return (
        [edited if is_same else each for each, is_same in zip(user_sources, same)]
        if any(same)
        else [edited]
    )
