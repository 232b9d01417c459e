"""Compare an agent's moves with the solver's, counting every move that it might play."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from time import perf_counter
from typing import Any

from msgspec import structs

from expert.bridge.explain.blame import Blame, blame
from expert.bridge.explain.record import Record
from expert.bridge.isolated import cause_of_death
from expert.games.game import Game
from expert.games.move_names import renamed_moves
from expert.games.python_games import reporting_game_errors
from expert.lab.labels.judge import Verdict
from expert.lab.labels.positions import MAX_EXHAUSTIVE, SampledGame, all_positions
from expert.lab.statistics import wilson
from expert.lab.verify.reports import Change, Defeat, Mistake, Report
from expert.lab.verify.sampling import Sample
from expert.play.agent import Agent
from expert.play.stage import Oracle
from expert.process.executors import open_executor
from expert.process.jobs import Job, allow, run_jobs, share
from expert.process.status import GRACE_SECONDS
from expert.process.worker import WorkerDied
from expert.support.long_work import Progress, no_progress

_MOST_WARNINGS = 5
# A state, the moves that might be played, the verdict on them, and the game that it is from.
_Row = tuple[Any, Sequence[str], Verdict | None, SampledGame | None]
_POSITIONS_A_JOB = 500


@contextmanager
def deciding_all(
    agent: Agent, states: Sequence[Any], progress: Progress
) -> Iterator[Callable[[], list[Sequence[str]]]]:
    """Gives a function that waits for `might_play` of each state.

    A trip through the pipe costs more than a decision, so isolated rules get large parts.
    """
    stage = agent.rule_stages[0] if not agent.has_advisors else None
    plays: list[Sequence[str]] = []

    def collected(parts: Iterator[Sequence[Sequence[str]]]) -> list[Sequence[str]]:
        for part in parts:
            plays.extend(part)
            progress(len(plays), len(states))
        return plays

    if not stage or not stage.isolated:
        yield lambda: collected([agent.might_play(state)] for state in states)
        return

    def on_death(death: WorkerDied) -> None:
        error = cause_of_death(death, stage.program, stage.limits, stage.limits.seconds)
        error.message += f"\n  in the position {death.step}" if death.step else ""
        raise error from None

    positions, shared = [agent.game.format(state) for state in states], share(agent, agent.name)
    jobs = [
        Job(_might_play, shared, (positions[n : n + _POSITIONS_A_JOB],), stage.limits.memory_mb)
        for n in range(0, len(positions), _POSITIONS_A_JOB)
    ]
    with open_executor(1, None) as executor:
        parts = run_jobs(
            executor, jobs, lambda: progress(len(plays), len(states)), on_death, len(jobs)
        )
        yield lambda: collected(parts)


@reporting_game_errors()
def _might_play(agent: Agent, positions: Sequence[str]) -> list[Sequence[str]]:
    plays, seconds = [], agent.timeout + GRACE_SECONDS
    for position in positions:
        allow(seconds, position)
        plays.append(agent.might_play(agent.game.read(position)))
    return plays


class Verifier:
    """What is worked out for a game once, however many agents are then verified."""

    def __init__(
        self,
        game: Game[Any],
        oracle: Oracle,
        samples: int = 200,
        seed: int = 0,
        most_exhaustive: int = MAX_EXHAUSTIVE,
        teacher: Agent | None = None,
        seconds: float | None = None,
        progress: Progress = no_progress,
    ) -> None:
        """In a sample, `teacher` judges what the solver cannot, and `seconds` is the budget."""
        self.game = game
        self.oracle = oracle
        self.samples = samples
        self.seed = seed
        self.teacher = teacher
        self.seconds = seconds
        self.states = all_positions(game, most_exhaustive, progress)
        self._values: list[dict[str, int] | None] = []  # of those states

    def verify(
        self,
        agent: Agent,
        against: Agent | None = None,
        progress: Progress = no_progress,
        blame: bool = True,
    ) -> Report:
        """`blame` finds the rules behind each mistake, which takes a trace."""
        started, game, exhaustive = perf_counter(), self.game, self.states is not None
        mistakes, changes, plays, unsolved, judged = [], [], {}, 0, 0
        defeats, warnings = list[Defeat](), Counter[str]()
        sample, estimated = None, 0
        if not exhaustive:
            sample = Sample(agent, self.oracle, self.teacher, self.samples, self.seconds, progress)
        rows = self._sampled(agent, sample) if sample else self._all(agent, progress)
        for state, moves, verdict, played in rows:
            if verdict is None:
                unsolved += 1
                continue
            values = verdict.values
            judged += 1
            estimated += not verdict.proved
            plays[game.format(state)] = moves
            worst = min(moves, key=values.__getitem__)
            if values[worst] < max(values.values()):
                record = agent.record(state) if blame else None
                mistakes.append(self._mistake(state, worst, values, record))
                if not verdict.proved:
                    mistakes[-1] = _as_estimate(mistakes[-1])
                warnings.update(record.decision.warnings if record else ())
            if against and (before := against.might_play(state)) != moves:
                gain = values[worst] - min(values[move] for move in before)
                effect: Any = "better" if gain > 0 else "worse" if gain < 0 else "same"
                changes.append(Change(game.format(state), tuple(before), tuple(moves), effect))
            if sample and played and not defeats:
                defeats += sample.defeat(played, state, worst, verdict.proved and values[worst] < 0)
        if exhaustive:
            defeats = [each for seat in (0, 1) for each in self._shortest_defeat(plays, seat)]
        proven = exhaustive and agent.repeatable
        optimal = judged - len(mistakes)
        return Report(
            agent=agent.name,
            positions=judged,
            optimal=optimal,
            exhaustive=exhaustive,
            never_loses=False if defeats else proven or None,
            perfect=False if mistakes else proven or None,
            mistakes=mistakes,
            defeats=defeats,
            interval=None if exhaustive else wilson(optimal, judged),
            unsolved=unsolved,
            changes=changes if against else None,
            warnings=[warning for warning, _ in warnings.most_common(_MOST_WARNINGS)],
            seconds=perf_counter() - started,
            estimated=estimated,
            out_of_time=bool(sample and sample.out_of_time),
            solved_from=sample.judge.first_ply if sample else 0,
        )

    def _all(self, agent: Agent, progress: Progress) -> Iterator[_Row]:
        states = self.states or []
        with deciding_all(agent, states, progress) as decided:
            for state in states[len(self._values) :]:
                progress(len(self._values), len(states))
                self._values.append(self.oracle.move_values(state))
            plays = decided()
        for number, (state, moves, values) in enumerate(zip(states, plays, self._values)):
            progress(number, len(states))
            yield state, moves, Verdict(values) if values else None, None

    def _sampled(self, agent: Agent, sample: Sample) -> Iterator[_Row]:
        for state, verdict, played in sample.positions(self.seed):
            yield state, agent.might_play(state), verdict, played

    def _mistake(
        self, state: Any, move: str, values: dict[str, int], record: Record | None
    ) -> Mistake:
        position, value = self.game.format(state), max(values.values())
        best = tuple(each for each in values if values[each] == value)
        blamed = blame(record, move, best) if record else Blame()
        rules, main = blamed.by_name, blamed.main.name if blamed.main else ""
        by, key = record.decision.by if record else "", self.game.key(state)
        if record and not rules and not set(best).isdisjoint(record.decision.best):
            by = "ties"  # A stage may have dropped other moves, but it kept a good one.
        return Mistake(
            position,
            move,
            best,
            tuple(rules),
            by,
            value,
            values[move],
            key,
            True,
            rules,
            main,
            renamed_moves(self.game, state),
        )

    def _shortest_defeat(self, plays: dict[str, Sequence[str]], seat: int) -> list[Defeat]:
        game, start = self.game, self.game.start()
        shortest, losses = lost_games(game, plays, seat)
        if not shortest:
            return []
        value = self.oracle.value(start) or 0
        unavoidable = (value if game.to_move(start) == seat else -value) < 0
        return [Defeat(game.players[seat], shortest, losses, unavoidable)]


def _as_estimate(mistake: Mistake) -> Mistake:
    return structs.replace(mistake, value=None, value_after=None, proved=False)


def never_loses(game: Game[Any], plays: dict[str, Sequence[str]]) -> bool:
    """Return whether an agent that might play these moves is unbeatable in both seats."""
    return not any(lost_games(game, plays, seat)[1] for seat in (0, 1))


def lost_games(
    game: Game[Any], plays: dict[str, Sequence[str]], seat: int
) -> tuple[tuple[str, ...], int]:
    """Return the shortest lost game and the number of lost games, by breadth-first search."""
    level: dict[str, Any] = {game.format(game.start()): (game.start(), ())}
    ways, losses, shortest = Counter(level.keys()), 0, ()
    for _ in range(len(plays) + 1):
        following: dict[str, Any] = {}
        following_ways: Counter[str] = Counter()
        for position, (state, line) in level.items():
            moves = game.moves(state)
            if not moves and game.value(state, seat) < 0:
                losses, shortest = losses + ways[position], shortest or line
            for move in plays[position] if moves and game.to_move(state) == seat else moves:
                after = game.play(state, move)
                following.setdefault(game.format(after), (after, (*line, move)))
                following_ways[game.format(after)] += ways[position]
        level, ways = following, following_ways
    return shortest, losses
