"""Runs that build on each other, as they do at the CLIPS prompt."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

from msgspec import structs

from expert.bridge.embedding.results import Result
from expert.bridge.embedding.translation import Translation, listed_moves
from expert.bridge.turn import Turn
from expert.bridge.votes import played_moves
from expert.language.syntax.values import Fact
from expert.support.arguments import check_arguments
from expert.support.errors import RuleError, UsageError
from expert.support.seeds import derive_seed


class Session:
    """Made by `Bridge.session`. Facts, globals, instances and the agenda stay from run to run."""

    def __init__(
        self,
        translation: Translation,
        first_facts: Sequence[Fact],
        remembers: bool,
        seed: int,
        log: Callable[[Turn, dict[str, object]], None],
    ) -> None:
        if translation.program.look_ahead:
            raise UsageError("these rules look ahead, which a session cannot do; use decide")
        self._translation, self._first_facts = translation, first_facts
        self._seed, self._log = seed, log
        self._remembers = remembers
        self._id = os.urandom(6).hex()
        self._earlier: tuple[Turn, ...] = ()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()

    def run(self, facts: Any = (), moves: Iterable[Any] | None = None) -> Result:
        """Add these facts, and run the rules. After an error the session is as it was before."""
        check_arguments(moves=moves)
        with self._translation.lock:
            return self._run(facts, listed_moves(moves))

    def _run(self, facts: Any, moves: Sequence[Any] | None) -> Result:
        translation, earlier = self._translation, self._earlier
        turn = Turn(
            translation.facts(facts, (), None),
            seed=derive_seed(self._seed, len(earlier)) if earlier else self._seed,
            memory=() if earlier else self._first_facts,
            remembers=self._remembers and not earlier,
            session=self._id,
            earlier=earlier,
        )
        question = translation.question(turn, moves, None)
        try:
            outcome = translation.rules.run(question.turn)
        except RuleError as error:
            self._log(error.turn or question.turn, {"error": str(error)})
            raise
        labels = played_moves(outcome, translation.program.ties)
        self._log(outcome.turn, {"played": labels, "best": outcome.keep})
        self._earlier = (*earlier, structs.replace(outcome.turn, earlier=()))
        return translation.result(question, outcome, labels)

    def close(self) -> None:
        """Free CLIPS. A later run first repeats the earlier ones, without calling the host."""
        self._translation.rules.close()
