"""Find the facts that look-ahead would show from the wrong side, in a game without `seen_by`.

After a move, such a game gives the facts of whoever moves next. Swapping the words me and them,
and the slots mine and theirs, mends the facts that use them. Any other fact must be seen to have
no side, in a sample of random games.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations, islice
from random import Random
from typing import Any, NamedTuple

from expert.facts.encode import OTHER_SIDE, Converter
from expert.games.chance import random_game
from expert.games.game import Game
from expert.language.program import Program
from expert.language.syntax.values import Fact, fields
from expert.support.errors import ConversionError

_GAMES = 12
_MOST_PLIES = 40
_TURNS_A_GAME = 8
Facts = dict[str, frozenset[str]]  # By relation.


class _Turn(NamedTuple):
    ply: int
    seat: int
    state: Any


class SideFinder:
    """Called with a program, it gives the relations that cannot be shown from the other side."""

    def __init__(self, game: Game[Any]) -> None:
        self._game = game

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A program goes to a worker once it is checked, and the game need not go with it."""
        return type(None), ()

    def __call__(self, program: Program) -> set[str]:
        try:
            return _Sample(self._game, program).with_sides()
        except ConversionError:  # A decision reports it.
            return set()


class _Sample:
    def __init__(self, game: Game[Any], program: Program) -> None:
        self._game = game
        self._converter = Converter(program)
        self._rng = Random(0)
        self._games = [self._random_game() for _ in range(_GAMES)]
        self._values: dict[str, set[frozenset[str]]] = defaultdict(set)  # All that were seen.

    def with_sides(self) -> set[str]:
        """A relation has no side if it stays the same when the other player is to move, or when
        two players trade a move. It has one if either changes it, or if it flips at each turn.
        """
        flipping = self._flipping()
        handed_over = list(self._handed_over())
        traded = list(self._reordered(same_player=False))
        # Where one player's own moves cannot change places either, trading them shows nothing.
        by_order = _differing(list(self._reordered(same_player=True)))
        by_trade = _differing(traded)
        varying = {name for name, seen in self._values.items() if len(seen) > 1}
        unproved = set() if handed_over else varying & by_trade if traded else varying
        return flipping | _differing(handed_over) | (by_trade - by_order) | unproved

    def _flipping(self) -> set[str]:
        """The relations most of whose facts go with one player's move and return with the next."""
        gone, back = Counter[str](), Counter[str]()
        for _, turns in self._games:
            first = self._rng.randrange(max(1, len(turns) - _TURNS_A_GAME))
            seen = [(each.seat, self._facts(each.state)) for each in turns[first:][:_TURNS_A_GAME]]
            period = len(self._game.players)
            for (seat, now), (other, then), (again, later) in zip(seen, seen[1:], seen[period:]):
                if seat == again != other:
                    for name in now:
                        lost = now[name] - then.get(name, frozenset())
                        gone[name] += len(lost)
                        back[name] += len(lost & later.get(name, frozenset()))
        return {name for name in gone if back[name] > gone[name] / 2}

    def _handed_over(self) -> Iterator[tuple[Facts, Facts]]:
        """Pairs of states whose text differs only in the word that says who is to move."""
        game = self._game
        turns = [each for _, game_turns in self._games for each in game_turns]
        texts = [re.findall(r"\w+|\W", game.format(each.state)) for each in turns]
        shortest = min(map(len, texts), default=0)
        for place in range(-shortest, shortest):
            words = {(each.seat, text[place]) for each, text in zip(turns, texts)}
            by_seat = dict(words)
            if not 1 < len(words) == len(by_seat) == len(set(by_seat.values())):
                continue
            for turn, text in list(zip(turns, texts))[:: 1 + len(turns) // 50]:
                seat = self._rng.choice([each for each in by_seat if each != turn.seat])
                changed = list(text)
                changed[place] = by_seat[seat]
                with suppress(Exception):  # The game need not accept a position that we made up.
                    if game.to_move(state := game.parse("".join(changed))) == seat:
                        yield self._facts(turn.state), self._facts(state)

    def _reordered(self, same_player: bool) -> Iterator[tuple[Facts, Facts]]:
        """Pairs of states that differ in the order of two earlier moves, but not of the last."""
        for moves, turns in self._games:
            pairs = [
                (one, other)
                for one, other in combinations(turns[:_TURNS_A_GAME], 2)
                if (one.seat == other.seat) == same_player and moves[one.ply] != moves[other.ply]
            ]
            for one, other in self._rng.sample(pairs, min(len(pairs), _TURNS_A_GAME)):
                end = next((each for each in turns if each.ply > other.ply + 1), None)
                if not end:
                    continue
                changed = list(moves[: end.ply])
                changed[one.ply] = moves[other.ply]
                changed[other.ply] = moves[one.ply]
                for state in self._played(one.state, changed[one.ply :]):
                    if self._is_a_turn(state) and self._game.to_move(state) == end.seat:
                        yield self._facts(end.state), self._facts(state)

    def _played(self, state: Any, moves: Sequence[str]) -> Iterator[Any]:
        """Yield the state after these moves, if they are legal."""
        for move in moves:
            if move not in self._game.moves(state):
                return
            state = self._game.play(state, move)
        yield state

    def _random_game(self) -> tuple[list[str], list[_Turn]]:
        history: list[tuple[Any, str]] = []
        states = list(islice(random_game(self._game, history, self._rng), _MOST_PLIES + 1))
        turns = [
            _Turn(ply, self._game.to_move(state), state)
            for ply, state in enumerate(states[:-1])
            if self._is_a_turn(state)
        ]
        return [move for _, move in history], turns

    def _is_a_turn(self, state: Any) -> bool:
        return bool(self._game.moves(state)) and not self._game.chance_outcomes(state)

    def _facts(self, state: Any) -> Facts:
        """The facts of a state, less all that swapping the words mends."""
        found = defaultdict(set)
        for fact in self._converter.facts(self._game.facts(state)):
            rest = _unmended(fact) if len(self._game.players) == 2 else fact
            if rest:
                found[fact.relation].add(str(rest))
        facts = {name: frozenset(of_relation) for name, of_relation in found.items()}
        for name in {*facts, *self._values}:
            self._values[name].add(facts.get(name, frozenset()))
        return facts


def _unmended(fact: Fact) -> Fact | None:
    if any(type(each) is str and each in OTHER_SIDE for v in fact.values for each in fields(v)):
        return None
    if not (fact.slots and {"mine", "theirs"} <= set(fact.slots)):
        return fact
    others = {s: value for s, value in zip(fact.slots, fact.values) if s not in ("mine", "theirs")}
    return Fact(fact.relation, tuple(others), tuple(others.values()))


def _differing(pairs: Sequence[tuple[Facts, Facts]]) -> set[str]:
    return {
        name for one, other in pairs for name in {*one, *other} if one.get(name) != other.get(name)
    }
