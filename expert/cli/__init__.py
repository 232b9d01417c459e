"""The `expert` command: printers and input, no logic."""

import os
import sys

_RUN_RULES = ("move", "explain", "play", "test", "verify")


def main() -> None:
    if sys.argv[1:2] and sys.argv[1] in _RUN_RULES:
        from expert.bridge.worker import start_spare

        start_spare()
    from expert.errors import ExpertError

    try:
        from expert.cli.app import app

        app(prog_name="expert")
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:  # as when piped into `head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    except Exception as error:
        from expert.cli.output import report
        from expert.games.adopting import fault_in_game_file

        known = error if isinstance(error, ExpertError) else fault_in_game_file(error)
        if known is None:
            raise
        report(known)
        sys.exit(2)
