"""Count what the rules said about each move, show it as a scorecard, and pick the move."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from itertools import combinations, islice
from operator import attrgetter
from typing import Any, Literal

from msgspec import Struct, structs

from expert.engine.draw import draw, highest
from expert.engine.outcome import Outcome, Vote
from expert.engine.turn import Turn
from expert.facts.clips_text import move_from_text
from expert.facts.moves import by_key, has_parts, label_of, named_in_one_field
from expert.language.syntax.values import Fact, Key, Text, Value, fields, written
from expert.language.verbs import AVOIDING, CHOOSING
from expert.support.errors import MoveError
from expert.support.seeds import derive_seed
from expert.support.text import shortened

_VERDICTS = CHOOSING | AVOIDING
COORDINATES = ("coord_x", "coord_y")  # The slots by which a `square` names a move.
_MOST_SETS_TRIED = 1000
_WIDEST_SPREAD = 1e300  # A larger step than this would not be a float.
LEAST_STEP = 100  # What a verdict adds to a priority, or takes from it.
NO_RULE = "(no rule)"  # The row of a priority that came with the facts.
Reason = Literal["priority", "choose", "avoid", "tie", "draw", "advisor", "proved"]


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


def _naming_slots(turn: Turn, relation: str) -> list[tuple[str, ...]]:
    """Each set of slots that tells the given facts apart, and has all the legal moves in it."""
    facts = [fact for fact in turn.all_facts() if fact.relation == relation and fact.slots]
    moves = {fields(move) for move in turn.offered or ()}
    slots = [
        s for s in turn.key_slots.get(relation, ()) if all(s in (f.slots or ()) for f in facts)
    ]
    lengths = set(map(len, moves))
    if len(lengths) != 1:
        return []
    if relation == "square" and {*COORDINATES} <= {*slots} and lengths == {2}:
        return [COORDINATES]
    found = []
    for some in islice(combinations(slots, lengths.pop()), _MOST_SETS_TRIED):
        keys = {tuple(map(fact.get, some)) for fact in facts}
        if len(keys) == len(facts) and moves <= keys:
            found.append(some)
    return found


class _Verdicts:
    """The moves that were chosen or avoided, which outweighs any priority."""

    def __init__(self) -> None:
        self.cutoff_salience: int | None = (
            None  # Once a choice stands, no rule below this salience counts.
        )
        self._tier: dict[str, int] = {}  # The highest salience that chose each move.
        self._avoided: set[str] = set()

    def add(self, vote: Vote, salience: int) -> None:
        move = vote.move
        if vote.chooses:
            self._tier[move] = max(salience, self._tier.get(move, salience))
            if move not in self._avoided and (
                self.cutoff_salience is None or salience > self.cutoff_salience
            ):
                self.cutoff_salience = salience
        else:
            self._avoided.add(move)
            if move in self._tier:
                standing = (tier for each, tier in self._tier.items() if each not in self._avoided)
                self.cutoff_salience = max(standing, default=None)

    def apply(
        self, priority: dict[str, float], are_all_known: bool, reach: float
    ) -> tuple[str, ...]:
        """Return the best moves. Then move the priorities, so that they show the verdicts too."""
        # Where the legal moves are unknown, there may well be one that is not avoided.
        all_avoided = len(self._avoided) == len(priority)
        dropped = () if all_avoided and are_all_known else self._avoided
        allowed = {move: value for move, value in priority.items() if move not in dropped}
        chosen = {move: value for move, value in allowed.items() if move in self._tier}
        best = highest(chosen or allowed, reach) if allowed else ()
        step = step_above(max(priority.values()) - min(priority.values()))
        for move in chosen:
            priority[move] += step
        for move in dropped:
            priority[move] -= step
        return best


def step_above(spread: float) -> int:
    """A power of ten that outweighs priorities which are so far apart."""
    if spread < LEAST_STEP:
        return LEAST_STEP
    return int(10 ** (int(math.log10(min(spread, _WIDEST_SPREAD))) + 1))


class VoteCounter:
    cutoff_salience: int | None = None  # Once a choice stands, no rule below this salience fires.
    _verdicts: _Verdicts | None = None

    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self.votes: list[Vote] = []
        self.words: dict[str, Key] = {}
        self._priority: dict[str, float] = dict.fromkeys(turn.moves or (), 0)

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
            if (move := self._known(key)) is None:
                move = written(key)
        if self.turn.moves is None:
            self.words.setdefault(move, words)
        return move

    def name_of(self, fact: Fact) -> str:
        """Facts of two templates may hold the same values, so a name may hold the relation."""
        key = key_of(fact, self.turn.key_slots)
        move = self._known(key) or self.turn.names.get((fact.relation, *key))
        if self.turn.moves is None:
            move = move or written((fact.relation, *key))
            self.words.setdefault(move, (fact,))
        elif not move and self.turn.offered:
            move = self._name_by_some_slots(fact)
        return move or written(key if self.turn.offered is None else (fact.relation, *key))

    def _known(self, key: Key) -> str | None:
        names = self.turn.names
        if (move := names.get(key)) or not self.turn.offered:
            return move
        return named_in_one_field(key, names, self._priority)

    def _name_by_some_slots(self, fact: Fact) -> str | None:
        """A square with its contents stands for the move that has its coordinates."""
        if fact.relation not in self._naming_slots:
            self._naming_slots[fact.relation] = _naming_slots(self.turn, fact.relation)
        keys = {key_of(fact, {fact.relation: each}) for each in self._naming_slots[fact.relation]}
        if len(keys) != 1:
            return None
        return self.turn.names.get(key := keys.pop()) or written(key)

    @cached_property
    def _naming_slots(self) -> dict[str, list[tuple[str, ...]]]:
        return {}

    def cast(self, vote: Vote, salience: int = 0) -> None:
        self.votes.append(vote)
        if self.turn.moves is None:
            self._priority.setdefault(vote.move, 0)
        if vote.move not in self._priority:
            return
        self._priority[vote.move] += vote.amount
        if vote.verb in _VERDICTS:
            self._add_verdict(vote, salience)

    def count(self, reach: float = 0) -> tuple[tuple[str, ...], dict[str, float]]:
        """The moves within `reach` of the best, and priorities in which those are the highest."""
        priority = self._priority
        if not priority:
            return (), priority
        self._sum_exactly()
        if not self._verdicts:
            return highest(priority, reach), priority
        priority = dict(priority)
        return self._verdicts.apply(priority, self.turn.moves is not None, reach), priority

    def _add_verdict(self, vote: Vote, salience: int) -> None:
        verdicts = self._verdicts = self._verdicts or _Verdicts()
        verdicts.add(vote, salience)
        self.cutoff_salience = verdicts.cutoff_salience

    def _sum_exactly(self) -> None:
        """Rounding must not depend on the order of the votes."""
        if float not in map(type, self._priority.values()):
            return
        amounts: dict[str, list[float]] = {
            m: [] for m, p in self._priority.items() if type(p) is float
        }
        for vote in self.votes:
            amounts.get(vote.move, []).append(vote.amount if vote.counted else 0)
        self._priority.update((move, math.fsum(parts)) for move, parts in amounts.items())


class UnitVoteCounter(VoteCounter):
    """Each unit gets a move. A choice ends the voting for its unit, and the run goes on."""

    def __init__(self, turn: Turn) -> None:
        super().__init__(turn)
        self._by_unit: dict[str, _Verdicts] = {}

    def cast(self, vote: Vote, salience: int = 0) -> None:
        verdicts = self._by_unit and self._by_unit.get(unit_of(vote.move, self.turn, self.words))
        if (
            not verdicts
            or verdicts.cutoff_salience is None
            or salience >= verdicts.cutoff_salience
            or vote.sets
        ):
            VoteCounter.cast(self, vote, salience)
            return
        self.votes.append(structs.replace(vote, counted=False))
        if self.turn.moves is None:
            self._priority.setdefault(vote.move, 0)  # It is a move, though it comes too late.

    def count(self, reach: float = 0) -> tuple[tuple[str, ...], dict[str, float]]:
        self._sum_exactly()
        by_unit: dict[str, dict[str, float]] = defaultdict(dict)
        units = _units_of(self._priority, self.turn, self.words)
        for unit, (move, value) in zip(units, self._priority.items()):
            by_unit[unit][move] = value
        keep = list[str]()
        priority = dict[str, float]()
        for unit, unit_moves in by_unit.items():
            verdicts = self._by_unit.get(unit)
            keep += (
                verdicts.apply(unit_moves, self.turn.moves is not None, reach)
                if verdicts
                else highest(unit_moves, reach)
            )
            priority |= unit_moves
        return tuple(keep), priority

    def _add_verdict(self, vote: Vote, salience: int) -> None:
        unit = unit_of(vote.move, self.turn, self.words)
        self._by_unit.setdefault(unit, _Verdicts()).add(vote, salience)


def _units_of(moves: Iterable[str], turn: Turn, words: Mapping[str, Key]) -> Iterable[str]:
    """The moves are all on offer, or else named by the rules."""
    if turn.moves is None:
        return (unit_of(move, turn, words) for move in moves)
    return map((turn.units or {}).__getitem__, moves)


def unit_of(move: str, turn: Turn, words: Mapping[str, Key]) -> str:
    """A move's unit is its first part."""
    if turn.moves is not None:
        return (turn.units or {}).get(move, "")
    first = words[move][0] if words[move] else ()
    return written(
        (key_of(first, turn.key_slots) if isinstance(first, Fact) else fields(first))[:1]
    )


