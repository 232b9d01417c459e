"""`expert check`."""

from pathlib import Path
from typing import Annotated

import typer

from expert.cli import options
from expert.cli.options import Json, Limit, Trust, Watch
from expert.cli.printing.output import print_faults, print_json, print_line
from expert.cli.watch import run_or_watch
from expert.support.errors import CheckError, UsageError
from expert.support.text import count


def check(
    files: Annotated[
        list[Path], typer.Argument(help="Rule files, folders of them, or YAML files.")
    ],
    game: Annotated[
        str | None, options.game_option("Check against this game's templates and verbs.")
    ] = None,
    log: Annotated[
        Path | None, typer.Option(help="Check against the templates and functions in this log.")
    ] = None,
    bridge: Annotated[
        str | None,
        typer.Option(metavar="FILE.py:NAME", help="Run this file, and check against its Bridge."),
    ] = None,
    together: Annotated[
        bool, typer.Option("--together", help="Check the files as one program, in the order given.")
    ] = False,
    json: Json = False,
    watch: Watch = False,
    trust: Trust = False,
    limit: Limit = None,
) -> None:
    """Find mistakes in rule files without running them.

    It also checks agent, game and cases files. A comment such as `; noqa: never-asserted` silences
    a warning on its line.

    Examples:
      expert check mine.clp --game tictactoe
      expert check templates.clp rules.clp --together
      expert check bot.clp --log bot.jsonl
    """
    from expert.tools import bridge_hosts
    from expert.tools.check_files import check_files

    if sum(map(bool, (game, log, bridge))) > 1:
        raise UsageError("give only one of --game, --log and --bridge")

    def job() -> bool:
        load_options = options.loading(limit, trust)
        try:
            side = bridge_hosts.named_host(bridge, log, load_options)
            checked, faults = check_files(files, game, together, load_options, side)
        except CheckError as error:  # The bridge has loaded the faulty rules itself.
            checked = len(files)
            faults = list(error.diagnostics)
        if json:
            print_json({"diagnostics": faults})
            return not faults
        print_faults(faults, stderr=False)
        errors = sum(fault.severity == "error" for fault in faults)
        found = f"{count(errors, 'error')} and {count(len(faults) - errors, 'warning')}"
        print_line(f"{found if faults else 'No faults'} in {count(checked, 'file')}.")
        return not faults

    run_or_watch(job, watch)
