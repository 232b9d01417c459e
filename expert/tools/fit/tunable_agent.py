"""A game's agent with any values for its globals, and the linear model of its priorities."""

from collections.abc import Sequence
from random import Random
from typing import Any

import numpy as np

from expert.games.game import Game, History
from expert.language.options import LoadOptions
from expert.language.tunables import Values, with_values
from expert.play.agent import Agent
from expert.play.agent_spec import StageSpec, agent_words, parse_agent
from expert.play.load_agent import plan_agent
from expert.play.rule_stage import RuleStage, why_no_search
from expert.process.jobs import share
from expert.process.workers import GRACE_SECONDS
from expert.support.errors import UsageError
from expert.tools.fit.choices import Floats, Priorities, rank, totals
from expert.tools.fit.self_play import SelfPlay, explores
from expert.tools.fit.tunable_rules import LinearModel, TunableRules, users_of

_MOST_MISPREDICTED = 0.02
_TRIAL_GAMES = 40
_TRIAL_POSITIONS = 150


class TunableAgent(TunableRules):
    def __init__(
        self,
        game: Game[Any],
        spec: str,
        load_options: LoadOptions,
        from_zero: bool = False,
        keeps_search: bool = False,
    ) -> None:
        """A search would leave time for few games, so it is left out unless `keeps_search`."""
        self.game = game
        self.load_options = load_options
        self.original = plan_agent(game, spec, load_options)
        # Under a margin or a temperature, a fit would gain just by making all the weights larger.
        self.has_leeway = self.original.has_leeway
        self.fit_options = load_options._replace(draws=False)
        if self.has_leeway:
            self.original = plan_agent(game, spec, self.fit_options)
        _, stage = self.original.stages[0]
        if not isinstance(stage, RuleStage):
            raise UsageError(
                f"tune needs an agent that begins with a rule file, and {spec} does not"
            )
        super().__init__(stage.program, stage.program.user_sources[-1:], from_zero)
        first, *rest = parse_agent(spec)
        # Values that the spec sets are in the source already, and must not override later ones.
        others = {name: text for name, text in first.options.items() if name not in self.start}
        self.drops_search = self.program.search > 1 and self.can_search and not keeps_search
        others |= {"search": "1"} if self.drops_search else {}
        self._stages = [StageSpec(first.name, others), *rest]
        if self.drops_search:
            self.original = self.with_values(self.values)

    @property
    def can_search(self) -> bool:
        """Whether `with_values` can be given a number of positions."""
        is_refused = self.program.listeners or why_no_search(self.game)
        return not is_refused and "search" not in self.start

    def with_values(self, values: Values, search: int | None = None) -> Agent:
        assert self.source.path
        first, *rest = self._stages
        options = {**first.options, "search": str(search)} if search else first.options
        spec = agent_words([StageSpec(first.name, options), *rest])
        buffers = {self.source.path: with_values(self.source, values)}
        return plan_agent(self.game, spec, self.fit_options.with_buffers(buffers))

    def judges_positions(self) -> bool:
        """Whether the weights add up to a value of the position after a move, in a game for two."""
        game = self.game
        program = self.program
        if len(game.players) != 2 or game.has_hidden_information or game.is_cooperative:
            return False
        ahead = program.look_ahead.relations if program.look_ahead else {}
        users = [rule for each in self.tunables for rule in users_of(program, each)]
        looks_ahead = (any(use.relation in ahead for use in rule.patterns) for rule in users)
        return not program.memory and bool(users) and all(looks_ahead)


class AgentModel(LinearModel[Agent]):
    def __init__(self, tunable: TunableAgent, values: Values) -> None:
        super().__init__(tunable, values, tunable.with_values)
        self.agent = tunable.with_values(values)
        self.timeout = (len(self.probes) + 2) * self.agent.timeout + GRACE_SECONDS

    def priorities(self, state: Any, history: History) -> Priorities:
        return rank(self.agent, state, history).priorities

    def slopes(
        self, state: Any, history: History, first: Priorities, only: Sequence[str] | None = None
    ) -> Floats:
        """Those of each move of `first`, or of just some."""
        wanted = {move: first[move] for move in only} if only else first
        return self.measure(wanted, lambda agent: rank(agent, state, history, only).priorities)


class ModelExplorer:
    """What the players that explore with a model have in common."""

    def __init__(self, model: AgentModel) -> None:
        self.model = model
        self.game = model.agent.game
        self.timeout = model.timeout


class _Predictor(ModelExplorer):
    """Its note says whether the model foresaw the priorities for other values."""

    def __init__(self, model: AgentModel, tunable: TunableAgent, values: Values) -> None:
        super().__init__(model)
        self._other = tunable.with_values(values)
        self._values = values

    def move(self, state: Any, history: History, rng: Random, setting: None) -> tuple[str, bool]:
        first = self.model.priorities(state, history)
        actual = rank(self._other, state, history).priorities
        slopes = self.model.slopes(state, history, first)
        is_right = self.model.foresees(first, slopes, self._values, actual)
        scores = totals(first)
        top = max(scores.values())
        is_random = explores(history, rng)
        return rng.choice([move for move in scores if is_random or scores[move] == top]), is_right


def linear_model(tunable: TunableAgent, play: SelfPlay, until: float) -> AgentModel | None:
    """Return None if a trial with random values shows that the priorities are not linear."""
    model = AgentModel(tunable, tunable.start)
    predictor = share(_Predictor(model, tunable, tunable.random_values(Random(0))))
    notes: list[bool] = []
    width = play.workers.executor.width
    for number in range(0, _TRIAL_GAMES, width):
        games = play.round(
            predictor, f"linear {number}", until if notes else play.last_share, width
        )
        notes += [note for each in games for note in each.notes]
        if len(notes) >= _TRIAL_POSITIONS or not games:
            break
    return model if notes and np.mean(notes) >= 1 - _MOST_MISPREDICTED else None
