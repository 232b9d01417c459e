"""Play by a short search in self-play, and note every position that the search opens."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from random import Random
from typing import Any, NamedTuple

from expert.engine.lines import WIN, Evaluation
from expert.games.game import History
from expert.language.options import LoadOptions
from expert.play.agent import Agent
from expert.play.rule_stage import why_no_search
from expert.play.search.stage import SearchingStage
from expert.play.search.tree import Branch, Node, SearchTree, known_value
from expert.process.workers import GRACE_SECONDS
from expert.tools.fit.self_play import explores

_POSITIONS = 4  # A larger search leaves time for too few games.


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
