"""The agent that is being tuned, with any values for its globals."""

from typing import Any

from msgspec import structs

from expert.games.game import Game
from expert.lab.arena.entrants import Entrant
from expert.language.directives.tunables import Values, tunables_in, with_values
from expert.language.options import LoadOptions
from expert.play.agent import Agent
from expert.play.loading import plan_agent
from expert.play.rule_stage.rules import RuleStage
from expert.play.spec import StageSpec, agent_words, parse_agent
from expert.support.errors import CheckError, UsageError
from expert.support.reading.files import is_yaml


class Subject:
    def __init__(
        self, game: Game[Any], words: str, options: LoadOptions, from_zero: bool = False
    ) -> None:
        self.game, self._options = game, options
        self.original = Entrant(words, words, agent := plan_agent(game, words, options))
        if not isinstance(stage := agent.stages[0][1], RuleStage):
            raise UsageError(
                f"tune needs an agent that begins with a rule file, and {words} does not"
            )
        self.program, self.source = stage.program, stage.program.own[-1]
        self.tunables, faults = tunables_in(self.source)
        if faults:
            raise CheckError.of([structs.replace(each, severity="error") for each in faults])
        if not self.tunables:
            message = "nothing is marked for tuning; add a line such as  ; tune: centre 0 20"
            raise UsageError(message, file=self.source.name)
        self.start: Values = {t.name: t.nearest(0) if from_zero else t.value for t in self.tunables}
        first, *rest = parse_agent(words)
        # Values that the words set are in the source already, and must not override later ones.
        self._words = agent_words([first if is_yaml(first.name) else StageSpec(first.name), *rest])

    @property
    def values(self) -> Values:
        return {each.name: each.value for each in self.tunables}

    def agent_with(self, values: Values) -> Agent:
        assert self.source.path
        options = self._options.with_buffers({self.source.path: with_values(self.source, values)})
        return plan_agent(self.game, self._words, options)

    def with_values(self, values: Values) -> Entrant:
        return Entrant(self._words, self._words, self.agent_with(values))
