"""Compare an agent's moves with the solver's, counting every move that it might play."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from random import Random
from time import monotonic, perf_counter
from typing import Any, Literal, NamedTuple

from msgspec import Struct, structs

from expert.explain.blame import blame
from expert.games.chance import play_out
from expert.games.game import Game, History, renamed_moves
from expert.play.agent import Agent
from expert.play.stage import Oracle
from expert.process.jobs import Job, open_executor, run_jobs, set_deadline, share
from expert.process.workers import GRACE_SECONDS, WorkerDied
from expert.support.errors import ExpertError, RuleError
from expert.support.long_work import Progress, no_progress
from expert.support.python_files import reporting_user_code_errors
from expert.support.text import count
from expert.tools.entrants import Entrant, Submission, error_of_death, mark_each
from expert.tools.fallback import silence_error
from expert.tools.fit.judge import Judge, Verdict
from expert.tools.fit.positions import (
    MAX_EXHAUSTIVE,
    SampledGame,
    all_positions,
    sampled_games,
    ways_to,
)
from expert.tools.mistakes import Mistake
from expert.tools.statistics import Estimate, wilson
from expert.tools.strategy_tree import StrategyTree, trees_of

_MOST_WARNINGS = 5
_POSITIONS_A_JOB = 500
_MOST_NODES = 200_000  # In the games of an agent that has memory, for each seat.
# These make the default budget of a sample.
_SECONDS_PER_SAMPLE = 0.3
_LEAST_SECONDS = 20.0
# One position gets at most this share of the budget, and at most this long.
_SOLVER_SHARE = 1 / 20
_SOLVER_SECONDS = 5.0


class Defeat(Struct, frozen=True):
    """A lost game. `games` counts the ways to beat the agent in this seat, or is None."""

    seat: str
    moves: tuple[str, ...]
    games: int | None = None
    unavoidable: bool = False  # The seat is lost even with perfect play.

    def __str__(self) -> str:
        ways = f" in {count(self.games, 'game')}. The shortest:" if self.games else ":"
        caveat = ", as even perfect play is," if self.unavoidable else ""
        return f"As {self.seat} it is beaten{caveat}{ways} {' '.join(self.moves)}"


class Change(Struct, frozen=True):
    position: str
    before: tuple[str, ...]
    after: tuple[str, ...]
    effect: Literal["better", "worse", "same"]


class Report(Struct, frozen=True):
    agent: str
    positions: int
    optimal: int
    exhaustive: bool
    never_loses: bool | None
    perfect: bool | None  # This is True if every move that it might play is optimal.
    mistakes: list[Mistake]
    defeats: list[Defeat]
    optimal_share: Estimate | None  # Only a sample has one.
    unsolved: int  # This many sampled positions were left out for lack of time.
    changes: list[Change] | None
    warnings: list[str]  # These are the most common warnings among the mistakes.
    seconds: float
    estimated: int  # This many of the positions were judged by the teacher.
    out_of_time: bool  # The budget ended before the sample was complete.
    solved_from: int  # The solver gave up on positions with fewer moves played than this.
    too_many_games: bool  # Its memory tells apart more games than could be played.

    @property
    def faultless(self) -> bool:
        return not self.mistakes and all(defeat.unavoidable for defeat in self.defeats)

    def as_json(self) -> dict[str, object]:
        fields = structs.asdict(self)
        share = fields.pop("optimal_share")
        return fields | {"interval": (share.low, share.high) if share else None}

    def sentences(self, subject: str) -> Iterator[str]:
        scope = "positions" if self.exhaustive else "sampled positions"
        yield f"{subject} is optimal in {self.optimal:,} of {self.positions:,} {scope}."
        if self.optimal_share and self.positions:
            interval = f"{self.optimal_share.low:.1%} to {self.optimal_share.high:.1%}"
            yield f"With 95% confidence, that is {interval} of such positions."
        if self.unsolved:
            yield f"{count(self.unsolved, 'more position')} could not be solved in time."
        if self.estimated:
            yield f"In {self.estimated:,} of them the verdict is only the teacher's estimate."
        if self.solved_from:
            hint = "" if self.estimated else " A --teacher, such as alphabeta, can judge the rest."
            yield f"Positions were too hard to solve before move {self.solved_from + 1}.{hint}"
        if self.out_of_time:
            yield "Time ran out before the sample was complete; raise --seconds for more."
        if self.perfect:
            yield "Proved: every move that it might play is optimal."
        if self.never_loses:
            yield "Proved: it never loses, in either seat."
        elif self.never_loses is None:
            why = "its moves depend on chance or the clock"
            if not self.exhaustive:
                why = "this is a sample"
            elif self.too_many_games:
                why = "its memory tells apart too many games to play them all"
            yield f"No defeat was found, but that is no proof: {why}."


class AnswerKey:
    """What agents are judged by. It is worked out once, however many are then verified.

    A game of at most `most_exhaustive` positions is solved whole. Any other is sampled within a
    budget of `seconds`, and there `teacher` judges what the solver cannot.
    """

    def __init__(
        self,
        game: Game[Any],
        oracle: Oracle,
        *,
        most_exhaustive: int = MAX_EXHAUSTIVE,
        samples: int = 200,
        seed: int = 0,
        teacher: Agent | None = None,
        seconds: float | None = None,
        progress: Progress = no_progress,
    ) -> None:
        self.game = game
        self.oracle = oracle
        self.samples = samples
        self.seed = seed
        self.teacher = teacher
        self.seconds = seconds or max(_LEAST_SECONDS, _SECONDS_PER_SAMPLE * samples)
        self.states = all_positions(game, most_exhaustive, progress) or []  # Empty, if sampled.
        self._verdicts: list[Verdict | None] = []

    def solve(self, progress: Progress) -> list[Verdict | None]:
        """Return the verdict on each of `states`."""
        for state in self.states[len(self._verdicts) :]:
            progress(len(self._verdicts), len(self.states))
            values = self.oracle.move_values(state)
            self._verdicts.append(Verdict(values) if values else None)
        return self._verdicts

    @cached_property
    def way_to(self) -> Callable[[Any], History]:
        return ways_to(self.game, self.states)


def run(
    agent: Agent,
    key: AnswerKey,
    *,
    earlier: Agent | None = None,
    blame: bool = True,
    progress: Progress = no_progress,
) -> Report:
    """Verify one agent. `progress` cancels the run by raising.

    `blame` finds the rules behind each mistake, which takes a trace. The report lists the
    positions in which an `earlier` agent plays differently.
    """
    started = perf_counter()
    marking = _Marking(agent, key, earlier, blame)
    sample = None
    trees: list[StrategyTree] = []
    if not key.states:
        sample = _Sample(agent, key, progress)
        answers = sample.answers()
    elif agent.depends_on_history:
        trees = _trees_with_memory(agent, progress)
        answers = _answers_with_memory(agent, key, trees, progress)
    else:
        answers = _all_answers(agent, key, progress)
    for answer in answers:
        marking.add(answer)
    _require_answers(agent, marking.judged)

    if sample:
        defeats = sample.defeats
    else:
        plays = {key.game.format(each.state): each.moves for each in marking.judged}
        trees = trees or trees_of(key.game, plays)
        defeats = list(_defeats(key, trees))
    is_complete = all(tree.is_complete for tree in trees)
    is_proof = not sample and is_complete and agent.repeatable
    positions = len(marking.judged)
    optimal = positions - len(marking.mistakes)
    return Report(
        agent=agent.name,
        positions=positions,
        optimal=optimal,
        exhaustive=not sample,
        never_loses=False if defeats else is_proof or None,
        perfect=False if marking.mistakes else is_proof or None,
        mistakes=marking.mistakes,
        defeats=defeats,
        optimal_share=wilson(optimal, positions) if sample else None,
        unsolved=marking.unsolved,
        changes=marking.changes if earlier else None,
        warnings=[warning for warning, _ in marking.warnings.most_common(_MOST_WARNINGS)],
        seconds=perf_counter() - started,
        estimated=marking.estimated,
        out_of_time=bool(sample and sample.out_of_time),
        solved_from=sample.judge.first_ply if sample else 0,
        too_many_games=not is_complete,
    )


def run_folder(
    entrants: Sequence[Entrant], key: AnswerKey, progress: Progress
) -> Iterator[Submission[Report]]:
    """Verify each submission, and yield it as soon as it has its report or its error."""

    def mark(submission: Submission[Report], tick: Progress) -> None:
        if agent := submission.entrant.agent:
            with agent:
                submission.result = run(agent, key, blame=False, progress=tick)

    return mark_each([Submission(each) for each in entrants], mark, progress)


def table_row(name: str, report: Report | None, error: str | None = None) -> dict[str, object]:
    """One agent's row in the CSV file, or in the JSON of a folder."""
    return {
        "agent": name,
        "positions": report and report.positions,
        "optimal": report and report.optimal,
        "mistakes": report and len(report.mistakes),
        "exhaustive": report and report.exhaustive,
        "never_loses": report and report.never_loses,
        "error": error,
        "estimated": report and report.estimated,
    }


