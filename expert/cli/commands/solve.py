"""`expert solve`."""

from typing import Annotated

import typer

from expert.cli.line_protocol import answer_lines
from expert.cli.options import Game, Json, Position, ToMove
from expert.cli.printing.output import print_json, print_line, progress
from expert.support.text import VALUE_NAMES


def solve(
    game: Game,
    position: Position = None,
    value_only: Annotated[
        bool, typer.Option("--value-only", help="Find only the value, which is quicker.")
    ] = False,
    book: Annotated[
        bool, typer.Option(help="Use the opening book, and the cache of solved positions.")
    ] = True,
    seconds: Annotated[
        float | None, typer.Option(min=0.001, help="Give up after this long.  [default: never]")
    ] = None,
    to_move: ToMove = None,
    json: Json = False,
) -> None:
    """Print the exact value of a position and its optimal moves.

    Without a position, it reads one per line from standard input and answers each in JSON.

    Examples:
      expert solve tictactoe x...o...x
      expert solve connect4 445363 --seconds 10
      expert solve quarto start --value-only --no-book
    """
    from expert.games.load_game import load_game
    from expert.play.advisors import load_oracle
    from expert.tools.solving import solve_position

    loaded_game = load_game(game)
    oracle = load_oracle(loaded_game, book=str(book), cache=str(book))
    if position is None:
        answer_lines(
            lambda line: solve_position(
                loaded_game, oracle, loaded_game.read(line, to_move), value_only, seconds
            )
        )
        return
    state = loaded_game.read(position, to_move)
    with progress("solving") as bar:
        solution = solve_position(loaded_game, oracle, state, value_only, seconds, bar)
    if json:
        print_json(solution)
    elif solution.value is None:
        print_line(f"Unknown: not solved within {seconds or solution.seconds:g} s.")
    else:
        side = loaded_game.players[loaded_game.to_move(state)]
        print_line(
            f"It is {VALUE_NAMES[solution.value]} for {side}, to move.",
            (f"  {solution.seconds:.2f} s", "dim"),
        )
        if not value_only:
            print_line(
                "Best: ",
                " ".join(solution.best) if solution.best else "not found within the time limit",
            )
