"""Agents that remember which version of the rules they are."""

from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

from expert.bridge.checking import check
from expert.games.game import Game, History
from expert.language.options import LoadOptions
from expert.language.program import Program
from expert.play.agent import Agent
from expert.play.loading import plan_agent
from expert.play.rule_stage.rules import host_of
from expert.studio.model.versions import Analysis, Version
from expert.support.diagnostics import Diagnostic


class Rules(NamedTuple):
    """A rule file as it is at one moment. Its options hold any unsaved text."""

    game: Game[Any]
    path: Path
    options: LoadOptions

    def load(self) -> "Player":
        return Player(self.path.name, plan_agent(self.game, self.path, self.options))

    def is_loaded_in(self, player: "Player") -> bool:
        return player.is_version(self)

    def try_out(self, player: "Player", state: Any) -> None:
        if self.game.moves(state):
            player.decide(state, 0)

    def check(self) -> tuple[Program, list[Diagnostic]]:
        return check([self.options.read(self.path)], host_of(self.game), self.options)


class Player(Version):
    def __init__(self, name: str, agent: Agent, lock: "Lock | None" = None) -> None:
        super().__init__(name, [stage.program for stage in agent.rule_stages], lock)
        self.agent = agent
        self.is_open = False

    def is_version(self, rules: Rules) -> bool:
        is_same_file = bool(self.programs) and self.programs[0].own[-1].path == rules.path
        return is_same_file and self.matches(rules.options)

    def open(self) -> None:
        with self.using():
            self.agent.open()
        self.is_open = True

    def decide(self, state: Any, seed: int, history: History = ()) -> Analysis:
        with self.using():
            return Analysis(self, self.agent.record(state, seed, history))

    def _end_worker(self) -> None:
        self.agent.close()
