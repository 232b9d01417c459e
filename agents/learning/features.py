"""What a learner sees of a position: the names of the features that it has."""

from collections import Counter
from typing import Any

from expert import Game
from expert.games import kinarow, quarto
from expert.games.kinarow import MARKS, KInARow
from expert.games.quarto import TRAIT_BITS, Quarto


def raw_features(game: Game[Any], state: Any) -> list[str]:
    """What stands where, with nothing worked out."""
    if isinstance(game, KInARow):
        seen = {".": "free", MARKS[state.turn]: "mine", MARKS[1 - state.turn]: "theirs"}
        return [f"{square} {seen[cell]}" for square, cell in zip(game.squares, state.cells)]
    if isinstance(game, Quarto):
        places = zip([*game.squares, "hand"], state.cells + (state.hand or "."))
        return [
            f"{at} {each}"
            for at, p in places
            for each in (["free"] if p == "." else quarto.traits(p))
        ]
    return [f"{index} {character}" for index, character in enumerate(game.format(state))]


def features_after(game: Game[Any], after: Any, mover: int) -> list[str]:
    """Counts and outcomes in the position after a move, as the mover sees them."""
    if isinstance(game, Quarto) and not after.won and "." in after.cells:
        return _of_quarto(game, after)
    if not (moves := game.moves(after)):
        return [f"ends {game.value(after, mover)}"]
    following = game.to_move(after)
    turn = "mine" if following == mover else "theirs"
    if any(game.winner(game.play(after, move)) == following for move in moves):
        return [f"a win next, {turn}"]
    if isinstance(game, KInARow):
        return _of_lines(game, after, mover)
    return [
        turn,
        f"heuristic {turn} {round(game.heuristic(after) / 5)}",
        *raw_features(game, after),
    ]


def _of_lines(game: KInARow, after: kinarow.Position, mover: int) -> list[str]:
    lines = Counter("".join(sorted([after.cells[n] for n in line.squares])) for line in game.lines)
    return [
        f"{side} {marks} x{min(lines['.' * (game.k - marks) + MARKS[player] * marks], 12)}"
        for side, player in (("mine", mover), ("theirs", 1 - mover))
        for marks in range(1, game.k)
    ]


def _of_quarto(game: Quarto, after: quarto.Position) -> list[str]:
    held, deadly, threes, pairs = TRAIT_BITS[after.hand or "."], 0, 0, 0
    for free, shared in game.sharing(after.cells):
        if free == 1 and shared:
            deadly, threes = deadly | shared, threes + 1
        pairs += free == 2 and bool(shared & held)
    if after.hand and held & deadly:
        return ["a win next, theirs"]
    safe = sum(not TRAIT_BITS[piece] & deadly for piece in game.spare(after))
    base = f"{'gave' if after.hand else 'placed'} safe {safe}"
    free = after.cells.count(".")
    return [base, f"{base} free {free}", f"{base} threes {threes}", f"{base} pairs {min(pairs, 4)}"]
