"""Agents that remember which version of the rules they are."""

import re
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

from expert.bridge.checking import check
from expert.games.game import Game, History
from expert.language.directives import Includes
from expert.language.options import LoadOptions
from expert.language.program import Program
from expert.play.agent import Agent
from expert.play.load_agent import plan_agent
from expert.play.rule_stage import host_of
from expert.studio.model.versions import Analysis, Version
from expert.support.diagnostics import Diagnostic
from expert.support.errors import ExpertError, FileError
from expert.support.files import read_text
from expert.support.limits import Limits


class Rules(NamedTuple):
    """A rule file as it is at one moment. Its options hold any unsaved text."""

    game: Game[Any]
    path: Path
    options: LoadOptions
    name: str = ""  # The default is the file's.

    def load(self) -> "Player":
        return Player(self.name or self.path.name, plan_agent(self.game, self.path, self.options))

    def texts(self) -> dict[Path, str]:
        """The file and its includes, even if they do not load."""
        includes = Includes(self.game.folders, self.options)
        with suppress(FileError):
            includes.add(self.options.read(self.path))
        return {each.path: each.text for each in includes.sources if each.path}

    def unsaved(self) -> list[Path]:
        """Those of the files whose text here is not the one on disk."""
        texts, limits = self.texts(), self.options.limits
        return [path for path, text in texts.items() if _saved_text(path, limits) != text]

    def is_loaded_in(self, player: "Player") -> bool:
        return player.is_version(self)

    def try_out(self, player: "Player", state: Any) -> None:
        try:
            if state is not None and self.game.moves(state):
                player.decide(state, 0)
        except ExpertError as error:
            if self.game.has_hidden_information:
                error.message = without_position(error.message)
            raise

    def check(self) -> tuple[Program, list[Diagnostic]]:
        return check([self.options.read(self.path)], host_of(self.game), self.options)


def without_position(message: str) -> str:
    """A position holds what every player has."""
    return re.sub(r"\n *in the position .*", "", message)


def _saved_text(path: Path, limits: Limits) -> str | None:
    try:
        return read_text(path, limits)
    except FileError:
        return None


class Player(Version):
    def __init__(self, name: str, agent: Agent, lock: "Lock | None" = None) -> None:
        super().__init__(name, [stage.program for stage in agent.rule_stages], lock)
        self.agent = agent
        self.is_open = False

    def is_version(self, rules: Rules) -> bool:
        is_same_file = bool(self.programs) and self.programs[0].own[-1].path == rules.path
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
