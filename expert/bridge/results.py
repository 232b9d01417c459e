"""What `Bridge` returns."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct

from expert.engine.votes import Rival
from expert.explain.data import FactAnswer, Firing, Miss, MoveAnswer
from expert.explain.explanation import Explanation
from expert.support.errors import ExpertError, UsageError


class Result(Struct, frozen=True, dict=True):
    """Where no rule `spoke`, `move` is the fallback, and `best` is every legal move."""

    move: Any
    best: tuple[Any, ...]
    chosen: Mapping[Any, float]
    spoke: bool
    facts: dict[str, list[Any]]
    output: str
    warnings: tuple[str, ...]
    timed_out: bool
    error: ExpertError | None = None  # Why the fallback was played, if the decision failed.

    def explain(
        self, why_not: Any = None, *, why: Any = None, unit: Any = None
    ) -> "ExplainedResult":
        """Explain this very decision, with the facts, the memory and the rules that it had.

        `why_not` is a move or a fact, and `why` is a fact. As text, a fact may leave fields open.
        After `each=True`, a `unit` narrows all of it to that unit.
        """
        if not (explain := vars(self).get("_explain")):
            cause = "comes from an error" if self.error else "was copied or pickled"
            cause = "ran out of time" if self.timed_out else cause
            raise UsageError(f"this result {cause}, so it cannot be explained; a log can be")
        return explain(self, why_not, why, unit)  # type: ignore[no-any-return]


class ExplainedResult(Result, frozen=True, kw_only=True):
    summary: str
    fired: tuple[Firing, ...]
    not_fired: Sequence[Miss]
    why_not: MoveAnswer | FactAnswer | None
    scorecard: dict[str, Mapping[Any, float]]
    rivals: tuple[Rival, ...]
    chances: Mapping[Any, float]  # That of being played, for each of the best moves.
    _explanation: Explanation  # The same, with each move as text.

    @property
    def why(self) -> tuple[Firing, ...]:
        return self._explanation.why

    def __str__(self) -> str:
        return str(self._explanation)

    def _repr_html_(self) -> str:
        """Jupyter shows this."""
        return self._explanation._repr_html_()
