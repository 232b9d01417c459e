"""Count what the rules said about each move, and break ties."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial

from msgspec import structs

from expert.bridge.outcome import Outcome, Vote
from expert.bridge.turn import Turn
from expert.facts.moves import label_of
from expert.facts.text import move_from_text
from expert.language.syntax.values import Fact, Key, Value, fields, written
from expert.support.errors import MoveError
from expert.support.seeds import derive_seed
from expert.support.text import shortened


def break_tie(moves: Sequence[str], ties: str, seed: Callable[[], int]) -> str:
    """The move to play of those that are equally good. The seed is computed only if needed."""
    return moves[0] if ties == "first" or len(moves) == 1 else moves[seed() % len(moves)]


def key_of(fact: Fact, key_slots: Mapping[str, tuple[str, ...]]) -> Key:
    """The values by which a fact names a move."""
    if fact.slots is None:
        return fact.values
    return tuple(
        map(fact.values.__getitem__, _key_places(fact.slots, key_slots.get(fact.relation)))
    )


@lru_cache(maxsize=1000)
def _key_places(slots: tuple[str, ...], key: tuple[str, ...] | None) -> list[int]:
    return [slots.index(slot) for slot in key or slots if key or slot != "chosen"]


class Ballot:
    def __init__(self, turn: Turn, moves: Sequence[str] | None = None) -> None:
        self.turn = turn
        self.votes: list[Vote] = []
        self.words: dict[str, Key] = {}
        self._priority: dict[str, float] = dict.fromkeys(
            turn.moves or () if moves is None else moves, 0
        )
        self._tier: dict[str, int] = {}  # the highest salience that chose each move
        self._avoided: set[str] = set()
        self.floor: int | None = None  # once a choice stands, no rule below this salience fires

    def name(self, words: tuple[Value, ...]) -> str:
        """The move that the arguments of a verb stand for."""
        if (move := self.turn.names.get(words)) is None:
            if len(words) == 1 and type(words[0]) is Fact:
                return self.name_of(words[0])
            if len(words) == 1 and type(words[0]) is str and self.turn.moves is None:
                self.words.setdefault(move := written(words[0]), words)
                return move
            key: Key = ()
            for word in words:
                key += key_of(word, self.turn.key_slots) if type(word) is Fact else fields(word)
            move = self.turn.names.get(key) or written(key)
        if self.turn.moves is None:
            self.words.setdefault(move, words)
        return move

    def name_of(self, fact: Fact) -> str:
        """Facts of two templates may hold the same values, so a name may hold the relation."""
        names, key = self.turn.names, key_of(fact, self.turn.key_slots)
        move = names.get(key) or names.get((fact.relation, *key))
        if self.turn.moves is None:
            move = move or written((fact.relation, *key))
            self.words.setdefault(move, (fact,))
        return move or written(key)

    def cast(self, vote: Vote, salience: int = 0) -> None:
        self.votes.append(vote)
        move = vote.move
        if self.turn.moves is None:
            self._priority.setdefault(move, 0)
        if move not in self._priority:
            return
        if vote.verb == "choose":
            self._tier[move] = max(salience, self._tier.get(move, salience))
            if move not in self._avoided and (self.floor is None or salience > self.floor):
                self.floor = salience
        elif vote.verb == "avoid":
            self._avoided.add(move)
            if move in self._tier:
                standing = (tier for each, tier in self._tier.items() if each not in self._avoided)
                self.floor = max(standing, default=None)
        else:
            self._priority[move] += vote.amount

    def _sum_exactly(self) -> None:
        """Rounding must not depend on the order of the votes."""
        amounts: dict[str, list[float]] = {
            m: [] for m, p in self._priority.items() if type(p) is float
        }
        for vote in self.votes if amounts else ():
            amounts.get(vote.move, []).append(vote.amount)
        self._priority.update((move, math.fsum(own)) for move, own in amounts.items())

    def count(self) -> tuple[tuple[str, ...], dict[str, float]]:
        """The moves to keep, and priorities in which those are the highest."""
        priority = self._priority
        if not priority:
            return (), priority
        if self.turn.position is None:
            self._sum_exactly()
        if self._tier or self._avoided:
            priority = dict(priority)
            spread = max(priority.values()) - min(priority.values())
            step = 100 if spread < 100 else 10 ** (int(math.log10(spread)) + 1)
            # Where the legal moves are unknown, there may well be one that is not avoided.
            all_avoided = len(self._avoided) == len(priority)
            dropped = () if all_avoided and self.turn.moves is not None else self._avoided
            for move in self._tier:
                priority[move] += 0 if move in dropped else step
            for move in dropped:
                priority[move] -= step
            if all_avoided and dropped:
                return (), priority
        top = max(priority.values())
        return tuple([move for move, value in priority.items() if value == top]), priority


class UnitBallot(Ballot):
    """A ballot for each unit. A choice ends the voting for its unit, and the run goes on."""

    def __init__(self, turn: Turn) -> None:
        super().__init__(turn, ())
        moves: dict[str, list[str]] = defaultdict(list)
        for move, unit in (turn.units or {}).items():
            moves[unit].append(move)
        self._ballots = {unit: Ballot(turn, own) for unit, own in moves.items()}

    def cast(self, vote: Vote, salience: int = 0) -> None:
        unit = unit_of(vote.move, self.turn, self.words)
        if unit not in self._ballots and self.turn.moves is None:
            self._ballots[unit] = Ballot(self.turn)
        ballot = self._ballots.get(unit)
        if ballot and (vote.verb == "set" or ballot.floor is None or salience >= ballot.floor):
            ballot.cast(vote, salience)
        elif ballot:
            vote = structs.replace(vote, counted=False)
            if self.turn.moves is None:
                ballot._priority.setdefault(vote.move, 0)  # It is a move, though it comes too late.
        self.votes.append(vote)

    def count(self) -> tuple[tuple[str, ...], dict[str, float]]:
        counts = [ballot.count() for ballot in self._ballots.values()]
        keep = tuple([move for own, _ in counts for move in own])
        return keep, {move: value for _, own in counts for move, value in own.items()}


def unit_of(move: str, turn: Turn, words: Mapping[str, Key]) -> str:
    """A move's unit is its first part."""
    if turn.moves is not None:
        return (turn.units or {}).get(move, "")
    first = words[move][0] if words[move] else ()
    return written(
        (key_of(first, turn.key_slots) if isinstance(first, Fact) else fields(first))[:1]
    )


def played_moves(outcome: Outcome, ties: str) -> list[str]:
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
