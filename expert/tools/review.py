"""Review an agent's games or a bridge's log: what each rule did, and which moves lost."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct, field, structs

from expert.explain.blame import Blame, blame, deciding_rules, picked_at_random
from expert.explain.record import Record
from expert.games.game import Game, History
from expert.language.options import LoadOptions
from expert.language.program import Program
from expert.language.usage import Construct
from expert.log.reader import DecisionLog
from expert.play.advisors import load_oracle
from expert.play.agent import Agent
from expert.play.load_agent import plan_agent
from expert.play.mapping.whole_game import WholeGameEncoding
from expert.process.jobs import Executor, Job, run_jobs, set_deadline, share
from expert.process.workers import GRACE_SECONDS, WorkerDied
from expert.support.errors import CheckError, MoveError, RuleError
from expert.support.long_work import Progress, no_progress
from expert.support.python_files import reporting_user_code_errors
from expert.support.text import count, on_one_line
from expert.tools.entrants import Entrant, error_line
from expert.tools.fallback import fallback_warning, silence_error
from expert.tools.fit.judge import JUDGE_MB, JUDGING_SECONDS
from expert.tools.match import MatchSettings, play_match
from expert.tools.mistakes import Mistake
from expert.tools.review_report import Review, RuleReport, WorstGame
from expert.tools.saved_games import AgentGame, GameRecord, move_numbers
from expert.tools.statistics import Estimate, MeanScore
from expert.tools.turning_points import MistakeFinder

RuleId = tuple[str, str, str]  # The file, the module and the name.

_WORST_GAMES = 5
_MOST_WARNINGS = 3  # Of each kind.
_finders: dict[str, MistakeFinder] = {}  # In a worker, all agents share the solver and its table.


def run(
    entrant: Entrant,
    settings: MatchSettings,
    *,
    opponents: Sequence[Entrant] = (),
    games: Sequence[AgentGame] | None = None,
    worth: LoadOptions | None = None,
    on_game: Callable[[GameRecord], object] = lambda record: None,
    progress: Progress = no_progress,
) -> Review:
    """Review the `games`, or else play a match against the `opponents` and review that.

    With `worth`, the agent is loaded in that way without each of its rules, to play the match
    again. Once the match is over, Ctrl-C gives what has been reviewed. `progress` counts each
    game that is played or reviewed, and cancels the run by raising.
    """
    agent = entrant.agent
    assert agent
    if agent.game.is_classic:
        load_oracle(agent.game)  # If its extra is missing, say so before the match.
    size = settings.games * max(1, len(opponents)) if games is None else len(games)
    steps = _Steps(progress, total=2 * size if games is None else size)
    if games is None:
        playing = steps.part(size)
        games = play_match(agent.game, entrant, opponents, settings, playing, on_game=on_game)
    # New workers, in which CLIPS has not counted the cost of the match itself.
    with settings.open_executor() as executor:
        review = review_games(entrant, games, executor, settings.memory_mb, steps.part(size))
    if review.interrupted:
        return review
    if error := silence_error(agent, review.moves - review.undecided, review.moves):
        raise RuleError(error, file=entrant.name)
    if worth is None:
        return review

    rules = [each for each in review.rules if not each.library]
    steps.total += size * sum(bool(each.fired) for each in rules)
    try:
        for report in rules:
            without = games
            if report.fired:
                options = worth._replace(leave_out=(report.rule,))
                lesser = entrant._replace(agent=plan_agent(agent.game, entrant.spec, options))
                without = play_match(agent.game, lesser, opponents, settings, steps.part(size))
            report.worth = _gain(agent.game, games, without)
    except KeyboardInterrupt:
        review.interrupted = True
    return review


class _Steps:
    """Reports the parts of some work as one count."""

    def __init__(self, progress: Progress, total: int) -> None:
        self.total = total
        self._progress = progress
        self._begun = 0

    def part(self, size: int) -> Progress:
        before = self._begun
        self._begun += size
        return lambda done, _: self._progress(before + done, self.total)


def _gain(
    game: Game[Any], with_rule: Sequence[AgentGame], without_rule: Sequence[AgentGame]
) -> Estimate | None:
    """Compare two matches deal by deal."""
    # In a classic game the worth is a share of the games, so a win and a loss are 1 apart.
    scale = 0.5 if game.is_classic else 1.0
    gains = MeanScore()
    for with_it, without in zip(with_rule, without_rule):
        if with_it.score is not None and without.score is not None:
            gains.add(with_it.record.deal, scale * (with_it.score - without.score))
    gain = gains.estimate()
    if not gain or gain.has_interval:
        return gain
    return Estimate(gain.score, gain.score - 1, gain.score + 1) if game.is_classic else None


def review_games(
    entrant: Entrant,
    games: Sequence[AgentGame],
    executor: Executor,
    memory_mb: int,
    progress: Progress,
) -> Review:
    """A game in which the agent now fails gets a warning. Ctrl-C gives what has been reviewed."""
    assert entrant.agent
    agent = share(entrant.agent, entrant.name)
    jobs = (Job(_review_game, agent, (), memory_mb + JUDGE_MB, items=[each]) for each in games)
    findings: list[_Findings] = []
    interrupted = False

    def tick() -> None:
        progress(len(findings), len(games))

    def after_death(death: WorkerDied) -> _Findings:
        return _Findings(death.item.number, error=str(death))

    try:
        for batch in run_jobs(executor, jobs, tick, after_death):
            findings.extend(batch)
    except KeyboardInterrupt:
        interrupted = True

    reviewed = {each.game for each in findings}
    review = summarise(entrant, [each for each in games if each.number in reviewed])
    review.interrupted = interrupted
    counts = _RuleCounts()
    for found in findings:
        counts.add(found.counts)
        review.unexplained_losses += found.is_unexplained
        if found.turning_point:
            review.turning_points.append(found.turning_point)
        if found.error and len(review.warnings) < _MOST_WARNINGS:
            review.warnings.append(f"game {found.game} could not be reviewed: {found.error}")
    if differs := sum(each.differs for each in findings):
        review.warnings.append(
            f"the agent would now play {count(differs, 'move')} differently; "
            "no rule is blamed for those"
        )
    counts.fill(review, [stage.program for stage in entrant.agent.rule_stages])
    return review


def summarise(entrant: Entrant, games: Sequence[AgentGame]) -> Review:
    """The part of a review that needs no decision to be made again."""
    assert entrant.agent
    game = entrant.agent.game
    review = Review(agent=entrant.name, played=games, is_classic=game.is_classic)
    opponents: dict[str, None] = {}
    for each in games:
        record = each.record
        for seat, name in enumerate(record.players):
            if seat not in each.seats:
                opponents[name] = None
        if each.has_forfeited or not (each.is_won or record.winner is None):
            review.losses += 1
        elif each.is_won:
            review.wins += 1
        else:
            review.draws += 1
        if record.forfeit and each.has_forfeited:
            review.forfeits.append(f"game {each.number}: {on_one_line(record.forfeit)}")
    review.against = ", ".join(opponents)
    if not game.is_classic:
        _add_scores(review, game)
    return review


def _add_scores(review: Review, game: Game[Any]) -> None:
    """No solver can find the turning points of these games, so the worst ones are listed."""
    mean = MeanScore()
    not_won = []
    for each in review.played:
        if each.score is not None:
            mean.add(each.record.deal, each.score)
            if not each.is_won or len(each.seats) > 1:
                not_won.append((each.score, each))
    review.mean_score = mean.estimate()
    for score, each in sorted(not_won, key=lambda pair: pair[0])[:_WORST_GAMES]:
        history = list(each.record.replay(game))
        if turns := each.own_turns(game, history):
            worst = WorstGame(
                game=each.number,
                score=score,
                moves=each.record.moves,
                move_number=move_numbers(game, history)[turns[-1]] or 0,
                position=game.format(history[turns[-1]][0]),
                seed=each.record.seed,
            )
            review.worst_games.append(worst)


def review_log(
    log: DecisionLog, edited: Path | None = None, progress: Progress = no_progress
) -> Review:
    """A log gets everything that needs no judge."""
    review = Review(agent=log.name)
    counts = _RuleCounts()
    programs = {}
    failures = []
    try:
        for decision in log:
            progress(decision.number, len(log))
            rules = log.rules(decision.entry.rules, edited)
            programs[decision.entry.rules] = rules.program
            if decision.entry.partial:
                failures.append(f"decision {decision.number} failed: {decision.entry.error}")
                continue
            try:
                record = log.record(decision, edited)
            except CheckError:
                raise
            except RuleError as error:
                failures.append(f"decision {decision.number} failed: {error}")
                continue
            counts.count(record)
    except KeyboardInterrupt:
        review.interrupted = True
    review.warnings = [*log.warnings, *failures[:_MOST_WARNINGS]]
    counts.fill(review, list(programs.values()))
    return review


# What each rule did


def _rule_id(rule: Construct) -> RuleId:
    return rule.node.source.name, rule.module, rule.name


class _RuleCounts(Struct):
    moves: int = 0
    undecided: int = 0
    at_random: int = 0
    fired: Counter[RuleId] = field(default_factory=Counter)
    decided: Counter[RuleId] = field(default_factory=Counter)
    blamed: Counter[RuleId] = field(default_factory=Counter)
    shares: Counter[RuleId] = field(default_factory=Counter)  # They are fractions.
    alone: Counter[str] = field(default_factory=Counter)  # Moves on which only this rule voted.
    cost: Counter[RuleId] = field(default_factory=Counter)
    warnings: Counter[str] = field(default_factory=Counter)

    def count(self, record: Record, skips_replay: bool = False) -> None:
        """Call this straight after the decision, while CLIPS's counters are still about it.

        A program that plays whole games replays its earlier moves, which may have been counted.
        """
        self._count_firings(record, skips_replay)
        deciders = deciding_rules(record)
        voters = {rule for stage in record.stages for rule in stage.scorecard.rows}
        is_tied = record.ties != "first" and any(r.reason in ("tie", "draw") for r in record.rivals)
        self.decided.update(map(_rule_id, deciders))
        self.alone.update(voters if len(voters) == 1 else ())
        self.warnings.update(record.decision.warnings)
        self.moves += 1
        self.undecided += not voters
        self.at_random += is_tied or picked_at_random(record)

    def count_game(self, last: Record, answers: Mapping[str, int], moves: int) -> None:
        """Count a whole game of such a program, from its last move and the rules that answered."""
        self._count_firings(last, skips_replay=False)
        rules = {rule.name: rule for t in filter(None, last.traces) for rule in t.program.rules}
        self.decided.update(
            {_rule_id(rules[n]): times for n, times in answers.items() if n in rules}
        )
        self.alone.update(answers)
        self.warnings.update(last.decision.warnings)
        self.moves += moves
        self.undecided += moves - sum(answers.values())
        drawing = (n for n in answers if n in rules and "random" in rules[n].called)
        self.at_random += moves - sum(answers.values()) + sum(map(answers.__getitem__, drawing))

    def _count_firings(self, record: Record, skips_replay: bool) -> None:
        for trace in (
            each for stage_trace in filter(None, record.traces) for each in stage_trace.with_later
        ):
            rules = trace.program.numbered_rules
            new = trace.steps_that_count[trace.earlier * skips_replay :]
            for number, times in Counter(step.rule for step in new).items():
                self.fired[_rule_id(rules[number])] += times
            for number, cost in trace.rules.matching_costs().items():
                self.cost[_rule_id(rules[number])] += cost

    def blame(self, blame: Blame) -> None:
        for rule, part in blame.shares.items():
            self.blamed[_rule_id(rule)] += 1
            self.shares[_rule_id(rule)] += part  # type: ignore[assignment]

    def add(self, other: "_RuleCounts") -> None:
        for name in self.__struct_fields__:
            setattr(self, name, getattr(self, name) + getattr(other, name))

    def fill(self, review: Review, programs: Sequence[Program]) -> None:
        """Put the counts into the review, with the rules most to blame first."""
        review.programs = programs
        review.moves = self.moves
        review.undecided = self.undecided
        review.at_random = self.at_random
        reports: dict[RuleId, RuleReport] = {}
        for program in programs:
            for rule in program.rules:
                key = _rule_id(rule)
                reports[key] = RuleReport(
                    rule=rule.name,
                    file=rule.node.source.name,
                    line=rule.node.line,
                    library=program.is_library(rule),
                    fired=self.fired[key],
                    decided=self.decided[key],
                    blamed=self.blamed[key],
                    blame=round(self.shares[key], 2),
                    cost=round(self.cost[key] / max(1, self.moves), 1),
                )
            warning = fallback_warning(program, self.alone, self.moves)
            if warning and warning not in review.warnings:
                review.warnings.append(warning)
        review.rules = sorted(reports.values(), key=lambda r: (r.library, -r.blame, -r.decided))
        review.warnings += [warning for warning, _ in self.warnings.most_common(_MOST_WARNINGS)]


# One game, in a worker


class _Findings(Struct):
    game: int  # Its number.
    counts: _RuleCounts = field(default_factory=_RuleCounts)
    turning_point: Mistake | None = None
    is_unexplained: bool = False
    differs: int = 0  # Moves that the rules would not play now.
    error: str = ""


@reporting_user_code_errors()
def _review_game(agent: Agent, played: AgentGame) -> _Findings:
    game = agent.game
    found = _Findings(played.number)
    history = list(played.record.replay(game))
    try:
        _count_moves(found, agent, played, history)
        if game.is_classic and not played.is_won and not played.record.forfeit:
            _find_turning_point(found, agent, played, history)
    except (RuleError, MoveError) as error:
        found.error = error_line(error)
    return found


def _replays_games(agent: Agent) -> bool:
    return any(isinstance(each.encoding, WholeGameEncoding) for each in agent.rule_stages)


def _decide_again(agent: Agent, played: AgentGame, history: History, index: int) -> Record:
    set_deadline(JUDGING_SECONDS if agent.has_advisors else agent.timeout + GRACE_SECONDS)
    return agent.record(history[index][0], played.record.seed, history[:index])


def _count_moves(found: _Findings, agent: Agent, played: AgentGame, history: History) -> None:
    turns = played.own_turns(agent.game, history)
    answers = played.record.answers
    # The record of such a program's last move holds all its firings, and the game has its answers.
    is_in_one = _replays_games(agent) and bool(answers) and not played.record.forfeit
    for index in turns[-1:] if is_in_one else turns:
        record = _decide_again(agent, played, history, index)
        if is_in_one:
            found.counts.count_game(record, answers[played.seats[0]], len(turns))
        else:
            found.counts.count(record, skips_replay=index != turns[0])
        found.differs += record.decision.move != history[index][1]


def _find_turning_point(
    found: _Findings, agent: Agent, played: AgentGame, history: History
) -> None:
    game = agent.game
    set_deadline(JUDGING_SECONDS)
    if game.name not in _finders:
        _finders[game.name] = MistakeFinder(game)
    result = 0 if played.record.winner is None else -1
    mistake = _finders[game.name].turning_point(history, played.own_turns(game, history), result)
    if not mistake:
        found.is_unexplained = result < 0
        return
    index = mistake.move_number - 1
    record = _decide_again(agent, played, history, index)
    for trace in filter(None, record.traces):
        for each in trace.with_later:
            each.rules.matching_costs()  # This decision has been counted already.
    decision = record.decision
    is_same_move = decision.move == mistake.move
    leads = {each: record.lead(mistake.move, each) for each in decision.best}
    is_chance = (
        agent.ties != "first"
        and mistake.move in decision.best
        and min((leads[each] for each in mistake.best if each in leads), default=None) == 0
    )
    if is_same_move and not is_chance:
        blamed = blame(record, mistake.move, mistake.best)
        found.counts.blame(blamed)
        mistake = mistake.blamed_on(blamed)
    if _replays_games(agent):
        mistake = structs.replace(mistake, position=" ".join(played.record.moves[:index]))
    found.turning_point = structs.replace(
        mistake,
        move_names=record.move_names,
        by=decision.by if is_same_move else "an earlier version",
        tied=list(leads.values()).count(0) if is_chance else 0,
        game=played.number,
        seed=played.record.seed,
    )
