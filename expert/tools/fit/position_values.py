"""Learn how good positions are from games in which the rules search, as TreeStrap does.

The value of the position after a move is tanh of a weighted sum. Every position that a search
opens is an example. Its target is the lambda-return along the moves that follow it: those of the
game if it was played, and else those that the search expects. See Veness and others, "Bootstrapping
from game tree search", 2009.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from random import Random
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from expert.engine.lines import WIN, Evaluation
from expert.games.game import History
from expert.language.options import LoadOptions
from expert.play.agent import Agent
from expert.play.rule_stage import why_no_search
from expert.play.search.stage import SearchingStage
from expert.play.search.tree import Branch, Node, SearchTree, known_value
from expert.process.workers import GRACE_SECONDS
from expert.tools.fit.choices import Floats
from expert.tools.fit.self_play import EXPLORATION, Episode, explores

_POSITIONS = 4  # A larger search leaves time for too few games.
_EXPLORATION_IF_ALL_DRAWN = 0.7
_LAMBDA = 0.85
_UNPROVED_LINE = 0.2
_PASSES = 5
_RIDGE = 100.0  # On features that are scaled to a deviation of 1.
_RECENT = 0.65  # The share of the games that is used. The earliest were played badly.
_PLIES_A_STAGE = 6
_STAGES = 16


class SearchedMove(NamedTuple):
    description: Any  # Of the position after it. None if the rules give that no value.
    seat: int
    result: int | None  # For that seat, if the search has proved it.
    reply: int | None  # Where the expected reply is among the moves of this search, if later.


class Search(NamedTuple):
    """The moves of the position itself come first, and the first of all is the one played."""

    moves: list[SearchedMove]
    compared: int  # If not 0, so many moves are a fair sample of those of the position.
    narrowed_by: Sequence[str]  # The rules whose `choose` or `avoid` ruled out some of those.


class SearchingExplorer(ABC):
    """Plays by a short search, and describes the moves in it. Its setting is the exploration."""

    compared_share = 0.0  # In this share of the positions, it describes more moves of the root.
    compared_moves = 5

    def __init__(self, agent: Agent, load_options: LoadOptions, runs_to_describe: int) -> None:
        self.game = agent.game
        self._stage = SearchingStage(self.game, agent.rule_stages[0].program, load_options)
        self._positions = 1 if why_no_search(self.game) else _POSITIONS
        runs = 1 + self._positions * runs_to_describe
        self.timeout = runs * load_options.limits.seconds + GRACE_SECONDS

    @abstractmethod
    def describe(self, node: Node[Evaluation], moves: Sequence[str]) -> Sequence[Any]:
        """Something about the position after each of these moves, or None."""

    def move(self, state: Any, history: History, rng: Random, setting: float) -> tuple[str, Search]:
        stage = self._stage
        is_random = explores(history, rng, setting)
        outcome = stage.run_in_game(state, self.game.moves(state), 0, history=history)
        tree, _ = stage.search(
            stage.root(state, outcome, history), 1 if is_random else self._positions
        )
        options = rng.sample(tree.root.branches, len(tree.root.branches))
        best = max(options, key=known_value)
        played = options[0] if is_random and known_value(best)[0] != WIN else best
        at_root = [played]
        is_compared = rng.random() < self.compared_share
        if is_compared:
            at_root = list(dict.fromkeys([played, *options]))[: self.compared_moves]
        moves = self._searched_moves(tree, at_root)
        return played.move, Search(
            moves, len(at_root) if is_compared else 0, stage.pruners(tree.root)
        )

    def _searched_moves(
        self, tree: SearchTree[Evaluation], at_root: Sequence[Branch[Evaluation]]
    ) -> list[SearchedMove]:
        """Those that lead to an open position, and the best move of each such position."""
        places: dict[Branch[Evaluation], int] = {}
        descriptions: dict[Branch[Evaluation], Any] = {}
        for node in tree.nodes.values():
            first = at_root if node is tree.root else [_expected(node)]
            branches = dict.fromkeys([*first, *(each for each in node.branches if each.child)])
            places |= {each: len(places) + number for number, each in enumerate(branches)}
            if going_on := [each for each in branches if not each.is_over]:
                described = self.describe(node, [each.move for each in going_on])
                descriptions.update(zip(going_on, described))
        moves = []
        for branch, place in places.items():
            result = known_value(branch)[0] if branch.value else 0
            reply = places[_expected(branch.child)] if branch.child else place
            moves.append(
                SearchedMove(
                    description=descriptions.get(branch),
                    seat=branch.parent.player,
                    result=result if result or branch.is_over else None,
                    reply=reply if reply > place else None,
                )
            )
        return moves


def _expected(node: Node[Evaluation]) -> Branch[Evaluation]:
    return node.best or node.branches[0]


def exploration_after(episodes: Sequence[Episode]) -> float:
    """The share of random moves. A drawn game says little, and mistakes make draws rarer."""
    drawn = [each.scores[0] == each.scores[1] for each in recent(episodes)]
    share = sum(drawn) / max(1, len(drawn))
    return EXPLORATION + share * (_EXPLORATION_IF_ALL_DRAWN - EXPLORATION)


def recent(episodes: Sequence[Episode]) -> Sequence[Episode]:
    return episodes[int((1 - _RECENT) * len(episodes)) :]


def descriptions_in(episodes: Sequence[Episode]) -> list[Any]:
    moves = (move for each in episodes for search in each.notes for move in search.moves)
    return [move.description for move in moves if move.description is not None]


# The fit


class Regression(NamedTuple):
    """The weights, and the normal equations that they solve: `gram @ weights = target`."""

    weights: Floats
    gram: Floats
    target: Floats


class _Link(NamedTuple):
    """A move, among all those of all searches."""

    ply: int  # That of its search.
    seat: int
    is_played: bool
    is_described: bool
    result: float | None  # For seat 0, if it is known.
    following: int | None  # The place of the next move, which is a later one.


def fit_values(
    episodes: Sequence[Episode], features: NDArray[np.floating], are_few: bool = False
) -> Regression:
    """`features` has a row for each of `descriptions_in(episodes)`.

    If they `are_few`, they may tell only a part of the value. Each seat then gets a level for each
    stage of the game, so that no weight has to stand for the time or the turn. And a target that
    rests only on other values counts for less, since it has their bias.
    """
    links = list(_links(episodes))
    plies, seats, is_played = np.array([each[:3] for each in links if each.is_described]).T
    signs = 1 - 2 * seats
    size = features.shape[1]
    rows = features.astype(np.float32, copy=False)
    least = 0.1 * np.abs(rows).max(axis=0)  # A rare feature must not look like a small one.
    ridge = _RIDGE * np.where(least > 0, np.maximum(rows.std(axis=0), least), 1.0) ** 2
    if are_few:
        stages = np.minimum(plies // _PLIES_A_STAGE, _STAGES - 1)
        levels = np.eye(2 * _STAGES, dtype=np.float32)[2 * stages + seats]
        rows = np.hstack([rows - rows.mean(axis=0), levels])
        ridge = np.append(ridge, np.ones(2 * _STAGES))
    weights = np.zeros(rows.shape[1])
    for number in range(_PASSES):
        sums = rows @ weights.astype(np.float32)
        values = np.tanh(sums)
        # At first there are no values to go by, but only results.
        estimates = signs * values if number else np.full(len(values), math.nan)
        returns = signs * _returns(links, estimates)
        counts = np.isfinite(returns).astype(np.float32)
        if are_few:
            counts[(is_played == 0) & (np.abs(returns) < 1)] *= _UNPROVED_LINE
        slopes = counts * np.maximum(1 - values**2, 0.05)  # This is one step of Newton's method.
        errors = counts * np.nan_to_num(returns - values)
        gram = (rows.T * slopes) @ rows + np.diag(ridge.astype(float))
        weights = np.linalg.solve(gram, rows.T @ (slopes * sums + errors).astype(np.float32))
    without_levels = np.linalg.solve(gram[size:, size:], gram[size:, :size])
    gram = gram[:size, :size] - gram[:size, size:] @ without_levels
    return Regression(weights[:size], gram, gram @ weights[:size])


def _links(episodes: Sequence[Episode]) -> Iterator[_Link]:
    first = 0
    for episode in episodes:
        for ply, search in enumerate(episode.notes):
            for place, move in enumerate(search.moves):
                result = None if move.result is None else move.result * (1 - 2 * move.seat)
                following = None if move.reply is None else first + move.reply
                if not place and ply + 1 < len(episode.notes):
                    following = first + len(search.moves)
                elif not place:
                    result = int(np.sign(episode.scores[0] - episode.scores[1]))
                yield _Link(
                    ply, move.seat, not place, move.description is not None, result, following
                )
            first += len(search.moves)


def _returns(links: Sequence[_Link], values: Floats) -> Floats:
    """For each described move, its lambda-return for seat 0. Where a line ends, that is NaN."""
    estimates = values.tolist()
    passed_back = [math.nan] * len(links)
    returns = []
    for place in reversed(range(len(links))):
        *_, is_described, result, following = links[place]
        value = estimates.pop() if is_described else math.nan
        later = math.nan if following is None else passed_back[following]
        if result is not None:
            later = passed_back[place] = result
        elif math.isnan(later) or math.isnan(value):
            passed_back[place] = later if math.isnan(value) else value
        else:
            passed_back[place] = _LAMBDA * later + (1 - _LAMBDA) * value
        if is_described:
            returns.append(later)
    return np.array(returns[::-1])
