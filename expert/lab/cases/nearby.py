"""Find the game or the bridge that a rule file is written for, from the files near it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from expert.bridge.embedding.interface import Interface
from expert.games.loading import game_plugins, load_game, shipped_games
from expert.lab.cases.files import CASES_FILE_VERSION, SUFFIX, cases_beside
from expert.language.loading import check
from expert.language.options import DEFAULT_OPTIONS
from expert.language.program import Host
from expert.play.rule_stage.rules import host_of
from expert.support.errors import ExpertError
from expert.support.reading.files import exists, is_folder, is_shipped, is_yaml, same_file, shown
from expert.support.reading.watch import note_read
from expert.support.reading.yamlfile import YamlFile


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
        names = [*names, *(stage.partition(":")[0] for stage in self.agent.split("+"))]
        return [folder / name for name in names if name and exists(folder / name)]


def tested_context(path: Path, root: Path, trust: bool) -> Context | None:
    """The context of a cases file that names the file, or else of one with the same stem."""
    cases = dict(_cases_in(_folders(path, root)))
    for file, content in cases.items():
        if any(same_file(each, path) for each in content.files(file.parent)):
            return _from_cases(file, content, trust)
    beside = cases_beside(path)
    return _from_cases(beside, cases[beside], trust) if beside in cases else None


def likely_context(path: Path, root: Path, trust: bool) -> Context:
    """The file's own cases win, then a game.yaml, and then any other cases file."""
    if context := tested_context(path, root, trust):
        return context
    for folder in _folders(path, root):
        if exists(folder / "game.yaml"):
            return game_context("game.yaml", folder, trust)
    if is_shipped(path):  # The libraries serve several games.
        games = (game_context(name, root, trust) for name in shipped_games())
        source = DEFAULT_OPTIONS.read(path)
        return min(games, key=lambda each: len(check([source], each.host)[1]))
    for file, content in _cases_in([path.parent]):
        if file.parent == path.parent:
            return _from_cases(file, content, trust)
    return Context()


def game_context(words: str, folder: Path, may_run: bool) -> Context:
    is_path = is_yaml(words) or exists(folder / words / "game.yaml")
    is_python = ".py:" in words or words.partition(":")[0] in game_plugins()
    if words.lower() in shipped_games():
        spec = words.lower()
    else:
        spec = shown(folder / words) if is_path or ".py:" in words else words
        if is_python and not (is_path or may_run):
            host = Interface(has_after=True).host()._replace(include_paths=[folder])
            return Context(host, unloaded_game=words, game=spec)
    return Context(host_of(load_game(spec)), game=spec)


def bridge_context(interface: Interface) -> Context:
    return Context(interface.host(), leave_out=interface.leave_out)


def _folders(path: Path, root: Path) -> list[Path]:
    return [path.parent, *(folder for folder in path.parents[1:] if folder.is_relative_to(root))]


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
            return game_context(cases.game, file.parent, may_run=trust)
        interface = Interface(
            cases.templates, cases.functions, cases.input, cases.leave_out, has_after=cases.after
        )
        return bridge_context(interface)._replace(files=cases.files(file.parent))
    except ExpertError as error:
        error.file = error.file or shown(file)
        raise
