"""Pick out the facts that a typed pattern asks for, where no program says what facts there are."""

from collections.abc import Hashable
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

from expert.explain.question import for_objects, for_shapes, matcher_for, parse_pattern
from expert.language.syntax.constructs import bare
from expert.language.syntax.tree import Node
from expert.language.syntax.values import Fact, Instance, fields
from expert.support.errors import UsageError
from expert.support.text import did_you_mean

if TYPE_CHECKING:
    from expert.engine.clips.matcher import Matcher


class FactFilter(ExitStack):
    """The text is a pattern as in a question, or only slots, as in `(hp 3) (side me)`.

    It may be half typed, so parentheses that are open at its end are closed.
    """

    def __init__(self, text: str) -> None:
        super().__init__()
        text += ")" * (text.count("(") - text.count(")"))
        self._slots: tuple[Node, ...] = ()
        with suppress(UsageError):
            self._slots = parse_pattern(f"(any {text})").arguments
        self._pattern = self._slots[0] if self._slots[1:] else parse_pattern(text)
        self._head = bare(self._pattern.head)
        self._matchers: dict[Hashable, Matcher | None] = {}
        self._relations: set[str] = set()
        self._error = ""

    def matches(self, fact: Fact) -> bool:
        self._relations.add(fact.relation)
        classes = fields(fact.values[1]) if isinstance(fact, Instance) else ()
        if self._head != fact.relation and self._head not in (*(fact.slots or ()), *classes):
            return False
        is_multi = tuple([type(value) is tuple for value in fact.values]) if fact.slots else ()
        kind = fact.relation, fact.slots, is_multi, classes
        if kind not in self._matchers:
            try:
                pattern = self._pattern_for(fact, is_multi)
            except UsageError as error:
                self._error = error.message
                self._matchers[kind] = None
            else:
                self._matchers[kind] = self.enter_context(matcher_for(pattern))
        matcher = self._matchers[kind]
        return bool(matcher and matcher.matches(fact))

    def mistake(self) -> str:
        """Why the pattern could match none of the facts so far, whatever their values."""
        if self._matchers:
            return "" if any(self._matchers.values()) else self._error
        guess = did_you_mean(self._head, self._relations)
        return f"there is no {self._head} fact{'; ' + guess if guess else ''}"

    def _pattern_for(self, fact: Fact, is_multi: tuple[bool, ...]) -> Node:
        pattern = self._pattern
        if self._slots[1:] or (self._head != fact.relation and self._head in (fact.slots or ())):
            slots = " ".join(map(str, self._slots or [pattern]))
            pattern = parse_pattern(f"({fact.relation} {slots})")
        if isinstance(fact, Instance):
            return for_objects(pattern, None)
        return for_shapes(
            pattern, [None if fact.slots is None else dict(zip(fact.slots, is_multi))]
        )
