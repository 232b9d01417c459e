"""Rules that search. The tests of its explanations are in test_lines.py."""

import pickle
from functools import cache
from random import Random
from unittest.mock import patch

import pytest
from mazes import MAZE, MAZE_RULES, maze_agent, result, unpruned
from support import (
    EXAMPLES,
    GUESS,
    NIM,
    OTHELLO,
    PIG,
    open_boards,
    optimal,
    random_states,
    run,
    run_json,
)

import expert
from expert.games.load_game import load_game
from expert.play.rule_stage import RuleStage
from expert.process.workers import Worker
from expert.support.errors import CheckError, RuleError, UsageError

PREFERRING = {
    "nothing": "",
    "the centre": "(defrule a (candidate (move 1,1)) => (prefer 1,1 10))",
    "all, hugely": "(defrule a (candidate (move ?m)) => (prefer ?m 1e18))",
    "none, hugely": "(defrule a (candidate (move ?m)) => (prefer ?m -1000000))",
    "at random": "(defrule a (candidate (move ?m)) => (prefer ?m (random -500 500)))",
    "to lose": "; include: threats\n(defrule a (win (square ?m)) => (prefer ?m -1000))",
    "by the slot": "(defrule a ?c <- (candidate (move 0,1) (chosen 0)) => (modify ?c (chosen 7)))",
}
PATIENT = expert.Limits(seconds=120)


@pytest.fixture
def opened():
    """The states on which any rule base has been run."""
    with patch.object(RuleStage, "run", autospec=True, side_effect=RuleStage.run) as spy:
        yield lambda: [call.kwargs.get("state") or call.args[1] for call in spy.call_args_list]


@pytest.mark.parametrize("preference", PREFERRING)
def test_with_enough_positions_any_preferences_play_tictactoe_perfectly(rules, preference):
    agent = rules(f"; search: 5000\n{PREFERRING[preference]}", limits=PATIENT)
    boards = open_boards()
    for board in ["x........", "....x....", *Random(preference).sample(boards[10:], 80)]:
        assert set(agent.decide(board).best) <= set(optimal(board)), board


@pytest.mark.parametrize("has_signs", [False, True])
def test_a_complete_search_finds_the_result_of_the_moves_that_are_not_pruned(has_signs):
    for seed in range(25):
        agent = maze_agent(seed, 100, has_signs=has_signs)
        game = agent.game
        for room in range(8):
            player = game.to_move(room)
            moves = [door.move for door in unpruned(game, room)]
            results = {move: result(game, game.play(room, move), player) for move in moves}
            for move in agent.decide_state(room).best:
                assert results[move] == max(results.values())


def test_each_step_opens_the_end_of_the_best_line_and_the_values_are_minimax():
    """Without transpositions, since a plain tree cannot say when two ways have met."""
    compared = 0
    for seed in range(60):
        agent = maze_agent(seed, 2 + seed % 11)
        game = agent.game
        decision = agent.decide_state(0)
        visits = list(game.visits)
        targets = [room for each in visits for room in game.targets[each].values()]
        if any(targets.count(room) > 1 for room in visits):
            continue
        for number, room in enumerate(visits[1:], 1):
            assert next_to_open(game, 0, visits[:number]) == room
        worth = values(game, 0, visits)
        lines = agent.record(0).lines
        for move, (ending, amount) in worth.items():
            assert (
                decision.chosen[move] == amount + (lines[move].discount if lines else 0) or ending
            )
            compared += 1
    assert compared > 30


def values(game, room, opened):
    return {move: value for move, (_, value) in lines(game, room, opened).items()}


def lines(game, room, opened):
    """For each move, whether its line ends the game or ends on the first player, and its value."""
    found = {}
    is_own = game.to_move(room) == game.to_move(0)
    for move, door in game.doors[room].items():
        after = game.play(room, move)
        sign = 1 if game.to_move(after) == game.to_move(room) else -1
        found[move] = is_own, (0, door.gold - door.toll)
        if not game.moves(after):
            ending = game.value(after, game.to_move(room))
            found[move] = True, (ending, -ending)
        elif after in opened:
            replies = lines(game, after, opened).values()
            answered = [each for each in replies if each[0] and each[1][0] != -1]
            counts, (ending, amount) = max(answered or replies, key=lambda each: each[1])
            if counts or not is_own:
                found[move] = counts, (sign * ending, sign * (amount - ending))
    return found


