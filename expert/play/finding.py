"""From the words of `--agent` to an agent."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from expert import yamlfile
from expert.errors import FileError, UsageError
from expert.files import exists
from expert.games.game import Game
from expert.games.registry import load_game
from expert.language import includes
from expert.language.loading import load
from expert.language.tree import Source
from expert.limits import DEFAULT_LIMITS, Limits
from expert.play.agent import Agent
from expert.play.foreign import FactMapping, foreign_stage
from expert.play.rules import RuleStage, host_of
from expert.play.stage import Stage
from expert.wording import unknown

AGENT_FILE_VERSION = 1
_OPTIONS = re.compile(r"(.+?):(\w+=.*)", re.DOTALL)
_SPEAKS = re.compile(r"\((?:choose|prefer|avoid|chosen)\s|\A[^(]*\Z")  # or only includes


class AgentFile(Struct, forbid_unknown_fields=True):
    rules: str = ""
    advisors: list[str] = []
    ties: Literal["first", "random"] | None = None
    mapping: FactMapping | None = None
    leave_out: list[str] = []


class Loading(NamedTuple):
    """How rule files are treated."""

    limits: Limits = DEFAULT_LIMITS
    trust: bool = False
    isolated: bool = False


def load_agent(
    game: "str | Path | Game[Any]",
    agent: str | Path | None = None,
    seed: int = 0,
    *,
    isolated: bool = False,
    trust: bool = False,
    limits: Limits = DEFAULT_LIMITS,
) -> Agent:
    """Load an agent by the same words as on the command line.

    `isolated` runs its rules in a supervised process. `trust` lets them reach files and the shell.
    """
    return plan_agent(load_game(game), agent, Loading(limits, trust, isolated), seed).open()


def plan_agent(
    game: Game[Any],
    words: str | Path | None,
    loading: Loading,
    seed: int = 0,
    folder: Path = Path(),
    unsaved: Mapping[Path, str] = {},
) -> Agent:
    """An agent whose files are read and checked, but from which nothing has run yet.

    Paths start from `folder`. `unsaved` gives text to use in place of a rule file's own.
    """
    name = str(game.default_agent if words is None else words)
    builder = _Builder(game, loading, unsaved)
    builder.add(name, folder)
    return Agent(game, name, builder.stages, builder.ties or "random", seed)


def load_learner(game: Game[Any], words: str, model: Path | None) -> Stage:
    """A learner to train: blank, unless there is a model to go on from."""
    from expert.play.advisors import advisors, make_advisor, options_of

    name, options = _split_options(words, Path())
    if name not in advisors() or "blank" not in options_of(name):
        raise UsageError(
            unknown("learner", name, [n for n in advisors() if "blank" in options_of(n)])
        )
    start = {"model": str(model)} if model else {} if "model" in options else {"blank": "true"}
    return make_advisor(game, name, options | start)


def rule_bases(game: Game[Any]) -> dict[str, Path]:
    """By name, the files in the game's folders that are strategies and not libraries."""
    return {
        path.stem: path
        for folder in reversed(game.folders)
        for path in sorted(folder.glob("*.clp"))
        if _SPEAKS.search(path.read_text(encoding="utf-8", errors="replace"))
    }


def is_rule_file(path: Path) -> bool:
    return path.name.lower().endswith(includes.SUFFIXES)


def spread(words: str) -> dict[str, str]:
    """The agents that the words stand for, by name: a folder stands for each rule file in it."""
    first, *rest = _parts(words, Path())
    name, options = _split_options(first, Path())
    folder, prefix = Path(name), ""
    if name.lower().endswith(yamlfile.SUFFIXES):
        told = yamlfile.YamlFile(Path(name), AgentFile, AGENT_FILE_VERSION).content
        rules = options.get("rules") or (told.rules and str(Path(name).parent / told.rules))
        folder, prefix = Path(rules or name), f"{name}:rules="
    if not (exists(folder) and folder.is_dir()):
        return {words: words}
    files = sorted(filter(is_rule_file, folder.iterdir()))
    if not files:
        raise FileError("this folder holds no .clp file", file=str(folder))
    return {"+".join([str(file), *rest]): "+".join([f"{prefix}{file}", *rest]) for file in files}


