"""Find the decisions of a log by their moves or their facts."""

import re
from typing import NamedTuple

from expert.explain.fact_filter import FactFilter
from expert.explain.question import for_shapes, matcher_for, parse_pattern
from expert.language.syntax.tree import Node
from expert.language.syntax.values import Fact, word, written
from expert.log.reader import DecisionLog
from expert.support.errors import UsageError
from expert.support.long_work import Progress, no_progress
from expert.support.text import count, on_one_line, printable, shortened

_WORD = re.compile(r'[^\s"()]+')
_IS_CONSTRAINT = re.compile(r"\$?\?|.*[&|~]")


class Found(NamedTuple):
    numbers: list[int]
    remark: str = ""  # Why there may be fewer than the user expects.


def find(log: DecisionLog, text: str, progress: Progress = no_progress) -> Found:
    """Text that starts with a parenthesis is a pattern for facts, and any other for a move."""
    if text.lstrip().startswith("("):
        return _by_fact(log, text, progress)
    return _by_outcome(log, text, progress)


def _by_fact(log: DecisionLog, text: str, progress: Progress) -> Found:
    numbers = []
    failures = []
    with FactFilter(text) as wanted:
        for decision in log:
            progress(decision.number, len(log))
            if any(map(wanted.matches, log.given_facts(decision))):
                numbers.append(decision.number)
            elif consultation := log.consultation(decision):
                if consultation.failure:
                    failures.append(consultation.failure)
                elif any(map(wanted.matches, consultation.facts)):
                    numbers.append(decision.number)
        mistake = wanted.mistake()
    if failures:
        runs = count(len(failures), "run")
        return Found(numbers, f"{runs} could not be replayed: {on_one_line(failures[0])}")
    return Found(numbers, mistake)


def _by_outcome(log: DecisionLog, text: str, progress: Progress) -> Found:
    numbers = []
    with matcher_for(_words_pattern(text)) as matcher:
        for decision in log:
            progress(decision.number, len(log))
            log.consultation(decision)  # Here it is cheaper than from its number alone.
            # A move may also be typed in full, where the list names its objects by their keys.
            outcomes = {*log.outcome_parts(decision.number), *decision.entry.played}
            if any(matcher.matches(_as_fact(outcome)) for outcome in outcomes):
                numbers.append(decision.number)
    return Found(numbers)


def _words_pattern(text: str) -> Node:
    """The typed words, next to each other anywhere in a move."""
    parts = [each if _IS_CONSTRAINT.match(each) else written(word(each)) for each in _words(text)]
    try:
        return for_shapes(parse_pattern(f"(words $? {' '.join(parts)} $?)"), [None])
    except UsageError:
        example = "write words such as 7 away or ? away, or a fact such as (game 12)"
        raise UsageError(f"{shortened(printable(text))} is not a pattern; {example}") from None


def _as_fact(outcome: str) -> Fact:
    return Fact("words", None, tuple(map(word, _words(outcome))))


def _words(text: str) -> list[str]:
    """The punctuation of an error's message is not part of its words."""
    return [each.rstrip(":;,.") or each for each in _WORD.findall(printable(text))]
