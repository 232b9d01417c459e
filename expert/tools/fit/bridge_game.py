"""Play one game of the user's own, with a stand-in for their bridge that has other values.

The stand-in can also test whether the priorities are linear, or explore. For both it runs each
completed turn again with other values, so no host function is called twice.
"""

import math
import random
import reprlib
import signal
import sys
import sysconfig
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from random import Random
from time import time
from traceback import extract_tb, walk_stack
from types import FrameType
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs

from expert.bridge.bridge import Bridge, rules_of, stand_in, without_log
from expert.bridge.loaded_rules import DecisionRequest, LoadedRules
from expert.bridge.results import Result
from expert.engine.outcome import Outcome, Vote
from expert.engine.turn import Turn
from expert.engine.votes import Scorecard, played_moves, unit_of
from expert.language import load_program
from expert.language.tunables import Values
from expert.support.errors import GameError, RuleError, described
from expert.support.seeds import derive_seed
from expert.tools.fit.choices import Floats, Priorities, priorities_in
from expert.tools.fit.gradient import Policy
from expert.tools.fit.tunable_rules import LinearModel, TunableRules

Play = Callable[[Bridge, int], Any]
_GRACE_SECONDS = 0.25  # A game is better stopped at a decision than by the alarm.
_MOST_LOADED = 4  # Versions of the rules, besides the probes.
_NOT_THE_USERS = [
    Path(__file__).parents[2],
    *(Path(sysconfig.get_path(n)) for n in ("stdlib", "purelib")),
]


class Lineup(NamedTuple):
    """What the stand-in plays with."""

    values: Values
    draws: bool = False  # Whether its margin and temperature count.
    foresee: Values | None = None  # Note whether the model predicts the priorities with these.
    policy: Policy | None = None  # Explore with this, and note the steps.
    attempt: int = 0  # Each attempt at a seed explores differently.


class GameResult(NamedTuple):
    score: float
    seconds: float
    decisions: int
    notes: list[Any]


class _OutOfTime(BaseException):
    """It passes through the user's `except Exception`."""


class BridgeGame:
    """It can be sent to a worker if the bridge and the function can."""

    def __init__(self, bridge: Bridge, play: Play) -> None:
        self.bridge = bridge
        self._play = play
        rules, self.is_stale = rules_of(bridge)
        program = rules.program
        self.tunable = TunableRules(program, [*program.loaded.values(), *program.user_sources])
        self.memory_mb = rules.options.limits.memory_mb
        self._callables = rules.callables
        # An edit during the work must not change the rules.
        texts = {each.path: each.text for each in program.sources if each.path}
        self._options = rules.options.with_buffers(texts)
        self._loaded: dict[object, _StandInRules] = {}
        self._model: LinearModel[_StandInRules] | None = None

    def play(self, seed: int, lineup: Lineup, deadline: float) -> GameResult | None:
        """Return None if the deadline came first."""
        started = time()
        if started > deadline:
            return None
        rules = self._rules(lineup.values, lineup.draws)
        rules.watcher = watcher = self._watcher(seed, lineup, deadline)
        bridge = stand_in(self.bridge, rules, seed)
        try:
            # The function may use the original too, as an opponent.
            with without_log(self.bridge), _seeded_random(seed), _alarm(deadline + _GRACE_SECONDS):
                returned = self._play(bridge, seed)
        except _OutOfTime:
            return None
        except (Exception, SystemExit) as error:
            raise _failure(error, game_named(seed, lineup)) from error
        score = _number(returned)
        if not math.isfinite(score):
            raise GameError(
                f"play returned {reprlib.repr(returned)} in {game_named(seed, lineup)}; "
                "it must return the score, as one finite number"
            )
        return GameResult(score, time() - started, watcher.decisions, watcher.notes)

    def end_isolation(self) -> None:
        """For a worker, which is supervised itself. A process for each version would be slow."""
        self._options = self._options._replace(isolated=False)

    def close(self) -> None:
        probes = [rules for rules, _ in self._model.probes] if self._model else []
        for rules in (*self._loaded.values(), *probes):
            rules.close()

    def _watcher(self, seed: int, lineup: Lineup, deadline: float) -> "_Watcher":
        if not (lineup.foresee or lineup.policy):
            return _Watcher(deadline)
        self._model = self._model or LinearModel(self.tunable, self.tunable.start, self._load)
        if lineup.foresee:
            return _Predictor(deadline, self._model, lineup.foresee, self._rules(lineup.foresee))
        assert lineup.policy
        rng = Random(derive_seed(seed, f"attempt {lineup.attempt}"))
        return _Explorer(deadline, self._model, lineup.policy, rng)

    def _rules(self, values: Values, draws: bool = False) -> "_StandInRules":
        key = (*values.values(), draws)
        rules = self._loaded.pop(key) if key in self._loaded else self._load(values, draws)
        self._loaded[key] = rules  # The last used comes last.
        if len(self._loaded) > _MOST_LOADED:
            self._loaded.pop(next(iter(self._loaded))).close()
        return rules

    def _load(self, values: Values, draws: bool = False) -> "_StandInRules":
        original = self.tunable.program
        assert original.host
        host = original.host.replace(values={**original.host.values, **values})
        options = self._options._replace(draws=draws)
        program, _ = load_program.read(original.user_sources, host, options)  # It was checked.
        return _StandInRules(program, options, self._callables)


