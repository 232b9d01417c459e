"""`expert play`."""

import random
from typing import Annotated, Literal

import typer

from expert.cli import options
from expert.cli.line_protocol import input_lines
from expert.cli.options import AgentWords, Game, Limit, ToMove, Trust
from expert.cli.outputs import open_output
from expert.cli.printing.output import print_line
from expert.support.errors import UsageError
from expert.support.text import count


def play(
    game: Game,
    position: Annotated[str, options.position_argument("The position to start from.")] = "start",
    agent: AgentWords = None,
    humans: Annotated[int, typer.Option(min=0, help="The number of human players.")] = 1,
    first: Annotated[
        Literal["human", "agent"], typer.Option(help="Who moves first, with one human.")
    ] = "human",
    against: Annotated[
        str | None,
        options.other_agent("The opponent, with --humans 0.  [default: the same agent]"),
    ] = None,
    learn: Annotated[
        bool, typer.Option("--learn", help="Train the agent's learner on each game, and save it.")
    ] = False,
    to_move: ToMove = None,
    seed: Annotated[
        int | None,
        typer.Option(help="The seed for every random choice.  [default: a new one each time]"),
    ] = None,
    trust: Trust = False,
    limit: Limit = None,
) -> None:
    """Play a game in the terminal.

    At the prompt, type a move, why, hint, undo or quit. Saving a rule file changes the agent
    from its next move on.

    Examples:
      expert play tictactoe --agent classic --first agent
      expert play quarto --humans 0 --agent master --against risky
      expert play tictactoe --agent menace:blank=true --learn
    """
    from expert.cli.interactive import Seat, TerminalGame
    from expert.tools.train import OnlineTrainer

    if against and humans:
        raise UsageError("--against makes two agents play each other, so it needs --humans 0")
    load_options = options.loading(limit, trust)
    game_seed = random.randrange(2**32) if seed is None else seed
    main = Seat(lambda: options.open_agent(game, agent, load_options, game_seed))
    trainer = OnlineTrainer(main.agent, open_output) if learn else None
    other = (
        Seat(lambda: options.open_agent(game, against, load_options, game_seed))
        if against
        else main
    )
    name = main.agent.game.name
    size = len(main.agent.game.players)
    if humans > size:
        raise UsageError(f"--humans cannot be {humans}: {name} has {count(size, 'seat')}")
    seats: list[Seat | None] = [main, *[other] * (size - 1)]
    first_human = int(first == "agent" and humans < size)
    seats[first_human : first_human + humans] = [None] * humans
    entries = input_lines()
    while True:
        table = TerminalGame(main, seats, main.agent.game.read(position, to_move), entries)
        if not table.play() or not trainer:
            return
        trainer.learn(table.history, table.state)
        print_line(f"Learned from this game, and saved {trainer.out.path}.")
        if not humans:
            return
