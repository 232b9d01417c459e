"""Monte Carlo tree search with the UCT rule.

Chance moves are sampled. Where something is hidden, each simulation resamples it, and a node
stands for all the states that look alike to its player (information set MCTS).
"""

import math
from collections.abc import Hashable, Sequence
from random import Random
from typing import Annotated, Any

from msgspec import Meta

from expert import Advice, Game
from expert.games.chance import deal, random_move

from . import Count, Seconds
from .search.scores import Clock

_DEFAULT_SIMULATIONS = 1000
_MAX_NODES = 500_000


class _Edge:
    """A move that was tried. `points` count for the player who made it."""

    __slots__ = ("after", "points", "visits")

    def __init__(self) -> None:
        self.after: Any = None
        self.visits = 0
        self.points = 0.0


class _Node:
    """A point at which one player decides."""

    __slots__ = ("edges", "player", "untried", "visits")

    def __init__(self, player: int, moves: Sequence[str], visits: int) -> None:
        self.player = player
        self.untried = list(moves)
        self.edges: dict[str, _Edge] = {}
        self.visits = visits

    def best(self) -> str:
        return max(self.edges, key=lambda move: (self.edges[move].visits, self.edges[move].points))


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

    @staticmethod
    def serves(game: Game[Any]) -> bool:
        return game.can_resample or not game.has_hidden_information

    def advise(self, state: Any, moves: Sequence[str], seed: int) -> Advice:
        search = _Search(self, state, moves, Random(seed))
        clock = Clock(self.seconds)
        root = search.root
        while root.visits < self.simulations and (clock.left > 0 or not root.visits):
            search.simulate()
        line = search.line()
        tried = root.edges
        values = {move: tried[move].points / tried[move].visits for move in moves if move in tried}
        note = f"it took {tried[line[0]].visits:,} of {root.visits:,} simulations"
        return Advice(line[:1], values, note, len(line), line)


class _Search:
    def __init__(self, options: Mcts, state: Any, moves: Sequence[str], rng: Random) -> None:
        self.root = _Node(options.game.to_move(state), moves, 0)
        self._options = options
        self._game = options.game
        self._state = state
        self._rng = rng
        self._nodes: dict[Hashable, _Node] = {}
        # Exploration is scaled to the scores, whose range only the playouts show.
        self._lowest = math.inf if self._game.has_scores else -1.0
        self._highest = -self._lowest

    def simulate(self) -> None:
        path, state = self._descend()
        rollouts = self._options.rollouts
        totals = [sum(each) for each in zip(*(self._roll_out(state) for _ in range(rollouts)))]
        for node, edge in path:
            node.visits += 1
            edge.visits += 1
            edge.points += totals[node.player] / rollouts

    def line(self) -> list[str]:
        """The moves that were tried most, for as long as nothing is left to chance or hidden."""
        line: list[str] = []
        node: _Node | None = self.root
        while node and node.edges:
            line.append(node.best())
            node = self._nodes.get((node.edges[line[-1]],))
        return line

    def _descend(self) -> tuple[list[tuple[_Node, _Edge]], Any]:
        """Follow the most promising moves, up to one that was never tried."""
        game = self._game
        rng = self._rng
        node = self.root
        state = self._state
        is_hidden = game.has_hidden_information
        path = list[tuple[_Node, _Edge]]()
        if is_hidden:
            state = game.resample(state, node.player, rng)
        while True:
            if node.untried and self.root.visits >= _MAX_NODES and path:
                return path, state
            is_new = bool(node.untried)
            if is_new:
                move = node.untried.pop(rng.randrange(len(node.untried)))
                node.edges[move] = _Edge()
            else:
                move = self._most_promising(node)
            edge = node.edges[move]
            path.append((node, edge))
            state = game.play(state, move) if edge.after is None else edge.after
            edge.after = None if is_hidden else state
            dealt: list[tuple[Any, str]] = []
            state = deal(game, state, rng, dealt) if game.has_chance else state
            if is_new or (is_hidden and not game.moves(state)):
                return path, state
            key: Hashable = (edge, *(outcome for _, outcome in dealt))
            if is_hidden:
                player = game.to_move(state)
                key = len(path), player, game.observed_by(state, player), *game.moves(state)
            if key not in self._nodes:
                self._nodes[key] = _Node(game.to_move(state), game.moves(state), 1)
            node = self._nodes[key]
            if not (node.untried or node.edges):
                return path, state

    def _most_promising(self, node: _Node) -> str:
        scale = (self._highest - self._lowest) / 2 or 1
        bonus = self._options.exploration * scale * math.sqrt(math.log(node.visits))
        return max(
            node.edges.items(),
            key=lambda pair: pair[1].points / pair[1].visits + bonus / math.sqrt(pair[1].visits),
        )[0]

    def _roll_out(self, state: Any) -> Sequence[float]:
        game = self._game
        rng = self._rng
        while moves := game.moves(state):
            move = random_move(game, state, rng) if game.has_chance else rng.choice(moves)
            state = game.play(state, move)
        scores = game.final_scores(state)
        self._lowest, self._highest = min(self._lowest, *scores), max(self._highest, *scores)
        return scores
