"""Monte Carlo tree search with the UCT rule."""

import math
from collections.abc import Sequence
from itertools import pairwise
from random import Random
from typing import Annotated, Any

from msgspec import Meta

from expert import Advice, Game

from .options import Count, Seconds
from .search.scores import Clock

_DEFAULT_SIMULATIONS = 1000
_MAX_NODES = 500_000


class _Node:
    """A node of the search tree. `points` count for the player who moved into it."""

    __slots__ = ("children", "points", "state", "untried", "visits")

    def __init__(self, state: Any, moves: Sequence[str]) -> None:
        self.state = state
        self.untried = list(moves)
        self.children: dict[str, _Node] = {}
        self.visits = 0
        self.points = 0.0


class Mcts:
    """Plays random games to the end, and tries most often the moves that did best."""

    repeatable = False

    def __init__(
        self,
        game: Game[Any],
        simulations: Count | None = None,
        seconds: Seconds | None = None,
        rollouts: Count = 1,
        exploration: Annotated[float, Meta(ge=0, le=1000)] = 1.4,
    ) -> None:
        self.game = game
        self.simulations = simulations or (math.inf if seconds else _DEFAULT_SIMULATIONS)
        self.seconds = seconds
        self.rollouts = rollouts
        self.exploration = exploration

    def advise(self, state: Any, moves: Sequence[str], seed: int) -> Advice:
        rng, clock, root = Random(seed), Clock(self.seconds), _Node(state, moves)
        while root.visits < self.simulations and (clock.left > 0 or not root.visits):
            self._simulate(root, rng)
        line, node = [], root
        while node.children:
            move, node = max(
                node.children.items(), key=lambda pair: (pair[1].visits, pair[1].points)
            )
            line.append(move)
        tried = root.children
        values = {move: tried[move].points / tried[move].visits for move in moves if move in tried}
        note = f"it took {tried[line[0]].visits:,} of {root.visits:,} simulations"
        return Advice(line[:1], values, note, len(line), line)

    def _simulate(self, root: _Node, rng: Random) -> None:
        game, path = self.game, [root]
        while not (node := path[-1]).untried and node.children:
            path.append(self._most_promising(node))
        if node.untried and root.visits < _MAX_NODES:
            move = node.untried.pop(rng.randrange(len(node.untried)))
            state = game.play(node.state, move)
            path.append(node.children.setdefault(move, _Node(state, game.moves(state))))
        for_first = sum(self._roll_out(path[-1].state, rng) for _ in range(self.rollouts))
        root.visits += 1
        for parent, child in pairwise(path):
            child.visits += 1
            child.points += for_first / self.rollouts * (-1 if game.to_move(parent.state) else 1)

    def _most_promising(self, node: _Node) -> _Node:
        bonus = self.exploration * math.sqrt(math.log(node.visits))
        return max(
            node.children.values(), key=lambda c: c.points / c.visits + bonus / math.sqrt(c.visits)
        )

    def _roll_out(self, state: Any, rng: Random) -> int:
        game = self.game
        while moves := game.moves(state):
            state = game.play(state, rng.choice(moves))
        return game.value(state, 0)
