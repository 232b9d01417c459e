import pickle
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from random import Random

import numpy as np
import pytest
from expert.agents import connect4_book
from expert.agents.search import disk_cache, search_for
from expert.agents.search.connect4 import BOOK, Book, ConnectFourSearch, book_key
from expert.agents.search.scores import TO_THE_END, Clock
from expert.agents.solver import Solver
from support import NIM, random_states

import expert
from expert.play.advisors import load_oracle

GAME = expert.load_game("connect4")


def quiet_states(count, discs, seed=0):
    """Random positions in which no move was a win, or allowed one."""
    rng, found = Random(seed), []

    def is_quiet(state):
        return all(GAME.play(state, move).winner is None for move in GAME.moves(state))

    while len(found) < count:
        state = GAME.start()
        while state and len(state.played) < discs:
            moves = GAME.moves(state)
            following = (GAME.play(state, move) for move in rng.sample(moves, len(moves)))
            state = next(filter(is_quiet, following), None)
        found += [state] if state else []
    return found


def value_by(search, state):
    return int(np.sign(search.score(state, TO_THE_END, -1, 1, Clock())))


@pytest.mark.parametrize("discs", [17, 20, 23, 26, 31, 38, 39, 40, 41])
def test_the_kernel_agrees_with_a_search_that_has_no_parity_rules(discs):
    solver, general = Solver(GAME, book=False, table_bits=12), search_for(GAME, 20)
    for state in quiet_states(40 if discs < 35 else 5, discs):
        value = value_by(general, state)
        assert solver.value(state) == value
        after = GAME.play(state, solver.search.order_moves(state, GAME.moves(state), Clock())[0])
        assert (-value_by(general, after) if GAME.moves(after) else 0) == value


@pytest.mark.parametrize("threads", [1, 3])
def test_the_book_agrees_with_search_on_any_number_of_threads(threads):
    book, solver = Book.read(BOOK), Solver(GAME, book=False, table_bits=20)
    solver.search.threads = threads
    for state in quiet_states(8, 8, threads):
        assert solver.value(state) == book.value(state)


def test_the_book_has_the_known_first_moves_and_is_consistent():
    solver, book = Solver(GAME, table_bits=10), Book.read(BOOK)
    assert list(solver.move_values(GAME.start()).values()) == [-1, -1, 0, 1, 0, -1, -1]
    assert BOOK.stat().st_size < 10**6
    for state in [each for discs in range(8) for each in random_states(GAME, 30, discs)]:
        assert solver.reaches(state)
        assert book.value(state) == max(solver.move_values(state).values())


def test_a_board_shares_its_key_only_with_its_mirror_image():
    states = random_states(GAME, 500, 4) + random_states(GAME, 500, 5) + quiet_states(20, 30)
    pairs = {(book_key(state), GAME.key(state)) for state in states}
    assert len(pairs) == len(dict(pairs)) == len({board for _, board in pairs})


def test_moving_first_the_winning_moves_take_only_short_searches():
    search, rng = ConnectFourSearch(GAME, 20, book=True), Random(0)
    search.threads = 1
    defender = expert.load_agent(GAME, "alphabeta:depth=4")
    for number in range(12):
        state = GAME.start()
        while moves := GAME.moves(state):
            if GAME.to_move(state) == 0:
                search.forget()
                move = search.order_moves(state, moves, clock := Clock())[0]
                assert clock.nodes < 4 * connect4_book.QUICK_NODES
            else:
                move = rng.choice(moves) if rng.random() < 0.2 else defender.pick(state, number)
            state = GAME.play(state, move)
        assert GAME.winner(state) == 0


def test_in_the_book_it_takes_a_quick_win_and_otherwise_one_proved_move():
    agent = expert.load_agent(GAME, "solver:seconds=60")
    assert agent.decide("start").best == ("4",)
    assert agent.decide("4455").best == ("3", "6")


