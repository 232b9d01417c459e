"""From the words of `--agent` to an agent."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from expert.engine.checking import load
from expert.games.game import Game
from expert.games.load_game import load_game
from expert.language.load_program import is_strategy
from expert.language.options import LoadOptions
from expert.language.settings import SETTINGS
from expert.language.tunables import parse_values
from expert.play.agent import Agent
from expert.play.agent_spec import AgentFile, parse_agent, parse_stage, read_agent_file
from expert.play.mapping.mapped_stage import mapped_stage
from expert.play.rule_stage import RuleStage, host_of
from expert.play.search.stage import SearchingStage
from expert.play.stage import Stage
from expert.support.arguments import check_arguments
from expert.support.errors import UsageError
from expert.support.file_changes import note_missing
from expert.support.files import exists, is_folder, is_rule_file, is_yaml
from expert.support.limits import DEFAULT_LIMITS, Limits
from expert.support.python_files import PythonName
from expert.support.text import unknown


def load_agent(
    game: "str | Path | Game[Any]",
    agent: str | Path | None = None,
    seed: int | None = 0,
    *,
    isolated: bool = False,
    trust: bool = False,
    limits: Limits = DEFAULT_LIMITS,
) -> Agent:
    """Load an agent by the same words as on the command line.

    `isolated` runs its rules in a supervised process. `trust` lets them reach files and the shell.
    """
    check_arguments(agent=agent, seed=seed, isolated=isolated, trust=trust, limits=limits)
    return plan_agent(load_game(game), agent, LoadOptions(limits, trust, isolated), seed).open()


def plan_agent(
    game: Game[Any],
    spec: str | Path | None,
    load_options: LoadOptions,
    seed: int | None = 0,
    folder: Path = Path(),
    is_typed: bool = True,
) -> Agent:
    """An agent whose files are read and checked, but from which nothing has run yet.

    Paths start from `folder`. Words that were not typed, but read from a file, need trust to name
    Python.
    """
    name = str(game.default_agent if spec is None else spec)
    builder = _Builder(game, load_options)
    builder.add(name, folder, is_typed)
    return Agent(game, name, builder.stages, builder.ties or "random", seed)


def rule_bases(game: Game[Any]) -> dict[str, Path]:
    """By name, the files in the game's folders that are strategies and not libraries."""
    return {
        path.stem: path
        for folder in reversed(game.folders)
        for path in sorted(folder.glob("*.clp"))
        if is_strategy(path, game.folders)
    }


def find_rules(names: Sequence[str], game: Game[Any] | None) -> tuple[list[Path], dict[str, float]]:
    """The rule files that are named as in `--agent`, and the values that follow their names."""
    paths = []
    values: dict[str, float] = {}
    for name, texts in map(parse_stage, names):
        paths.append(_rule_file(game, name, Path()) or Path(name))
        values |= parse_values(texts, name)
    return paths, values


def _rule_file(game: Game[Any] | None, name: str, folder: Path) -> Path | None:
    path = folder / name
    if is_rule_file(path):
        renamed = path.with_name(path.name + ".txt")  # as Notepad saves it
        return renamed if not exists(path) and exists(renamed) else path
    if game and re.fullmatch(r"[\w-]+", name):
        for directory in game.folders:
            if exists(directory / f"{name}.clp"):
                return directory / f"{name}.clp"
            note_missing(directory / f"{name}.clp")
    is_other = re.fullmatch(r"[\w-]+|.*\.(py|npz)", name) or is_folder(path)
    return path if exists(path) and not is_other else None


class _Builder:
    def __init__(self, game: Game[Any], load_options: LoadOptions) -> None:
        self.game = game
        self.load_options = load_options
        self.stages: list[tuple[str, Stage]] = []
        self.ties: str | None = None

    def add(self, spec: str, folder: Path, is_typed: bool) -> None:
        for name, options in parse_agent(spec, folder):
            if is_yaml(name):
                self._add_file(folder / name, options)
            elif path := _rule_file(self.game, name, folder):
                self._add_rules(name, [path], values=parse_values(options, name))
            else:
                self._add_advisor(name, options, folder, is_typed)

    def _add_rules(
        self,
        name: str,
        paths: list[Path],
        file: AgentFile | None = None,
        values: Mapping[str, float] = {},
    ) -> None:
        sources = list(map(self.load_options.read, paths))
        if file and file.content.mapping:
            mapping = file.content.mapping
            stage = mapped_stage(self.game, sources, file, mapping, self.load_options, values)
        else:
            leave_out = file.content.leave_out if file else []
            host = host_of(self.game).replace(values=dict(values), leave_out=leave_out)
            program = load(sources, host, self.load_options)
            kind = SearchingStage if program.search > 1 else RuleStage
            stage = kind(self.game, program, self.load_options)
        self.stages.append((name, stage))
        if stage.program.ties == "first":
            self.ties = self.ties or "first"

    def _add_advisor(
        self, name: str, options: Mapping[str, str], folder: Path, is_typed: bool
    ) -> None:
        from expert.play.advisors import advisors, make_advisor

        if PythonName.parse(name):
            if not (is_typed or self.load_options.trust):
                raise UsageError(f"{name} is Python, which can do anything; pass --trust to run it")
        elif name not in advisors():
            if is_folder(folder / name):
                raise UsageError(f"{name} is a folder; only arena, review and verify take one")
            if name.endswith(".npz"):
                raise UsageError(
                    f"{name} is a model; give it to its learner, as in menace:model={name}"
                )
            rule_files = (path.name for path in sorted(folder.glob("*.clp")) if path.stem == name)
            choices = unknown("agent", name, [*rule_files, *rule_bases(self.game), *advisors()])
            raise UsageError(f"{choices} You can also give a .clp or .yaml file, or FILE.py:CLASS.")
        self.stages.append((name, make_advisor(self.game, name, options, folder)))

    def _add_file(self, path: Path, options: Mapping[str, str]) -> None:
        file = read_agent_file(path, self.load_options.limits)
        settings = file.content
        for option in options.keys() - {"rules", *SETTINGS}:
            raise UsageError(f"{path}: {unknown('option', option, ['rules', *SETTINGS])}")
        values = parse_values({n: options[n] for n in SETTINGS if n in options}, str(path))
        self.ties = settings.ties or self.ties
        named = [(name, path.parent) for name in settings.rule_files]
        if "rules" in options:
            named[-1:] = [(options["rules"], Path())] if options["rules"] else []
        if not named and (values or settings.mapping or not settings.advisors):
            raise file.error("", f"name the rules here, or as in {path}:rules=mine.clp")
        paths = []
        for name, folder in named:
            if not (found := _rule_file(self.game, name, folder)):
                message = f"{name} is not a rule file; only arena, review and verify take a folder"
                raise file.error(".rules", message)
            paths.append(found)
        if paths:
            self._add_rules(named[-1][0], paths, file, values)
        for index, spec in enumerate(settings.advisors):
            try:
                self._add_advisor(*parse_stage(spec, path.parent), path.parent, is_typed=False)
            except UsageError as error:
                raise file.error(f".advisors[{index}]", error.message) from None
