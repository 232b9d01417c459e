"""The agent that is being tuned, with any values for its globals, and its tuned copy."""

from pathlib import Path
from typing import Any

from msgspec import structs

from expert.games.game import Game
from expert.lab.entrants import Entrant
from expert.language.options import LoadOptions
from expert.language.tunables import Values, tunables_in, with_values
from expert.play.agent import Agent
from expert.play.agent_spec import StageSpec, agent_words, parse_agent
from expert.play.load_agent import plan_agent
from expert.play.rule_stage import RuleStage
from expert.support.edited_text import encode_edit
from expert.support.errors import CheckError, UsageError
from expert.support.files import failing_as, is_yaml, same_file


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
        assert self.source.path
        with failing_as(self.source.name, "read"):
            self._content = self.source.path.read_bytes()  # The file may be gone by the end.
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

    def is_in(self, path: Path) -> bool:
        return bool(self.source.path and same_file(self.source.path, path))

    def tuned_copy(self, values: Values) -> bytes:
        """The copy has the encoding and the line ends of the original."""
        return encode_edit(self._content, with_values(self.source, values))