# Judging the answers


class _Answer(NamedTuple):
    """The moves that the agent might play in a position, and the verdict on all its moves."""

    state: Any
    history: History | None  # A game that leads there, if the agent's moves may depend on it.
    moves: Sequence[str]
    verdict: Verdict | None


class _Marking:
    def __init__(self, agent: Agent, key: AnswerKey, earlier: Agent | None, blames: bool) -> None:
        self._agent = agent
        self._key = key
        self._earlier = earlier
        self._blames = blames
        self.judged: list[_Answer] = []
        self.mistakes: list[Mistake] = []
        self.changes: list[Change] = []
        self.warnings = Counter[str]()
        self.unsolved = 0
        self.estimated = 0

    def add(self, answer: _Answer) -> None:
        if answer.verdict is None:
            self.unsolved += 1
            return
        self.judged.append(answer)
        self.estimated += not answer.verdict.proved
        values = answer.verdict.values
        worst = min(answer.moves, key=values.__getitem__)
        if values[worst] < max(values.values()):
            self.mistakes.append(self._mistake(answer, answer.verdict, worst))
        if self._earlier:
            self._compare(self._earlier, answer, values)

    def _mistake(self, answer: _Answer, verdict: Verdict, move: str) -> Mistake:
        game = self._key.game
        mistake = Mistake(
            position=game.format(answer.state),
            move=move,
            best=tuple(verdict.best),
            proved=verdict.proved,
            value=max(verdict.values.values()) if verdict.proved else None,
            value_after=verdict.values[move] if verdict.proved else None,
            move_names=renamed_moves(game, answer.state),
            symmetry_class=game.key(answer.state),
        )
        if self._blames:
            record = self._agent.record(answer.state, history=answer.history)
            decision = record.decision
            self.warnings.update(decision.warnings)
            mistake = mistake.blamed_on(blame(record, move, mistake.best))
            # A stage may have dropped other moves, but it kept a good one.
            is_tie = not mistake.rules and not set(mistake.best).isdisjoint(decision.best)
            mistake = structs.replace(mistake, by="ties" if is_tie else decision.by)
        if answer.history and self._agent.depends_on_history:
            return _with_history(mistake, game, answer.history)
        return mistake

    def _compare(self, other: Agent, answer: _Answer, values: dict[str, int]) -> None:
        history = answer.history
        if history is None and other.depends_on_history:
            history = self._key.way_to(answer.state)
        before = tuple(other.might_play(answer.state, history))
        after = tuple(answer.moves)
        if before != after:
            gain = min(values[move] for move in after) - min(values[move] for move in before)
            effect: Any = "better" if gain > 0 else "worse" if gain < 0 else "same"
            self.changes.append(Change(self._key.game.format(answer.state), before, after, effect))


