"""Suggest: collect examples, fit new rules to them, and test the rule file by running it."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from random import Random
from typing import Any, Literal

from msgspec import Struct, field

from expert.games.game import Game
from expert.language.options import LoadOptions
from expert.language.verbs import WEIGHING
from expert.play.advisors import require_classic
from expert.play.agent import Agent
from expert.play.load_agent import plan_agent
from expert.play.rule_stage import why_no_search
from expert.support.errors import UsageError
from expert.support.long_work import Progress, no_progress
from expert.tools.fit.base_program import BaseProgram, includes
from expert.tools.fit.budget import Workers
from expert.tools.fit.choices import rank
from expert.tools.fit.examples import Example, Labeller, Unlabelled, collect, from_games
from expert.tools.fit.judge import Judge, solver_judges
from expert.tools.fit.position_values import descriptions_in
from expert.tools.fit.positions import all_positions
from expert.tools.fit.rule_text import Rule, as_source
from expert.tools.fit.rules_from_labels import FEW_POSITIONS, AmbiguousPair, RulesFromLabels
from expert.tools.fit.rules_from_self_play import LEARNED_BY, RulesFromSelfPlay
from expert.tools.fit.self_play import FEWEST_GAMES, SelfPlay
from expert.tools.fit.trial import (
    FitOptions,
    FitReport,
    GameTrial,
    SearchTest,
    load_opponent,
    open_workers,
)
from expert.tools.statistics import Z_95
from expert.tools.strategy_tree import never_loses

_MAX_RULES = 8
_MAX_REPAIRS = 4
_MOST_MOVES_AHEAD = 10  # With more moves in a position, look-ahead is used only on request.
_SECONDS_PER_POSITION = 1.0
_OPENING = 2  # Without it, agents that make no random choice would repeat the same two games.
# The shares of the time by which choosing a method, labelling and measuring must end.
_CHOSEN_BY = 0.1
_LABEL_UNTIL = 0.35
_MEASURE_UNTIL = 0.88
_SEARCH_TESTED_BY = 0.97
_MOST_POSITIONS = 60
_SEARCH_SHARE_OF_LIMIT = 0.25  # Of the time limit, for an average move. Some take far longer.


class SuggestOptions(FitOptions, frozen=True, kw_only=True):
    samples: int = 6000
    games: int = 200
    method: Literal["labels", "self-play"] | None = None
    max_rules: int | None = None
    verb: Literal["choose", "prefer"] | None = None
    look_ahead: bool | None = None

    @property
    def needs_labels(self) -> bool:
        return bool(self.teacher) or self.verb == "choose" or self.look_ahead is False


class Accuracy(Struct, frozen=True):
    """How well an agent plays. A position is optimal only if all of its tied moves are."""

    positions: int = 0
    optimal: int = 0
    never_loses: bool | None = None


class SuggestedRule(Struct, frozen=True):
    name: str
    comment: str
    decides: int


class Suggestion(FitReport, kw_only=True):
    """The suggested rules and their accuracy. For a sample, that is on held-out positions."""

    text: str = ""
    libraries: Sequence[str] = ()  # Those that the rules need.
    body: str = ""  # The rules alone, without the includes.
    rules: list[SuggestedRule] = field(default_factory=list)
    tries_search: bool = False
    positions: int | None = None  # Those of the line `; search:`, if the rules got one.
    compared: int = 0  # The positions in which `decides` was counted.
    exhaustive: bool = False
    sampled: bool = True
    learned_from: int = 0
    before: Accuracy | None = None
    after: Accuracy = Accuracy()
    worse: int | None = None
    twins: AmbiguousPair | None = None
    too_late: list[str] = field(default_factory=list)  # These rules derive their facts too late.

    @property
    def has_result(self) -> bool:
        return not self.too_short and (bool(self.rules) or not self.is_partial)

    def search_sentences(self) -> list[str]:
        if not self.search:
            return ["No time was left to try a search."] if self.tries_search else []
        verdict = "That is no clear gain, so the rules do not search."
        if self.positions:
            verdict = f"So the rules have the line  ; search: {self.positions}"
        return [self.search.sentence(), verdict]

    def addition(self, already_included: Collection[str]) -> str:
        """The same rules, ready to paste into the rule base itself."""
        missing = [name for name in self.libraries if name not in already_included]
        return (includes(missing) + self.body).lstrip("\n")


def run(
    game: Game[Any],
    agent: Agent | None,
    out: Path,
    load_options: LoadOptions,
    options: SuggestOptions,
    progress: Progress = no_progress,
    on_found: Callable[[Suggestion], object] = lambda found: None,
) -> Suggestion:
    """Find rules that add to `agent`. This writes nothing, but includes are relative to `out`.

    `on_found` gets the rules before the closing matches, so that an error there cannot lose them,
    and again if they get a search.
    After Ctrl-C it returns the best so far. An exception from `progress` cancels it, workers too.
    """
    require_classic("suggest", game)
    if options.method == "self-play" and options.needs_labels:
        raise UsageError("--teacher, --verb choose and --no-look-ahead need --method labels")
    with open_workers(options, load_options, progress) as workers:
        return _Suggester(game, agent, out, load_options, options, workers).suggest(on_found)


class _Suggester:
    def __init__(
        self,
        game: Game[Any],
        agent: Agent | None,
        out: Path,
        load_options: LoadOptions,
        options: SuggestOptions,
        workers: Workers,
    ) -> None:
        self._game = game
        self._original = agent
        self._agent = agent
        if agent and agent.has_leeway:
            self._agent = plan_agent(game, agent.name, load_options._replace(draws=False))
        self._out = out
        self._load_options = load_options
        self._options = options
        self._workers = workers
        self._budget = workers.budget
        self._teacher = None
        if options.teacher:
            self._teacher = plan_agent(
                game, options.teacher, load_options._replace(draws=False), options.seed
            )

    def suggest(self, on_found: Callable[[Suggestion], object]) -> Suggestion:
        options = self._options
        with self._budget.stopping_on_ctrl_c():
            method = options.method or ("labels" if self._has_labels() else "self-play")
            report = Suggestion(method=method)
            states = None
            if method == "labels":
                states = all_positions(self._game, progress=self._budget.tick)
            report.sampled = states is None
            is_tested = bool(options.games and (report.sampled or options.against))
            opponent = self._opponent() if is_tested or options.plot else None
            trial = GameTrial(self._game, opponent, _OPENING, options, self._workers, report)
            if method == "labels":
                base = self._base()
                self._by_labels(base, states, report)
            else:
                base = self._base("turns")
                self._by_self_play(base, trial, report)
        report.interrupted = report.is_partial = self._budget.stopped()
        on_found(report)
        if is_tested and not (report.interrupted or report.too_short):
            try:
                self._test(base, trial, report, on_found)
            except KeyboardInterrupt:
                report.interrupted = True
        return report

    def _test(
        self,
        base: BaseProgram,
        trial: GameTrial,
        report: Suggestion,
        on_found: Callable[[Suggestion], object],
    ) -> None:
        """The match against the opponent is without a new search, which would take its time."""

        def with_search(positions: int) -> str:
            return f"{base.header}; search: {positions}\n{report.body}"

        plain = base.agent_for(report.text)
        is_value = report.method == "self-play" and bool(report.rules)
        report.tries_search = (
            is_value and base.program.search == 1 and not why_no_search(self._game)
        )
        if report.tries_search:
            trial.test_search(lambda n: base.agent_for(with_search(n)), _SEARCH_TESTED_BY)
            report.positions = _positions_to_search(report.search, base.options.limits.seconds)
        if report.positions:
            report.text = with_search(report.positions)
            on_found(report)
        trial.test(plain)

    def _has_labels(self) -> bool:
        """A strategy that already weighs later positions errs too seldom for labels to teach it."""
        if self._options.needs_labels:
            return True
        if not solver_judges(self._game, self._budget.deadline(_CHOSEN_BY)):
            return False
        programs = [stage.program for stage in self._agent.rule_stages] if self._agent else []
        weighs_positions = any(each.look_ahead and each.called & WEIGHING for each in programs)
        return not weighs_positions or bool(all_positions(self._game))

    def _opponent(self) -> Agent | None:
        if self._agent and not self._options.against:
            return self._agent
        spec = self._options.against or self._game.default_agent
        return load_opponent(self._game, spec, self._load_options)

    def _base(self, *more_libraries: str) -> BaseProgram:
        options = self._load_options._replace(draws=False)
        return BaseProgram(self._game, self._original, self._out, options, more_libraries)

    def _most_rules(self, base: BaseProgram) -> int:
        return self._options.max_rules or (_MAX_REPAIRS if base.has_choices else _MAX_RULES)

    def _by_self_play(self, base: BaseProgram, trial: GameTrial, report: Suggestion) -> None:
        fit = RulesFromSelfPlay(base, self._most_rules(base))
        play = SelfPlay(self._workers, self._options.seed, last_share=LEARNED_BY + 0.03)
        rules = fit.fit(play, trial)
        _add_rules(report, base, rules, fit.decides, fit.compared, "Matters in")
        report.played = len(fit.episodes)
        report.learned_from = len(descriptions_in(fit.episodes))
        report.too_late = base.too_late(fit.top_salience)
        report.too_short = report.played < FEWEST_GAMES

    def _by_labels(self, base: BaseProgram, states: list[Any] | None, report: Suggestion) -> None:
        options = self._options
        examples = self._collect(base, states)
        training = [each for each in examples if not each.held_out]
        report.exhaustive = states is not None and len(examples) == len(states)
        report.learned_from = len(training)
        # In a small game the aim is a proof, and only `choose` can promise one.
        usual_verb = "prefer" if report.sampled and base.gives_priorities else "choose"
        fit = RulesFromLabels(base, self._agent, self._budget)
        rules = fit.fit(
            training,
            self._most_rules(base),
            prefers=(options.verb or usual_verb) == "prefer",
            looks_ahead=self._looks_ahead(base, is_large=report.sampled),
            exact=not report.sampled,
            seed=options.seed,
        )
        self._measure(base, rules, fit, [e for e in examples if e.held_out] or examples, report)
        report.too_late = base.too_late(fit.top_salience)
        # Some rule fits any handful of positions, so it counts only if a handful was asked for.
        fewest = min(FEW_POSITIONS, options.samples) if rules else FEW_POSITIONS
        report.too_short = len(examples) < fewest and not report.exhaustive

    def _collect(self, base: BaseProgram, states: list[Any] | None) -> list[Example]:
        budget = self._budget
        seed = self._options.seed
        if states is None:
            seconds = min(_SECONDS_PER_POSITION, budget.seconds / 20)
            judge = Judge.of(self._game, self._teacher, seconds)
            # A strategy that weighs moves is already good, and errs in its own games' positions.
            pick = self._agent.pick if self._agent and base.gives_priorities else None
            positions = from_games(judge, seed, pick)
            most = self._options.samples
        else:
            judge = Judge.of(self._game, self._teacher, None)
            # They are shuffled, so that any first part of them is a fair sample.
            positions = map(Unlabelled, Random(seed).sample(states, len(states)))
            most = len(states)
        # The solver keeps to its own time limit and uses every core, so it stays in this process.
        workers = self._workers if self._teacher else None
        games = ([position] for position in positions)
        deadline = budget.deadline(_LABEL_UNTIL)
        examples = []
        for example in collect(Labeller(judge), games, deadline, workers, _LABEL_UNTIL):
            examples.append(example)
            if budget.is_past(1) or len(examples) >= most:
                break
        if not examples and not budget.is_past(_LABEL_UNTIL):
            raise UsageError(
                f"the solver reaches no position of {self._game.name}; give a --teacher"
            )
        return examples

    def _looks_ahead(self, base: BaseProgram, is_large: bool) -> bool:
        if self._options.look_ahead is not None:
            return self._options.look_ahead
        is_narrow = len(self._game.moves(self._game.start())) <= _MOST_MOVES_AHEAD
        return bool(base.program.look_ahead) or (is_large and is_narrow)

    def _measure(
        self,
        base: BaseProgram,
        rules: Sequence[Rule],
        fit: RulesFromLabels,
        examples: Sequence[Example],
        report: Suggestion,
    ) -> None:
        """Run the new rule file, so that the figures are those of the file and not of the fit."""
        old = []
        new = []
        decided: Counter[str] = Counter()
        with base.agent_for(as_source(base.header, rules)) as agent:
            for each in examples:
                ranking = rank(agent, each.state, moves=list(each.values))
                decided.update(ranking.voters)
                new.append(ranking.best)
                old.append(fit.before(each).best)
                is_late = self._budget.is_past(_MEASURE_UNTIL) and not self._budget.stopped()
                if is_late and not report.exhaustive:
                    break
        _add_rules(report, base, rules, decided, len(new))
        report.after = self._accuracy(examples, new, report.exhaustive)
        if self._agent:
            report.before = self._accuracy(examples, old, report.exhaustive)
            report.worse = sum(
                each.worst_regret(now) > each.worst_regret(before)
                for each, now, before in zip(examples, new, old)
            )
        if report.after.optimal < report.after.positions:
            report.twins = fit.ambiguous_pair()

    def _accuracy(
        self, examples: Sequence[Example], plays: Sequence[Sequence[str]], exhaustive: bool
    ) -> Accuracy:
        optimal = sum(not each.worst_regret(moves) for each, moves in zip(examples, plays))
        if not exhaustive:
            return Accuracy(len(plays), optimal)
        by_position = {self._game.format(each.state): moves for each, moves in zip(examples, plays)}
        return Accuracy(len(plays), optimal, never_loses(self._game, by_position))


def _positions_to_search(test: SearchTest | None, limit_seconds: float) -> int | None:
    """None unless the search won by more than a standard error, since few games are played."""
    if not test or test.score.score - (test.score.score - test.score.low) / Z_95 <= 0.5:
        return None
    in_time = test.positions * _SEARCH_SHARE_OF_LIMIT * limit_seconds / test.seconds_per_move
    return max(test.positions, min(_MOST_POSITIONS, int(round(in_time, -1))))


def _add_rules(
    report: Suggestion,
    base: BaseProgram,
    rules: Sequence[Rule],
    decided: Mapping[str, int],
    out_of: int,
    measure: str = "",
) -> None:
    report.body = as_source("", rules, decided, out_of, measure)
    report.text = base.header + report.body
    report.libraries = base.libraries
    report.rules = [SuggestedRule(rule.name, rule.sentence, decided[rule.name]) for rule in rules]
    report.compared = out_of