def played_moves(outcome: Outcome, ties: str) -> list[str]:
    """The move that is played, or one for each unit. There is none where no rule voted."""
    turn = outcome.turn
    keep = outcome.best
    if turn.units is None:
        has_vote = keep and any(vote.move in outcome.chosen for vote in outcome.votes)
        return [_pick(outcome, keep, ties, turn.random_seed)] if has_vote else []
    voted = outcome.chosen.keys() & map(attrgetter("move"), outcome.votes)
    voted_units = set(_units_of(voted, turn, outcome.words))
    best = [
        (unit, unit_best)
        for unit, unit_best in best_by_unit(outcome).items()
        if unit in voted_units
    ]
    if ties == "first" or len(best) == sum([len(unit_best) for _, unit_best in best]):
        return [unit_best[0] for _, unit_best in best]
    seed = turn.random_seed() if len(keep) > len(voted_units) else 0
    return [
        _pick(outcome, unit_best, ties, partial(derive_seed, seed, unit))
        if unit_best[1:]
        else unit_best[0]
        for unit, unit_best in best
    ]


def _pick(outcome: Outcome, keep: Sequence[str], ties: str, seed: Callable[[], int]) -> str:
    """A game lists its moves in a fixed order. Here the rules may name them, in any order."""
    moves = keep if ties == "first" else sorted(keep)
    return draw(moves, ties, seed, outcome.temperature, outcome.chosen)


