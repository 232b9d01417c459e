"""Other ways to back values up and to pick the move, for two of the `master` rule bases.

Connect Four's priorities only rank the moves of one position, so they mislead a search. All
variants play the same openings, and share the decisions that they have in common.
"""

from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from random import Random
from unittest.mock import patch

from measure import run_parts, show

import expert
from expert.play.search.evaluator import lowest_weighing_salience, priorities_of
from expert.play.search.tree import Branch, SearchTree
from expert.tools.statistics import MeanScore

GAMES = 200
OPENING = 4
OTHELLO = f"{Path(__file__).parent.parent / 'examples' / 'othello' / 'othello.py'}:Othello"
load_agent = cache(expert.load_agent)
minimax = Branch.back_up


class SharedEvaluator:
    def __init__(self, agent):
        self.game = agent.game
        (self._stage,) = agent.rule_stages
        self._salience = lowest_weighing_salience(self._stage.program)
        self._known = {}

    def key(self, state, line):
        return self.game.transposition_key(state)

    def evaluate(self, state, line):
        key = self.key(state, line)
        if key not in self._known:
            outcome = self._stage.run(state, self.game.moves(state), 0)
            self._known[key] = priorities_of(outcome, self._salience)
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


NO_SEARCH = "no search"
VARIANTS = {
    NO_SEARCH: (minimax, by_proofs_only),
    "the search as it is": (minimax, by_value),
    "ending lines on its own move": (ending_on_own_moves, by_value),
    "playing the most searched move": (minimax, by_positions_searched),
    "taking only wins and losses from the search": (minimax, by_proofs_only),
    "averaging each priority with its line's value": (blending, by_value),
}


def searched_move(variant, positions, evaluator, state, rng):
    back_up, rank = VARIANTS[variant]
    positions = 1 if variant == NO_SEARCH else positions
    with patch.object(Branch, "back_up", back_up):
        tree = SearchTree(evaluator.game, evaluator, state, *evaluator.evaluate(state, ()))
        while len(tree.root.branches) > 1 and len(tree.nodes) < positions and tree.grow():
            pass
    return max(rng.sample(tree.root.branches, len(tree.root.branches)), key=rank).move


def score(game, pick, reply, deal, seat):
    rng = Random(deal)
    state = game.start()
    for _ in range(OPENING):
        state = game.play(state, rng.choice(game.moves(state)))
    while game.moves(state):
        move = pick(state, rng) if game.to_move(state) == seat else reply(state, deal)
        state = game.play(state, move)
    return (game.value(state, seat) + 1) / 2


def play_deal(name, opponent, positions, variants, deal):
    """For each seat, the score of each variant."""
    evaluator = SharedEvaluator(load_agent(name, "master"))
    reply = cache(load_agent(name, opponent).pick)
    picks = {each: partial(searched_move, each, positions, evaluator) for each in variants}
    return [
        {each: score(evaluator.game, pick, reply, deal, seat) for each, pick in picks.items()}
        for seat in (0, 1)
    ]


def compare(name, opponent, positions, variants):
    """A gain is over the first variant."""
    scores = {each: MeanScore() for each in variants}
    gains = {each: MeanScore() for each in variants}
    with ProcessPoolExecutor() as pool:
        play = partial(play_deal, name, opponent, positions, variants)
        for deal, seats in enumerate(pool.map(play, range(GAMES // 2))):
            for results in seats:
                for each, result in results.items():
                    scores[each].add(deal, result)
                    gains[each].add(deal, result - results[variants[0]])
    for each in variants:
        gain = gains[each].estimate().text(False, "+")
        show(f"{Path(name).name}: {each}", scores[each].estimate().text(False), f"gain {gain}")


def connect4():
    compare("connect4", "alphabeta:depth=8", 30, list(VARIANTS))


def othello():
    """Its games are long, and without a search it would only meet itself."""
    variants = [each for each, (_, rank) in VARIANTS.items() if rank is not by_proofs_only]
    compare(OTHELLO, "master", 10, variants)


if __name__ == "__main__":
    run_parts(connect4, othello)
