"""The `expert` command: printers and input, no logic."""

import os
import sys

_RUN_RULES = ("check", "move", "explain", "play", "test", "verify")


def main() -> None:
    if sys.argv[1:2] and sys.argv[1] in _RUN_RULES:
        from expert.process.pool import start_spare

        start_spare()
    from expert.support.errors import ExpertError

    try:
        from expert.cli.app import app
        from expert.games.custom import reporting_game_errors

        with reporting_game_errors():
            app(prog_name="expert")
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:  # as when piped into `head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    except ExpertError as error:
        from expert.cli.output import report

        report(error)
        sys.exit(2)
