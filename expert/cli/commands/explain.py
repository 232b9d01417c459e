"""`expert explain`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from expert.cli import options
from expert.cli.options import AgentWords, Json, Limit, Position, Seed, ToMove, Trust, Watch
from expert.cli.printing.output import warn
from expert.cli.watch import run_or_watch
from expert.support.errors import UsageError

if TYPE_CHECKING:
    from expert.play.agent import Agent


def explain(
    context: typer.Context,
    game: Annotated[str, options.game_argument("A game, or the decision log of a Bridge.")],
    position: Position = None,
    agent: AgentWords = None,
    why_not: Annotated[
        str | None,
        typer.Option(
            metavar="MOVE|FACT",
            help="Say why this move was not played, or this fact does not hold.",
        ),
    ] = None,
    why: Annotated[
        str | None, typer.Option(metavar="FACT", help="Show the rules and facts behind this fact.")
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Show every firing, and every rule that did not fire.")
    ] = False,
    facts: Annotated[
        bool, typer.Option("--facts", help="List the final facts, and the rule that asserted each.")
    ] = False,
    number: Annotated[
        int, typer.Option(min=1, help="The number of the saved game, or of the logged decision.")
    ] = 1,
    find: Annotated[
        str | None,
        typer.Option(
            metavar="PATTERN",
            help="List the logged decisions with these words in the move, or with a fact that "
            "matches a pattern in parentheses.",
        ),
    ] = None,
    unit: Annotated[
        str | None,
        typer.Option(help="Explain only this unit, in a logged decision that moved each unit."),
    ] = None,
    only: Annotated[
        int | None, typer.Option("--move", min=1, help="Explain only this move of a saved game.")
    ] = None,
    bridge: options.BridgeName = None,
    to_move: ToMove = None,
    seed: Seed = 0,
    json: Json = False,
    watch: Watch = False,
    trust: Trust = False,
    limit: Limit = None,
) -> None:
    """Show which rules fired, which did not, and why.

    To explain a saved game move by move, give a file from `arena --save` in place of the position.

    To explain a decision in your own program, give the log of its Bridge in place of the game. With
    --agent and no --number, this lists the logged decisions that the edited rules would change.

    Examples:
      expert explain tictactoe x...o...x --agent classic
      expert explain tictactoe x...o...x --agent mine.clp --why-not 0,1 --watch
      expert explain quarto games.jsonl --number 3 --move 12
      expert explain bot.jsonl --find "(game 12)"
      expert explain bot.jsonl --number 137 --why-not flee
      expert explain bot.jsonl --number 137 --unit 7
      expert explain bot.jsonl --agent bot.clp
    """
    from expert.cli.printing.explanations import print_record
    from expert.language.syntax.tree import BATCH_SUFFIXES
    from expert.support.files import exists, is_rule_file

    load_options = options.loading(limit, trust)
    if is_rule_file(Path(game)) or game.lower().endswith(BATCH_SUFFIXES):
        from expert.cli.misplaced_rules import for_rule_file

        raise for_rule_file(game, position, load_options)
    if position and is_rule_file(Path(position)):
        from expert.cli.misplaced_rules import with_agent

        raise with_agent(game, None, position)
    if why and why_not:
        raise UsageError("ask one question at a time: --why or --why-not")
    if why:  # One answer serves both questions.
        why_not = why if why.lstrip().startswith("(") else f"({why})"

    def logged() -> bool:
        from expert.cli.explain_stored import explain_logged, print_changes, print_found
        from expert.log.reader import DecisionLog
        from expert.play.load_agent import find_rules

        paths, values = find_rules([agent] if agent else [], None)
        edited = paths[0] if paths else None
        source = context.get_parameter_source("number")
        has_number = not source or source.name != "DEFAULT"
        if find is not None and (has_number or edited or why_not):
            raise UsageError("--find cannot be combined with --number, --agent or --why-not")
        if edited and why_not and not has_number:
            raise UsageError("--why-not asks about one decision; give its --number")
        if unit is not None and (find is not None or (edited and not has_number)):
            raise UsageError("--unit asks about one decision; give its --number")
        with DecisionLog(Path(game), load_options, options.callables_of(bridge)) as log:
            for warning in log.warnings:
                warn(warning)
            log.edited_values = values
            if edited and (kept := sorted(log.host().values.keys() - values.keys())):
                example = f"--agent {edited}:{kept[0]}=NUMBER"
                warn(
                    f"the log's values for {', '.join(kept)} still apply; change one with {example}"
                )
            if find is not None:
                print_found(log, find, everything, json)
            elif edited and not has_number:
                print_changes(log, edited, everything, json)
            else:
                explain_logged(
                    log=log,
                    number=number,
                    edited=edited,
                    unit=unit,
                    why_not=why_not,
                    everything=everything,
                    facts=facts,
                    json=json,
                )
        return True

    if position is None:
        if not options.names_a_log(game):
            raise UsageError("give a position to explain, such as start")
        run_or_watch(logged, watch)
        return

    if find is not None:
        raise UsageError("--find searches the log of a Bridge, and takes no game or position")
    if bridge or unit is not None:
        option = "--bridge" if bridge else "--unit"
        raise UsageError(f"{option} goes with the log of a Bridge, and takes no game or position")

    def saved() -> bool:
        from expert.cli.explain_stored import explain_saved
        from expert.games.load_game import load_game

        loaded_game, path = load_game(game), Path(position)

        def open_agent(words: str) -> "Agent":
            return options.open_agent(loaded_game, agent or words, load_options)

        explain_saved(
            game=loaded_game,
            path=path,
            number=number,
            only=only,
            open_agent=open_agent,
            why_not=why_not,
            everything=everything,
            facts=facts,
            json=json,
        )
        return True

    def single() -> bool:
        with options.open_agent(game, agent, load_options, seed) as player:
            state = player.read(position, to_move)
            print_record(player.record(state), why_not, everything, facts, json)
        return True

    is_saved = position.lower().endswith((".jsonl", ".json")) or bool(only and exists(position))
    if only and not is_saved:
        raise UsageError("--move picks a move of a saved game; to ask about a move, give --why-not")
    run_or_watch(saved if is_saved else single, watch)