def best_by_unit(outcome: Outcome) -> dict[str, list[str]]:
    best: dict[str, list[str]] = defaultdict(list)
    for move, unit in zip(outcome.best, _units_of(outcome.best, outcome.turn, outcome.words)):
        best[unit].append(move)
    return best


def keys_for(turn: Turn, move: str) -> list[Key]:
    """Every key by which a vote could name this move."""
    keys = [key for key, name in turn.names.items() if name == move]
    if not (turn.offered and keys):
        return keys
    label = (Text(move),)
    as_label: list[Key] = [label, (label,)] if has_parts(move) else []
    return [*keys, *as_label, *((key,) for key in keys if written(key) == move)]


def names_by_key(turn: Turn, words: Mapping[str, Key], keys: Mapping[str, str]) -> dict[str, str]:
    """How to show the moves that hold objects with keys. No two moves get the same name."""
    moves = {label_of(move): move for move in turn.offered or ()} | dict(words)
    names = {label: by_key(move, keys) for label, move in moves.items()}
    uses = Counter(names.values())
    return {label: name for label, name in names.items() if name != label and uses[name] == 1}


def read_move(turn: Turn, text: str, keys: Mapping[str, str] = {}) -> str:
    """The label of a move, which may be written in any way that a rule could write it."""
    try:
        move = move_from_text(text)
    except ValueError as error:
        raise MoveError(str(error)) from None
    key = fields(move)
    label = turn.names.get(key) or named_in_one_field(key, turn.names, turn.moves or ())
    label = label or label_of(move)
    if turn.moves is None or label in turn.moves:
        return label
    names = names_by_key(turn, {}, keys)
    for move in (move for move, name in names.items() if name == label):
        return move
    legal = "; ".join(names.get(move, move) for move in turn.moves)
    raise MoveError(f"{text} is not among the moves: {shortened(legal, 300)}")


