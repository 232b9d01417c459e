"""Find the games that an agent can lose, given every move that it might play."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from expert.games.game import Game


def never_loses(game: Game[Any], plays: dict[str, Sequence[str]]) -> bool:
    """Return whether an agent that might play these moves is unbeatable in both seats."""
    return not any(lost_games(game, plays, seat)[1] for seat in (0, 1))


def lost_games(
    game: Game[Any], plays: dict[str, Sequence[str]], seat: int
) -> tuple[tuple[str, ...], int]:
    """Return the shortest lost game and the number of lost games, by breadth-first search."""
    level: dict[str, Any] = {game.format(game.start()): (game.start(), ())}
    ways, losses, shortest = Counter(level.keys()), 0, ()
    for _ in range(len(plays) + 1):
        following: dict[str, Any] = {}
        following_ways: Counter[str] = Counter()
        for position, (state, line) in level.items():
            moves = game.moves(state)
            if not moves and game.value(state, seat) < 0:
                losses, shortest = losses + ways[position], shortest or line
            for move in plays[position] if moves and game.to_move(state) == seat else moves:
                after = game.play(state, move)
                following.setdefault(game.format(after), (after, (*line, move)))
                following_ways[game.format(after)] += ways[position]
        level, ways = following, following_ways
    return shortest, losses
