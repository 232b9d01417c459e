"""Checks files, each alone or all as one program."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from expert.changes import note_read
from expert.diagnostics import Diagnostic
from expert.errors import FileError
from expert.files import exists
from expert.games.registry import load_game
from expert.language.loading import check
from expert.language.tree import Source
from expert.play.finding import Loading, is_rule_file
from expert.play.rules import host_of


def check_files(
    places: Sequence[Path], game: str | None, together: bool, how: Loading
) -> tuple[int, list[Diagnostic]]:
    """How many files were checked, and their faults."""
    host = host_of(load_game(game)) if game else None
    paths, sources, faults = list(_files(places)), [], []
    for path in paths:
        try:
            sources.append(Source.read(path, how.limits))
        except FileError as error:
            if len(paths) == 1 or not exists(path):
                raise
            faults.append(Diagnostic(str(path), 1, 1, "unreadable", "error", error.message))
    for group in [sources] if together and sources else [[source] for source in sources]:
        faults += check(group, host, how.limits, how.trust)[1]
    return len(paths), list(dict.fromkeys(faults))


def _files(places: Sequence[Path]) -> Iterator[Path]:
    for place in places:
        if not (exists(place) and place.is_dir()):
            yield place
        elif inside := sorted(p for p in place.rglob("*") if is_rule_file(p) and not p.is_dir()):
            note_read(place)
            yield from inside
        else:
            raise FileError("this folder holds no .clp file", file=str(place))
