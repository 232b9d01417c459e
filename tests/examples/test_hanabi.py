"""The Hanabi example: what its rules may see, and how they play."""

import re
from random import Random

import pytest
from support import EXAMPLES, run, run_json

import expert
from expert.games.chance import deal

FOLDER = EXAMPLES / "hanabi"
HANABI = f"{FOLDER / 'hanabi.py'}:Hanabi"
SEATS = ("me", "next", "second", "third", "fourth")


def turns(game, choose, seed):
    """Each state of one game in which a player is to move."""
    rng = Random(seed)
    state = deal(game, game.start(), rng, [])
    while game.moves(state):
        yield state
        state = deal(game, game.play(state, choose(state)), rng, [])


def careless(game, seed):
    """Clues and discards at random, and plays seldom, so that the game lasts."""
    rng = Random(seed)

    def choose(state):
        moves = game.moves(state)
        return rng.choices(moves, [0.1 if "play" in move else 1 for move in moves])[0]

    return choose


def look_alikes(game, state):
    """States in which one of the mover's cards has changed places with a card of the deck.

    OpenSpiel's own observation judges that the clues so far cannot tell them apart.
    """
    player, steps = state.current_player(), state.full_history()
    deals = [index for index, step in enumerate(steps) if step.player < 0]
    for card in game.facts(state)["card"]:
        for identity in range(25) if card["holder"] == "me" else ():
            actions = state.history()
            actions[deals[card["id"] - 1]] = identity
            other = game.start()
            for action in actions:
                if action not in other.legal_actions():
                    break
                other.apply_action(action)
            else:
                alike = other.observation_string(player) == state.observation_string(player)
                if alike and actions != state.history():
                    yield other


@pytest.mark.parametrize("players", [2, 4])
def test_my_own_cards_and_the_deck_change_neither_the_facts_nor_the_decision(players):
    game = expert.load_game(f"{HANABI}:{players}")
    agent = expert.load_agent(game, "conventions")
    state = list(turns(game, careless(game, 1), seed=1))[9]
    player, others = game.to_move(state), list(look_alikes(game, state))
    assert len(others) > 10
    for other in others:
        assert game.facts(other) == game.facts(state)
        assert game.observed_by(other, player) == game.observed_by(state, player)
        assert game.draw_for(other, player) == game.draw_for(state, player)
    decisions = [agent.decide(game.format(each)) for each in (state, *others[::6])]
    assert all((d.move, d.chosen) == (decisions[0].move, decisions[0].chosen) for d in decisions)


@pytest.mark.parametrize("players", [2, 3, 4, 5])
def test_the_facts_and_the_moves_agree_with_openspiel(players):
    game = expert.load_game(f"{HANABI}:{players}")
    for state in turns(game, careless(game, players), seed=players):
        facts, seen = game.facts(state), state.observation_string(state.current_player())
        held = re.findall(r"^(..) \|\| (..)", seen.lower(), re.MULTILINE)
        cards = sorted(facts["card"], key=lambda card: (SEATS.index(card["holder"]), -card["slot"]))
        assert [card["identity"].replace("unknown", "xx") for card in cards] == [h for h, _ in held]
        given = [clue for clue in facts["clue"] if clue["id"] == clue["turn"]]
        for card, (_, told) in zip(cards, held):
            values = {str(clue["value"])[0] for clue in given if card["id"] in clue["touches"]}
            assert values == set(told) - {"x"}
        fireworks = " ".join(f"{f['colour'][0]}{f['height']}" for f in facts["firework"])
        lost = " ".join(each["identity"] for each in facts["spent"] if each["how"] != "played")
        assert f"fireworks: {fireworks}" in seen.lower()
        assert seen.lower().endswith(f"discards: {lost}".strip())
        assert f"Deck size: {facts['table'][0]['deck']}\n" in seen
        options = {clue["id"] for clue in facts["clue"] if clue not in given}
        assert options == {move for move in game.moves(state) if move.startswith("clue")}


def test_two_players_score_well():
    report = run_json("arena", HANABI, "conventions", "--games", 3, "--workers", 1)
    (agent,) = report["agents"]
    assert (agent["forfeits"], report["warnings"]) == (0, [])
    assert agent["mean_score"] >= 21


@pytest.mark.parametrize("players", [3, 4, 5])
def test_more_players_finish_a_game_with_legal_moves(players):
    game = expert.load_game(f"{HANABI}:{players}")
    agent = expert.load_agent(game, "conventions")

    def choose(state):
        decision = agent.decide(game.format(state))
        assert decision.move in game.moves(state) and not decision.warnings
        return decision.move

    *_, last = turns(game, choose, seed=0)
    assert sum(firework["height"] for firework in game.facts(last)["firework"]) >= 17


def test_memory_only_saves_time_even_after_clues_that_follow_no_convention(tmp_path):
    for path in FOLDER.glob("*.clp"):
        (tmp_path / path.name).write_text(re.sub("; memory:.*", "", path.read_text()))
    game = expert.load_game(HANABI)
    agents = [expert.load_agent(game, str(f / "conventions.clp")) for f in (FOLDER, tmp_path)]
    states = list(turns(game, careless(game, 3), seed=3))
    assert len(states) > 40
    for state in states[::12]:
        remembering, forgetful = (agent.decide(game.format(state)) for agent in agents)
        assert remembering.chosen == forgetful.chosen
        assert not remembering.warnings


def test_the_rules_are_clean_and_every_convention_has_a_case():
    run("check", FOLDER / "conventions.clp", "--game", HANABI)
    report = run_json("test", FOLDER, "--trust")
    assert report["passed"] and not any(report["never_fired"].values())


def test_the_game_keeps_to_the_protocol():
    expert.check_game(HANABI)


@pytest.mark.parametrize("players", ["1", "6", "two"])
def test_a_wrong_number_of_players_is_refused(players):
    assert "2 to 5 players" in run("move", f"{HANABI}:{players}", "start", status=2).stderr
