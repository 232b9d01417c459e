"""Checks files, each alone or all as one program."""

from collections.abc import Sequence
from pathlib import Path

from expert.diagnostics import Diagnostic
from expert.errors import FileError
from expert.files import exists, is_folder, rule_files_in
from expert.games.registry import load_game
from expert.language.loading import check
from expert.language.tree import Source
from expert.limits import Loading
from expert.play.rules import host_of


def check_files(
    places: Sequence[Path], game: str | None, together: bool, how: Loading
) -> tuple[int, list[Diagnostic]]:
    """How many files were checked, and their faults."""
    host = host_of(load_game(game)) if game else None
    paths = [
        path
        for place in places
        for path in (rule_files_in(place, "**/*") if is_folder(place) else [place])
    ]
    sources, faults = [], []
    for path in paths:
        try:
            sources.append(Source.read(path, how.limits))
        except FileError as error:
            if len(paths) == 1 or not exists(path):
                raise
            faults.append(Diagnostic(str(path), 1, 1, "unreadable", "error", error.message))
    for group in [sources] if together and sources else [[source] for source in sources]:
        faults += check(group, host, how)[1]
    return len(paths), list(dict.fromkeys(faults))