def _with_history(mistake: Mistake, game: Game[Any], history: History) -> Mistake:
    """Where the game can read a list of moves, that is the position: it brings its memory."""
    moves = tuple([move for _, move in history])
    with suppress(ExpertError):
        for position in (mistake.position, " ".join(moves)):
            if tuple([move for _, move in game.moves_so_far(game.read(position))]) == moves:
                return structs.replace(mistake, position=position)
    return structs.replace(mistake, after=moves)


def _require_answers(agent: Agent, judged: Sequence[_Answer]) -> None:
    """A mapped program that never answers must not get the score of random play."""
    if message := silence_error(agent, 0, len(judged)):
        decisions = (agent.decide_state(each.state, history=each.history) for each in judged)
        if not any(each.stages[0][1].rule for each in decisions):
            raise RuleError(message, file=agent.name)


def _defeats(key: AnswerKey, trees: Sequence[StrategyTree]) -> Iterator[Defeat]:
    game = key.game
    start = game.start()
    for seat, tree in enumerate(trees):
        shortest, losses = tree.lost_games()
        if shortest:
            value = key.oracle.value(start) or 0
            yield Defeat(
                game.players[seat],
                shortest,
                games=losses if tree.is_complete else None,
                unavoidable=(value if game.to_move(start) == seat else -value) < 0,
            )