def has_a_line(game, room, opened):
    if not game.moves(room) or room not in opened:
        return not game.moves(room)
    replies = lines(game, room, opened).values()
    saving = [counts for counts, (ending, _) in replies if ending != -1]
    return any(saving) or not saving


def next_to_open(game, room, opened):
    if not game.moves(room):
        return None
    if room not in opened:
        return room
    worth = values(game, room, opened)
    if max(worth.values())[0] == 1:
        return None
    best_first = sorted(worth, key=worth.get, reverse=True)
    if room == 0:  # Three moves get a line first.
        moves = [move for move in best_first if worth[move][0] != -1]
        waiting = [move for move in moves if not has_a_line(game, game.play(0, move), opened)]
        best_first = waiting + best_first if len(moves) - len(waiting) < 3 else best_first
    found = (next_to_open(game, game.play(room, move), opened) for move in best_first)
    return next((each for each in found if each is not None), None)


@pytest.mark.parametrize("has_cycles", [False, True])
def test_no_position_is_opened_twice_and_none_beyond_the_budget(has_cycles):
    for seed in range(30):
        budget = [3, 10, 100][seed % 3]
        agent = maze_agent(seed, budget, has_cycles=has_cycles, has_signs=seed % 2)
        ((_, advice),) = agent.decide_state(0).stages
        visits = agent.game.visits
        assert len(visits) == len(set(visits)) == max(1, advice.positions) <= budget


@pytest.mark.parametrize(
    ("game", "board"),
    [("connect4", lambda state: state.cells), ("openspiel:connect_four", str)],
)
def test_orders_of_moves_meet_even_where_a_position_is_written_as_moves(rules, opened, game, board):
    rules("; search: 400\n(defrule a (candidate (move ?m)) => (prefer ?m 1))", game).decide("start")
    assert len(set(map(board, opened()))) == len(opened()) == 400


def test_the_quicker_win_and_the_slower_loss_outrank_any_priority(rules):
    agent = rules("; search: 200\n(defrule a => (prefer 2,2 1e12) (prefer 0,2 -1e12))")
    assert agent.decide("xx.oo....").best == ("0,2",)
    lost = agent.decide("xx..o.o.x")  # The block loses too, but later.
    assert lost.best == ("0,2",)
    assert lost.chosen["0,2"] > max(lost.chosen[move] for move in ("1,0", "1,2", "2,1"))


def test_choose_and_avoid_outrank_the_search(rules):
    avoided = rules("; search: 200\n(defrule a => (avoid 0,2))").decide("xx.oo....")
    assert avoided.best == ("1,2",)
    assert min(avoided.chosen, key=avoided.chosen.get) == "0,2"
    chosen = rules("; search: 200\n(defrule a => (choose 2,2) (choose 2,1))").decide("xx.oo....")
    assert chosen.move in ("2,1", "2,2")
    assert chosen.chosen[chosen.move] == max(chosen.chosen.values())


def test_a_search_keeps_to_the_moves_of_an_earlier_stage_and_leaves_its_ties_to_the_next(write):
    write("corners.clp", "(defrule a => (choose 0,0) (choose 0,1) (choose 2,2))")
    write("search.clp", "; search: 2000")
    decision = expert.load_agent("tictactoe", "corners.clp+search.clp").decide("....x....")
    assert decision.best == ("0,0", "2,2")
    last = f"search.clp+{EXAMPLES / 'last_move.py'}:LastMoves"
    assert expert.load_agent("tictactoe", last).decide("....x....").best == ("2,2",)


def test_a_search_sees_past_a_pass_and_a_turn_of_two_moves(write):
    write("none.clp", "; search: 3000")
    for name, moves in ((OTHELLO, 55), ("quarto", 25)):
        agent = expert.load_agent(name, "none.clp", limits=PATIENT)
        game = agent.game

        @cache
        def solved(state, player, game=game):
            results = [solved(game.play(state, move), player) for move in game.moves(state)]
            best = max if game.to_move(state) == player else min
            return best(results) if results else game.value(state, player)

        for state in random_states(game, 12, moves):
            player = game.to_move(state)
            for move in agent.decide_state(state).best:
                assert solved(game.play(state, move), player) == solved(state, player)


