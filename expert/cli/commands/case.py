"""`expert case`."""

from pathlib import Path
from typing import Annotated

import typer

from expert.cli import options
from expert.cli.options import Limit, Trust
from expert.cli.printing.output import print_line, warn
from expert.support.text import listed


def case(
    log: Annotated[Path, typer.Argument(help="The log of a Bridge, or of expert run.")],
    number: Annotated[int, typer.Option(min=1, help="The number of the decision.")] = 1,
    out: Annotated[
        Path | None,
        typer.Option(help="The cases file to create or add to.  [default: beside the log]"),
    ] = None,
    play: Annotated[
        list[str] | None, typer.Option(metavar="MOVE", help="A move that would be right.")
    ] = None,
    never: Annotated[
        list[str] | None, typer.Option(metavar="MOVE", help="A move that must not be played.")
    ] = None,
    holds: Annotated[
        list[str] | None, typer.Option(metavar="FACT", help="A fact that must hold at the end.")
    ] = None,
    lacks: Annotated[
        list[str] | None, typer.Option(metavar="FACT", help="A fact that must not hold at the end.")
    ] = None,
    unit: Annotated[
        str | None, typer.Option(help="Make the case about this unit, where each unit gets a move.")
    ] = None,
    name: Annotated[str, typer.Option(help="The name of the case.")] = "",
    all_facts: Annotated[
        bool, typer.Option("--all-facts", help="Also keep the facts that no rule reads yet.")
    ] = False,
    trust: Trust = False,
    limit: Limit = None,
) -> None:
    """Turn a logged decision into a test case.

    By default the case expects the move that the rules played, or else what they concluded.

    Examples:
      expert case bot.jsonl --number 137 --never "card 12 spades"
      expert case bot.jsonl --number 137 --play flee --out bot.cases.yaml
      expert case bot.jsonl --number 137 --unit 7
    """
    from expert.log.reader import DecisionLog
    from expert.tools.cases.files import SUFFIX
    from expert.tools.cases.from_log import add_case

    out = out or log.with_name(log.stem + SUFFIX)
    with DecisionLog(log, options.loading(limit, trust)) as decisions:
        for warning in decisions.warnings:
            warn(warning)
        added = add_case(
            log=decisions,
            number=number,
            out=out,
            name=name,
            play=play or (),
            never=never or (),
            holds=holds or (),
            lacks=lacks or (),
            all_facts=all_facts,
            unit=unit,
        )
    print_line(f"Added the case {added.name!r} to {out}.")
    if added.left_out:
        print_line(
            f"It leaves out {listed(added.left_out)}, which no rule reads; --all-facts keeps them."
        )
    if added.has_copy:
        warn(
            "the rules are not in a file, so the case tests a copy of their text. "
            f"To test your edits, save them as a .clp file, and name it after rules: in {out}"
        )
