"""The syntax tree: source files, and nodes with their positions in them."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path

from expert.support.diagnostics import Diagnostic, Severity
from expert.support.files import is_shipped

BATCH_SUFFIXES = (".bat", ".batch")
_LONGEST_EXCERPT = 1000
VARIABLES = ("variable", "multivariable")


class Source:
    """The text of one file, with the name that messages use for it."""

    def __init__(self, name: str, text: str, path: Path | None = None) -> None:
        self.name = name
        self.text = text
        self.path = path
        self.includes: list[Source] | None = None  # They are set where the disk has no say.
        self.loads: dict[str, Source] | None = None  # So are the files that its commands load.
        self.shipped = path is not None and is_shipped(path)

    @property
    def is_batch(self) -> bool:
        return self.name.lower().endswith(BATCH_SUFFIXES)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def locate(self, offset: int) -> tuple[int, int]:
        """Return the line and column of an offset, both counted from 1."""
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    def offset(self, line: int, column: int) -> int:
        return self._line_starts[line - 1] + column - 1

    def fault(
        self,
        start: int,
        end: int,
        code: str,
        message: str,
        hint: str = "",
        severity: Severity = "error",
        rule: str | None = None,
    ) -> Diagnostic:
        line, column = self.locate(start)
        excerpt = self.lines[line - 1]
        if len(excerpt) > _LONGEST_EXCERPT:  # Many faults on one huge line would each repeat it.
            excerpt = excerpt[:_LONGEST_EXCERPT] if column < _LONGEST_EXCERPT else ""
        return Diagnostic(
            file=self.name,
            line=line,
            column=column,
            code=code,
            severity=severity,
            message=message,
            hint=hint,
            rule=rule,
            excerpt=excerpt,
            width=end - start,
        )


class Node:
    """A word, which has `text`, or a parenthesised form, which has `items`.

    `kind` is the name of the grammar's terminal or rule, in lower case. `head` is the symbol that
    a form begins with. `variable` is the name of a variable, the same for `?x` and `$?x`. Both are
    empty for any other node.
    """

    __slots__ = ("end", "head", "is_form", "items", "kind", "source", "start", "text", "variable")

    def __init__(
        self, kind: str, text: str, items: tuple[Node, ...], source: Source, start: int, end: int
    ) -> None:
        self.kind = kind
        self.text = text
        self.items = items
        self.is_form = not text
        self.head = items[0].text if items and items[0].kind == "symbol" else ""
        self.variable = text.removeprefix("$") if kind in VARIABLES else ""
        self.source = source
        self.start = start
        self.end = end

    def __repr__(self) -> str:
        return f"<{self.kind} {self} at {self.source.name}:{self.line}:{self.column}>"

    def __str__(self) -> str:
        return self.written()

    @property
    def line(self) -> int:
        return self.source.locate(self.start)[0]

    @property
    def column(self) -> int:
        return self.source.locate(self.start)[1]

    @property
    def arguments(self) -> tuple[Node, ...]:
        return self.items[1:]

    def forms(self, head: str | None = None) -> list[Node]:
        return [item for item in self.items if item.is_form and head in (None, item.head)]

    def walk(self) -> Iterator[Node]:
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            if node.items:
                pending += node.items[::-1]

    def written(self, rewrite: Callable[[Node, list[str]], str | None] | None = None) -> str:
        """Return the node's text on one line, without comments.

        `rewrite` receives each form with the text of its items, and may return a replacement.
        """
        if not self.is_form:
            return self.text
        parts = [item.written(rewrite) for item in self.items]
        if rewrite and (text := rewrite(self, parts)) is not None:
            return text
        spaced = (
            part if index == 0 or self.items[index - 1].end == item.start else " " + part
            for index, (item, part) in enumerate(zip(self.items, parts, strict=True))
        )
        return f"({''.join(spaced)})"
