"""Find the game or the bridge that a rule file is written for, from the files near it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from expert.bridge.embedding.interface import Interface
from expert.games.game_spec import GameSpec, shipped_games
from expert.games.load_game import game_plugins, load_game
from expert.lab.cases.files import CASES_FILE_VERSION, SUFFIX, cases_beside
from expert.language.load_program import check
from expert.language.options import DEFAULT_OPTIONS
from expert.language.program import Host
from expert.play.agent_spec import parse_agent
from expert.play.rule_stage import host_of
from expert.support.errors import ExpertError, UsageError
from expert.support.file_changes import note_read
from expert.support.files import exists, is_folder, is_shipped, same_file, shown
from expert.support.yamlfile import YamlFile


class Context(NamedTuple):
    host: Host | None = None
    files: Sequence[Path] = ()  # They are loaded as one program, in this order.
    leave_out: Sequence[str] = ()
    unloaded_game: str = ""  # A game in Python that the user has not asked us to run.
    game: str = ""  # The words that `load_game` takes, if the host is a game.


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
        with suppress(UsageError):  # Running the cases reports it.
            names = [*names, *(stage.name for stage in parse_agent(self.agent, folder))]
        return [folder / name for name in names if name and exists(folder / name)]


class Nearby:
    """It looks as far up as `root`, and reads each folder's cases files only once."""

    def __init__(self, root: Path, trust: bool) -> None:
        self._root = root
        self._trust = trust
        self._cases_in = cache(lambda folder: dict(_cases_in(folder)))

    def tested(self, path: Path) -> Context | None:
        """The context of a cases file that names the file, or else of one with the same stem."""
        for folder in self._folders(path):
            for file, content in self._cases_in(folder).items():
                if any(same_file(each, path) for each in content.files(file.parent)):
                    return _from_cases(file, content, self._trust)
        beside, cases = cases_beside(path), self._cases_in(path.parent)
        return _from_cases(beside, cases[beside], self._trust) if beside in cases else None

    def likely(self, path: Path) -> Context:
        """The file's own cases win, then a game.yaml, and then any other cases file."""
        if context := self.tested(path):
            return context
        for folder in self._folders(path):
            if exists(folder / "game.yaml"):
                return game_context("game.yaml", folder, self._trust)
        if is_shipped(path):  # The libraries serve several games.
            games = (game_context(name, self._root, self._trust) for name in shipped_games())
            source = DEFAULT_OPTIONS.read(path)
            return min(games, key=lambda each: len(check([source], each.host)[1]))
        for file, content in self._cases_in(path.parent).items():
            if file.parent == path.parent:
                return _from_cases(file, content, self._trust)
        return Context()

    def _folders(self, path: Path) -> list[Path]:
        above = (folder for folder in path.parents[1:] if folder.is_relative_to(self._root))
        return [path.parent, *above]


def game_context(words: str, folder: Path, may_run: bool) -> Context:
    spec = GameSpec.parse(words, folder)
    runs_code = spec.is_python or (
        not spec.path and spec.name not in shipped_games() and spec.name in game_plugins()
    )
    if runs_code and not may_run:
        host = Interface(has_after=True).host()._replace(include_paths=[folder])
        return Context(host, unloaded_game=words, game=spec.written(shown))
    return _loaded(spec.written(shown))


def bridge_context(interface: Interface) -> Context:
    return Context(interface.host(), leave_out=interface.leave_out)


def _loaded(spec: str) -> Context:
    return Context(host_of(load_game(spec)), game=spec)


def _cases_in(parent: Path) -> Iterator[tuple[Path, _Cases]]:
    """Those in a folder and in its `tests`. One that is not ours is passed over."""
    for folder in (parent, parent / "tests"):
        note_read(folder)
        for file in sorted(folder.glob(f"*{SUFFIX}")) if is_folder(folder) else ():
            with suppress(ExpertError):
                content = YamlFile(file, _Cases, CASES_FILE_VERSION).content
                if content.game or content.rules:
                    yield file, content


def _from_cases(file: Path, cases: _Cases, trust: bool) -> Context:
    try:
        if cases.game:
            return game_context(cases.game, file.parent, may_run=trust)
        interface = Interface(
            cases.templates, cases.functions, cases.input, cases.leave_out, has_after=cases.after
        )
        return bridge_context(interface)._replace(files=cases.files(file.parent))
    except ExpertError as error:
        error.file = error.file or shown(file)
        raise
