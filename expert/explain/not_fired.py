"""The rules that did not fire, whose reasons are looked for only when they are wanted."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from expert.explain.data import Miss, Unfired
from expert.explain.trace import Trace
from expert.explain.why_not import Question, findings


class NotFired(Sequence[Miss]):
    """To read an item costs another run, which finds the reasons of all. A copy has them all."""

    def __init__(self, questions: Callable[[], list[tuple[Trace, Question]]] = list) -> None:
        self._list_questions = questions
        self._misses: dict[int, Miss] = {}

    @cached_property
    def rules(self) -> list[Unfired]:
        """What is known of each without a probe."""
        return [
            Unfired(rule.name, trace.program.is_library(rule), trace.is_too_low(rule), place)
            for place, (trace, question) in enumerate(self._questions)
            for rule in [trace.program.numbered_rules[question.rule]]
        ]

    def explained(self, rules: Iterable[Unfired]) -> list[Miss]:
        """The reasons of just these."""
        places = [each.place for each in rules]
        by_trace: dict[Trace, list[int]] = defaultdict(list)
        for place in places:
            if place not in self._misses:
                by_trace[self._questions[place][0]].append(place)
        for trace, own in by_trace.items():
            with trace.rules.borrowed():
                found = findings(trace, [self._questions[place][1] for place in own])
            self._misses.update(zip(own, (each.miss for each in found)))
        return [self._misses[place] for place in places]

    @cached_property
    def _questions(self) -> list[tuple[Trace, Question]]:
        return self._list_questions()

    @cached_property
    def _all(self) -> tuple[Miss, ...]:
        return tuple(self.explained(self.rules))

    def __len__(self) -> int:
        return len(self.rules)

    def __getitem__(self, index: Any) -> Any:
        return self._all[index]

    def __iter__(self) -> Iterator[Miss]:
        return iter(self._all)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, tuple | NotFired) and self._all == tuple(other)

    def __repr__(self) -> str:
        return repr(self._all)

    def __getstate__(self) -> dict[str, object]:
        return {"_all": self._all, "rules": self.rules, "_misses": self._misses}