def test_moving_second_it_leaves_the_fewest_winning_replies():
    agent, book = expert.load_agent(GAME, "solver:seconds=60"), Book.read(BOOK)
    wins = {
        move: sum(book.value(GAME.read(f"4{move}{reply}")) < 0 for reply in "1234567")
        for move in "1234567"
    }
    fewest = tuple(move for move in wins if wins[move] == min(wins.values()))
    assert agent.decide("4").best == fewest and len(fewest) < 7


def test_a_book_is_made_from_a_late_position(tmp_path):
    general = search_for(GAME, 20)

    def is_a_long_win(state):
        return value_by(general, state) == 1 and general.score(state, 10, 499, 500, Clock()) < 500

    start = next(s for s in quiet_states(99, 18) if is_a_long_win(s))
    values = connect4_book.solve_all(Solver(GAME, book=False, table_bits=16), start, 20)
    complete = len(values)
    connect4_book.add_winning_moves(values, start, 20, quick_nodes=20)
    (tmp_path / "b.npz").write_bytes(Book.of(values, 20).to_bytes())
    book, level, checked = Book.read(tmp_path / "b.npz"), [start], set()
    while level:
        for state in level:
            assert book.value(state) == value_by(general, state)
            checked.add(book_key(state))
        following = {(s := GAME.play(e, move)).cells: s for e in level for move in GAME.moves(e)}
        level = [s for s in following.values() if GAME.moves(s) and book.value(s) is not None]
    assert len(checked) == len(values) > complete


def test_a_long_search_reports_its_positions():
    counts = []
    Solver(GAME, book=False, table_bits=20).value(
        GAME.read("2252576"), None, lambda done, total: counts.append(done)
    )
    assert counts == sorted(counts) and counts[-1] > 20_000


@pytest.fixture
def cache_file(tmp_path, monkeypatch):
    monkeypatch.setattr(disk_cache, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr("expert.agents.solver._WORTH_KEEPING_SECONDS", 0)
    return tmp_path / disk_cache.FILE_NAME


def test_a_second_run_needs_no_search(cache_file, monkeypatch):
    state, oracle = GAME.read("4453631122"), load_oracle(GAME, table_bits="18")
    values = oracle.move_values(state)
    assert values == Solver(GAME, table_bits=18).move_values(state)
    again = pickle.loads(pickle.dumps(oracle))
    monkeypatch.setattr(again.search, "score", None)
    assert again.move_values(state) == values


def test_a_game_that_may_be_edited_is_not_cached(cache_file, monkeypatch):
    game = expert.load_game(NIM)
    monkeypatch.setattr(game, "is_quickly_solved", lambda state: False)
    assert load_oracle(game).value(game.start()) == 1
    assert not cache_file.exists()


def test_a_damaged_cache_gives_no_answer_and_starts_again(cache_file):
    cache_file.write_bytes(b"not a database" * 100)
    values = disk_cache.SolvedValues("rules")
    assert values.get("a", 1) is None
    values.put("a", 1, False)
    assert (values.get("a", 1), values.get("a", 0)) == (False, None)
    assert disk_cache.SolvedValues("other rules").get("a", 1) is None
    with sqlite3.connect(cache_file) as connection:
        connection.execute("UPDATE solved SET seal = seal + 1")
    connection.close()
    assert values.get("a", 1) is None


def test_a_locked_cache_is_kept_and_writers_do_not_mix(cache_file, monkeypatch):
    def fill(name):
        values = disk_cache.SolvedValues(name)
        for number in range(20):
            values.put(str(number), 0, name == "a")
        return {values.get(str(number), 0) for number in range(20)} - {None}

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(fill, "ab")) == [{True}, {False}]
    monkeypatch.setattr(disk_cache, "_WAIT_SECONDS", 0)
    values, other = disk_cache.SolvedValues("a"), sqlite3.connect(cache_file)
    other.execute("BEGIN EXCLUSIVE")
    assert values.get("19", 0) is None
    other.close()
    assert values.get("19", 0) is True
