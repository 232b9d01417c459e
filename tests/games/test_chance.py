"""The protocol for chance, hidden information and scores, and who may see what."""

from collections import Counter, defaultdict
from functools import cache
from random import Random

import pyspiel
import pytest
from support import GUESS, PIG, run

import expert
from expert.adapters.openspiel import bot
from expert.games.chance import deal, random_move

# It reads every kind of fact, and takes random numbers from the seed.
CURIOUS = """
(defrule seen (or (sees $?x) (observation $?x) (coin $?x)) (candidate (move ?move))
   => (prefer ?move (mod (+ (random) (str-length (implode$ ?x))) 3)))"""


def turns(game, state):
    """Every state in which a player moves."""
    if game.moves(state) and not game.chance_outcomes(state):
        yield state
    for move in game.moves(state):
        yield from turns(game, game.play(state, move))


def decided(agent, state):
    decision = agent.decide_state(state)
    return decision.move, decision.best, decision.chosen, decision.stages


def test_hold_at_20_has_the_values_that_neller_published():
    agent = expert.load_agent(PIG)
    game, choice = agent.game, cache(lambda pot: agent.decide(f"0,0,{pot}").move)

    @cache
    def turn(state):
        """The probability of each total at the end of the turn."""
        if state.seat or not game.moves(state):
            return {state.theirs if state.seat else 100: 1.0}
        totals = Counter()
        for move, chance in (game.chance_outcomes(state) or {choice(state.pot): 1}).items():
            totals.update({k: chance * p for k, p in turn(game.play(state, move)).items()})
        return totals

    @cache
    def wins(mine, theirs):
        (stay, gain), (their_stay, their_gain) = (
            (
                turn(game.read(str(a)))[a],
                sum(
                    p * (1 if total == 100 else 1 - wins(b, total))
                    for total, p in turn(game.read(str(a))).items()
                    if total > a
                ),
            )
            for a, b in ((mine, theirs), (theirs, mine))
        )
        return (gain + stay * (1 - their_gain - their_stay)) / (1 - stay * their_stay)

    published = [0.624541, 0.099713, 0.094991, 0.074189, 0.054196, 0.035198, 0.017173]
    assert turn(game.start()) == pytest.approx(dict(zip([0, *range(20, 26)], published)), abs=1e-6)
    assert wins(0, 0) == pytest.approx(0.5347, abs=1e-4)


def test_chance_moves_follow_their_probabilities():
    game, rng = expert.load_game(GUESS), Random(0)
    coins = "".join(deal(game, game.start(), rng, []) for _ in range(2000))
    assert coins.count("H") / len(coins) == pytest.approx(0.75, abs=0.02)


@pytest.mark.parametrize(
    "game",
    [
        f"{PIG}:20",
        GUESS,
        "openspiel:leduc_poker(players=3)",
        "openspiel:liars_dice",
        "openspiel:euchre",
        "openspiel:oh_hell(num_tricks_fixed=3)",
        "openspiel:negotiation(enable_utterances=false)",
    ],
)
def test_check_game_accepts(game):
    expert.check_game(game, games=2)


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("seat", "to_move must be 0, 1 or 2"),
        ("odds", "must add up to 1"),
        ("scores", "a number for each of the 3 players"),
        ("facts", "facts gives away what is hidden"),
        ("moves", "moves gives away what is hidden"),
        ("resample", "resample gives away what is hidden"),
        ("forgets", "resample changes what the player observes"),
    ],
)
def test_check_game_names_each_fault(fault, said):
    with pytest.raises(expert.errors.GameError, match=said):
        expert.check_game(f"{GUESS}:{fault}")