class _Builder:
    def __init__(self, game: Game[Any], loading: Loading, unsaved: Mapping[Path, str]) -> None:
        self.game = game
        self.loading = loading
        self.unsaved = unsaved
        self.stages: list[tuple[str, Stage]] = []
        self.ties: str | None = None

    def add(self, words: str, folder: Path) -> None:
        for part in _parts(words, folder):
            name, options = _split_options(part, folder)
            if name.lower().endswith(yamlfile.SUFFIXES):
                self._add_file(folder / name, options)
            elif path := self._rule_file(name, folder):
                if options:
                    raise UsageError(f"{name} is a rule base, and takes no options")
                self._add_rules(name, path)
            else:
                self._add_advisor(name, options, folder)

    def _rule_file(self, name: str, folder: Path) -> Path | None:
        path = folder / name
        if is_rule_file(path):
            renamed = path.with_name(path.name + ".txt")  # as Notepad saves it
            return renamed if not exists(path) and exists(renamed) else path
        for shelf in self.game.folders:
            if re.fullmatch(r"[\w-]+", name) and exists(shelf / f"{name}.clp"):
                return shelf / f"{name}.clp"
        return path if exists(path) and not re.fullmatch(r"[\w-]+", name) else None

    def _add_rules(
        self, name: str, path: Path, file: "yamlfile.YamlFile[AgentFile] | None" = None
    ) -> None:
        limits, trust, isolated = self.loading
        source = Source.read(path, limits, self.unsaved.get(path.resolve()))
        leave_out = file.content.leave_out if file else ()
        if file and file.content.mapping:
            stage = foreign_stage(self.game, source, file, limits, trust, isolated)
        else:
            program = load([source], host_of(self.game), limits, trust, leave_out)
            stage = RuleStage(self.game, program, limits, isolated)
        self.stages.append((name, stage))
        if stage.program.ties == "first":
            self.ties = self.ties or "first"

    def _add_advisor(self, name: str, options: Mapping[str, str], folder: Path) -> None:
        from expert.play.advisors import advisors, make_advisor

        if name not in advisors():
            if exists(folder / name) and (folder / name).is_dir():
                raise UsageError(f"{name} is a folder; only arena and verify take one")
            choices = unknown("agent", name, [*rule_bases(self.game), *advisors()])
            raise UsageError(f"{choices} A .clp or .yaml path will do too.")
        self.stages.append((name, make_advisor(self.game, name, options, folder)))

    def _add_file(self, path: Path, options: Mapping[str, str]) -> None:
        file = yamlfile.YamlFile(path, AgentFile, AGENT_FILE_VERSION, self.loading.limits)
        told = file.content
        for option in options.keys() - {"rules"}:
            raise UsageError(f"{path}: {unknown('option', option, ['rules'])}")
        self.ties = told.ties or self.ties
        rules = options.get("rules", told.rules)
        if not rules and (told.mapping or not told.advisors):
            raise file.error("", f"name the rules here, or as in {path}:rules=mine.clp")
        if rules:
            found = self._rule_file(rules, Path() if options else path.parent)
            if not found:
                raise file.error(
                    ".rules", f"{rules} is no rule file; only arena and verify take a folder"
                )
            self._add_rules(rules, found, file)
        for index, words in enumerate(told.advisors):
            try:
                self._add_advisor(*_split_options(words, path.parent), path.parent)
            except UsageError as error:
                raise file.error(f".advisors[{index}]", error.message) from None


def _parts(words: str, folder: Path) -> Iterator[str]:
    """Split at each +, but never inside a path that exists."""
    pieces = words.split("+")
    while pieces:
        length = next(
            (n for n in range(len(pieces), 1, -1) if _is_whole("+".join(pieces[:n]), folder)), 1
        )
        part, pieces = "+".join(pieces[:length]), pieces[length:]
        if not part.strip():
            raise UsageError(f"a stage is missing in the agent {words!r}")
        yield part if exists(folder / part) else part.strip()


def _is_whole(part: str, folder: Path) -> bool:
    found = _OPTIONS.fullmatch(part)
    path = found[2].partition("=")[2] if found else ""
    return exists(folder / part) or ("+" in path and exists(folder / path))


def _split_options(part: str, folder: Path) -> tuple[str, dict[str, str]]:
    found = None if exists(folder / part) else _OPTIONS.fullmatch(part)
    if not found:
        if re.fullmatch(r"[\w-]{2,}:[^/\\]*", part) and not exists(folder / part):
            raise UsageError(f"in {part!r}, write options as name=value, as in alphabeta:depth=4")
        return part, {}
    pairs = (pair.partition("=") for pair in re.split(r",(?=\w+=)", found[2]))
    return found[1], {option: value for option, _, value in pairs}
