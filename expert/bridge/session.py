"""Runs that build on each other, as they do at the CLIPS prompt."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, Self

from msgspec import structs

from expert.bridge.loaded_rules import LoadedRules, listed_moves
from expert.bridge.results import Result
from expert.engine.turn import EngineConfig, Turn
from expert.engine.votes import played_moves
from expert.support.arguments import check_arguments
from expert.support.errors import RuleError, UsageError
from expert.support.seeds import derive_seed, fresh_seed


class _Prefix(Sequence[Turn]):
    """The turns that a growing list holds now. A copy for each run would take quadratic time."""

    def __init__(self, turns: list[Turn]) -> None:
        self._turns = turns
        self._length = len(turns)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Turn]:
        return islice(self._turns, self._length)

    def __getitem__(self, index: Any) -> Any:
        return list(self)[index]

    def __reduce__(self) -> tuple[type, tuple[list[Turn]]]:
        return list, (list(self),)


class Session:
    """Made by `Bridge.session`. Facts, globals, instances and the agenda stay from run to run."""

    def __init__(
        self,
        rules: LoadedRules,
        first_turn: Turn,
        seed: int | None,
        log: Callable[[EngineConfig, Turn, dict[str, Any]], None],
    ) -> None:
        """`first_turn` has the memory that it starts with."""
        if rules.program.look_ahead:
            raise UsageError("these rules look ahead, which a session cannot do; use decide")
        self._rules = rules
        self._first_turn = first_turn
        self._seed = None if seed is None else int(seed)
        self._log = log
        self._id = os.urandom(6).hex()
        self._earlier: list[Turn] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()

    def run(self, facts: Any = (), moves: Iterable[Any] | None = None) -> Result:
        """Add these facts, and run the rules. After an error the session is as it was before."""
        check_arguments(moves=moves)
        rules = self._rules
        with rules.rule_base.lock:
            turn = structs.replace(
                Turn(()) if self._earlier else self._first_turn,
                facts=rules.facts(facts, (), None),
                seed=self._next_seed(),
                session=self._id,
                earlier=_Prefix(self._earlier),
            )
            request = rules.request(turn, listed_moves(moves), None)
            try:
                outcome = rules.rule_base.run(request.turn)
            except RuleError as error:
                self._log(rules.rule_base.config, error.turn or request.turn, {"error": str(error)})
                raise
            labels = played_moves(outcome, rules.program.ties)
            self._log(
                rules.rule_base.config, outcome.turn, {"played": labels, "best": list(outcome.best)}
            )
            self._earlier.append(structs.replace(outcome.turn, earlier=()))
            return rules.result(request, outcome, labels)

    def close(self) -> None:
        """Free CLIPS. A later run first repeats the earlier ones, without calling the host."""
        self._rules.close()

    def _next_seed(self) -> int:
        if self._seed is None:
            return fresh_seed()
        return derive_seed(self._seed, len(self._earlier)) if self._earlier else self._seed
