import importlib
import re
import subprocess
import sys
from dataclasses import astuple
from random import Random

import numpy as np
import pyspiel
import pytest
from pettingzoo.classic import connect_four_v3, tictactoe_v3
from support import ENVIRONMENT, EXAMPLES, run_json

import expert
from expert.adapters.course import QuartoPlayer
from expert.adapters.openspiel import OpenSpielGame, bot, translator_for
from expert.adapters.openspiel.game import _RESAMPLED
from expert.adapters.pettingzoo import Policy
from expert.games.chance import deal, random_move


@pytest.mark.parametrize(
    ("name", "agent", "least"),
    [
        ("tic_tac_toe", "perfect", 8),
        ("connect_four", "tactics", 10),
        ("mnk(m=6,n=4,k=4)", "tactics", 9),
        ("nim(pile_sizes=1;2;4)", "solver", 6),
    ],
)
def test_our_agents_beat_openspiels_random_bot(name, agent, least):
    game, total = pyspiel.load_game(name), 0
    for seed in range(10):
        players = [bot(game, agent, seed), pyspiel.make_uniform_random_bot(1 - seed % 2, seed)]
        total += pyspiel.evaluate_bots(
            game.new_initial_state(), players[:: -1 if seed % 2 else 1], seed
        )[seed % 2]
    assert total >= least


@pytest.mark.parametrize(
    ("name", "agent"),
    [
        ("tic_tac_toe", "perfect"),
        ("connect_four", "tactics"),
        ("connect_four(rows=4,columns=11)", "tactics"),
    ],
)
def test_the_bot_sees_the_marks_of_a_state_that_has_no_history(name, agent):
    game, rng = pyspiel.load_game(name), Random(0)
    player = bot(game, agent)
    for _ in range(20):
        played = game.new_initial_state()
        for _ in range(3):
            played.apply_action(rng.choice(played.legal_actions()))
        made, action = game.new_initial_state(played.to_dict()), played.legal_actions()[-1]
        for state, twin in ((made, played), (made.child(action), played.child(action))):
            ours = player.agent.game
            position = translator_for(ours).our_state(twin)
            assert astuple(translator_for(ours).our_state(state))[:3] == astuple(position)[:3]
            move = translator_for(ours).move(state, player.step(state))
            assert move in player.agent.decide_state(position).best


@pytest.mark.parametrize("ours", ["tictactoe", "openspiel:tic_tac_toe"])
def test_the_bot_blocks_on_a_board_from_a_dict(ours):
    game = pyspiel.load_game("tic_tac_toe")
    player = bot(game, expert.load_agent(ours, "solver"))
    for board, block in (("xx..o....", 2), ("x..xo....", 6)):
        state = game.new_initial_state({"board": list(board), "current_player": "o"})
        assert player.step(state) == block
        wrapped = expert.load_game("openspiel:tic_tac_toe")
        assert str(wrapped.read(wrapped.format(state.child(8)))) == str(state.child(8))


def test_our_connect_four_has_openspiels_rules():
    ours, theirs, rng = (
        expert.load_game("connect4"),
        expert.load_game("openspiel:connect_four"),
        Random(0),
    )
    for _ in range(100):
        a, b = ours.start(), theirs.start()
        while moves := theirs.moves(b):
            assert [int(move) - 1 for move in ours.moves(a)] == list(map(int, moves))
            move = rng.choice(moves)
            a, b = ours.play(a, str(int(move) + 1)), theirs.play(b, move)
        assert (list(ours.moves(a)), ours.winner(a)) == ([], theirs.winner(b))


def test_openspiels_games_are_ours(rules):
    text = "(defrule r (observation 0 1 1 1) (action 4 ?) => (choose 4))"
    assert rules(text, "openspiel:tic_tac_toe").decide("0").best == ("4",)
    expert.check_game("openspiel:dots_and_boxes", games=2)


@pytest.mark.parametrize("game", ["connect4", "tictactoe", "openspiel:hex(board_size=3)"])
def test_openspiels_mcts_sits_in_our_arena(game):
    (pairing,) = run_json("arena", game, "openspiel-mcts:simulations=300", "random", "--games", 6)[
        "pairings"
    ]
    assert pairing["wins"] >= 4


@pytest.mark.parametrize(("module", "least"), [(tictactoe_v3, 7), (connect_four_v3, 10)])
def test_our_agents_are_pettingzoo_policies(module, least):
    env, rng, rewards = module.env(), Random(0), []
    policy = Policy(env)
    for number in range(10):
        env.reset(seed=number)
        ours = env.possible_agents[number % 2]
        for name in env.agent_iter():
            observation, reward, over, _, _ = env.last()
            if over:
                rewards += [reward] * (name == ours)
                env.step(None)
            else:
                legal = np.flatnonzero(observation["action_mask"]).tolist()
                env.step(policy(observation) if name == ours else rng.choice(legal))
    assert min(rewards) >= 0 and sum(rewards) >= least


