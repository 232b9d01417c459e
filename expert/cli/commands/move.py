"""`expert move`."""

from expert.cli import options
from expert.cli.line_protocol import answer_lines
from expert.cli.options import AgentWords, Game, Json, Limit, Position, Seed, ToMove, Trust
from expert.cli.printing.output import print_json, print_line


def move(
    game: Game,
    position: Position = None,
    agent: AgentWords = None,
    to_move: ToMove = None,
    seed: Seed = 0,
    json: Json = False,
    trust: Trust = False,
    limit: Limit = None,
) -> None:
    """Print the move that an agent plays.

    Without a position, it reads one per line from standard input and answers each in JSON.

    Examples:
      expert move tictactoe x...o...x --agent classic
      expert move connect4 4453 --agent tactics+alphabeta:depth=6 --json
      echo start | expert move quarto
    """
    from expert.cli.printing.explanations import (
        as_json,
        print_output_and_warnings,
    )

    with options.open_agent(game, agent, options.loading(limit, trust), seed) as player:
        if position is None:
            answer_lines(lambda line: as_json(player.decide(line, to_move)))
            return
        decision = None if player.reaches_outside else player.decide(position, to_move)
        # Only a record names the rule behind each warning, and side effects must happen once.
        if not decision or decision.warnings:
            decision = player.record(player.read(position, to_move)).decision
    print_output_and_warnings(decision)
    if json:
        print_json(as_json(decision))
    else:
        print_line(decision.move)
