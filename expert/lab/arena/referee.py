"""Play games in supervised processes. An agent that errs, hangs or crashes forfeits one game."""

import pickle
from collections import Counter
from collections.abc import Sequence
from random import Random
from typing import Any

from msgspec import Struct, structs

from expert.bridge.decision import Decision
from expert.bridge.isolated import cause_of_death
from expert.games.chance import deal
from expert.games.game import Game, History
from expert.lab.arena.records import CLASSIC_VERSION, SAVED_GAME_VERSION, GameRecord
from expert.lab.arena.seating import Seating
from expert.play.agent import Agent
from expert.process import child
from expert.process.pool import Interrupted, WorkerPool
from expert.process.status import GRACE_SECONDS
from expert.process.worker import WorkerDied
from expert.support.errors import ExpertError, GameError, described
from expert.support.python_files import reporting_user_code_errors, user_code_error
from expert.support.seeds import derive_seed

_LOADING_SECONDS = 120.0  # An advisor may have to compile first.


class IllegalChoices:
    def __init__(self) -> None:
        self.by_rule: dict[str, str] = {}
        self._seen: set[str] = set()

    def note(
        self, agent: Agent, state: Any, seed: int, history: History, decision: Decision
    ) -> None:
        ignored = {w: rule for w, rule in _ignored(decision).items() if w not in self._seen}
        self._seen.update(ignored)
        # Only a recorded decision can name a rule that wrote to the `chosen` slot.
        if None in ignored.values() and not agent.reaches_outside:
            ignored = _ignored(agent.record(state, seed, history).decision)
        for warning, rule in ignored.items():
            self.by_rule.setdefault(rule or "", f"in {decision.position}, {warning}")


def _ignored(decision: Decision) -> dict[str, str | None]:
    return {warning: rule for _, advice in decision.stages for warning, rule in advice.ignored}


class Player(Struct, frozen=True):
    """An agent as it travels: pickled, with the contents of its files. Empty if it is broken."""

    name: str
    digest: str = ""
    pickled: bytes = b""
    error: str | None = None


class Batch(Struct, frozen=True):
    """Some of one table's games. Each deal is played once in each of the seatings."""

    game: Game[Any]
    players: dict[int, Player]
    seatings: Sequence[Seating]
    numbers: range
    seed: int
    opening: int
    move_seconds: float | None
    memory_mb: int
    deadline: float

    def seats(self, number: int) -> list[Player]:
        return [self.players[row] for row in self.seatings[number % len(self.seatings)]]

    def dice(self, deal_number: int) -> Random | None:
        """The source of a game's chance moves, which depends on its deal alone."""
        has_chance = self.game.has_chance
        return Random(derive_seed(self.seed, f"deal {deal_number}")) if has_chance else None

    def begun(self, number: int) -> GameRecord:
        """The game after its opening, which all the games of a deal share."""
        game, state, history = self.game, self.game.start(), list[tuple[Any, str]]()
        deal_number = number // len(self.seatings)
        if self.opening:
            rng = Random(derive_seed(self.seed, f"opening {deal_number}"))
            for _ in range(self.opening):
                state = deal(game, state, rng, history)
                if going_on := [m for m in game.moves(state) if game.moves(game.play(state, m))]:
                    history.append((state, rng.choice(going_on)))
                    state = game.play(state, history[-1][1])
        seats = self.seats(number)
        return GameRecord(
            version=CLASSIC_VERSION if game.is_classic else SAVED_GAME_VERSION,
            game=game.name,
            players=tuple(player.name for player in seats),
            seed=derive_seed(self.seed, f"game {number}") % 2**32,
            deal=deal_number,
            opening=len(history),
            moves=tuple(move for _, move in history),
            winner=None,
            seconds=(0,) * len(seats),
            decisions=(0,) * len(seats),
            illegal_choices=({},) * len(seats),
            answers=({},) * len(seats),
        )


def play_batch(pool: WorkerPool, batch: Batch) -> list[GameRecord]:
    """If a worker dies, its game is forfeited and another worker goes on with the rest."""
    records: list[GameRecord] = []
    pickles = {player.digest: player.pickled for player in batch.players.values()}
    light = {row: structs.replace(each, pickled=b"") for row, each in batch.players.items()}
    while numbers := batch.numbers[len(records) :]:
        errors = [player.error for player in batch.seats(numbers[0])]
        if reason := next(filter(None, errors), None):
            records.append(_forfeited(batch.begun(numbers[0]), errors.index(reason), reason))
            continue
        try:
            pool.call(
                _play_batch,
                structs.replace(batch, players=light, numbers=numbers),
                memory_mb=batch.memory_mb,
                callbacks={"game": records.append},
                shared=pickles,
                deadline=batch.deadline,
            )
        except Interrupted:
            break
        except WorkerDied as death:
            if len(records) < len(batch.numbers):
                records.append(_after_death(batch, batch.numbers[len(records)], death))
    return records


def _forfeited(record: GameRecord, seat: int, reason: str) -> GameRecord:
    winner = 1 - seat if len(record.players) == 2 else None
    return structs.replace(record, winner=winner, forfeit=reason, forfeited_by=seat)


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


@reporting_user_code_errors()
def _play_batch(batch: Batch) -> None:
    for number in batch.numbers:
        child.tell("game", _play_game(batch, number))


def _play_game(batch: Batch, number: int) -> GameRecord:
    game, record, status = batch.game, batch.begun(number), child.status
    assert status
    history, moves = list(record.replay(game)), list(record.moves)
    state, dice = game.play(*history[-1]) if history else game.start(), batch.dice(record.deal)
    seconds, decisions = list(record.seconds), list(record.decisions)
    illegal = [IllegalChoices() for _ in record.players]
    answers = [Counter[str]() for _ in record.players]
    agents, seat, reason = [], 0, None

    def allow(seat: int, limit: float) -> None:
        status.begin("\n".join([str(seat), f"{limit:g}", *moves]), limit + GRACE_SECONDS)

    try:
        for seat, player in enumerate(batch.seats(number)):
            allow(seat, _LOADING_SECONDS)
            agents.append(child.shared(player.digest))
            allow(seat, _LOADING_SECONDS if agents[-1].has_advisors else agents[-1].timeout)
            agents[-1].open()
        limits = [batch.move_seconds or agent.timeout for agent in agents]
        while game.moves(state):
            if dice and game.chance_outcomes(state):
                state = deal(game, state, dice, history)
                moves += (move for _, move in history[len(moves) :])
                continue
            seat = game.to_move(state)
            allow(seat, limits[seat])
            decision = agents[seat].decide_state(state, record.seed, history)
            if decision.warnings:
                allow(seat, limits[seat] + agents[seat].timeout)
                illegal[seat].note(agents[seat], state, record.seed, history, decision)
            if rule := decision.stages[0][1].rule:
                answers[seat][rule] += 1
            seconds[seat] += decision.seconds
            decisions[seat] += 1
            moves.append(decision.move)
            history.append((state, decision.move))
            state = game.play(state, decision.move)
    except Exception as error:
        if isinstance(error, GameError) or user_code_error(error):
            raise  # No player is to blame.
        reason = described(error)
    played = structs.replace(
        record,
        moves=tuple(moves),
        seconds=tuple(seconds),
        decisions=tuple(decisions),
        answers=tuple(map(dict, answers)),
        illegal_choices=tuple(each.by_rule for each in illegal),
    )
    if reason:
        return _forfeited(played, seat, reason)
    scores = None if game.is_classic else tuple(map(float, game.final_scores(state)))
    return structs.replace(played, winner=game.winner(state), scores=scores)
