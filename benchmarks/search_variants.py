"""Other ways to back values up and to pick the move, for Connect Four's `master`.

Its priorities only rank the moves of one position, so they mislead a search. All variants play the
same openings, and share the decisions that they have in common.
"""

from functools import cache
from random import Random
from unittest.mock import patch

from measure import show

import expert
from expert.play.search.evaluator import lowest_weighing_salience, priorities_of
from expert.play.search.tree import Branch, SearchTree
from expert.tools.statistics import MeanScore

GAMES = 200
POSITIONS = 30
OPENING = 4
MASTER = expert.load_agent("connect4", "master")
OPPONENT = expert.load_agent("connect4", "alphabeta:depth=8")
GAME = MASTER.game
STAGE = MASTER.rule_stages[0]
SALIENCE = lowest_weighing_salience(STAGE.program)
minimax = Branch.back_up


class SharedEvaluator:
    def __init__(self):
        self._known = {}

    def key(self, state, line):
        return GAME.transposition_key(state)

    def evaluate(self, state, line):
        key = self.key(state, line)
        if key not in self._known:
            self._known[key] = priorities_of(STAGE.run(state, GAME.moves(state), 0), SALIENCE)
        return self._known[key], None


def is_estimate(branch):
    return branch.value and not branch.is_exhausted and branch.priority is not None


def ending_on_own_moves(branch):
    """The searching side's move keeps its priority until its line ends on that side again."""
    minimax(branch)
    root = branch.parent
    while root.parents:
        root = root.parents[0].parent
    last = branch.line()[-1]
    if is_estimate(branch) and root.player == branch.parent.player != last.parent.player:
        branch.value = (0, branch.priority)


def blending(branch):
    minimax(branch)
    if is_estimate(branch):
        branch.value = (0, (branch.priority + branch.value[1]) / 2)


def by_value(branch):
    return branch.value or (0, 0)


def by_proofs_only(branch):
    return branch.value if by_value(branch)[0] else (0, branch.priority or 0)


def by_positions_searched(branch):
    nodes = [branch.child] if branch.child else []
    for node in nodes:
        nodes += {each.child for each in node.branches if each.child} - set(nodes)
    result, amount = by_value(branch)
    return (result, amount) if result else (0, len(nodes), amount)


VARIANTS = {
    "no search": (1, minimax, by_proofs_only),
    "the search as it is": (POSITIONS, minimax, by_value),
    "ending lines on its own move": (POSITIONS, ending_on_own_moves, by_value),
    "playing the most searched move": (POSITIONS, minimax, by_positions_searched),
    "taking only wins and losses from the search": (POSITIONS, minimax, by_proofs_only),
    "averaging each priority with its line's value": (POSITIONS, blending, by_value),
}


def searched_move(variant, evaluator, state, rng):
    positions, back_up, rank = variant
    with patch.object(Branch, "back_up", back_up):
        tree = SearchTree(GAME, evaluator, state, *evaluator.evaluate(state, ()))
        while len(tree.root.branches) > 1 and len(tree.nodes) < positions and tree.grow():
            pass
    return max(rng.sample(tree.root.branches, len(tree.root.branches)), key=rank).move


def score(variant, evaluator, reply, deal, seat):
    rng = Random(deal)
    state = GAME.start()
    for _ in range(OPENING):
        state = GAME.play(state, rng.choice(GAME.moves(state)))
    while GAME.moves(state):
        if GAME.to_move(state) == seat:
            move = searched_move(variant, evaluator, state, rng)
        else:
            move = reply(state, deal)
        state = GAME.play(state, move)
    return (GAME.value(state, seat) + 1) / 2


def main():
    scores = {name: MeanScore() for name in VARIANTS}
    gains = {name: MeanScore() for name in VARIANTS}
    for deal in range(GAMES // 2):
        evaluator = SharedEvaluator()
        reply = cache(OPPONENT.pick)
        for seat in (0, 1):
            results = {n: score(each, evaluator, reply, deal, seat) for n, each in VARIANTS.items()}
            for name, result in results.items():
                scores[name].add(deal, result)
                gains[name].add(deal, result - results["no search"])
    for name in VARIANTS:
        gain = gains[name].estimate().text(False, "+")
        show(name, scores[name].estimate().text(False), f"gain {gain}")


if __name__ == "__main__":
    main()
