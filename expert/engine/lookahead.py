"""Turn the positions after each move into the `after-NAME` facts of a turn."""

from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from time import monotonic

from msgspec import structs

from expert.engine.outcome import Outcome
from expert.engine.turn import AfterFacts, Call, EngineConfig, PositionAfterMove, Turn
from expert.facts.copies import union
from expert.language.lookahead import matched_slots
from expert.language.shortcuts import unused_library_rules
from expert.language.syntax.values import Fact
from expert.support.errors import RuleError

_relation_of = itemgetter(0)
RunLater = Callable[[str, Turn], Outcome]  # It takes a move, and the turn after it.


def config_ahead(config: EngineConfig) -> EngineConfig:
    """The same rules, for the positions after each move."""
    program = config.program
    plan = config.program.look_ahead
    assert plan
    return structs.replace(
        config,
        fixed=_of_relations(config.fixed, plan.read) if program.shortcuts else config.fixed,
        scored=(),
        results=list(plan.relations.values()),
        result_slots=matched_slots(program, but_for=[*config.results, *config.scored]),
        unused=unused_library_rules(program, plan.read),
        is_ahead=True,
    )


def without_idle_callers(ahead: EngineConfig) -> EngineConfig:
    """Take out the rules that call the host, but derive none of the wanted facts.

    Logs of version 1 and cases may lack the calls that such rules make after a move.
    """
    program = ahead.program
    assert program.host and program.look_ahead
    functions = program.host.functions
    idle = {
        number
        for number, rule in enumerate(program.numbered_rules)
        if rule not in program.look_ahead.deriving
        and any(not each.called.isdisjoint(functions) for each in program.reach(rule))
    }
    return structs.replace(ahead, unused={*ahead.unused, *idle})


def looked_ahead(
    turn: Turn, config: EngineConfig, run: RunLater, calls: list[Call], timed: bool
) -> Turn:
    """The turn with its `after-` facts. The host calls that this makes are added to `calls`.

    If it is `timed`, all the runs of one decision share its time limit.
    """
    program = config.program
    plan = config.program.look_ahead
    assert plan
    if turn.later is None:
        message = "these rules look ahead, but the facts after each move were not given"
        raise RuleError(message, file=program.name)
    started = monotonic()
    spent = turn.spent
    position = turn.position or ""
    if turn.position is None and ("random" in program.called or not program.is_reusable):
        position = str(turn.random_seed())
    facts: list[AfterFacts] = []
    for later in turn.later:
        given = given_after(turn, later)
        if program.shortcuts:
            given = _of_relations(given, plan.read)
        if plan.runs_rules:
            turn_after = _turn_after(turn, later.move, position, given, spent)
            facts.append((later.value, _results(turn_after, later.move, run, calls)))
        else:
            facts.append((later.value, _by_relation([*config.fixed, *given], plan.relations)))
        spent = turn.spent + timed * (monotonic() - started)
    return structs.replace(turn, after_facts=facts, spent=spent)


def given_after(turn: Turn, later: PositionAfterMove) -> Sequence[Fact]:
    """The memory stays, and so does each kept fact that the move does not replace."""
    if not (turn.kept or turn.memory):
        return later.facts
    kept = turn.kept.facts if turn.kept else {}
    staying = [fact for key, fact in kept.items() if key not in later.replaces]
    return union(turn.memory, staying, later.facts)


def _by_relation(facts: Sequence[Fact], relations: Mapping[str, str]) -> list[Fact]:
    """The wanted facts, in the order in which a run would give them back."""
    return [fact for relation in relations.values() for fact in facts if fact[0] == relation]


def _turn_after(turn: Turn, move: str, position: str, facts: Sequence[Fact], spent: float) -> Turn:
    """It offers no moves, so no verb has an effect there."""
    calls = turn.calls and [structs.replace(c, after="") for c in turn.calls if c.after == move]
    position = f"{position} {move}"
    return Turn(
        facts=facts,
        moves=(),
        names={},
        key_slots={},
        seed=turn.seed,
        position=position,
        memory=(),
        seconds=turn.seconds,
        calls=calls,
        spent=spent,
        remembers=turn.remembers,
    )


def _results(turn: Turn, move: str, run: RunLater, calls: list[Call]) -> Sequence[Fact]:
    done = turn
    try:
        outcome = run(move, turn)
        done = outcome.turn
        return outcome.results
    except RuleError as error:
        error.message += f"\n  while looking ahead at the move {move}"
        done = error.turn or turn
        error.turn = None
        raise
    finally:
        new = (done.calls or ())[len(turn.calls or ()) :]
        calls += (structs.replace(call, after=move) for call in new)


def _of_relations(facts: Sequence[Fact], relations: frozenset[str]) -> list[Fact]:
    if relations.issuperset(map(_relation_of, facts)):
        return list(facts)
    return [fact for fact in facts if fact.relation in relations]
