"""Searches in random mazes, and a plain minimax that owes nothing to the code under test."""

from support import DATA

import expert
from expert.games.load_game import load_game

MAZE = f"{DATA / 'search' / 'maze.py'}:Maze"
MAZE_RULES = DATA / "search" / "maze.clp"


def maze_agent(seed, positions, rules=MAZE_RULES, **kind):
    game = type(load_game(MAZE))(seed, **kind)
    return expert.load_agent(game, f"{rules}:search={positions}")


def unpruned(game, room):
    doors = list(game.doors[room].values())
    doors = [door for door in doors if door.sign != "shun"] or doors
    return [door for door in doors if door.sign == "take"] or doors


def result(game, room, player, keeps=unpruned):
    """1, 0 or -1 for the player, by brute force over the doors that `keeps` gives."""
    known = {}

    def solve(room):
        if room not in known:
            results = [solve(game.play(room, door.move)) for door in keeps(game, room)]
            best = max if game.to_move(room) == player else min
            known[room] = best(results) if results else game.value(room, player)
        return known[room]

    return solve(room)


def every_door(game, room):
    return game.doors[room].values()