class Rival(Struct, frozen=True):
    """A candidate that was not played. `rules` are the reasons that it lost, strongest first.

    One that lost the `draw` was kept though its priority differs, so `margin` may be negative.
    """

    move: Any
    margin: float
    rules: tuple[str, ...]
    reason: Reason
    played: Any  # The move that it lost to. Where each unit gets a move, it is its unit's.
    stage: str = ""  # The stage that dropped it. A tie and a draw have none.
    line: tuple[str, ...] = ()  # What a search expects, from this move on.

    @property
    def has_other_priority(self) -> bool:
        """Whether priorities, and no verdict or advisor, tell it from the played move."""
        return self.reason in ("priority", "draw")


class Scorecard:
    def __init__(self, votes: Iterable[Vote], chosen: Mapping[str, float]) -> None:
        """`chosen` has the final priority of each candidate. Votes for other moves are left out."""
        self.chosen = chosen
        self.choosers: dict[str, dict[str, None]] = {}  # By move, the rules that chose it.
        self.avoiders: dict[str, dict[str, None]] = {}
        amounts: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        for vote in votes:
            if vote.counted and vote.move in chosen:
                rule = vote.rule or NO_RULE
                amounts[rule][vote.move].append(vote.change)
                if vote.chooses or vote.avoids:
                    voters = self.choosers if vote.chooses else self.avoiders
                    voters.setdefault(vote.move, {})[rule] = None
        self.rows = {
            rule: {move: total(parts) for move, parts in row.items()}
            for rule, row in amounts.items()
        }
        self._columns: dict[str, dict[str, float]] = defaultdict(dict)
        for rule, row in self.rows.items():
            for move, amount in row.items():
                self._columns[move][rule] = amount

    def column(self, move: str) -> Mapping[str, float]:
        return self._columns.get(move, {})

    def contenders(self) -> list[str]:
        """The moves that `choose` and `avoid` leave for the priorities to decide between."""
        allowed = [move for move in self.chosen if move not in self.avoiders] or list(self.chosen)
        return [move for move in allowed if move in self.choosers] or allowed

    def total(self, move: str) -> float:
        """The sum of a move's priorities, without the step that `choose` or `avoid` adds."""
        return total(list(self.column(move).values()))

    def differences(self, move: str, other: str) -> dict[str, float]:
        """How much more each rule gave `move` than `other`, largest first, without the zeros."""
        own, theirs = self.column(move), self.column(other)
        pairs = ((rule, own.get(rule, 0) - theirs.get(rule, 0)) for rule in {**own, **theirs})
        return {rule: amount for rule, amount in sorted(pairs, key=lambda p: -p[1]) if amount}

    def rival(self, played: str, move: str, stage: str = "") -> Rival:
        """Why `move` got a lower priority than `played`."""
        margin = self.chosen[played] - self.chosen[move]
        if move in self.avoiders and played not in self.avoiders:
            return Rival(move, margin, tuple(self.avoiders[move]), "avoid", played, stage)
        if played in self.choosers and move not in self.choosers:
            return Rival(move, margin, tuple(self.choosers[played]), "choose", played, stage)
        differences = self.differences(played, move)
        balance = [amount for amount in differences.values() if amount < 0]
        rules = []
        for rule, amount in differences.items():
            if amount < 0 or total(balance) > 0:
                break
            rules.append(rule)
            balance.append(amount)
        return Rival(move, margin, tuple(rules), "priority", played, stage)


def total(amounts: list[float]) -> float:
    """Whole numbers stay whole, and rounding does not depend on the order."""
    whole = sum(amounts)
    return whole if type(whole) is int else math.fsum(amounts)
