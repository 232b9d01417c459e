"""What came of a run that has no moves. A log holds only its input, so this takes a replay."""

from collections.abc import Sequence
from typing import NamedTuple

from expert.explain.trace import Trace
from expert.explain.why import conclusions
from expert.language.builtins import KEYBOARD
from expert.language.syntax.values import Fact, Text, written


class Consultation(NamedTuple):
    concluded: Sequence[str] = ()  # Facts, the latest first.
    closing_words: str = ""  # What a program printed after its last question.
    facts: Sequence[Fact] = ()  # Each that it had at some time, besides those in the log.
    failure: str = ""  # Why it could not be replayed.

    @classmethod
    def of(cls, trace: Trace) -> "Consultation":
        logged = trace.outcome.turn.all_facts()
        in_log = set(map(str, logged))
        records = (record for found in trace.history.values() for record in found)
        return cls(
            concluded=[str(each.fact) for each in conclusions(trace)],
            closing_words=_closing_words(trace),
            facts=[each.fact for each in records if each.made_by or str(each.fact) not in in_log],
        )

    def compared_with(self, other: "Consultation") -> tuple[Sequence[str], Sequence[str]]:
        """What each of the two came to. Many programs only print their advice."""
        if set(self.concluded) != set(other.concluded) or self.closing_words == other.closing_words:
            return self.concluded, other.concluded
        return self._printing(), other._printing()

    def _printing(self) -> list[str]:
        return [f"prints {written(Text(self.closing_words))}"] if self.closing_words else []


def _closing_words(trace: Trace) -> str:
    program = trace.program
    if not (program.host and program.host.is_program):
        return ""
    asking = {
        rule
        for rule in set(map(trace.rule_of, trace.steps))
        if any(each.called.intersection(KEYBOARD) for each in program.reach(rule))
    }
    last = max((step.number for step in trace.steps if trace.rule_of(step) in asking), default=0)
    return " ".join("".join(step.output for step in trace.steps[last:]).split())
