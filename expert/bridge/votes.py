"""Count what the rules said about each move, and break ties."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from expert.bridge.outcome import Vote
from expert.bridge.turn import Turn
from expert.language.syntax.values import Fact, Key, Value, fields, written


def break_tie(moves: Sequence[str], ties: str, seed: Callable[[], int]) -> str:
    """The move to play of those that are equally good. The seed is computed only if needed."""
    return moves[0] if ties == "first" or len(moves) == 1 else moves[seed() % len(moves)]


def key_of(fact: Fact, key_slots: Mapping[str, tuple[str, ...]]) -> Key:
    """The values by which a fact names a move."""
    if fact.slots is None:
        return fact.values
    slots = key_slots.get(fact.relation) or [slot for slot in fact.slots if slot != "chosen"]
    return tuple([fact.values[fact.slots.index(slot)] for slot in slots])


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
        self.votes.append(vote)
        unit = unit_of(vote.move, self.turn, self.words)
        if unit not in self._ballots and self.turn.moves is None:
            self._ballots[unit] = Ballot(self.turn)
        ballot = self._ballots.get(unit)
        if ballot and (vote.verb == "set" or ballot.floor is None or salience >= ballot.floor):
            ballot.cast(vote, salience)
        elif ballot and self.turn.moves is None:
            ballot._priority.setdefault(vote.move, 0)  # It is a move, though it comes too late.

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
