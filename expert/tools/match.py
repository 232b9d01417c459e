"""Play games in supervised workers. An agent that errs, hangs or crashes forfeits one game."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import combinations
from random import Random
from typing import Any, NamedTuple

from msgspec import Struct, structs

from expert.engine.decision import Decision
from expert.games.chance import deal, play_out
from expert.games.game import Game, History
from expert.play.agent import Agent
from expert.process import workers
from expert.process.jobs import Executor, Job, open_executor, run_jobs, set_deadline, share
from expert.process.workers import GRACE_SECONDS, WorkerDied
from expert.support.errors import ExpertError, UsageError, described
from expert.support.limits import DEFAULT_LIMITS
from expert.support.long_work import Progress, no_progress, uninterrupted
from expert.support.python_files import reporting_user_code_errors
from expert.support.seeds import derive_seed
from expert.tools.entrants import Entrant, error_of_death, is_game_error
from expert.tools.saved_games import AgentGame, GameRecord, classic_scores

Seating = tuple[int, ...]  # For each seat, the index of its agent.
Table = Sequence[Seating]  # A group of agents, which plays each deal once in each seating.

_BATCH_SECONDS = 0.25
_LARGEST_BATCH = 500
_LOADING_SECONDS = 120.0  # An advisor may have to compile first.


class MatchSettings(Struct, frozen=True):
    games: int = 100  # For each table.
    seed: int = 0
    opening: int = 0
    move_seconds: float | None = None
    memory_mb: int = DEFAULT_LIMITS.memory_mb
    workers: int | None = None
    scheduler: str | None = None
    deadline: float = math.inf  # As `time.time` counts. The games that have ended by then count.

    def open_executor(self, given: Executor | None = None) -> AbstractContextManager[Executor]:
        return nullcontext(given) if given else open_executor(self.workers, self.scheduler)


def without_needless_opening(game: Game[Any], settings: MatchSettings) -> MatchSettings:
    """Drop the random opening where chance varies the games, or where it would spoil the score."""
    is_needless = game.has_chance or game.is_cooperative
    return structs.replace(settings, opening=0) if is_needless else settings


def usual_opponents(game: Game[Any]) -> list[str]:
    """Whom an agent meets if the user names nobody. With none, it fills every seat."""
    if game.is_classic:
        return ["alphabeta:depth=2"]
    return [] if game.is_cooperative or len(game.players) == 1 else ["random"]


# Who plays whom


def check_lineup(game: Game[Any], entrants: int, opponents: int) -> None:
    if not entrants or (entrants + opponents < 2 and game.is_classic):
        raise UsageError("an arena needs two agents at least")
    if opponents and len(game.players) == 1:
        raise UsageError(f"{game.name} has one player, so there is nobody to play against")


def tables(
    entrants: int, opponents: int, seats: int, absent: Collection[int] = ()
) -> list[list[Seating]]:
    """For each group that meets, the seatings in which it plays every deal.

    The opponents are numbered after the entrants. An opponent takes all the other seats.
    """
    present = [row for row in range(entrants) if row not in absent]
    if opponents:
        others = range(entrants, entrants + opponents)
        groups = [(a, *[b] * (seats - 1)) for a in present for b in others]
    else:
        groups = list(combinations(present, min(len(present), seats)))
    return [_seatings(group, seats) for group in groups if group]


def _seatings(group: Sequence[int], seats: int) -> list[Seating]:
    """Agents that are fewer than the seats take them in turn, and each gets every seat as often."""
    lineups = ((order * seats)[:seats] for order in _rotations(tuple(group)))
    return list(dict.fromkeys(seating for each in lineups for seating in _rotations(each)))


def _rotations(seating: Seating) -> list[Seating]:
    return [seating[-shift:] + seating[:-shift] for shift in range(len(seating))]


# Playing many games


class Fixture(NamedTuple):
    """A game that is to be played."""

    table: int
    number: int  # At its table, from 0.
    deal: int
    seating: Seating


class _Contestant(NamedTuple):
    """An entrant as a worker knows it: by the digest of its shared agent, unless it is broken."""

    spec: str
    digest: str = ""
    error: str | None = None


def play_match(
    game: Game[Any],
    entrant: Entrant,
    opponents: Sequence[Entrant],
    settings: MatchSettings,
    progress: Progress = no_progress,
    executor: Executor | None = None,
    on_game: Callable[[GameRecord], object] = lambda record: None,
) -> list[AgentGame]:
    """One agent plays each opponent, or fills every seat if there is none.

    The deals and seats depend on the settings alone, so two matches can be compared game by game.
    """
    games: list[AgentGame] = []

    def keep(fixture: Fixture, record: GameRecord) -> None:
        seats = tuple(seat for seat, row in enumerate(fixture.seating) if row == 0)
        games.append(AgentGame(len(games) + 1, record, seats))
        on_game(record)

    check_lineup(game, 1, len(opponents))
    seated = tables(1, len(opponents), len(game.players))
    Schedule(game, [entrant, *opponents], seated, settings).play(keep, progress, executor)
    return games


class Schedule:
    """The games of some tables, which go to the workers in batches of a fraction of a second."""

    def __init__(
        self,
        game: Game[Any],
        entrants: Sequence[Entrant],
        tables: Sequence[Table],
        settings: MatchSettings,
    ) -> None:
        self._game = game
        self._entrants = entrants
        self._tables = tables
        self._settings = settings
        self._shared = {}
        self._contestants = []
        for row, entrant in enumerate(entrants):
            if entrant.agent:
                self._shared[row] = share(entrant.agent, entrant.name)
                self._contestants.append(_Contestant(entrant.spec, self._shared[row].digest))
            else:
                self._contestants.append(_Contestant(entrant.spec, error=entrant.error))
        self._seconds_a_game: dict[int, float] = {}  # By table.

    def play(
        self,
        on_game: Callable[[Fixture, GameRecord], object],
        progress: Progress,
        executor: Executor | None = None,
        is_decided: Callable[[], bool] = lambda: False,
    ) -> None:
        """The games are reported in order, so that where they stop does not depend on timing."""
        played = 0

        def tick() -> None:
            progress(played, len(self._tables) * self._settings.games)

        with self._settings.open_executor(executor) as opened:
            for batch in run_jobs(opened, self._batches(opened.width), tick, self._after_death):
                with uninterrupted():  # So that each game is both counted and saved.
                    for fixture, record in batch:
                        on_game(fixture, record)
                        if is_decided():
                            return
                played += len(batch)
                if not any(record.forfeit for _, record in batch):
                    seconds = sum(sum(record.seconds) for _, record in batch)
                    self._seconds_a_game[fixture.table] = seconds / len(batch)

    def _batches(self, width: int) -> Iterator[Job]:
        settings = self._settings
        game = share(self._game, "the game")
        for table, seatings in enumerate(self._tables):
            contestants = {row: self._contestants[row] for row in seatings[0]}
            agents = [self._shared[row] for row in contestants if row in self._shared]
            first = 0
            while left := settings.games - first:
                fits = _BATCH_SECONDS / (self._seconds_a_game.get(table, _BATCH_SECONDS) + 1e-4)
                size = max(1, min(int(fits), _LARGEST_BATCH, left // width))
                fixtures = []
                for number in range(first, first + size):
                    deal_number, turn = divmod(number, len(seatings))
                    fixtures.append(Fixture(table, number, deal_number, seatings[turn]))
                yield Job(
                    _play_fixture,
                    subject=game,
                    arguments=(contestants, settings),
                    memory_mb=settings.memory_mb,
                    deadline=settings.deadline,
                    items=fixtures,
                    also_shared=agents,
                )
                first += size

    def _after_death(self, death: WorkerDied) -> tuple[Fixture, GameRecord]:
        """The game is forfeited at the step that `_Referee._set_deadline` last wrote down."""
        if not death.step:
            raise ExpertError("a worker process ended before it began to play")
        fixture: Fixture = death.item
        seat, seconds, *moves = death.step.split("\n")
        entrants = [self._entrants[row] for row in fixture.seating]
        agent = entrants[int(seat)].agent
        assert agent
        error = error_of_death(death, agent, float(seconds), self._settings.memory_mb)
        specs = [each.spec for each in entrants]
        record = _opened(self._game, fixture, specs, self._settings)
        record = structs.replace(record, moves=tuple(moves))
        return fixture, _forfeited(self._game, record, int(seat), str(error))


# Playing one game


def _opened(
    game: Game[Any], fixture: Fixture, specs: Sequence[str], settings: MatchSettings
) -> GameRecord:
    """The game after its random opening, which all the games of a deal share."""
    history: list[tuple[Any, str]] = []
    if settings.opening:
        rng = Random(derive_seed(settings.seed, f"opening {fixture.deal}"))
        state = game.start()
        for _ in range(settings.opening):
            state = deal(game, state, rng, history)
            if going_on := [m for m in game.moves(state) if game.moves(game.play(state, m))]:
                move = rng.choice(going_on)
                history.append((state, move))
                state = game.play(state, move)
    return GameRecord(
        game=game.name,
        players=tuple(specs),
        seed=derive_seed(settings.seed, f"game {fixture.number}") % 2**32,
        deal=fixture.deal,
        opening=len(history),
        moves=tuple(move for _, move in history),
        winner=None,
        seconds=(0,) * len(specs),
        decisions=(0,) * len(specs),
        illegal_choices=({},) * len(specs),
        answers=({},) * len(specs),
    )


def _forfeited(game: Game[Any], record: GameRecord, seat: int, reason: str) -> GameRecord:
    winner = 1 - seat if len(record.players) == 2 else None
    scores = classic_scores(winner) if game.is_classic else None
    return structs.replace(record, winner=winner, scores=scores, forfeit=reason, forfeited_by=seat)


@reporting_user_code_errors()
def _play_fixture(
    game: Game[Any], fixture: Fixture, contestants: dict[int, _Contestant], settings: MatchSettings
) -> tuple[Fixture, GameRecord]:
    set_deadline(_LOADING_SECONDS)  # A death in the opening is no player's fault.
    seated = [contestants[row] for row in fixture.seating]
    record = _opened(game, fixture, [each.spec for each in seated], settings)
    for seat, contestant in enumerate(seated):
        if contestant.error:
            return fixture, _forfeited(game, record, seat, contestant.error)
    return fixture, _Referee(game, record, settings).play([each.digest for each in seated])


class _Seat:
    """An agent in one game, and what it has done so far."""

    def __init__(self) -> None:
        self.agent: Agent
        self.move_seconds = 0.0
        self.seconds = 0.0
        self.decisions = 0
        self.answers = Counter[str]()
        self.illegal_choices: dict[str, str] = {}  # The first warning about each rule.
        self._warned: set[str] = set()

    def note_illegal(self, decision: Decision, state: Any, seed: int, history: History) -> None:
        ignored = {w: rule for w, rule in _ignored(decision).items() if w not in self._warned}
        self._warned.update(ignored)
        # Only a recorded decision can name a rule that wrote to the `chosen` slot.
        if None in ignored.values() and not self.agent.reaches_outside:
            ignored = _ignored(self.agent.record(state, seed, history).decision)
        for warning, rule in ignored.items():
            self.illegal_choices.setdefault(rule or "", f"in {decision.position}, {warning}")


def _ignored(decision: Decision) -> dict[str, str | None]:
    return {warning: rule for _, advice in decision.stages for warning, rule in advice.ignored}


class _Referee:
    """Plays a game on from its opening, in a worker."""

    def __init__(self, game: Game[Any], opened: GameRecord, settings: MatchSettings) -> None:
        self._game = game
        self._opened = opened
        self._settings = settings
        self._history = list(opened.replay(game))
        self._moves = list(opened.moves)
        self._seats = [_Seat() for _ in opened.players]
        self._active = 0  # The seat that forfeits if something goes wrong now.

    def play(self, digests: Sequence[str]) -> GameRecord:
        game = self._game
        state = game.play(*self._history[-1]) if self._history else game.start()
        dice = None
        if game.has_chance:  # Luck depends on the deal alone.
            dice = Random(derive_seed(self._settings.seed, f"deal {self._opened.deal}"))
        try:
            self._load(digests)
            for after in play_out(game, state, self._history, self._pick, dice):
                self._moves.append(self._history[-1][1])
                state = after
        except Exception as error:
            if is_game_error(error):
                raise
            return _forfeited(game, self._record(), self._active, described(error))
        winner = game.winner(state)
        if game.is_classic:
            scores = classic_scores(winner)
        else:
            scores = tuple(map(float, game.final_scores(state)))
        return structs.replace(self._record(), winner=winner, scores=scores)

    def _load(self, digests: Sequence[str]) -> None:
        for number, seat in enumerate(self._seats):
            self._active = number
            self._set_deadline(_LOADING_SECONDS)
            seat.agent = workers.shared(digests[number])
            timeout = seat.agent.timeout
            self._set_deadline(_LOADING_SECONDS if seat.agent.has_advisors else timeout)
            seat.agent.open()
            seat.move_seconds = self._settings.move_seconds or timeout

    def _pick(self, state: Any, moves: Sequence[str]) -> str:
        self._active = self._game.to_move(state)
        seat = self._seats[self._active]
        self._set_deadline(seat.move_seconds)
        decision = seat.agent.decide_state(state, self._opened.seed, self._history)
        if decision.warnings:
            self._set_deadline(seat.move_seconds + seat.agent.timeout)
            seat.note_illegal(decision, state, self._opened.seed, self._history)
        if rule := decision.stages[0][1].rule:
            seat.answers[rule] += 1
        seat.seconds += decision.seconds
        seat.decisions += 1
        return decision.move

    def _set_deadline(self, seconds: float) -> None:
        """Write down all that a forfeit needs, since it may be read after this process is dead."""
        step = "\n".join([str(self._active), f"{seconds:g}", *self._moves])
        set_deadline(seconds + GRACE_SECONDS, step)

    def _record(self) -> GameRecord:
        return structs.replace(
            self._opened,
            moves=tuple(self._moves),
            seconds=tuple([seat.seconds for seat in self._seats]),
            decisions=tuple([seat.decisions for seat in self._seats]),
            answers=tuple([dict(seat.answers) for seat in self._seats]),
            illegal_choices=tuple([seat.illegal_choices for seat in self._seats]),
        )
