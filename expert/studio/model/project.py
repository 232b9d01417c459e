"""The opened folder: its rule files, games, drafts and learners. All tabs share it."""

import ast
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import Any

from expert.engine.checking import check
from expert.games.game import Game
from expert.games.load_game import GameSpec, game_plugins, load_game, shipped_games
from expert.language.options import LoadOptions
from expert.play.load_agent import rule_bases
from expert.play.rule_stage import host_of
from expert.process.workers import WorkerPool
from expert.studio.model.drafts import Drafts
from expert.studio.model.learning import Training
from expert.support.errors import ExpertError, FileError
from expert.support.file_changes import Reloadable
from expert.support.files import exists, is_rule_file, is_shipped, is_yaml, shown
from expert.support.text import listed
from expert.tools.bridge_hosts import FoundHost
from expert.tools.cases.files import starter_for
from expert.tools.cases.host_lookup import HostLookup

_MOST_FOLDERS = 500
_NOT_THE_USERS = ("site-packages", "node_modules", "__pycache__")
# For each rule file and YAML file, when it was written and its size.
Listing = dict[Path, tuple[int, int]]


class LoadedGame(Reloadable[Game[Any]]):
    """A game that can follow its files."""

    def __init__(self, spec: str) -> None:
        super().__init__(partial(load_game, spec))
        self.spec = spec


class Project:
    def __init__(self, folder: Path, options: LoadOptions) -> None:
        self.folder = folder.resolve()
        self.options = options
        self.drafts = Drafts(self.folder)
        self.listing: Listing = {}
        self.logged: dict[Path, str] = {}  # A log's text, for files that are not on disk.
        self.games: dict[str, str] = {}  # The name of each game, by its spec.
        self._trainings: dict[tuple[str, str], Training] = {}
        self.scan()

    def scan(self) -> None:
        """Look at the folder and its subfolders again."""
        listing: Listing = {}
        for path in _files_under(self.folder):
            with suppress(OSError):
                if path.is_file() and self.owns(path):
                    listing[path] = path.stat().st_mtime_ns, path.stat().st_size
        if listing != self.listing or not self.games:
            self.games = self._find_games(listing)
            self.listing = listing

    def rule_files(self) -> list[Path]:
        return [path for path in self.listing if is_rule_file(path)]

    def owns(self, path: Path) -> bool:
        """Whether it may be written. A link that leads out of the folder may not."""
        return path.resolve().is_relative_to(self.folder) and not is_shipped(path)

    def name_of(self, path: Path) -> str:
        if path.is_relative_to(self.folder) and not is_shipped(path):
            return path.relative_to(self.folder).as_posix()
        return f"{path.stem} (shipped)" if is_shipped(path) else path.name

    def short_name(self, path: Path) -> str:
        """A name that tells the files of the folder apart."""
        path = path.absolute()
        return path.name if is_shipped(path) else self.name_of(path)

    def unused_name(self, original: Path) -> Path:
        """Return a path for a copy. It lies beside the original if it can, with its includes."""
        is_near = self.owns(original) and os.access(original.parent, os.W_OK)
        folder = original.parent if is_near else self.folder
        stem = original.stem.removeprefix("my-")
        paths = (folder / (f"my-{stem}-{n}.clp" if n > 1 else f"my-{stem}.clp") for n in count(1))
        return next(path for path in paths if not os.path.lexists(path) and path not in self.logged)

    def training(self, game: Game[Any]) -> Training:
        """Return the game's learner, which lasts as long as the command."""
        key = game.name, game.model_identity()
        if key not in self._trainings:
            self._trainings.setdefault(key, Training(game, self.folder))
        return self._trainings[key]

    def _find_games(self, listing: Listing) -> dict[str, str]:
        games = {name: name for name in shipped_games()}
        for path in (each for each in listing if is_yaml(each.name) and ".cases." not in each.name):
            try:
                name = load_game(path).name
            except ExpertError:
                if path.name.endswith("game.yaml"):  # Other YAML files are not meant as games.
                    games[shown(path)] = f"{self.name_of(path)} (has an error)"
            else:
                is_taken = name in games.values()
                games[shown(path)] = f"{name} ({self.name_of(path)})" if is_taken else name
        return games