class _Watcher:
    """Sees each decision of one game."""

    def __init__(self, deadline: float) -> None:
        self.deadline = deadline
        self.decisions = 0
        self.notes: list[Any] = []

    def see(self, outcome: Outcome) -> Outcome:
        """Return the outcome that the game gets."""
        return outcome


class _StandInRules(LoadedRules):
    watcher: _Watcher

    def __copy__(self) -> "_StandInRules":
        """A session, or a copy of the stand-in, is part of the same game."""
        calls = self.rule_base.config.loading_calls
        other = _StandInRules(self.program, self.options, self.callables, calls)
        other.watcher = self.watcher
        return other

    def request(
        self, turn: Turn, moves: Sequence[Any] | None, fallback: Any, deadline: float | None = None
    ) -> DecisionRequest:
        if time() > self.watcher.deadline:
            raise _OutOfTime
        self.watcher.decisions += 1
        return super().request(turn, moves, fallback, deadline)

    def result(self, request: DecisionRequest, outcome: Outcome, labels: Sequence[str]) -> Result:
        played = self.watcher.see(outcome)
        if played is outcome:
            return super().result(request, outcome, labels)
        result = super().result(request, played, played_moves(played, self.program.ties))
        self.make_explainable(result, request, outcome)
        return result

    def repeat(self, outcome: Outcome) -> Outcome:
        turn = outcome.turn
        return self.rule_base.run(
            structs.replace(turn, seconds=None, spent=0, calls=turn.calls or ())
        )


class _Predictor(_Watcher):
    """Its note on a decision says whether other values change only the priorities, and linearly."""

    def __init__(
        self,
        deadline: float,
        model: LinearModel[_StandInRules],
        values: Values,
        other: _StandInRules,
    ) -> None:
        super().__init__(deadline)
        self._model = model
        self._values = values
        self._other = other

    def see(self, outcome: Outcome) -> Outcome:
        first = _priorities(outcome)
        try:
            actual = self._other.repeat(outcome)
            slopes = _slopes(self._model, outcome, first)
        except RuleError:  # For one, a host function was called with other arguments.
            self.notes.append(False)
            return outcome
        is_right = self._model.foresees(first, slopes, self._values, _priorities(actual))
        self.notes.append(is_right and actual.results == outcome.results)
        return outcome


