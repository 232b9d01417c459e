"""Complete a host's turn for one program, and read the moves that were played from its outcome."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from msgspec import structs

from expert.bridge.explain import text
from expert.bridge.explain.data import Firing, Miss, WhyNot
from expert.bridge.explain.trace import Trace
from expert.bridge.explain.whynot import misses
from expert.bridge.outcome import Outcome
from expert.bridge.turn import Turn
from expert.bridge.votes import break_tie, unit_of
from expert.facts.moves import MoveNames, label_of
from expert.language.program import Program
from expert.language.syntax.constructs import constraints
from expert.language.syntax.values import Fact, Key, Value, word
from expert.support.seeds import derive_seed
from expert.support.text import count


class MoveEncoding:
    """What a program needs to know of the offered moves: their names and their facts."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._wants_candidates = "candidate" in program.read and program.takes("candidate")
        ahead = program.look_ahead.relations if program.look_ahead else {}
        patterns = (
            use.node
            for each in program.constructs
            for use in each.patterns
            if use.relation == "candidate" or use.relation in ahead
        )
        shapes = [constraints(slot) for pattern in patterns for slot in pattern.forms("move")]
        single = [len(each) == 1 and not each[0][0].text.startswith("$") for each in shapes]
        single += (True for name in ahead if name not in program.templates)
        # `(candidate (move ?m))` matches one field, so then a longer move is given as its label.
        self._as_one_field = any(single) and all(single)
        self.is_mixed = any(single) and not all(single)

    def complete(self, turn: Turn) -> tuple[Turn, list[str]]:
        """Also return the label of each offered move."""
        labels: list[str] = []
        move_facts: list[Fact] = []
        moves, names, units, later = None, turn.names, turn.units, turn.later
        if turn.offered is not None:
            known = MoveNames(turn.offered)
            labels, moves, names = known.labels, list(known.wholes), known.names
            read = self._program.read
            move_facts = [m for m in turn.offered if type(m) is Fact and m.relation in read]
            if self._wants_candidates:
                move_facts += map(self._candidate, known.wholes.items())
            later = later and [
                structs.replace(each, value=self._candidate((each.move, whole)).values[0])
                for each in later
                if (whole := known.wholes.get(each.move)) is not None
            ]
            if units is not None:
                units = dict(zip(labels, map(_unit, turn.offered)))
        given = {f.relation: f.slots for f in (*turn.memory, *turn.facts, *move_facts)}
        key_slots = dict(turn.key_slots)
        for relation, slots in given.items():
            if slots:
                key_slots[relation] = tuple([slot for slot in slots if slot != "chosen"])
        changes = {"moves": moves, "names": names, "units": units, "move_facts": move_facts}
        return structs.replace(turn, key_slots=key_slots, later=later, **changes), labels

    def _candidate(self, move: tuple[str, Key]) -> Fact:
        label, whole = move
        as_label = self._as_one_field and len(whole) != 1
        return Fact("candidate", ("move",), ((word(label),) if as_label else whole,))


def _unit(move: Value) -> str:
    if isinstance(move, Fact):
        return label_of(move.values[:1])
    return label_of(move[0] if isinstance(move, tuple) and move else move)


def played(outcome: Outcome, ties: str) -> list[str]:
    """The move that is played, or one for each unit. There is none where no rule spoke."""
    turn, keep = outcome.turn, outcome.keep
    if turn.units is None:
        spoke = keep and any(vote.move in outcome.chosen for vote in outcome.votes)
        return [_pick(keep, turn, ties)] if spoke else []
    spoken = {
        unit_of(vote.move, turn, outcome.words)
        for vote in outcome.votes
        if vote.move in outcome.chosen
    }
    seed = turn.random_seed() if len(keep) > len(spoken) and ties != "first" else 0
    return [
        break_tie(own if ties == "first" else sorted(own), ties, partial(derive_seed, seed, unit))
        for unit, own in best_by_unit(outcome).items()
        if unit in spoken
    ]


def _pick(keep: Sequence[str], turn: Turn, ties: str) -> str:
    """Where the rules name the moves, the order in which they did so must not matter."""
    return break_tie(keep if ties == "first" else sorted(keep), ties, turn.random_seed)


def best_by_unit(outcome: Outcome) -> dict[str, list[str]]:
    best: dict[str, list[str]] = defaultdict(list)
    for move in outcome.keep:
        best[unit_of(move, outcome.turn, outcome.words)].append(move)
    return best


class Account(NamedTuple):
    """What an explanation adds to a decision."""

    summary: str
    fired: tuple[Firing, ...]
    not_fired: tuple[Miss, ...]
    why_not: WhyNot | None


def summary_of(trace: Trace) -> str:
    outcome, ties = trace.outcome, trace.program.ties
    if not (moves := played(outcome, ties)):
        return "No rule voted for any move."
    if outcome.turn.units is not None:
        return f"Gives a move to {count(len(moves), 'unit')}."
    reason = text.because(trace.fired, moves[0]) or "the rules kept it"
    return text.summary(moves[0], len(outcome.keep), ties, reason)


def _outranked(trace: Trace, asked: str, move: str) -> str:
    """Where each unit gets a move, a lower tier still fires, but its choice comes too late."""
    tiers = {each.name: each.rule.salience or 0 for each in trace.program.rules if each.rule}
    choices = [vote for vote in reversed(trace.outcome.votes) if vote.verb == "choose"]
    choosers = {vote.move: vote.rule or "" for vote in choices}
    late, first = choosers.get(asked), choosers.get(move)
    is_late = late and first and tiers.get(late, 0) < tiers.get(first, 0)
    return f"{first} chose {move} at a higher salience." if is_late else ""


def account_of(trace: Trace, asked: str | None) -> Account:
    outcome, fired = trace.outcome, trace.fired
    not_fired, would_choose = misses(trace, asked)
    answer = None
    if asked:
        moves = played(outcome, trace.program.ties)
        if outcome.turn.units is not None:
            words = {asked: tuple(map(word, asked.split())), **outcome.words}
            unit = unit_of(asked, outcome.turn, words)
            moves = [move for move in moves if unit_of(move, outcome.turn, words) == unit]
        move, dropped = next(iter(moves), ""), ""
        if move and asked not in outcome.keep:
            dropped = _outranked(trace, asked, move) or text.verdict(
                "The rule base", asked, move, outcome.chosen, fired
            )
        answer = text.why_not(asked, move, dropped, fired, would_choose)
    return Account(summary_of(trace), fired, not_fired, answer)