def _files_under(top: Path) -> Iterator[Path]:
    """The rule files and YAML files, from the top down. A home folder is too large to list."""
    folders = [top]
    for folder in islice(folders, _MOST_FOLDERS):
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in sorted(entries, key=lambda each: each.name):
                if entry.is_dir(follow_symlinks=False):
                    if entry.name[0] != "." and entry.name not in _NOT_THE_USERS:
                        folders.append(Path(entry))
                elif is_rule_file(Path(entry.name)) or is_yaml(entry.name):
                    yield Path(entry)


def open_project(
    place: Path, spec: str | None, options: LoadOptions
) -> tuple[Project, LoadedGame, Path]:
    """Return the project at a folder, rule file or game file, with the game and file to show."""
    named = GameSpec.parse(str(place))
    is_a_game = named.python or named.name in (*shipped_games(), *game_plugins())
    if is_a_game and not spec and (named.path or not exists(place)):
        loaded = LoadedGame(str(place))
        folder = named.path.parent if named.path else Path()
        return Project(folder, options), loaded, default_rules(loaded.current)
    if not exists(place):
        raise FileError("there is no such file or folder; expert new starts one", file=str(place))
    project = Project(place if place.is_dir() else place.parent, options)
    file: Path | None = project.folder / place.name
    if place.is_dir():
        file = next(iter(project.rule_files()), None)
    elif is_yaml(place.name):
        spec = spec or shown(project.folder / place.name)
        file = None
    else:
        options.read(place)  # An unreadable file is reported now, and not in the page.
    if spec and is_yaml(spec):
        spec = shown(Path(spec).resolve())
    if file and not spec:
        spec = _tested_game(project, file, is_named=not place.is_dir())
    loaded = LoadedGame(spec or _likeliest_game(project, file))
    default = default_rules(loaded.current)
    if place.is_dir() and file and default.resolve().parent == file.parent:
        file = default.resolve()
    return project, loaded, file or default


def default_rules(game: Game[Any]) -> Path:
    return rule_bases(game).get(game.default_agent.removesuffix(".clp")) or starter_for(game)


def _tested_game(project: Project, file: Path, is_named: bool) -> str:
    """Return the game of the file's cases, if it has any. `is_named` if the user asked for it."""
    try:
        context = HostLookup(project.folder, project.options.trust).tested(file) or FoundHost()
    except ExpertError:
        return ""
    if context.needs_trust and is_named:
        message = f"its cases name a game in Python; to run that, pass --game {context.game}"
        raise FileError(message, file=shown(file))
    return "" if context.needs_trust else context.game


def _likeliest_game(project: Project, file: Path | None) -> str:
    """Return the game that the file fits best. Among equals, the user's own games come first."""
    shipped = shipped_games()
    options = project.options
    misfit: dict[str, tuple[int, bool]] = {}
    user_games = [spec for spec in project.games if spec not in shipped]
    # A game in another subfolder is the least likely.
    near = [
        spec for spec in user_games if not file or file.is_relative_to(Path(spec).resolve().parent)
    ]
    if not file and not user_games and (python := _python_game(project, project.folder)):
        return python
    with WorkerPool() as pool:
        for spec in dict.fromkeys([*near, *reversed(shipped), *user_games]):
            with suppress(ExpertError):
                game = load_game(spec)
                if not file:
                    return spec
                program, faults = check([options.read(file)], host_of(game), options, pool=pool)
                included = {source.path.stem for source in program.sources if source.path}
                misfit[spec] = len(faults), included.isdisjoint(game.libraries)
    best = min(misfit, key=misfit.__getitem__, default=shipped[-1])
    fits = best in misfit and not misfit[best][0]
    return ("" if fits or not file else _python_game(project, file.parent)) or best


def _python_game(project: Project, folder: Path) -> str:
    """Return the game that a Python file in the folder defines. It runs only if it is trusted."""
    specs = [
        f"{shown(path)}:{name}" for path in sorted(folder.glob("*.py")) for name in _games_in(path)
    ]
    if specs[1:] or (specs and not project.options.trust):
        choices = listed([f"--game {spec}" for spec in specs], "or")
        raise FileError(
            f"its game is written in Python; to run that, pass {choices}", file=shown(folder)
        )
    return specs[0] if specs else ""


def _games_in(path: Path) -> Iterator[str]:
    """The classes that look like games. The file is only parsed."""
    try:
        classes = [n for n in ast.parse(path.read_bytes()).body if isinstance(n, ast.ClassDef)]
    except (OSError, SyntaxError, ValueError, RecursionError):
        return
    for each in classes:
        bases = (ast.unparse(base).partition("[")[0] for base in each.bases)
        if any(base.endswith("Game") for base in bases):
            yield each.name
