"""Compare an agent's moves with the solver's, counting every move that it might play."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import count
from time import perf_counter
from typing import Any, NamedTuple

from msgspec import structs

from expert.bridge.explain.blame import Blame, blame
from expert.bridge.explain.record import Record
from expert.bridge.isolated import cause_of_death
from expert.games.game import Game, History
from expert.games.move_names import renamed_moves
from expert.games.python_games import reporting_game_errors
from expert.lab.fallback import silence_error
from expert.lab.fit.judge import Verdict
from expert.lab.fit.positions import MAX_EXHAUSTIVE, SampledGame, all_positions, ways_to
from expert.lab.statistics import wilson
from expert.lab.verify.own_games import OwnGames
from expert.lab.verify.reports import Change, Defeat, Mistake, Report
from expert.lab.verify.sampling import Sample
from expert.play.agent import Agent
from expert.play.stage import Oracle
from expert.process.executors import open_executor
from expert.process.jobs import Job, allow, run_jobs, share
from expert.process.status import GRACE_SECONDS
from expert.process.worker import WorkerDied
from expert.support.errors import ExpertError, RuleError
from expert.support.long_work import Progress, no_progress

_MOST_WARNINGS = 5
_POSITIONS_A_JOB = 500
_MOST_NODES = 200_000  # In the games of an agent that has memory, for each seat.


class _Row(NamedTuple):
    state: Any
    history: History | None  # A game that leads there, if the agent's moves may depend on it.
    moves: Sequence[str]  # Those that the agent might play.
    verdict: Verdict | None
    sampled: SampledGame | None = None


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
        started = perf_counter()
        game = self.game
        exhaustive = self.states is not None
        sample = None
        own_games: list[OwnGames] = []
        if not exhaustive:
            sample = Sample(agent, self.oracle, self.teacher, self.samples, self.seconds, progress)
            rows = self._sampled(agent, sample)
        elif agent.depends_on_history:
            own_games = self._own_games(agent, progress)
            rows = self._with_memory(agent, own_games, progress)
        else:
            rows = self._all(agent, progress)
        mistakes, changes, defeats = list[Mistake](), list[Change](), list[Defeat]()
        plays: dict[str, Sequence[str]] = {}
        warnings = Counter[str]()
        judged_rows: list[tuple[Any, History | None]] = []
        unsolved = estimated = 0
        for state, history, moves, verdict, played in rows:
            if verdict is None:
                unsolved += 1
                continue
            values = verdict.values
            judged_rows.append((state, history))
            estimated += not verdict.proved
            plays[game.format(state)] = moves
            worst = min(moves, key=values.__getitem__)
            if values[worst] < max(values.values()):
                record = agent.record(state, history=history) if blame else None
                mistakes.append(self._mistake(state, worst, values, record))
                if history and agent.depends_on_history:
                    mistakes[-1] = _with_history(mistakes[-1], game, history)
                if not verdict.proved:
                    mistakes[-1] = _as_estimate(mistakes[-1])
                warnings.update(record.decision.warnings if record else ())
            if against and (before := self._other_moves(against, state, history)) != moves:
                gain = values[worst] - min(values[move] for move in before)
                effect: Any = "better" if gain > 0 else "worse" if gain < 0 else "same"
                changes.append(Change(game.format(state), tuple(before), tuple(moves), effect))
            if sample and played and not defeats:
                defeats += sample.defeat(played, state, worst, verdict.proved and values[worst] < 0)
        _require_answers(agent, judged_rows)
        if exhaustive:
            own_games = own_games or _by_position(game, plays)
            defeats = [d for seat, own in enumerate(own_games) for d in self._defeat(own, seat)]
        is_complete = all(each.is_complete for each in own_games)
        proven = exhaustive and is_complete and agent.repeatable
        judged = len(judged_rows)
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
            too_many_games=not is_complete,
        )

    def _all(self, agent: Agent, progress: Progress) -> Iterator[_Row]:
        states = self.states or []
        with deciding_all(agent, states, progress) as decided:
            self._solve(progress)
            plays = decided()
        for number, (state, moves, values) in enumerate(zip(states, plays, self._values)):
            progress(number, len(states))
            yield _Row(state, None, moves, Verdict(values) if values else None)

    def _solve(self, progress: Progress) -> None:
        states = self.states or []
        for state in states[len(self._values) :]:
            progress(len(self._values), len(states))
            self._values.append(self.oracle.move_values(state))

    def _own_games(self, agent: Agent, progress: Progress) -> list[OwnGames]:
        decisions = count()

        def might_play(state: Any, history: History) -> Sequence[str]:
            progress(next(decisions), None)
            return agent.might_play(state, history)

        return [
            OwnGames(self.game, seat, might_play, agent.remembered, _MOST_NODES) for seat in (0, 1)
        ]

    def _with_memory(
        self, agent: Agent, own_games: Sequence[OwnGames], progress: Progress
    ) -> Iterator[_Row]:
        """Each position is judged by the worst of the memories that the agent's games give it.

        One that they never reach is judged after the shortest game that leads to it.
        """
        game, states = self.game, self.states or []
        reached = defaultdict(list)
        for own in own_games:
            for state, history, following in own.nodes.values():
                if own.is_own(state):
                    reached[game.format(state)].append((state, history, tuple(following)))
        self._solve(progress)
        for number, (state, values) in enumerate(zip(states, self._values)):
            progress(number, len(states))
            if not values:
                yield _Row(state, None, (), None)
            elif visits := reached.get(game.format(state)):
                worst = min(visits, key=lambda v: (min(map(values.__getitem__, v[2])), len(v[1])))
                yield _Row(*worst, Verdict(values))
            else:
                history = self._way_to(state)
                yield _Row(state, history, agent.might_play(state, history), Verdict(values))

    @cached_property
    def _way_to(self) -> Callable[[Any], History]:
        return ways_to(self.game, self.states or [])

    def _other_moves(self, other: Agent, state: Any, history: History | None) -> Sequence[str]:
        if history is None and other.depends_on_history:
            history = self._way_to(state)
        return other.might_play(state, history)

    def _sampled(self, agent: Agent, sample: Sample) -> Iterator[_Row]:
        for ply, verdict, played in sample.positions(self.seed):
            state, history = played.states[ply], played.history(ply)
            yield _Row(state, history, agent.might_play(state, history), verdict, played)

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

    def _defeat(self, own_games: OwnGames, seat: int) -> list[Defeat]:
        game, start = self.game, self.game.start()
        shortest, losses = own_games.lost_games()
        if not shortest:
            return []
        value = self.oracle.value(start) or 0
        unavoidable = (value if game.to_move(start) == seat else -value) < 0
        return [
            Defeat(
                game.players[seat], shortest, losses if own_games.is_complete else None, unavoidable
            )
        ]


def _require_answers(agent: Agent, turns: Sequence[tuple[Any, History | None]]) -> None:
    """A mapped program that never answers must not get the score of random play."""
    if message := silence_error(agent, 0, len(turns)):
        decisions = (agent.decide_state(state, history=history) for state, history in turns)
        if not any(each.stages[0][1].rule for each in decisions):
            raise RuleError(message, file=agent.name)


def _as_estimate(mistake: Mistake) -> Mistake:
    return structs.replace(mistake, value=None, value_after=None, proved=False)


def _with_history(mistake: Mistake, game: Game[Any], history: History) -> Mistake:
    """Where the game can read a list of moves, that is the position: it brings its memory."""
    moves = tuple([move for _, move in history])
    with suppress(ExpertError):
        for position in (mistake.position, " ".join(moves)):
            if tuple([move for _, move in game.moves_so_far(game.read(position))]) == moves:
                return structs.replace(mistake, position=position)
    return structs.replace(mistake, after=moves)


def never_loses(game: Game[Any], plays: dict[str, Sequence[str]]) -> bool:
    """Return whether an agent that might play these moves is unbeatable in both seats."""
    return not any(each.lost_games()[1] for each in _by_position(game, plays))


def _by_position(game: Game[Any], plays: dict[str, Sequence[str]]) -> list[OwnGames]:
    return [OwnGames(game, seat, lambda state, _: plays[game.format(state)]) for seat in (0, 1)]
