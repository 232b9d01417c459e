import pytest
from support import match, open_boards, optimal, random_states, table

import expert


def test_classic_agrees_with_the_original_everywhere():
    agent, right = expert.load_agent("tictactoe", "classic"), 0
    for board, _, best, chosen in table("tictactoe-classic.tsv"):
        decision = agent.decide(board)
        assert (" ".join(decision.best), decision.move) == (best, best[:3])
        assert chosen in ("-", "".join(str(decision.chosen.get(s, 0)) for s in agent.game.squares))
        right += decision.move in optimal(board)
    assert right == 4409


def test_every_move_that_perfect_might_play_is_optimal():
    agent = expert.load_agent("tictactoe")
    program = agent.rule_stages[0].program
    assert sum(not program.is_library(rule) for rule in program.rules) == 6
    assert [b for b in open_boards() if not set(agent.decide(b).best) <= set(optimal(b))] == []


def test_one_step_wins_or_says_nothing():
    agent = expert.load_agent("tictactoe", "one-step")
    assert agent.decide("xx.oo....").best == ("0,2",)
    assert len(agent.decide("xx..o....").best) == 6


def plain_quarto(game, name, state):
    """The classic rule sets, from their definitions."""

    def safe(board):
        held = [game.play(board, piece) for piece in game.moves(board)]
        return [
            h.hand for h in held if not any(game.play(h, square).won for square in game.moves(h))
        ]

    def lines_through(square, board):
        lines = game.lines_through[game.square_number[square]]
        return [[int(board.cells[n], 16) for n in line if board.cells[n] != "."] for line in lines]

    def share(pieces):
        return any(len({piece & bit for piece in pieces}) == 1 for bit in (1, 2, 4, 8))

    if not state.hand:
        return safe(state) or game.moves(state)
    after = {square: game.play(state, square) for square in game.moves(state)}
    blocks = [s for s in after if any(len(line) == 3 for line in lines_through(s, state))]
    risks = [
        square
        for square, board in after.items()
        if any(len(line) == 3 and share(line) for line in lines_through(square, board))
        and safe(board)
    ]
    wins = [square for square in after if after[square].won]
    return wins or ("block" in name and blocks) or ("risky" in name and risks) or list(after)


@pytest.mark.parametrize("name", ["naive", "risky", "block", "block-risky"])
def test_the_quarto_rule_sets_follow_their_definitions(name):
    agent = expert.load_agent("quarto", name)
    for moves in range(5, 27):
        for state in random_states(agent.game, 8, moves, seed=moves):
            assert list(agent.decide_state(state).best) == plain_quarto(agent.game, name, state)


@pytest.mark.parametrize(
    ("game", "opponent", "least"), [("quarto", "block-risky", 30), ("connect4", "random", 39)]
)
def test_the_default_agents_are_strong(game, opponent, least):
    assert match(expert.load_agent(game), expert.load_agent(game, opponent), 40)[0] >= least