def test_a_course_player_answers_with_the_column_first():
    class Course:
        def get_board_status(self):
            board = np.full((4, 4), -1)
            board[1, :3] = 8, 9, 10
            return board

        def get_selected_piece(self):
            return 15

    player = QuartoPlayer(Course(), "naive")
    assert player.place_piece() == (3, 1)
    assert player.choose_piece() in (4, 5, 6, 7)


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ([sys.executable, "minesweeper/helper.py"], "safe: c1 d2\nmines: b1 c2\n"),
        ([sys.executable, "openspiel_match.py"], "tactics won 20 of 20"),
        (["bash", "pipe.sh"], "9 moves, and a draw"),
    ],
)
def test_the_examples_run(command, said):
    assert said in subprocess.check_output(command, cwd=EXAMPLES, env=ENVIRONMENT, text=True)


@pytest.mark.parametrize("name", sorted(_RESAMPLED))
def test_a_resampled_state_owes_nothing_to_what_is_hidden(name):
    game, rng, differs = expert.load_game(f"openspiel:{name}"), Random(0), 0
    for _ in range(1 if name == "bridge" else 6):  # Each of bridge's deals is solved.
        state = deal(game, game.start(), rng, [])
        for _ in range(1 if name == "bridge" else 25):
            player = game.to_move(state)
            twin = game.resample(state, player, rng)
            assert game.observed_by(twin, player) == game.observed_by(state, player)
            one, other = (game.resample(each, player, Random(1)) for each in (state, twin))
            assert (game.format(one), str(one)) == (game.format(other), str(other))
            differs += twin.history() != state.history()
            state = deal(game, game.play(state, random_move(game, state, rng)), rng, [])
            if not game.moves(state):
                break
    assert differs


def test_gin_rummy_is_resampled_after_a_knock():
    game, rng, knocks = expert.load_game("openspiel:gin_rummy(hand_size=5)"), Random(0), 0
    while knocks < 5:
        state, knocker = game.start(), None
        while moves := game.moves(state := deal(game, state, rng, [])):
            if knocker == 1 - (player := game.to_move(state)):
                twin = game.resample(state, player, rng)
                assert twin.observation_string(player) == state.observation_string(player)
                knocks += 1
            knocker = player if "55" in moves else knocker
            state = game.play(state, "55" if "55" in moves else rng.choice(moves))


def test_cards_of_gin_rummy_are_words_of_their_own():
    game = expert.load_game("openspiel:gin_rummy")
    state = deal(game, game.start(), Random(0), [])
    words = [word for fact in game.facts(state) if fact[0] == "sees" for word in fact[2:]]
    assert sum(bool(re.fullmatch("[A2-9TJQK][scdh]", str(word))) for word in words) == 11


def test_a_bot_takes_the_default_size_of_mnk():
    game = pyspiel.load_game("mnk")
    assert bot(game, "random").step(game.new_initial_state()) in range(15 * 15)


def test_openspiels_search_works_where_the_game_names_its_moves():
    class Nim(OpenSpielGame):
        def move_name(self, state, action):
            return f"take-{action}"

    decision = expert.load_agent(Nim("nim"), "openspiel-mcts:simulations=50").decide("start")
    assert len(decision.best) == 1
    assert decision.stages[0][1].note.startswith("it did best")


def test_in_chess_the_first_player_begins_and_a_fen_is_part_of_the_position():
    chess = expert.load_game("openspiel:chess")
    assert chess.players[chess.to_move(chess.start())] == "first"
    state = pyspiel.load_game("chess").new_initial_state("7k/8/8/8/8/8/8/K5Q1 w - - 0 1")
    state = state.child(state.legal_actions()[0])
    assert str(chess.parse(chess.format(state))) == str(state)
    assert str(chess.moves_so_far(state)[0][0]).startswith("7k/")


@pytest.mark.parametrize("name", ["tarok", "negotiation"])
def test_a_deal_of_openspiels_own_is_formatted_rightly_or_refused(name):
    game, spiel, refused = expert.load_game(f"openspiel:{name}"), pyspiel.load_game(name), 0
    for _ in range(3):
        state = spiel.new_initial_state().child(0)
        try:
            assert str(game.parse(game.format(state))) == str(state)
        except expert.errors.PositionError as error:
            refused += "dealt this state" in str(error)
    assert refused


def test_the_replies_in_openspiels_games_are_after_facts(write):
    name = write("r.clp", "(defrule few (after-action ?move ?reply ?name) => (prefer ?move -1))")
    agent = expert.load_agent("openspiel:othello", name)
    state = agent.game.read("19,18,17")
    replies = {str(a): -len(state.child(a).legal_actions()) for a in state.legal_actions()}
    assert agent.decide_state(state).chosen == replies


@pytest.mark.parametrize("name", ["tictactoe_v3", "connect_four_v3"])
def test_a_policy_takes_the_last_observation(name):
    environment = importlib.import_module(f"pettingzoo.classic.{name}").env()
    for seed in range(10):
        policy = Policy(environment, "random", seed)
        environment.reset(seed=1)
        for _ in environment.agent_iter():
            observation, _, is_over, _, _ = environment.last()
            action = policy(observation)
            assert (action is None) == is_over
            environment.step(action)
