"""Find the game or the bridge that a rule file is written for, from the files near it."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec import Struct

from expert.games.load_game import GameSpec, game_plugins, load_game, shipped_games
from expert.language.host import Host
from expert.language.load_program import check
from expert.language.options import DEFAULT_OPTIONS
from expert.play.agent_spec import parse_agent
from expert.play.rule_stage import host_of
from expert.support.errors import ExpertError, UsageError
from expert.support.file_changes import note_read
from expert.support.files import exists, is_folder, is_shipped, same_file, shown
from expert.support.yamlfile import YamlFile
from expert.tools.bridge_hosts import FoundHost
from expert.tools.cases.files import CASES_FILE_VERSION, SUFFIX, cases_beside
from expert.tools.cases.suite import TurnsFile


class _GameCases(Struct):
    """The keys of a file of positions that say what it tests."""

    game: str
    agent: str = ""


_Cases = _GameCases | TurnsFile
_SHAPES: tuple[type[_Cases], ...] = (_GameCases, TurnsFile)


def _files_named(cases: _Cases, folder: Path) -> list[Path]:
    names = []
    if isinstance(cases, TurnsFile):
        names = [cases.rules] if isinstance(cases.rules, str) else cases.rules
    else:
        with suppress(UsageError):  # Running the cases reports it.
            names = [stage.name for stage in parse_agent(cases.agent, folder)]
    return [folder / name for name in names if name and exists(folder / name)]


class HostLookup:
    """It looks as far up as `root`, and reads each folder's cases files only once."""

    def __init__(self, root: Path, trust: bool) -> None:
        self._root = root
        self._trust = trust
        self._cases_in = cache(lambda folder: dict(_cases_in(folder)))

    def tested(self, path: Path) -> FoundHost | None:
        """The host of a cases file that names the file, or else of one with the same stem."""
        for folder in self._folders(path):
            for file, content in self._cases_in(folder).items():
                if any(same_file(each, path) for each in _files_named(content, file.parent)):
                    return _from_cases(file, content, self._trust)
        beside = cases_beside(path)
        cases = self._cases_in(path.parent)
        return _from_cases(beside, cases[beside], self._trust) if beside in cases else None

    def likely(self, path: Path) -> FoundHost:
        """The file's own cases win, then a game.yaml, and then any other cases file."""
        if found := self.tested(path):
            return found
        for folder in self._folders(path):
            if exists(folder / "game.yaml"):
                return host_of_game("game.yaml", folder, self._trust)
        if is_shipped(path):  # The libraries serve several games.
            games = (host_of_game(name, self._root, self._trust) for name in shipped_games())
            source = DEFAULT_OPTIONS.read(path)
            return min(games, key=lambda each: len(check([source], each.host)[1]))
        for file, content in self._cases_in(path.parent).items():
            if file.parent == path.parent:
                return _from_cases(file, content, self._trust)
        return FoundHost()

    def _folders(self, path: Path) -> list[Path]:
        above = (folder for folder in path.parents[1:] if folder.is_relative_to(self._root))
        return [path.parent, *above]


def host_of_game(words: str, folder: Path, may_run: bool) -> FoundHost:
    spec = GameSpec.parse(words, folder)
    is_plugin = spec.name not in shipped_games() and spec.name in game_plugins()
    words = spec.written(shown)
    if (spec.python or is_plugin) and not may_run:
        host = Host(looks_ahead=True, include_paths=[folder])
        return FoundHost(host, game=words, needs_trust=True)
    return FoundHost(host_of(load_game(words)), game=words)


def _cases_in(parent: Path) -> Iterator[tuple[Path, _Cases]]:
    """Those in a folder and in its `tests`. One that is not ours is passed over."""
    for folder in (parent, parent / "tests"):
        note_read(folder)
        if is_folder(folder):
            for file in sorted(folder.glob(f"*{SUFFIX}")):
                for shape in _SHAPES:
                    with suppress(ExpertError):
                        yield file, YamlFile(file, shape, CASES_FILE_VERSION).content
                        break


def _from_cases(file: Path, cases: _Cases, trust: bool) -> FoundHost:
    try:
        if isinstance(cases, _GameCases):
            return host_of_game(cases.game, file.parent, may_run=trust)
        user_sources = list(map(DEFAULT_OPTIONS.read, _files_named(cases, file.parent)))
        return FoundHost(cases.host(), user_sources)
    except ExpertError as error:
        error.file = error.file or shown(file)
        raise
