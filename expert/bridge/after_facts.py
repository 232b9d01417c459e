"""Turn the positions after each move into the `after-NAME` facts of a turn."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from time import monotonic

from msgspec import structs

from expert.bridge.outcome import Outcome
from expert.bridge.turn import AfterFacts, Call, Later, Setup, Turn
from expert.language.syntax.values import Fact, fields
from expert.support.errors import RuleError

_relation_of = itemgetter(0)
RunLater = Callable[[str, Turn], Outcome]  # It takes a move, and the turn after it.


def setup_ahead(setup: Setup, for_replay: bool) -> Setup | None:
    """The setup of the rules that derive the wanted facts, if any rule must."""
    plan = setup.program.look_ahead
    if not (plan and (program := plan.for_replay if for_replay else plan.program)):
        return None
    fixed = [fact for fact in setup.fixed if fact.relation in plan.read or not program.shortcuts]
    return Setup(program, setup.limits, fixed, (), plan.derived, setup.calls, setup.asks_host)


def has_no_host_facts(turn: Turn) -> bool:
    """Whether a turn is a replay in which no host function returned facts.

    Rules that only call the host are then not needed, and a log may not have their calls.
    """
    results = (value for call in turn.calls or () for value in fields(call.result))
    return turn.calls is not None and not any(isinstance(value, Fact) for value in results)


def looked_ahead(turn: Turn, setup: Setup, run: RunLater, calls: list[Call], timed: bool) -> Turn:
    """The turn with its `after-` facts. The host calls that this makes are added to `calls`.

    If it is `timed`, all the runs of one decision share its time limit.
    """
    plan, started = setup.program.look_ahead, monotonic()
    assert plan
    if turn.later is None:
        message = "these rules look ahead, but the facts after each move were not given"
        raise RuleError(message, file=setup.program.name)
    given = set(plan.relations.values()).difference(plan.derived)
    fixed = [fact for fact in setup.fixed if fact.relation in given]
    facts: list[AfterFacts] = []
    spent = turn.spent
    if turn.position is None and plan.program and plan.program.called & {"random", "set-strategy"}:
        position = str(turn.random_seed())  # It must not depend on which facts the rules need.
    else:
        position = turn.position or ""
    for later in turn.later:
        own = given_after(turn, later)
        if given:
            facts.append((later.value, fixed + _of_relations(own, given)))
        if plan.derived:
            own = _of_relations(own, plan.read) if setup.program.shortcuts else own
            results = _results(
                _turn_after(turn, later.move, position, own, spent), later.move, run, calls
            )
            facts.append((later.value, results))
        spent = turn.spent + timed * (monotonic() - started)
    return structs.replace(turn, after_facts=facts, spent=spent)


def given_after(turn: Turn, later: Later) -> Sequence[Fact]:
    """The memory stays, and so does each kept fact that the move does not replace."""
    if not (turn.kept or turn.memory):
        return later.facts
    kept = turn.kept.facts if turn.kept else {}
    return [
        *turn.memory,
        *(f for key, f in kept.items() if key not in later.replaces),
        *later.facts,
    ]


def _turn_after(turn: Turn, move: str, position: str, facts: Sequence[Fact], spent: float) -> Turn:
    """It offers no moves, so no verb has an effect there."""
    calls = turn.calls and [structs.replace(c, after="") for c in turn.calls if c.after == move]
    position = f"{position} {move}"
    return Turn(facts, (), {}, {}, turn.seed, position, (), turn.seconds, calls, spent=spent)


def _results(turn: Turn, move: str, run: RunLater, calls: list[Call]) -> Sequence[Fact]:
    done = turn
    try:
        outcome = run(move, turn)
        done = outcome.turn
        return outcome.results
    except RuleError as error:
        error.message += f"\n  while looking ahead at the move {move}"
        done, error.turn = error.turn or turn, None
        raise
    finally:
        new = (done.calls or ())[len(turn.calls or ()) :]
        calls += (structs.replace(call, after=move) for call in new)


def _of_relations(facts: Sequence[Fact], relations: set[str] | frozenset[str]) -> list[Fact]:
    if relations.issuperset(map(_relation_of, facts)):
        return list(facts)
    return [fact for fact in facts if fact.relation in relations]
