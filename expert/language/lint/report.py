"""Helpers that the checks use to build diagnostics."""

from collections.abc import Iterable, Iterator

from expert.language.program import Program
from expert.language.tree import Node
from expert.language.usage import Construct
from expert.support.diagnostics import Diagnostic, Severity
from expert.support.text import did_you_mean

_MAX_GUESSES = 100


def user_constructs(program: Program) -> Iterator[Construct]:
    return (each for each in program.constructs if not program.is_ours(each.node))


def fault(
    construct: Construct,
    node: Node,
    code: str,
    message: str,
    hint: str = "",
    severity: Severity = "error",
) -> Diagnostic:
    rule = construct.name if construct.rule else None
    return node.source.fault(node.start, node.end, code, message, hint, severity, rule)


def warning(
    construct: Construct, node: Node, code: str, message: str, hint: str = ""
) -> Diagnostic:
    return fault(construct, node, code, message, hint, "warning")


class SpellingHints:
    """Suggests spellings for the first faults only, so that checking takes linear time."""

    def __init__(self) -> None:
        self._left = _MAX_GUESSES

    def __call__(self, word: str, known: Iterable[str]) -> str:
        self._left -= 1
        return did_you_mean(word, known) if self._left >= 0 else ""
