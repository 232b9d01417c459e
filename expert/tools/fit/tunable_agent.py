"""An agent with any values for its globals, and a linear model of its priorities.

Priorities are linear in the globals for the usual `(prefer ?move (* ?count ?*weight*))`. A few runs
then predict them for any values, and a fit needs no more.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs

from expert.games.game import Game, History
from expert.language.options import LoadOptions
from expert.language.program import Program
from expert.language.tunables import Tunable, Values, tunables_in, with_values
from expert.language.verbs import WEIGHING
from expert.play.agent import Agent
from expert.play.agent_spec import StageSpec, agent_words, parse_agent
from expert.play.load_agent import plan_agent
from expert.play.rule_stage import RuleStage, why_no_search
from expert.process.jobs import share
from expert.process.workers import GRACE_SECONDS
from expert.support.edited_text import encode_edit
from expert.support.errors import CheckError, UsageError
from expert.support.files import failing_as, same_file
from expert.tools.fit.choices import Floats, Priorities, rank, totals
from expert.tools.fit.self_play import SelfPlay, explored

_MOST_MISPREDICTED = 0.02
_TRIAL_GAMES = 40
_TRIAL_POSITIONS = 150
_Group = list[tuple[Tunable, set[str] | None]]  # Each global, with the rules that use it.


class TunableAgent:
    def __init__(
        self, game: Game[Any], spec: str, load_options: LoadOptions, from_zero: bool = False
    ) -> None:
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
        self.program = stage.program
        self.source = stage.program.user_sources[-1]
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
        first, *rest = parse_agent(spec)
        # Values that the spec sets are in the source already, and must not override later ones.
        others = {name: text for name, text in first.options.items() if name not in self.start}
        self._stages = [StageSpec(first.name, others), *rest]

    @property
    def values(self) -> Values:
        return {each.name: each.value for each in self.tunables}

    @property
    def starting_tunables(self) -> list[Tunable]:
        return [each._replace(value=self.start[each.name]) for each in self.tunables]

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

    def is_in(self, path: Path) -> bool:
        return bool(self.source.path and same_file(self.source.path, path))

    def tuned_copy(self, values: Values) -> bytes:
        """The copy has the encoding and the line ends of the original."""
        return encode_edit(self._content, with_values(self.source, values))

    def judges_positions(self) -> bool:
        """Whether the weights add up to a value of the position after a move, in a game for two."""
        game = self.game
        program = self.program
        if len(game.players) != 2 or game.has_hidden_information or game.is_cooperative:
            return False
        ahead = program.look_ahead.relations if program.look_ahead else {}
        users = [rule for each in self.tunables for rule in _users_of(program, each)]
        looks_ahead = (any(use.relation in ahead for use in rule.patterns) for rule in users)
        return not program.memory and bool(users) and all(looks_ahead)


class _Step(NamedTuple):
    """How far a probe moves one global. Without `rules`, any rule may show the change."""

    column: int
    size: float
    rules: set[str] | None


class LinearModel:
    """The agent with some values, and probes: copies in each of which a few globals are moved."""

    def __init__(self, tunable: TunableAgent, values: Values) -> None:
        self.agent = tunable.with_values(values)
        self.names = [each.name for each in tunable.tunables]
        self.values = np.array([values[name] for name in self.names], float)
        self._probes: list[tuple[Agent, list[_Step]]] = []
        for group in _separable(tunable.program, tunable.tunables):
            far = {each.name: _far_end(each, values[each.name]) for each, _ in group}
            steps = [
                _Step(self.names.index(each.name), far[each.name] - values[each.name], rules)
                for each, rules in group
            ]
            self._probes.append((tunable.with_values({**values, **far}), steps))
        self.timeout = (len(self._probes) + 2) * self.agent.timeout + GRACE_SECONDS

    def priorities(self, state: Any, history: History) -> Priorities:
        return rank(self.agent, state, history).priorities

    def slopes(
        self, state: Any, history: History, first: Priorities, only: str | None = None
    ) -> Floats:
        """For each move of `first`, or just one, how its priority grows with each global."""
        moves = [only] if only else list(first)
        slopes = np.zeros((len(moves), len(self.names)))
        for agent, steps in self._probes:
            moved = rank(agent, state, history, moves if only else None).priorities
            for row, move in enumerate(moves):
                if move not in moved:
                    continue
                for step in steps:
                    change = _part(moved[move], step.rules) - _part(first[move], step.rules)
                    slopes[row, step.column] = change / step.size
        return slopes


class ModelExplorer:
    """What the players that explore with a model have in common."""

    def __init__(self, model: LinearModel) -> None:
        self.model = model
        self.game = model.agent.game
        self.timeout = model.timeout


def _far_end(tunable: Tunable, value: float) -> float:
    return max(tunable.low, tunable.high, key=lambda end: abs(end - value))


def _part(parts: Mapping[str, float], rules: set[str] | None) -> float:
    return sum(parts.values() if rules is None else (parts.get(rule, 0) for rule in rules))


class _Predictor(ModelExplorer):
    """Its note says whether the model foresaw the priorities for other values."""

    def __init__(self, model: LinearModel, tunable: TunableAgent, values: Values) -> None:
        super().__init__(model)
        self._other = tunable.with_values(values)
        self._change = np.array(list(values.values())) - model.values
        self._rounds = "round" in tunable.program.called

    def move(self, state: Any, history: History, rng: Random, setting: None) -> tuple[str, bool]:
        first = self.model.priorities(state, history)
        at_first = totals(first)
        actual = totals(rank(self._other, state, history).priorities)
        slopes = self.model.slopes(state, history, first)
        errors = slopes @ self._change + [at_first[move] - actual.get(move, 0) for move in at_first]
        allowed = 1e-6 * np.abs(slopes) @ np.abs(self._change) + 1e-9
        if self._rounds:  # That costs up to half a unit of each weight.
            allowed += 2 * np.abs(slopes).sum(axis=1) + 1
        is_right = at_first.keys() == actual.keys() and bool((np.abs(errors) <= allowed).all())
        return explored(at_first, history, rng), is_right


def linear_model(tunable: TunableAgent, play: SelfPlay, until: float) -> LinearModel | None:
    """Return None if a trial with random values shows that the priorities are not linear."""
    model = LinearModel(tunable, tunable.start)
    rng = Random(0)
    values = {t.name: t.nearest(rng.uniform(t.low, t.high)) for t in tunable.tunables}
    predictor = share(_Predictor(model, tunable, values))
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


def _users_of(program: Program, tunable: Tunable) -> dict[Any, set[str]]:
    """Each rule that uses the global, with all the words in it and in the functions it calls."""
    words = (
        (rule, {node.text for each in program.reach(rule) for node in each.node.walk()})
        for rule in program.rules
    )
    return {
        rule: rule_words for rule, rule_words in words if f"?*{tunable.global_name}*" in rule_words
    }


def _separable(program: Program, tunables: Sequence[Tunable]) -> list[_Group]:
    """Globals that no rule shares can be moved in one run, since each vote names its rule."""
    groups: list[_Group] = []
    for tunable in tunables:
        users = _users_of(program, tunable)
        names = {rule.name for rule in users}
        if not users or any(
            rule.asserts or WEIGHING.isdisjoint(rule_words) for rule, rule_words in users.items()
        ):
            groups.append([(tunable, None)])  # It may reach the priorities through any rule.
            continue
        fits = (g for g in groups if all(other and other.isdisjoint(names) for _, other in g))
        if group := next(fits, None):
            group.append((tunable, names))
        else:
            groups.append([(tunable, names)])
    return groups
