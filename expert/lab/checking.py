"""Check rule files, either one at a time or together as one program."""

from collections.abc import Sequence
from pathlib import Path

from expert.games.loading import load_game
from expert.language.loading import check
from expert.language.options import LoadOptions
from expert.play.rules import host_of
from expert.support.diagnostics import Diagnostic
from expert.support.errors import FileError
from expert.support.files import exists, is_folder, rule_files_in


def check_files(
    targets: Sequence[Path], game: str | None, together: bool, options: LoadOptions
) -> tuple[int, list[Diagnostic]]:
    """Return the number of files checked, and their diagnostics."""
    host = host_of(load_game(game)) if game else None
    paths = [
        path
        for place in targets
        for path in (rule_files_in(place, "**/*") if is_folder(place) else [place])
    ]
    sources, faults = [], []
    for path in paths:
        try:
            sources.append(options.read(path))
        except FileError as error:
            if len(paths) == 1 or not exists(path):
                raise
            faults.append(Diagnostic(str(path), 1, 1, "unreadable", "error", error.message))
    for group in [sources] if together and sources else [[source] for source in sources]:
        faults += check(group, host, options)[1]
    return len(paths), list(dict.fromkeys(faults))
