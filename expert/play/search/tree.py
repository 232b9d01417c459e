"""Unbounded best-first minimax, after Korf and Chickering, and Cohen-Solal.

Each step follows the best moves from the root to a position that is not open yet, opens it, and
backs the values up. Two orders of moves that meet share a node, so the tree is really a graph.

Priorities usually flatter whoever has just moved. So a line counts only once it is *complete*: it
ends the game, or it ends with a move of the player who searches. The opponent's priorities only
decide which of its replies are tried.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, Generic, Protocol, TypeAlias, TypeVar

from expert.engine.lines import LOSS, WIN
from expert.games.game import Game

Detail = TypeVar("Detail")

# What a move is worth to its player. Better values compare as greater. The forms are
# (WIN, -moves to the end), (0, priority) and (LOSS, moves to the end). A draw has the priority 0.
Value: TypeAlias = tuple[int, float]
_UNKNOWN: Value = (2, 0)  # A move without a value is followed before any other.
_FIRST_MOVES = 3


class Branch(Generic[Detail]):
    """A move of an open position."""

    __slots__ = (
        "child",
        "goes_on",
        "is_complete",
        "is_exhausted",
        "is_over",
        "move",
        "parent",
        "priority",
        "value",
    )

    def __init__(self, parent: "Node[Detail]", move: str, priority: float | None) -> None:
        self.parent = parent
        self.move = move
        self.priority = priority  # None if a `choose` ended the voting early.
        self.child: Node[Detail] | None = None
        self.is_over = False  # The move ends the game.
        self.is_exhausted = False  # No further search can change its value.
        self.value: Value | None
        self._end_line_here()

    def line(self) -> "list[Branch[Detail]]":
        """The expected moves from this one on, up to the one that gives it its value."""
        line = [self]
        while line[-1].goes_on and (child := line[-1].child) and child.best:
            line.append(child.best)
        return line

    def end_game(self, result: int) -> None:
        self.value = (result, -result)
        self.is_over = True
        self.is_complete = True
        self.is_exhausted = True

    def back_up(self) -> None:
        assert self.child
        best = self.child.best
        self.is_exhausted = self.child.is_exhausted
        if not (best and best.value) or (self.parent.is_own and not best.is_complete):
            self._end_line_here()
            return
        sign = 1 if self.child.player == self.parent.player else -1
        result, amount = best.value
        self.value = (sign * result, sign * (amount - result))
        self.goes_on = True
        self.is_complete = best.is_complete

    def _end_line_here(self) -> None:
        self.value = None if self.priority is None else (0, self.priority)
        self.goes_on = False
        self.is_complete = self.parent.is_own


class Node(Generic[Detail]):
    """An open position. `detail` is whatever the evaluator wants to keep about it."""

    def __init__(self, state: Any, player: int, is_own: bool, detail: Detail) -> None:
        self.state = state
        self.player = player
        self.is_own = is_own  # Whether the player who searches is to move.
        self.detail = detail
        self.branches: list[Branch[Detail]] = []  # Only the moves that were not pruned.
        self.parents: list[Branch[Detail]] = []
        self.best: Branch[Detail] | None = None  # The expected move, once every move has a value.
        self.next: Branch[Detail] | None = None  # The best move that can be searched further.
        self.is_exhausted = False

    def update(self) -> None:
        best = max(self.branches, key=known_value)
        if known_value(best)[0] == WIN:
            self.best = best
            self.next = None
        else:
            self.best = None
            if all(each.value for each in self.branches):
                self.best = best if best.is_complete else max(self.branches, key=_complete_first)
            searchable = [each for each in self.branches if not each.is_exhausted]
            self.next = max(searchable, key=_urgency, default=None)
        self.is_exhausted = self.next is None


class Evaluator(Protocol[Detail]):
    """`line` is the way from the root to the position."""

    def key(self, state: Any, line: Sequence[Branch[Detail]]) -> Hashable:
        """Positions with one key share a node."""

    def evaluate(
        self, state: Any, line: Sequence[Branch[Detail]]
    ) -> tuple[Mapping[str, float | None], Detail]:
        """Return the priority of each move that is worth searching, for the player to move."""


class SearchTree(Generic[Detail]):
    def __init__(
        self,
        game: Game[Any],
        evaluator: Evaluator[Detail],
        state: Any,
        priorities: Mapping[str, float | None],
        detail: Detail,
    ) -> None:
        """The root has been evaluated already."""
        self._game = game
        self._evaluator = evaluator
        self._player = game.to_move(state)
        self.root = self._opened(state, priorities, detail)
        self.nodes = {evaluator.key(state, ()): self.root}

    def grow(self) -> bool:
        """Open one more position. Return False if none is left that could matter."""
        while not self.root.is_exhausted:
            line = self._best_open_line()
            last = line[-1]
            state = self._game.play(last.parent.state, last.move)
            key = self._evaluator.key(state, line)
            known = self.nodes.get(key)
            if known and known in _ancestors(last.parent):
                last.is_exhausted = True  # It may repeat a position, so it keeps its own priority.
            else:
                child = known or self._opened(state, *self._evaluator.evaluate(state, line))
                self.nodes[key] = child
                child.parents.append(last)
                last.child = child
                last.back_up()
            _update_from(last.parent)
            if not known:
                return True
        return False

    def _best_open_line(self) -> list[Branch[Detail]]:
        """The best moves that can be searched further, up to a position that is not open."""
        line = [self._first_move()]
        while (node := line[-1].child) and node.next:
            line.append(node.next)
        return line

    def _first_move(self) -> Branch[Detail]:
        """The few best moves each get a line, before all the positions go to the very best."""
        assert self.root.next
        moves = [each for each in self.root.branches if known_value(each)[0] != LOSS]
        waiting = [each for each in moves if not (each.goes_on or each.is_exhausted)]
        if waiting and len(moves) - len(waiting) < _FIRST_MOVES:
            return max(waiting, key=_urgency)
        return self.root.next

    def _opened(
        self, state: Any, priorities: Mapping[str, float | None], detail: Detail
    ) -> Node[Detail]:
        game = self._game
        player = game.to_move(state)
        node = Node(state, player, player == self._player, detail)
        for move, priority in priorities.items():
            branch = Branch(node, move, priority)
            node.branches.append(branch)
            if not game.moves(after := game.play(state, move)):
                branch.end_game(game.value(after, player))
        node.update()
        return node


def assumptions(
    branch: Branch[Detail], pruners: Callable[[Node[Detail]], Iterable[str]]
) -> tuple[str, ...]:
    """The rules that a win or a loss rests on, because they pruned moves of the side that loses.

    With none, it holds against every legal move.
    """
    found: dict[Node[Detail], tuple[str, ...]] = {}

    def behind(each: Branch[Detail]) -> tuple[str, ...]:
        return found[each.child] if each.child else ()

    for node in _from_the_leaves(branch):
        later = list(map(behind, _reasons(node)))
        if node.best and known_value(node.best)[0] == WIN:
            found[node] = min(later, key=len)
        else:
            found[node] = tuple(dict.fromkeys(chain(pruners(node), *later)))
    return behind(branch)


def _reasons(node: Node[Any]) -> list[Branch[Any]]:
    """The winning moves of a won position, or all the moves of a lost one."""
    assert node.best
    result = known_value(node.best)[0]
    return [each for each in node.branches if known_value(each)[0] == result]


def _from_the_leaves(branch: Branch[Any]) -> Iterator[Node[Any]]:
    """The nodes of a win or a loss, each after its children. A line may be too long to recurse."""
    done = set()
    stack = [branch.child] if branch.child else []
    while stack:
        children = [b.child for b in _reasons(stack[-1]) if b.child and b.child not in done]
        if children:
            stack += children
        else:
            done.add(stack[-1])
            yield stack.pop()


def known_value(branch: Branch[Any]) -> Value:
    return branch.value or (LOSS - 1, 0)


def _complete_first(branch: Branch[Any]) -> tuple[bool, Value]:
    """A loss is complete too, but nobody is expected to lose while there is another move."""
    value = known_value(branch)
    return branch.is_complete and value[0] != LOSS, value


def _urgency(branch: Branch[Any]) -> Value:
    return branch.value or _UNKNOWN


def _ancestors(node: Node[Detail]) -> set[Node[Detail]]:
    """The node, and every node from which it can be reached."""
    found = {node}
    waiting = [node]
    for each in waiting:
        for branch in each.parents:
            if branch.parent not in found:
                found.add(branch.parent)
                waiting.append(branch.parent)
    return found


def _update_from(node: Node[Any]) -> None:
    """Pass a change in one of the node's moves on to every position that leads to it."""
    waiting = {node: None}
    while waiting:
        node = next(iter(waiting))
        del waiting[node]
        node.update()
        for branch in node.parents:
            before = (branch.value, branch.is_complete, branch.is_exhausted)
            branch.back_up()
            if before != (branch.value, branch.is_complete, branch.is_exhausted):
                waiting[branch.parent] = None
