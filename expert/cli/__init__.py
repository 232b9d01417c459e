"""The `expert` command: printers and input, no logic."""

import sys

from expert.cli.printing.streams import guarding_streams
from expert.support.errors import ExpertError, FileError

_RUN_RULES = ("check", "move", "explain", "play", "run", "test", "verify")


def main() -> None:
    with guarding_streams():
        try:
            _run()
        except KeyboardInterrupt:
            sys.exit(130)
        except ExpertError as error:
            _fail(error)
        except OSError as error:  # from a library's own files, such as a cache on a full disk
            _fail(FileError(error.strerror or str(error), file=error.filename))


def _run() -> None:
    if sys.argv[1:2] and sys.argv[1] in _RUN_RULES:
        from expert.process.workers import start_spare

        start_spare()
    from expert.cli.app import app
    from expert.cli.outputs import tracking_outputs
    from expert.support.file_changes import FileWatch
    from expert.support.python_files import reporting_user_code_errors

    # The watch notes the command's inputs, so that no result is written over one.
    with FileWatch(), tracking_outputs(), reporting_user_code_errors():
        app(prog_name="expert")


def _fail(error: ExpertError) -> None:
    from expert.cli.printing.output import report

    report(error)
    sys.exit(2)