def test_each_side_has_its_own_memory_in_the_search(rules):
    text = """; search: 40
        ; memory: mine
        (defrule note (declare (salience 1)) (my-last-move ?move) => (assert (mine ?move)))
        (defrule look (board (mine $?squares))
           => (see (length$ ?squares) (length$ (find-all-facts ((?f mine)) TRUE))))
        (defrule all (candidate (move ?move)) => (prefer ?move 1))"""
    game = type("Seeing", (type(load_game("tictactoe")),), {})(3, 3, 3)
    seen = []
    game.functions = {"see": lambda *counts: seen.append(counts)}
    assert rules(text, game).decide("1,1 0,0 2,2").stages[0][1].positions == 40
    assert {(2, 2), (3, 3)} <= set(seen)
    assert all(marks == remembered for marks, remembered in seen)


def test_when_the_time_runs_out_the_best_move_so_far_is_played(write):
    agent = expert.load_agent("connect4", "master:search=1000000", limits=expert.Limits(seconds=1))
    decision = agent.decide("start")
    assert 1 < decision.stages[0][1].positions < 1_000_000
    assert "time ran out" in decision.warnings[0]
    assert not agent.repeatable
    endless = "(defrule a (board (theirs ? $?)) => (while TRUE)) (defrule b => (prefer 0,1 1))"
    words = ("move", "tictactoe", "start", "--agent", f"{write('r.clp', endless)}:search=9")
    assert run_json(*words, "--limit", "seconds=0.3")["move"] == "0,1"


def test_verify_proves_nothing_of_a_search_that_ran_out_of_time(write):
    game = write("game.yaml", "rows: 1\ncolumns: 3\nk: 3")
    write("first.clp", "(defrule a => (avoid 0,0))")
    words = ("verify", game, "--agent", "first.clp+r.clp", "--limit", "seconds=0.5")
    write("r.clp", "; search: 50")
    assert run_json(*words)["perfect"] is True
    write("r.clp", "; search: 50\n(defrule later (candidate (move 0,0)) => (while TRUE))")
    assert run_json(*words, status=(0, 1))["perfect"] is None


def test_an_error_deep_in_the_search_names_its_line(rules):
    text = "; search: 9\n(defrule a => (prefer 0,1 1))\n(defrule b (board (theirs ?)) => (div 1 0))"
    for isolated in (False, True):
        with pytest.raises(RuleError, match="while searching the line 0,1") as raised:
            rules(text, isolated=isolated).decide("start")
        assert (raised.value.rule, raised.value.line) == ("b", 3)


@pytest.mark.parametrize(
    ("game", "words", "position"),
    [(MAZE, MAZE_RULES, "0"), ("tictactoe", "one-step", "start"), ("quarto", "risky", "start")],
)
def test_an_isolated_search_is_one_trip_to_the_worker(game, words, position):
    expected = expert.load_agent(game, f"{words}:search=30").decide(position)
    with (
        expert.load_agent(game, f"{words}:search=30", isolated=True) as agent,
        patch.object(Worker, "call", autospec=True, side_effect=Worker.call) as spy,
    ):
        assert agent.decide(position).stages == expected.stages
        assert spy.call_count == 2  # The first is the ordinary decision.
        assert pickle.loads(pickle.dumps(agent)).decide(position).stages == expected.stages
    assert expected.stages[0][1].positions > 5


def test_a_game_that_no_worker_can_load_is_searched_from_here(write):
    class Local(type(load_game(NIM))):
        pass

    with expert.load_agent(Local(), write("r.clp", "; search: 99"), isolated=True) as agent:
        assert agent.decide("1,2,5").best == ("2,2",)


@pytest.mark.parametrize(
    ("game", "reason"),
    [
        (PIG, "chance"),
        (GUESS, "hidden information"),
        ("openspiel:dark_hex", "hidden information"),
        ("openspiel:chinese_checkers(players=3)", "3 players"),
    ],
)
def test_a_game_that_cannot_be_searched_is_refused_in_words(rules, game, reason):
    with pytest.raises(CheckError, match=f"cannot search, because .* has .*{reason}"):
        rules("\n; search: 30", game)
    assert "r.clp:2:1: error" in "".join(run("check", "r.clp", "--game", game, status=1))
    expert.load_agent(game, "r.clp:search=1")
    with pytest.raises(UsageError, match=f"search 9 positions, but .* has .*{reason}"):
        expert.load_agent(game, "r.clp:search=9")


def test_a_mapping_refuses_to_search():
    with pytest.raises(UsageError, match="a mapping gives only one move"):
        expert.load_agent("connect4", f"{EXAMPLES / 'course' / 'course.yaml'}:search=9")