# Every position of a small game


def _all_answers(agent: Agent, key: AnswerKey, progress: Progress) -> Iterator[_Answer]:
    plays: list[Sequence[str]] = []

    def tick() -> None:
        progress(len(plays), len(key.states))

    with _deciding(agent, key.states, tick) as decided:
        verdicts = key.solve(progress)
        for moves in decided:
            plays.append(moves)
            tick()
    for number, (state, moves, verdict) in enumerate(zip(key.states, plays, verdicts)):
        progress(number, len(plays))
        yield _Answer(state, None, moves, verdict)


@contextmanager
def _deciding(
    agent: Agent, states: Sequence[Any], tick: Callable[[], None]
) -> Iterator[Iterable[Sequence[str]]]:
    """Yield `might_play` of each state. Isolated rules begin at once, while the caller solves.

    A trip through the pipe costs more than a decision, so they get many positions in each job.
    """
    if agent.has_advisors or not agent.rule_stages[0].isolated:
        yield map(agent.might_play, states)
        return
    limits = agent.rule_stages[0].limits

    def fail(death: WorkerDied) -> None:
        error = error_of_death(death, agent, limits.seconds, limits.memory_mb)
        if death.step:
            error.message += f"\n  in the position {death.step}"
        raise error from None

    def received(plays: list[Sequence[str]], is_repeatable: bool) -> list[Sequence[str]]:
        """A search that ran out of time in the worker proves nothing here either."""
        agent.rule_stages[0].repeatable &= is_repeatable
        return plays

    positions = [agent.game.format(state) for state in states]
    shared = share(agent, agent.name)
    jobs = [
        Job(_might_play, shared, (positions[first : first + _POSITIONS_A_JOB],), limits.memory_mb)
        for first in range(0, len(positions), _POSITIONS_A_JOB)
    ]
    with open_executor(1, None) as executor:
        parts = run_jobs(executor, jobs, tick, on_death=fail, ahead=len(jobs))
        yield itertools.chain.from_iterable(itertools.starmap(received, parts))


@reporting_user_code_errors()
def _might_play(agent: Agent, positions: Sequence[str]) -> tuple[list[Sequence[str]], bool]:
    seconds = agent.timeout + GRACE_SECONDS
    plays = []
    for position in positions:
        set_deadline(seconds, position)
        plays.append(agent.might_play(agent.game.read(position)))
    return plays, agent.repeatable


def _trees_with_memory(agent: Agent, progress: Progress) -> list[StrategyTree]:
    decisions = itertools.count()

    def might_play(state: Any, history: History) -> Sequence[str]:
        progress(next(decisions), None)
        return agent.might_play(state, history)

    return [
        StrategyTree(agent.game, seat, might_play, agent.remembered, _MOST_NODES) for seat in (0, 1)
    ]


