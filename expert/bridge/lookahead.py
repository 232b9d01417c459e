"""Turn the positions after each move into the `after-NAME` facts of a turn."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from time import monotonic

from msgspec import structs

from expert.bridge.outcome import Outcome
from expert.bridge.turn import Call, Later, Setup, Turn
from expert.language.lookahead import RENAMED
from expert.language.syntax.values import Fact, Text, Value, fields
from expert.support.errors import RuleError

RunLater = Callable[[str, Turn], Outcome]  # It takes a move, and the turn after it.


def setup_ahead(setup: Setup) -> Setup | None:
    """The setup of the rules that derive the wanted facts, if any rule must."""
    plan = setup.program.look_ahead
    if not (plan and plan.program):
        return None
    fixed = [fact for fact in setup.fixed if fact.relation in plan.read]
    return Setup(plan.program, setup.limits, fixed, setup.usual, (), plan.derived, setup.calls)


def looked_ahead(turn: Turn, setup: Setup, run: RunLater, calls: list[Call], timed: bool) -> Turn:
    """The turn with its `after-` facts. The host calls that this makes are added to `calls`.

    If it is `timed`, all the runs of one decision share its time limit.
    """
    plan, started = setup.program.look_ahead, monotonic()
    assert plan
    if turn.later is None:
        message = "these rules look ahead, but the facts after each move were not given"
        raise RuleError(message, file=setup.program.name)
    given = {relation: name for name, relation in plan.relations.items()}
    derived = {relation: given.pop(relation) for relation in plan.derived}
    facts: list[Fact] = []
    spent = turn.spent
    for later in turn.later:
        own = [fact for fact in given_after(turn, later) if fact.relation in plan.read]
        if given:
            facts += _after_facts((*setup.fixed, *own), given, later.value)
        if derived:
            results = _results(_turn_after(turn, later.move, own, spent), later.move, run, calls)
            facts += _after_facts(results, derived, later.value)
        spent = turn.spent + timed * (monotonic() - started)
    return structs.replace(turn, after_facts=facts, spent=spent)


def given_after(turn: Turn, later: Later) -> Sequence[Fact]:
    """The memory stays, and so does each kept fact that the move does not replace."""
    kept = turn.kept.facts if turn.kept else {}
    return [
        *turn.memory,
        *(f for key, f in kept.items() if key not in later.replaces),
        *later.facts,
    ]


def _turn_after(turn: Turn, move: str, facts: Sequence[Fact], spent: float) -> Turn:
    """It offers no moves, so no verb has an effect there."""
    calls = turn.calls and [structs.replace(c, after="") for c in turn.calls if c.after == move]
    position = None if turn.position is None else f"{turn.position} {move}"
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
        if turn.calls is None:
            calls += (structs.replace(call, after=move) for call in done.calls or ())


def _after_facts(facts: Iterable[Fact], names: Mapping[str, str], move: Value) -> Iterator[Fact]:
    """`names` maps each wanted relation to its `after-` name."""
    for relation, slots, values in facts:
        if name := names.get(relation):
            # A fact of the later position has no address in this one, so it goes as text.
            values = tuple([Text(each) if type(each) is Fact else each for each in values])
            if slots is None:
                yield Fact(name, None, (*fields(move), *values))
            else:
                yield Fact(name, ("move", *map(RENAMED.get, slots, slots)), (move, *values))
