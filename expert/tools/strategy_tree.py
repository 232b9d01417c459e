"""Every game that an agent can play in one seat, against every reply."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from expert.games.game import Game, History


class TreeNode(NamedTuple):
    state: Any
    history: History  # One of the games that lead here.
    following: dict[str, Hashable]  # The node after each move that might be played.


class StrategyTree:
    """Two games meet in one node only if the agent remembers the same in both."""

    def __init__(
        self,
        game: Game[Any],
        seat: int,
        might_play: Callable[[Any, History], Sequence[str]],
        remembered: Callable[[Any, History], Hashable] | None = None,
        most_nodes: float = float("inf"),
    ) -> None:
        """The walk gives up after `most_nodes` nodes."""
        self._game = game
        self._seat = seat
        self._remembered = remembered
        self._root = self._key(game.start(), ())
        self.nodes: dict[Hashable, TreeNode] = {}
        # Depth first, so that the memory of a node's parent has only just been worked out.
        pending: list[tuple[Hashable, Any, History]] = [(self._root, game.start(), ())]
        while pending and len(self.nodes) < most_nodes:
            key, state, history = pending.pop()
            if key in self.nodes:
                continue
            self.nodes[key] = node = TreeNode(state, history, {})
            for move in might_play(state, history) if self.is_own(state) else game.moves(state):
                after = game.play(state, move)
                longer = (*history, (state, move)) if remembered else ()
                node.following[move] = self._key(after, longer)
                pending.append((node.following[move], after, longer))
        self.is_complete = all(key in self.nodes for key, _, _ in pending)

    def is_own(self, state: Any) -> bool:
        return bool(self._game.moves(state)) and self._game.to_move(state) == self._seat

    def lost_games(self) -> tuple[tuple[str, ...], int]:
        """The shortest lost game, and the number of lost games."""
        lines: dict[Hashable, tuple[str, ...]] = {self._root: ()}
        ways = Counter(lines.keys())
        losses = 0
        shortest: tuple[str, ...] = ()
        for _ in range(len(self.nodes)):
            next_lines: dict[Hashable, tuple[str, ...]] = {}
            next_ways: Counter[Hashable] = Counter()
            for key, line in lines.items():
                state, _, following = self.nodes[key]
                if not following and self._game.value(state, self._seat) < 0:
                    losses += ways[key]
                    shortest = shortest or line
                for move, after in following.items():
                    if after in self.nodes:
                        next_lines.setdefault(after, (*line, move))
                        next_ways[after] += ways[key]
            if not next_lines:
                break
            lines, ways = next_lines, next_ways
        return shortest, losses

    def _key(self, state: Any, history: History) -> Hashable:
        position = self._game.format(state)
        if not (self._remembered and self._game.moves(state)):
            return position
        if self.is_own(state):
            return position, self._remembered(state, history)
        return position, tuple([move for _, move in history])


def trees_of(game: Game[Any], plays: Mapping[str, Sequence[str]]) -> list[StrategyTree]:
    """For each seat, the tree of an agent that might play these moves in these positions."""
    return [StrategyTree(game, seat, lambda state, _: plays[game.format(state)]) for seat in (0, 1)]


def never_loses(game: Game[Any], plays: Mapping[str, Sequence[str]]) -> bool:
    """Return whether an agent that might play these moves is unbeatable in both seats."""
    return not any(tree.lost_games()[1] for tree in trees_of(game, plays))