def _answers_with_memory(
    agent: Agent, key: AnswerKey, trees: Sequence[StrategyTree], progress: Progress
) -> Iterator[_Answer]:
    """Each position is judged by the worst of the memories that the agent's games give it.

    One that they never reach is judged after the shortest game that leads to it.
    """
    reached = defaultdict(list)
    for tree in trees:
        for node in tree.nodes.values():
            if tree.is_own(node.state):
                reached[key.game.format(node.state)].append(node)
    for number, (state, verdict) in enumerate(zip(key.states, key.solve(progress))):
        progress(number, len(key.states))
        if not verdict:
            yield _Answer(state, None, (), None)
        elif nodes := reached.get(key.game.format(state)):
            value = verdict.values.__getitem__
            worst = min(
                nodes, key=lambda each: (min(map(value, each.following)), len(each.history))
            )
            yield _Answer(worst.state, worst.history, tuple(worst.following), verdict)
        else:
            history = key.way_to(state)
            yield _Answer(state, history, agent.might_play(state, history), verdict)


# A sample of a large game


class _BudgetSpent(Exception):
    pass


class _Sample:
    """Takes one position from each of the agent's games, so that the positions are independent."""

    def __init__(self, agent: Agent, key: AnswerKey, progress: Progress) -> None:
        key.oracle.open()
        seconds = min(_SOLVER_SECONDS, _SOLVER_SHARE * key.seconds)
        self.judge = Judge(agent.game, key.oracle, key.teacher, seconds)
        self.defeats: list[Defeat] = []  # The first that was found.
        self.out_of_time = False
        self._agent = agent
        self._key = key
        self._taken = 0
        self._progress = progress
        self._deadline = monotonic() + key.seconds

    def answers(self) -> Iterator[_Answer]:
        """A position that gets no verdict is replaced by one more."""
        judge = self.judge
        rng = Random(self._key.seed)
        try:
            for played in sampled_games(self._key.game, self._pick, judge.reaches, self._key.seed):
                self._check_time()
                if plies := list(filter(judge.tries, played.usable)):
                    yield self._answer(played, rng.choice(plies))
                if self._taken == self._key.samples:
                    return
        except _BudgetSpent:
            self.out_of_time = True

    def _answer(self, played: SampledGame, ply: int) -> _Answer:
        state = played.states[ply]
        history = played.history(ply)
        verdict = self.judge.verdict(state, ply)
        moves = self._agent.might_play(state, history)
        if verdict and not self.defeats:
            worst = min(moves, key=verdict.values.__getitem__)
            loses = verdict.proved and verdict.values[worst] < 0
            with suppress(_BudgetSpent):
                self._seek_defeat(played, ply, worst if loses else None)
        self._taken += verdict is not None
        return _Answer(state, history, moves, verdict)

    def _seek_defeat(self, played: SampledGame, ply: int, losing_move: str | None) -> None:
        """Keep the sampled game if it was lost, or else that game with a losing move punished."""
        game = self._key.game
        history = played.history(len(played.moves))
        end = played.states[-1]

        def punish(state: Any, moves: Sequence[str]) -> str:
            values = None
            if game.to_move(state) != played.seat:
                self._check_time()
                values = self._key.oracle.move_values(state, self.judge.seconds)
            return max(values, key=values.__getitem__) if values else self._pick(state, 0, history)

        if losing_move and game.value(end, played.seat) >= 0:
            history[ply:] = [(played.states[ply], losing_move)]
            after = game.play(*history[-1])
            end = [after, *play_out(game, after, history, punish)][-1]
        if game.value(end, played.seat) < 0:
            moves = tuple([move for _, move in history])
            self.defeats.append(Defeat(game.players[played.seat], moves))

    def _pick(self, state: Any, seed: int, history: History) -> str:
        self._check_time()
        return self._agent.pick(state, seed, history)

    def _check_time(self) -> None:
        self._progress(self._taken, self._key.samples)
        if monotonic() > self._deadline:
            raise _BudgetSpent