class _Explorer(_Watcher):
    """Picks each unit's move by the policy, and notes the step."""

    def __init__(
        self, deadline: float, model: LinearModel[_StandInRules], policy: Policy, rng: Random
    ) -> None:
        super().__init__(deadline)
        self._model = model
        self._policy = policy
        self._rng = rng

    def see(self, outcome: Outcome) -> Outcome:
        units = [each for each in _priorities_by_unit(outcome) if len(each) > 1]
        if not units:
            return outcome
        try:
            slopes = _slopes(self._model, outcome, _joined(units))
        except RuleError:
            return outcome
        best = dict.fromkeys(outcome.best)
        chosen = dict(outcome.chosen)
        ends = np.cumsum([len(each) for each in units])
        for first, unit_slopes in zip(units, np.split(slopes, ends[:-1])):
            move, step = self._policy.pick(first, unit_slopes, self._rng)
            if step and not best.keys().isdisjoint(first):
                self.notes.append(step)
                for other in first:
                    best.pop(other, None)
                best[move] = None
                # The game may look for the highest priority itself.
                chosen[move] = max(chosen[other] for other in first) + 1
        places = {move: place for place, move in enumerate(chosen)}
        return structs.replace(
            outcome, best=tuple(sorted(best, key=places.__getitem__)), chosen=chosen
        )


def _priorities_by_unit(outcome: Outcome) -> list[Priorities]:
    if outcome.turn.units is None:
        return [priorities_in(Scorecard(outcome.votes, outcome.chosen))]
    chosen: dict[str, dict[str, float]] = defaultdict(dict)
    votes: dict[str, list[Vote]] = defaultdict(list)
    for move, priority in outcome.chosen.items():
        chosen[unit_of(move, outcome.turn, outcome.words)][move] = priority
    for vote in outcome.votes:
        votes[unit_of(vote.move, outcome.turn, outcome.words)].append(vote)
    return [priorities_in(Scorecard(votes[unit], moves)) for unit, moves in chosen.items()]


def _joined(units: Sequence[Priorities]) -> Priorities:
    return {move: parts for unit in units for move, parts in unit.items()}


def _priorities(outcome: Outcome) -> Priorities:
    return _joined(_priorities_by_unit(outcome))


def _slopes(model: LinearModel[_StandInRules], outcome: Outcome, first: Priorities) -> Floats:
    return model.measure(first, lambda rules: _priorities(rules.repeat(outcome)))


@contextmanager
def _seeded_random(seed: int) -> Iterator[None]:
    """A game that draws from `random` itself then has the same luck with any values."""
    before = random.getstate()
    random.seed(derive_seed(seed, "random"))
    try:
        yield
    finally:
        random.setstate(before)


@contextmanager
def _alarm(deadline: float) -> Iterator[None]:
    """Stop a game that makes no more decisions, if the program does not use the alarm itself."""
    is_main = threading.current_thread() is threading.main_thread()
    if sys.platform == "win32" or not is_main or signal.getsignal(signal.SIGALRM) != signal.SIG_DFL:
        yield
        return

    def ring(number: int, frame: FrameType | None) -> None:
        modules = (each.f_globals.get("__name__", "") for each, _ in walk_stack(frame))
        if not any(name.startswith("expert.engine") for name in modules):  # CLIPS must finish.
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise _OutOfTime

    signal.signal(signal.SIGALRM, ring)
    try:
        signal.setitimer(signal.ITIMER_REAL, max(deadline - time(), _GRACE_SECONDS), _GRACE_SECONDS)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)


def _number(returned: Any) -> float:
    try:
        return math.nan if isinstance(returned, str | bytes) else float(returned)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def game_named(seed: int, lineup: Lineup) -> str:
    if lineup.policy:
        return f"the game with seed {seed}, in which some moves were drawn at random"
    return f"the game with seed {seed} and values={dict(lineup.values)}"


def _failure(error: BaseException, game: str) -> GameError:
    """It has the innermost line of the user's own code."""
    cause = described(error) if isinstance(error, Exception) else repr(error)
    failure = GameError(f"play failed in {game}: {cause}")
    for frame in extract_tb(error.__traceback__):
        if not any(map(Path(frame.filename).is_relative_to, _NOT_THE_USERS)):
            failure.file = frame.filename
            failure.line = frame.lineno
    return failure
