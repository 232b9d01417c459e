"""Agents that remember which version of the rules they are."""

from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

from expert.engine.checking import check
from expert.games.game import Game, History
from expert.language.directives import Includes
from expert.language.options import DISK, LoadOptions
from expert.language.program import Program
from expert.play.agent import Agent
from expert.play.load_agent import plan_agent
from expert.play.rule_stage import host_of
from expert.studio.model.versions import Analysis, Inputs, Version, text_of
from expert.support.diagnostics import Diagnostic
from expert.support.errors import ExpertError, FileError


class Rules(NamedTuple):
    """A rule file as it is at one moment. Its options hold any unsaved text."""

    game: Game[Any]
    path: Path
    options: LoadOptions
    name: str = ""  # The default is the file's.

    def load(self, inputs: Inputs | None = None) -> "Player":
        inputs = inputs or Inputs()
        with inputs.recording(self.options) as options:
            agent = plan_agent(self.game, self.path, options)
        return Player(self.name or self.path.name, agent, inputs=inputs)

    def texts(self) -> dict[Path, str]:
        """The file and its includes, even if they do not load."""
        includes = Includes(self.game.folders, self.options)
        with suppress(FileError):
            includes.add(self.options.read(self.path))
        return {each.path: each.text for each in includes.sources if each.path}

    def unsaved(self) -> list[Path]:
        """Those of the files whose text here is not the one on disk."""
        saved = self.options._replace(workspace=DISK)
        return [path for path, text in self.texts().items() if text_of(path, saved) != text]

    def is_loaded_in(self, player: "Player") -> bool:
        return player.is_version(self)

    def try_out(self, player: "Player", state: Any) -> None:
        try:
            if state is not None and self.game.moves(state):
                player.decide(state, 0)
        except ExpertError as error:
            if self.game.has_hidden_information:
                raise without_position(error) from error
            raise

    def check(self) -> tuple[Program, list[Diagnostic]]:
        return check([self.options.read(self.path)], host_of(self.game), self.options)


def without_position(error: ExpertError) -> ExpertError:
    """The error as it was first raised. The position that is added later holds every hand."""
    return ExpertError(error.args[0], file=error.file, line=error.line, rule=error.rule)


class Player(Version):
    def __init__(
        self, name: str, agent: Agent, lock: "Lock | None" = None, inputs: Inputs | None = None
    ) -> None:
        programs = [stage.program for stage in agent.rule_stages]
        super().__init__(name, programs, inputs or Inputs(), lock)
        self.agent = agent
        self.is_open = False

    def is_version(self, rules: Rules) -> bool:
        is_same_file = bool(self.programs) and self.programs[0].user_sources[-1].path == rules.path
        return is_same_file and self.agent.game is rules.game and self.matches(rules.options)

    def open(self) -> None:
        with self.using():
            self.agent.open()
        self.is_open = True

    def decide(self, state: Any, seed: int, history: History = ()) -> Analysis:
        with self.using():
            return Analysis(self, self.agent.record(state, seed, history))

    def _end_worker(self) -> None:
        self.agent.close()
