"""Collect the illegal moves that an agent's rules chose. Such a choice is ignored in play."""

import re
from typing import Any

from expert.bridge.decision import Decision
from expert.games.game import History
from expert.play.agent import Agent

# This is how `Vote.ignored` begins.
_IGNORED = re.compile(r"(?:the rule (\S+)|a rule) (?:chose|preferred) ")


class IllegalChoices:
    def __init__(self) -> None:
        self.by_rule: dict[str, str] = {}
        self._seen: set[str] = set()

    def note(
        self, agent: Agent, state: Any, seed: int, history: History, decision: Decision
    ) -> None:
        warnings = [each for each in decision.warnings if each not in self._seen]
        self._seen.update(warnings)
        # Only a recorded decision can name a rule that wrote to the `chosen` slot.
        if any(each.startswith("a rule ") for each in warnings):
            warnings = agent.record(state, seed, history).decision.warnings
        for found in filter(None, map(_IGNORED.match, warnings)):
            where = f"in {decision.position}, {found.string}"
            self.by_rule.setdefault(found[1] or "", where)
