"""Our Connect Four rules against OpenSpiel's random player, refereed by OpenSpiel."""

import pyspiel

from expert.adapters.openspiel import bot

game = pyspiel.load_game("connect_four")
wins = 0
for seed in range(20):
    players = [bot(game, "tactics", seed), pyspiel.make_uniform_random_bot(1, seed)]
    wins += pyspiel.evaluate_bots(game.new_initial_state(), players, seed)[0] > 0
print(f"tactics won {wins} of 20")
