"""Find the game or the bridge that a rule file is written for."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from glob import glob
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from expert.bridge.embedding.interface import Interface
from expert.games.loading import game_plugins, load_game, shipped_games
from expert.lab.cases.files import CASES_FILE_VERSION, SUFFIX, cases_beside
from expert.lab.hosts import from_log
from expert.language.loading import check
from expert.language.options import DEFAULT_OPTIONS
from expert.language.program import Host
from expert.play.rule_stage.rules import host_of
from expert.support.errors import ExpertError, FileError
from expert.support.reading.files import exists, is_folder, is_shipped, is_yaml, same_file, shown
from expert.support.reading.watch import note_read
from expert.support.reading.yamlfile import YamlFile


class Settings(Struct, frozen=True):
    """Paths start from the editor's workspace folder."""

    game: str = ""
    log: str = ""
    together: tuple[str, ...] = ()
    trust: bool = False


class Context(NamedTuple):
    host: Host | None = None
    files: Sequence[Path] = ()  # They are loaded as one program, in this order.
    leave_out: Sequence[str] = ()
    unloaded_game: str = ""  # A game in Python that the user has not asked us to run.


class _Cases(Struct):
    """The keys of either kind of cases file that say what it tests."""

    game: str = ""
    agent: str = ""
    rules: str | list[str] = []
    templates: str = ""
    functions: list[str] = []
    input: bool = False
    after: bool = False
    leave_out: list[str] = []

    def files(self, folder: Path) -> list[Path]:
        names = [self.rules] if isinstance(self.rules, str) else self.rules
        names = [*names, *(stage.partition(":")[0] for stage in self.agent.split("+"))]
        return [folder / name for name in names if name and exists(folder / name)]


def find_context(path: Path | None, root: Path, settings: Settings) -> Context:
    """It notes each file and folder that it looks at, for a `FileWatch`."""
    if settings.game:
        context = _game(settings.game, root, may_run=True)
    elif settings.log:
        context = _bridge(from_log(root / settings.log, DEFAULT_OPTIONS).interface)
    else:
        context = _nearby(path, root, settings.trust) if path else Context()
    together = [each for pattern in settings.together for each in _matches(root, pattern)]
    return context._replace(files=list(dict.fromkeys(together)) or context.files)


def _nearby(path: Path, root: Path, trust: bool) -> Context:
    """A cases file that names the file wins, then a game.yaml, and then any other cases file."""
    above = [folder for folder in path.parents[1:] if folder.is_relative_to(root)]
    folders = [path.parent, *above]
    cases = dict(_cases_in(folders))
    for file, content in cases.items():
        if any(same_file(each, path) for each in content.files(file.parent)):
            return _from_cases(file, content, trust)
    if (beside := cases_beside(path)) in cases:
        return _from_cases(beside, cases[beside], trust)
    for folder in folders:
        if exists(folder / "game.yaml"):
            return Context(host_of(load_game(folder / "game.yaml")))
    if is_shipped(path):  # The libraries serve several games.
        hosts = (host_of(load_game(name)) for name in shipped_games())
        source = DEFAULT_OPTIONS.read(path)
        return Context(min(hosts, key=lambda host: len(check([source], host)[1])))
    for file, content in cases.items():
        if file.parent == path.parent:
            return _from_cases(file, content, trust)
    return Context()


def _cases_in(folders: Sequence[Path]) -> Iterator[tuple[Path, _Cases]]:
    """Those in the folders and in their `tests`. One that is not ours is passed over."""
    for folder in (each for parent in folders for each in (parent, parent / "tests")):
        note_read(folder)
        for file in sorted(folder.glob(f"*{SUFFIX}")) if is_folder(folder) else ():
            with suppress(ExpertError):
                content = YamlFile(file, _Cases, CASES_FILE_VERSION).content
                if content.game or content.rules:
                    yield file, content


def _from_cases(file: Path, cases: _Cases, trust: bool) -> Context:
    try:
        if cases.game:
            return _game(cases.game, file.parent, may_run=trust)
        interface = Interface(
            cases.templates, cases.functions, cases.input, cases.leave_out, has_after=cases.after
        )
        return _bridge(interface)._replace(files=cases.files(file.parent))
    except ExpertError as error:
        error.file = error.file or shown(file)
        raise


def _game(words: str, folder: Path, may_run: bool) -> Context:
    if words.lower() in shipped_games():
        return Context(host_of(load_game(words)))
    if is_yaml(words) or exists(folder / words / "game.yaml"):
        return Context(host_of(load_game(folder / words)))
    if not may_run and (".py:" in words or words.partition(":")[0] in game_plugins()):
        return Context(
            Interface(has_after=True).host()._replace(include_paths=[folder]), unloaded_game=words
        )
    return Context(host_of(load_game(folder / words if ".py:" in words else words)))


def _bridge(interface: Interface) -> Context:
    return Context(interface.host(), leave_out=interface.leave_out)


def _matches(root: Path, pattern: str) -> list[Path]:
    found = sorted(root / name for name in glob(pattern, root_dir=root, recursive=True))
    for folder in {root, *(path.parent for path in found)}:
        note_read(folder)
    if not found:
        raise FileError(f"the setting together names {pattern}, which matches no file in {root}")
    return found
