"""Helpers that the checks use to build diagnostics."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from expert.language.lookahead import PREFIX
from expert.language.program import Program
from expert.language.syntax.constructs import bare
from expert.language.syntax.tree import Node
from expert.language.usage import Construct, FactUse
from expert.support.diagnostics import Diagnostic, Fix, Severity
from expert.support.text import listed, nearest

_MAX_GUESSES = 100


class Replacement(NamedTuple):
    """A hint that names the word to write in place of the faulty one."""

    hint: str
    word: str


def spelling(word: str, known: Iterable[str]) -> Replacement | None:
    guess = nearest(word, known)
    return Replacement(f"did you mean {guess}?", guess) if guess else None


def user_constructs(program: Program) -> Iterator[Construct]:
    return (each for each in program.constructs if not program.is_ours(each.node))


def lacks_template(program: Program, use: FactUse) -> bool:
    """Whether an asserted fact is written with slots, although no template is declared for it."""
    forms = use.node.forms()
    has_slots = not use.template and len(forms) == len(use.node.arguments)
    return has_slots and not all(program.is_function(bare(form.head)) for form in forms)


def undeclared_slots(program: Program, construct: Construct) -> set[Node]:
    """The slots of a template that is not declared look like calls, but are not meant as such."""
    facts = (use.node for use in construct.asserts if lacks_template(program, use))
    return {form for fact in facts for form in fact.forms()}


def with_look_ahead(program: Program, name: str, known: Iterable[str]) -> Iterable[str]:
    """The names that a misspelt one may have meant."""
    can_look_ahead = name.startswith(PREFIX) and program.host and program.host.looks_ahead
    return [f"{PREFIX}{each}" for each in known] if can_look_ahead else known


def fault(
    construct: Construct,
    node: Node,
    code: str,
    message: str,
    hint: str | Replacement | None = "",
    severity: Severity = "error",
) -> Diagnostic:
    rule = construct.name if construct.rule else None
    text = hint.hint if isinstance(hint, Replacement) else hint or ""
    found = node.source.fault(node.start, node.end, code, message, text, severity, rule)
    if isinstance(hint, Replacement) and not node.is_form:
        return found.with_fix(Fix(node.start, node.end, hint.word))
    return found


def warning(
    construct: Construct, node: Node, code: str, message: str, hint: str | Replacement | None = ""
) -> Diagnostic:
    return fault(construct, node, code, message, hint, "warning")


def misspelt(
    construct: Construct, word: Node, code: str, message: str, known: Collection[str]
) -> Diagnostic:
    """An error about a word that must be one of a few."""
    hint = spelling(word.text, known) or f"write {listed(known, 'or')}"
    return fault(construct, word, code, message, hint)


class SpellingHints:
    """Suggests spellings for the first faults only, so that checking takes linear time."""

    def __init__(self) -> None:
        self._left = _MAX_GUESSES

    def __call__(self, word: str, known: Iterable[str]) -> Replacement | None:
        self._left -= 1
        return spelling(word, known) if self._left >= 0 else None
