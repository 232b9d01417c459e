"""Find the game or the bridge that a rule file is written for, given the editor's settings."""

from glob import glob
from pathlib import Path

from msgspec import Struct

from expert.lab.cases.nearby import Context, Nearby, bridge_context, game_context
from expert.lab.hosts import from_log
from expert.language.options import DEFAULT_OPTIONS
from expert.support.errors import FileError
from expert.support.reading.watch import note_read


class Settings(Struct, frozen=True):
    """Paths start from the editor's workspace folder."""

    game: str = ""
    log: str = ""
    together: tuple[str, ...] = ()
    trust: bool = False


def find_context(path: Path | None, root: Path, settings: Settings) -> Context:
    """It notes each file and folder that it looks at, for a `FileWatch`."""
    if settings.game:
        context = game_context(settings.game, root, may_run=True)
    elif settings.log:
        context = bridge_context(from_log(root / settings.log, DEFAULT_OPTIONS).interface)
    else:
        context = Nearby(root, settings.trust).likely(path) if path else Context()
    together = [each for pattern in settings.together for each in _matches(root, pattern)]
    return context._replace(files=list(dict.fromkeys(together)) or context.files)


def _matches(root: Path, pattern: str) -> list[Path]:
    found = sorted(root / name for name in glob(pattern, root_dir=root, recursive=True))
    for folder in {root, *(path.parent for path in found)}:
        note_read(folder)
    if not found:
        raise FileError(f"the setting together names {pattern}, which matches no file in {root}")
    return found