def test_check_game_finds_a_leak_in_a_game_that_cannot_resample(write):
    text = """from expert.adapters.openspiel import OpenSpielGame
class Peek(OpenSpielGame):
    def __init__(self): super().__init__("hanabi")
    def facts(self, state): return [("first-card", state.history()[0])]"""
    with pytest.raises(expert.errors.GameError, match="facts gives away"):
        expert.check_game(write("peek.py", text) + ":Peek", games=10)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("openspiel:kuhn_poker(players=3)", "r.clp"),
        ("openspiel:kuhn_poker", "random"),
        ("openspiel:kuhn_poker", "r.clp+mcts:simulations=20"),
        ("openspiel:liars_dice(dice_sides=2)", "r.clp+random"),
        (GUESS, "mcts:simulations=5"),
    ],
)
def test_states_that_look_alike_get_the_same_decision(write, name, words):
    write("r.clp", CURIOUS)
    agent = expert.load_agent(name, words, seed=5)
    game, alike = agent.game, defaultdict(list)
    for state in turns(game, game.start()):
        seat = game.to_move(state)
        view = (state[seat], state[3:]) if name == GUESS else state.information_state_string()
        alike[seat, view].append(decided(agent, state))
    assert all(len(same) > 1 and same.count(same[0]) == len(same) for same in alike.values())
    assert len({same[0][0] for same in alike.values()}) > 1


def test_in_hearts_the_other_hands_make_no_difference(write):
    agent = expert.load_agent("openspiel:hearts", write("r.clp", CURIOUS) + "+mcts:simulations=3")
    game, rng = agent.game, Random(0)
    state = deal(game, game.start(), rng, [])
    for _ in range(24):
        twin = state.resample_from_infostate(state.current_player(), rng.random)
        assert twin.history() != state.history()
        assert decided(agent, twin) == decided(agent, state)
        state = game.play(state, random_move(game, state, rng))


@pytest.mark.parametrize(
    ("name", "positions"),
    [(GUESS, ["HHH", "HTH", "HTT"]), ("openspiel:liars_dice", ["2,0", "2,1", "2,5"])],
)
def test_an_advisor_is_never_given_the_true_state(name, positions):
    class Spy:
        def advise(self, state, moves, seed):
            return expert.Advice(moves, note=f"{state} {seed}")

    agent = expert.Agent(expert.load_game(name), "spy", [("spy", Spy())])
    assert len({agent.decide(position).stages[0][1].note for position in positions}) == 1


@pytest.mark.parametrize(
    ("game", "position", "best"),
    [
        ("openspiel:kuhn_poker", "0,2,1", "1"),  # A king calls a bet, and a jack folds.
        ("openspiel:kuhn_poker", "2,0,1", "0"),
        (GUESS, "HHT00", "2"),  # Two coins that are 3 to 1 for heads most often show two.
        (GUESS, "TTH00", "3"),
        (PIG, "0,0,85", "hold"),
        (f"{PIG}:20", "0,19,16", "roll"),
    ],
)
def test_mcts_finds_the_move_with_the_best_expected_score(game, position, best):
    assert expert.load_agent(game, "mcts:simulations=1000").decide(position).move == best


def test_our_bot_plays_in_openspiels_own_games_of_chance():
    game, total = pyspiel.load_game("kuhn_poker"), 0
    ours = bot(game, "mcts:simulations=40")
    for seed in range(150):
        players = [ours, pyspiel.make_uniform_random_bot(1, seed)]
        total += pyspiel.evaluate_bots(game.new_initial_state(), players, seed)[0]
    assert total > 0


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("move openspiel:backgammon start --agent alphabeta", "use mcts, random or a rule base"),
        ("move openspiel:liars_dice start --agent mcts", "cannot resample; use random or"),
        ("solve openspiel:hearts start", "4 players, chance, scores and hidden information"),
        ("verify openspiel:pig", "arena, review"),
        ("suggest openspiel:pig --teacher mcts --out o.clp", "arena, review"),
        ("train openspiel:pig menace --out m.npz", "arena, review"),
        ("arena openspiel:pig random mcts --sprt", "mean scores"),
        ("move openspiel:goofspiel start", "turn_based_simultaneous_game(game=goofspiel())"),
    ],
)
def test_what_cannot_serve_a_game_names_what_can(write, command, named):
    (line,) = run(*command.split(), status=2).stderr.splitlines()
    assert named in line
