from functools import cache
from itertools import permutations
from random import Random

import pytest
from expert.agents.search import search_for
from expert.agents.search.plain import PlainSearch
from expert.agents.search.quarto import canonical
from expert.agents.search.quarto_opening import Opening
from expert.agents.search.scores import TO_THE_END, WIN, Clock
from expert.agents.solver import Solver
from support import NIM, children, match, open_boards, optimal, random_states, table, value

import expert
from expert.games.kinarow import KInARow
from expert.games.quarto import PIECES

QUARTO = expert.load_game("quarto")


@pytest.mark.parametrize("compiled", [False, True])
def test_the_solver_agrees_with_brute_force_on_tictactoe(compiled):
    game = expert.load_game("tictactoe")
    solver = Solver(game, table_bits=12, compiled=compiled)
    for board in open_boards()[::3]:
        state = game.read(board)
        assert solver.value(state) == value(board)
        assert solver.moves_worth(state, value(board)) == optimal(board)


@pytest.mark.parametrize(
    ("game", "moves", "depth"),
    [
        (QUARTO, 21, TO_THE_END),
        (QUARTO, 22, TO_THE_END),
        (QUARTO, 17, 2),
        (QUARTO, 12, 1),
        (KInARow(6, 7, 4, True), 30, TO_THE_END),
        (KInARow(6, 7, 4, True), 8, 3),
        (KInARow(8, 8, 5, True), 40, 2),
        (KInARow(8, 8, 4), 14, 1),
        (KInARow(4, 4, 4), 8, TO_THE_END),
        (KInARow(2, 6, 3), 4, TO_THE_END),
        (KInARow(1, 9, 3, True), 2, TO_THE_END),
    ],
    ids=str,
)
def test_the_kernels_agree_with_the_plain_search(game, moves, depth):
    kernel, plain = search_for(game, 12, True), search_for(game, 16, False)
    assert type(kernel) is not type(plain)
    for state in random_states(game, 12, moves):
        score = plain.score(state, depth, -WIN, WIN, Clock())
        for bound in (0, 1):
            assert (kernel.score(state, depth, bound - 1, bound, Clock()) >= bound) == (
                score >= bound
            )
        assert kernel.score(state, depth, -WIN, WIN, Clock()) == score


def test_a_subclass_gets_no_kernel_since_its_rules_may_differ():
    class Variant(KInARow):
        pass

    assert type(search_for(Variant(4, 4, 4), 12, True)) is PlainSearch


def test_the_solved_quarto_positions_agree():
    """Those with fewer than six pieces placed take longer, and are in the benchmark."""
    solver, rows = Solver(QUARTO, table_bits=20), table("quarto-solved.tsv")
    quick = [row for row in rows if row[0].count(".") <= 10]
    assert len(quick) > 40
    for position, worth, best in quick:
        state = QUARTO.read(position)
        assert (solver.value(state), solver.moves_worth(state, int(worth))) == (
            int(worth),
            best.split(),
        )


def test_the_book_knows_the_early_positions():
    solver = Solver(QUARTO, table_bits=10)
    assert isinstance(solver.search, Opening)
    for state in random_states(QUARTO, 20, 7):
        assert (
            solver.search.cannot_win(solver.search.turns(state)[0])
            or solver.search.turns(state)[0].won
        )
    for state in [s for moves in range(6) for s in random_states(QUARTO, 3, moves)]:
        assert solver.value(state, seconds=20) == 0


@cache
def moves_to_the_end(board):
    """With the winner hurrying and the loser holding out."""
    lengths = [1 + moves_to_the_end(children(board)[move]) for move in optimal(board)]
    return (min if value(board) > 0 else max)(lengths, default=0)


def test_the_solver_wins_fastest_and_sets_most_traps():
    agent = expert.load_agent("tictactoe", "solver")
    for board in open_boards()[::7]:
        after = {move: children(board)[move] for move in optimal(board)}
        if value(board):
            rank = {move: -value(board) * moves_to_the_end(child) for move, child in after.items()}
        else:
            rank = {
                move: len(children(child)) - len(optimal(child)) for move, child in after.items()
            }
        assert list(agent.decide(board).best) == [m for m in rank if rank[m] == max(rank.values())]


def test_out_of_reach_is_unknown_and_passes_the_moves_on():
    agent = expert.load_agent("connect4", "solver:seconds=0.05,table_bits=10,book=false")
    assert len(agent.decide("start").best) == 7
    assert agent.stages[0][1].value(agent.game.start(), seconds=0.05) is None


@pytest.mark.parametrize("advisor", ["alphabeta", "mcts:simulations=300", "shortest-win", "solver"])
def test_an_advisor_blocks_and_heeds_the_rules(write, advisor):
    told = expert.load_agent("tictactoe", advisor).explain("xx..o....")
    advice = told.stages[0][1]
    assert told.move == advice.line[0] == "0,2" and advice.values and advice.depth
    opening = expert.load_agent("tictactoe", advisor, seed=3).decide("....x....")
    assert opening.stages[0][1].line[0] == opening.move
    rules = write("r.clp", "(defrule r => (avoid 0,2))")
    assert (
        "0,2" not in expert.load_agent("tictactoe", f"{rules}+{advisor}").decide("xx..o....").best
    )


def test_alphabeta_plays_any_game():
    assert expert.load_agent(NIM, "alphabeta:depth=12").decide("start").best == ("0,2",)
    assert (
        match(
            expert.load_agent(QUARTO, "alphabeta:depth=2"), expert.load_agent(QUARTO, "random"), 20
        )[0]
        >= 19
    )


@pytest.mark.parametrize(
    "game", [KInARow(3, 4, 3), KInARow(4, 4, 3), KInARow(4, 5, 3, True)], ids=str
)
def test_symmetric_openings_share_table_entries_and_keep_their_scores(game):
    kernel, plain = search_for(game, 16, True), search_for(game, 16, False)
    for state in [game.start(), *random_states(game, 3, 1)]:
        assert kernel.score(state, 4, -WIN, WIN, Clock()) == plain.score(
            state, 4, -WIN, WIN, Clock()
        )
    moves = game.moves(game.start())
    for corner in (moves[0], moves[-1]):
        kernel.score(game.play(game.start(), corner), 5, -WIN, WIN, clock := Clock())
    assert clock.nodes == 1


def renamed(cells, bits, flips):
    names = [sum((n >> bit & 1) << i for i, bit in enumerate(bits)) ^ flips for n in range(16)]
    return cells.translate(str.maketrans(PIECES, "".join(PIECES[name] for name in names)))


def test_the_quarto_kernel_maps_a_position_to_one_of_its_own_images():
    board, rng, folded = search_for(QUARTO, 10)._board, Random(0), 0
    states = [state for moves in (8, 10, 12) for state in random_states(QUARTO, 3, moves)]
    for state in states:
        boards = ["".join(state.cells[n] for n in symmetry) for symmetry in QUARTO.symmetries]
        form = canonical(*board(state.cells))
        images = {
            board(renamed(cells, bits, flips))
            for cells in boards
            if board(cells)[2] == form[2]
            for bits in permutations(range(4))
            for flips in range(16)
        }
        assert form in images
        other = renamed(rng.choice(boards), rng.sample(range(4), 4), rng.randrange(16))
        folded += canonical(*board(other)) == form
    assert folded > len(states) / 2
