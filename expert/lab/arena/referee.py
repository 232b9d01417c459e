"""Plays games in supervised processes. An agent that errs, hangs or crashes forfeits one game."""

import pickle
import threading
from collections.abc import Callable
from functools import lru_cache
from random import Random
from typing import Any

from msgspec import Struct, structs

from expert.bridge.isolated import GRACE_SECONDS, cause_of_death
from expert.games.custom import game_file_error, reporting_game_errors
from expert.games.game import Game
from expert.lab.arena.records import GameRecord
from expert.play.agent import Agent
from expert.process import child
from expert.process.worker import Worker, WorkerDied
from expert.support.errors import ExpertError, GameError, described
from expert.support.seeds import derive_seed

_LOADING_SECONDS = 120.0  # An advisor may have to compile first.


class Player(Struct, frozen=True):
    """An agent as it travels: pickled, with the contents of its files. Empty if it is broken."""

    name: str
    digest: str = ""
    pickled: bytes = b""
    error: str | None = None


class Batch(Struct, frozen=True):
    """Some of one pairing's games. In the even ones `players[0]` has the first seat."""

    game: Game[Any]
    players: tuple[Player, Player]
    numbers: range
    seed: int
    opening: int
    move_seconds: float | None
    memory_mb: int

    def seats(self, number: int) -> tuple[Player, Player]:
        return self.players[number % 2], self.players[1 - number % 2]

    def begun(self, number: int) -> GameRecord:
        """The game after its opening, which both games of a pair share."""
        game, moves, state = self.game, [], self.game.start()
        rng = Random(derive_seed(self.seed, f"opening {number // 2}")) if self.opening else None
        for _ in range(self.opening):
            going_on = [move for move in game.moves(state) if game.moves(game.play(state, move))]
            if rng and going_on:
                moves.append(rng.choice(going_on))
                state = game.play(state, moves[-1])
        first, second = self.seats(number)
        return GameRecord(
            game=game.name,
            players=(first.name, second.name),
            seed=derive_seed(self.seed, f"game {number}") % 2**32,
            opening=len(moves),
            moves=tuple(moves),
            winner=None,
        )


class Crew:
    """Supervised processes, one for each thread that is playing a batch."""

    def __init__(self) -> None:
        self._idle: list[Worker] = []
        self._busy: set[Worker] = set()
        self._lock = threading.Lock()
        self._stopped = False

    def play(self, batch: Batch) -> list[GameRecord]:
        records: list[GameRecord] = []
        while len(records) < len(batch.numbers):
            number = batch.numbers[len(records)]
            broken = [seat for seat, player in enumerate(batch.seats(number)) if player.error]
            if broken:
                reason = batch.seats(number)[broken[0]].error
                records.append(_forfeited(batch.begun(number), broken[0], str(reason)))
            elif not self._play_on(batch, records):
                break
        return records

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            for worker in self._busy:
                worker.interrupt()
        self.rest()

    def rest(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().close()

    def _play_on(self, batch: Batch, records: list[GameRecord]) -> bool:
        with self._lock:
            if self._stopped:
                return False
            worker = self._idle.pop() if self._idle else Worker()
            self._busy.add(worker)
        pickles = {player.digest: player.pickled for player in batch.players}
        # The pickles are large, so the worker asks for them only if it has not got them.
        light = tuple(structs.replace(player, pickled=b"") for player in batch.players)
        rest = structs.replace(batch, players=light, numbers=batch.numbers[len(records) :])
        callbacks: dict[str, Callable[..., object]] = {
            "pickled": pickles.get,
            "game": records.append,
        }
        try:
            worker.call(_play_batch, rest, memory_mb=batch.memory_mb, callbacks=callbacks)
        except WorkerDied as death:
            if not self._stopped and len(records) < len(batch.numbers):
                records.append(_after_death(batch, batch.numbers[len(records)], death))
        finally:
            with self._lock:
                self._busy.remove(worker)
                if worker.alive and not self._stopped:
                    self._idle.append(worker)
                else:
                    worker.close()
        return True


def _forfeited(record: GameRecord, seat: int, reason: str) -> GameRecord:
    return structs.replace(record, winner=1 - seat, forfeit=reason)


def _after_death(batch: Batch, number: int, death: WorkerDied) -> GameRecord:
    if not death.step:
        raise ExpertError("a worker process ended before it began to play")
    seat, seconds, *moves = death.step.split("\n")
    agent: Agent = pickle.loads(batch.seats(number)[int(seat)].pickled)
    if not agent.has_advisors:
        stage = agent.rule_stages[0]
        reason = str(cause_of_death(death, stage.program, stage.limits, float(seconds)))
    else:
        reason = {
            "time": f"it took more than {seconds} seconds for a move",
            "memory": f"it grew past the limit, memory_mb={batch.memory_mb}",
            "crash": "it ended or crashed the process that ran it",
        }[death.cause]
    return _forfeited(structs.replace(batch.begun(number), moves=tuple(moves)), int(seat), reason)


# In the supervised process


@reporting_game_errors()
def _play_batch(batch: Batch) -> None:
    for number in batch.numbers:
        child.tell("game", _play_game(batch, number))


@lru_cache(maxsize=8)
def _agent(digest: str) -> Agent:
    return pickle.loads(child.ask("pickled", digest))  # type: ignore[no-any-return]


def _play_game(batch: Batch, number: int) -> GameRecord:
    game, record, status = batch.game, batch.begun(number), child.status
    assert status
    moves, state = list(record.moves), game.start()
    for move in moves:
        state = game.play(state, move)
    seconds, decisions, agents, seat, reason = [0.0, 0.0], [0, 0], [], 0, None

    def allow(seat: int, limit: float) -> None:
        status.begin("\n".join([str(seat), f"{limit:g}", *moves]), limit + GRACE_SECONDS)

    try:
        for seat, player in enumerate(batch.seats(number)):
            allow(seat, _LOADING_SECONDS)
            agents.append(_agent(player.digest))
            allow(seat, _LOADING_SECONDS if agents[-1].has_advisors else agents[-1].timeout)
            agents[-1].open()
        limits = [batch.move_seconds or agent.timeout for agent in agents]
        while game.moves(state):
            seat = game.to_move(state)
            allow(seat, limits[seat])
            decision = agents[seat].decide_state(state, record.seed)
            seconds[seat] += decision.seconds
            decisions[seat] += 1
            moves.append(decision.move)
            state = game.play(state, decision.move)
    except Exception as error:
        if isinstance(error, GameError) or game_file_error(error):
            raise  # No player is to blame.
        reason = described(error)
    played = structs.replace(
        record, moves=tuple(moves), seconds=tuple(seconds), decisions=tuple(decisions)
    )
    if reason:
        return _forfeited(played, seat, reason)
    return structs.replace(played, winner=game.winner(state))
