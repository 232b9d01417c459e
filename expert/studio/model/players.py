"""Agents that remember which version of the rules they are, and their recorded decisions."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

from expert.games.game import Game
from expert.language.options import LoadOptions
from expert.language.tree import Source
from expert.play.agent import Agent
from expert.play.decision import Explanation
from expert.play.loading import plan_agent
from expert.play.record import Record
from expert.support.errors import FileError


class Rules(NamedTuple):
    """A rule file as it is at one moment. Its options hold any unsaved text."""

    game: Game[Any]
    path: Path
    options: LoadOptions

    def load(self) -> "Player":
        return Player(self.path.name, plan_agent(self.game, self.path, self.options))


class Player:
    """An agent that several threads may use in turn."""

    def __init__(self, name: str, agent: Agent, lock: "Lock | None" = None) -> None:
        self.name = name
        self.agent = agent
        self.is_open = False
        self._lock = lock or Lock()
        self._retired = False

    @cached_property
    def sources(self) -> dict[str, Source]:
        """The text that it was loaded from, by the file names that firings use."""
        programs = (stage.program for stage in self.agent.rule_stages)
        return {source.name: source for program in programs for source in program.sources}

    def matches(self, options: LoadOptions) -> bool:
        """Whether loading its files with these options would give the same rules."""
        programs = [stage.program for stage in self.agent.rule_stages]
        # Shipped libraries never change, and are most of the files.
        sources = (s for p in programs for s in p.sources if s in p.own or not s.shipped)
        try:
            return all(options.read(each.path).text == each.text for each in sources if each.path)
        except FileError:
            return False

    def is_version(self, rules: Rules) -> bool:
        stages = self.agent.rule_stages
        is_same_file = bool(stages) and stages[0].program.own[-1].path == rules.path
        return is_same_file and self.matches(rules.options)

    def open(self) -> None:
        with self.using() as agent:
            agent.open()
        self.is_open = True

    def decide(self, state: Any, seed: int) -> "Analysis":
        with self.using() as agent:
            return Analysis(self, agent.record(state, seed))

    def close(self) -> None:
        """End its worker. A later use starts another."""
        if self._lock.acquire(blocking=False):
            self.agent.close()
            self._lock.release()

    def retire(self) -> None:
        """End its worker, now and after each later use. Its decisions can still be explained."""
        self._retired = True
        self.close()

    @contextmanager
    def using(self) -> Iterator[Agent]:
        with self._lock:
            try:
                yield self.agent
            finally:
                if self._retired:
                    self.agent.close()


class Analysis:
    """The record of one decision, and the explanations that have been made from it so far."""

    def __init__(self, player: Player, record: Record) -> None:
        self.player = player
        self.record = record
        self.explanations: dict[str | None, Explanation] = {}  # By the move that was asked about.

    def explain(self, why_not: str | None) -> Explanation:
        if not self.player.agent.rule_stages:  # This need not wait for a search in progress.
            return self.record.explain(why_not)
        with self.player.using():
            return self.record.explain(why_not)

    def excerpt(self, file: str, rule: str) -> list[tuple[int, str]]:
        """Return the numbered lines of a rule, as they were when the decision was made."""
        for stage in self.player.agent.rule_stages:
            for node in (each.node for each in stage.program.rules if each.name == rule):
                if node.source.name == file:
                    lines = node.source.text[node.start : node.end].split("\n")
                    return list(enumerate(lines, node.line))
        return []
