"""Compare an agent's moves with the solver's, counting every move that it might play."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from random import Random
from time import perf_counter
from typing import Any

from expert.games.game import Game
from expert.lab.positions import MAX_EXHAUSTIVE, SampledGame, all_positions, sampled_games
from expert.lab.statistics import wilson
from expert.lab.verify.bulk import deciding_all
from expert.lab.verify.defeats import lost_games
from expert.lab.verify.reports import Change, Defeat, Mistake, Report
from expert.play.agent import Agent
from expert.play.oracle import Oracle
from expert.play.record import Record
from expert.support.progress import Progress, no_progress

_SECONDS_A_SAMPLE = 5.0
_MOST_WARNINGS = 5
# A state, the moves that might be played, the value of each move, and the game that it is from.
_Row = tuple[Any, Sequence[str], dict[str, int] | None, SampledGame | None]


class Verifier:
    """What is worked out for a game once, however many agents are then verified."""

    def __init__(
        self,
        game: Game[Any],
        oracle: Oracle,
        samples: int = 200,
        seed: int = 0,
        most_exhaustive: int = MAX_EXHAUSTIVE,
    ) -> None:
        self.game = game
        self.oracle = oracle
        self.samples = samples
        self.seed = seed
        self.states = all_positions(game, most_exhaustive)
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
        rows = self._all(agent, progress) if exhaustive else self._sample(agent, progress)
        for state, moves, values, played in rows:
            if values is None:
                unsolved += 1
                continue
            judged += 1
            plays[game.format(state)] = moves
            worst = min(moves, key=values.__getitem__)
            if values[worst] < max(values.values()):
                record = agent.record(state) if blame else None
                mistakes.append(self._mistake(state, worst, values, record))
                warnings.update(record.decision.warnings if record else ())
            if against and (before := against.might_play(state)) != moves:
                gain = values[worst] - min(values[move] for move in before)
                effect: Any = "better" if gain > 0 else "worse" if gain < 0 else "same"
                changes.append(Change(game.format(state), tuple(before), tuple(moves), effect))
            if played and not defeats:
                defeats += self._sampled_defeat(agent, played, state, worst, values[worst])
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
        )

    def _all(self, agent: Agent, progress: Progress) -> Iterator[_Row]:
        states = self.states or []
        with deciding_all(agent, states, progress) as decided:
            for state in states[len(self._values) :]:
                progress(len(self._values), len(states))
                self._values.append(self.oracle.move_values(state))
            plays = decided()
        for number, row in enumerate(zip(states, plays, self._values)):
            progress(number, len(states))
            yield *row, None

    def _sample(self, agent: Agent, progress: Progress) -> Iterator[_Row]:
        """One position from each game, so that the positions are independent."""
        rng = Random(self.seed)
        games = sampled_games(self.game, agent.pick, self.oracle.reaches, self.seed)
        for number, played in enumerate(islice(games, self.samples)):
            progress(number, self.samples)
            state = played.states[rng.choice(played.usable)]
            values = self.oracle.move_values(state, _SECONDS_A_SAMPLE)
            yield state, agent.might_play(state), values, played

    def _mistake(
        self, state: Any, move: str, values: dict[str, int], record: Record | None
    ) -> Mistake:
        position, value = self.game.format(state), max(values.values())
        best = tuple(each for each in values if values[each] == value)
        rules = sorted({rule.name for rule in record.blamed(move, best)}) if record else ()
        by, key = record.decision.by if record else "", self.game.key(state)
        if record and not rules and not set(best).isdisjoint(record.decision.best):
            by = "ties"  # A stage may have dropped other moves, but it kept a good one.
        return Mistake(position, move, best, tuple(rules), by, value, values[move], key)

    def _shortest_defeat(self, plays: dict[str, Sequence[str]], seat: int) -> list[Defeat]:
        game, start = self.game, self.game.start()
        shortest, losses = lost_games(game, plays, seat)
        if not shortest:
            return []
        value = self.oracle.value(start) or 0
        unavoidable = (value if game.to_move(start) == seat else -value) < 0
        return [Defeat(game.players[seat], shortest, losses, unavoidable)]

    def _sampled_defeat(
        self, agent: Agent, played: SampledGame, state: Any, move: str, value: int
    ) -> list[Defeat]:
        """The sampled game if it was lost; else that game from a lost position on, punished."""
        game, moves = self.game, played.moves
        end = played.states[-1]
        if game.value(end, played.seat) >= 0 and value < 0:
            moves = [*moves[: played.states.index(state)], move]
            end = game.play(state, move)
            while game.moves(end):
                values = None
                if game.to_move(end) != played.seat:
                    values = self.oracle.move_values(end, _SECONDS_A_SAMPLE)
                moves.append(max(values, key=values.__getitem__) if values else agent.pick(end, 0))
                end = game.play(end, moves[-1])
        lost = game.value(end, played.seat) < 0
        return [Defeat(game.players[played.seat], tuple(moves), None, False)] if lost else []
