"""Lay out CLIPS text in the style of the shipped rule files. Only white space changes."""

from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from expert.language.directives import silenced
from expert.language.syntax.constructs import ROUTINES, body_of, is_call_at
from expert.language.syntax.reader import parse
from expert.language.syntax.tree import Node, Source
from expert.language.usage import QUERIES
from expert.support.errors import CheckError
from expert.support.limits import DEFAULT_LIMITS, Limits

_INDENT = 3
_COMMENT_GAP = 3
_RIGHTMOST = 60  # No line is aligned with anything beyond this column.
_BLANKS = " \t\f\r"  # A no-break space is no space to CLIPS.
# These have a body, which is indented. The arguments of any other call are aligned.
_BLOCKS = {*"if while foreach loop-for-count progn$ switch case with-open-file try".split()}
_BLOCKS |= {*QUERIES, "make-instance", "modify-instance"}


def formatted(source: Source, limits: Limits = DEFAULT_LIMITS) -> str:
    """Return the text in our style. Raise `CheckError` if any of it does not parse."""
    forms, faults = parse(source, limits)
    if faults:
        error = CheckError(faults[0].message, file=source.name, line=faults[0].line)
        error.diagnostics = faults
        raise error
    return _Printer(source).file(forms)


class _Gap(NamedTuple):
    """What stands between two tokens."""

    comment: str  # on the line of the first token
    lines: list[str]  # whole lines, each a comment or empty
    has_break: bool

    @property
    def has_comments(self) -> bool:
        return bool(self.comment) or any(self.lines)


class _Line:
    def __init__(self, indent: int) -> None:
        self.indent = self.width = indent
        self.parts: list[str] = []
        self.comment = ""

    def add(self, text: str) -> None:
        self.parts.append(text)
        _, has_break, last = text.rpartition("\n")  # A string may span lines.
        self.width = len(last) + (0 if has_break else self.width)


def _gap(text: str) -> _Gap:
    first, *rest = (line.strip(_BLANKS) for line in text.split("\n"))
    lines = [line for before, line in zip([";", *rest], rest[:-1]) if line or before]
    return _Gap(first, lines, bool(rest))


class _Printer:
    def __init__(self, source: Source) -> None:
        self._text = source.text
        self._lines = [_Line(0)]
        # A noqa comment applies to one line, so that line must stay whole.
        self._unsplit = {line for line, _ in silenced(source)}

    def file(self, forms: list[Node]) -> str:
        end = 0
        was_tall = False
        for form in forms:
            gap = _gap(("\n" if end == 0 else "") + self._text[end : form.start])
            after_previous = len(self._lines)
            if gap.has_break or form.line not in self._unsplit:
                self._break(gap, 0, 0)
            else:
                self._lines[-1].add(" ")
            first = len(self._lines)
            self._node(form)
            is_tall = len(self._lines) > first
            # Only constructs of one line may follow each other without an empty line.
            if end and first > after_previous and (was_tall or is_tall) and all(gap.lines):
                self._lines.insert(after_previous, _Line(0))
            end = form.end
            was_tall = is_tall
        self._break(_gap(("\n" if end == 0 else "") + self._text[end:] + "\n"), 0, 0)
        text = "\n".join(_with_comments(self._lines)).strip("\n")
        return text and text + "\n"

    def _node(self, node: Node, name_width: int = 0) -> None:
        """`name_width` is the room for a slot's keyword and name, before its attributes."""
        line = self._lines[-1]
        if not node.is_form:
            line.add(node.text)
            return
        indents = _Indents(node, line)
        own_lines = _on_own_lines(node)
        widths = self._name_widths(node)
        line.add("(")
        end = node.start + 1
        for index, item in enumerate(node.items):
            gap = _gap(self._text[end : item.start])
            space = _space_before(node, index)
            if index == 0 or "<-" in (item.text, node.items[index - 1].text):
                breaks = gap.has_comments
            else:
                is_due = item in own_lines and space and item.line not in self._unsplit
                breaks = gap.has_break or bool(is_due)
            if breaks:
                indent = indents.of(item)
                self._break(gap, indent, indent)
            elif index == 2 and name_width:
                line.add(" " * (name_width - _name_width(node) + 1))
            else:
                self._lines[-1].add(space)
            indents.note(index, self._lines[-1].width, breaks)
            self._node(item, widths.get(item, 0))
            end = item.end
        if (gap := _gap(self._text[end : node.end - 1])).has_comments:
            lines = gap.lines if any(gap.lines[-1:]) else gap.lines[:-1]
            self._break(gap._replace(lines=lines), indents.opening, indents.body)
        self._lines[-1].add(")")

    def _break(self, gap: _Gap, indent: int, comment_indent: int) -> None:
        self._lines[-1].comment = gap.comment
        for text in gap.lines:
            self._lines.append(_Line(comment_indent if text else 0))
            self._lines[-1].add(text)
        self._lines.append(_Line(indent))

    def _name_widths(self, construct: Node) -> dict[Node, int]:
        """The attributes of neighbouring slots start in one column."""

        def has_attributes(slot: Node) -> bool:
            if slot.kind != "slot" or len(slot.items) < 3 or _name_width(slot) > _RIGHTMOST:
                return False
            return "\n" not in self._text[slot.items[0].start : slot.items[2].start]

        widths: dict[Node, int] = {}
        if construct.kind in ("deftemplate", "defclass"):
            for is_aligned, run in groupby(construct.items, has_attributes):
                if is_aligned and (slots := list(run)):
                    widths |= dict.fromkeys(slots, max(map(_name_width, slots)))
        return widths


class _Indents:
    """Where a line inside one form starts, given where the form's earlier items stand."""

    def __init__(self, form: Node, line: _Line) -> None:
        self._form = form
        self._is_block = form.kind.startswith("def") or form.head in _BLOCKS
        self._rightmost = max(_RIGHTMOST, line.indent + _INDENT)
        self.opening = line.width if line.width <= self._rightmost else line.indent
        self.body = self.opening + (_INDENT if form.head else 1)
        self._else = self.opening + 1
        self._connective: int | None = None
        self._aligns_next = False

    def of(self, item: Node) -> int:
        if item.text in ("&", "|") and self._connective is not None:
            return self._connective
        if self._form.head == "if" and item.text in ("then", "else"):
            return self._else if item.text == "else" else self.opening + _INDENT
        return self.body

    def note(self, index: int, column: int, starts_line: bool) -> None:
        form = self._form
        item = form.items[index]
        fits = column <= self._rightmost
        if self._aligns_next and fits and not starts_line:
            self.body = column
        self._aligns_next = index == 0 and bool(form.head) and not self._is_block
        if form.head == "if" and item.text in ("then", "else") and starts_line:
            self._else = column
            self._aligns_next = True
            self.body = self.opening + _INDENT * (2 if column > self.opening + 1 else 1)
        if item.text in ("&", "|"):
            if self._connective is None and fits:
                self._connective = column
        elif not (item.is_form or form.items[index - 1].kind == "connective"):
            self._connective = None


def _on_own_lines(form: Node) -> set[Node]:
    """The items that start a line, wherever their author put them."""
    items = form.items
    if form.kind == "defrule":
        arrow = [item.text for item in items].index("=>", 2)
        pairs = pairwise(items[1:arrow])
        starts = {item for before, item in pairs if item.kind != "string" and before.text != "<-"}
        return starts | set(items[arrow:])
    if form.kind in ROUTINES:
        return set(body_of(form))
    if form.kind in ("deftemplate", "defclass"):
        return set(form.forms())
    if form.kind == "defglobal":
        names = {item for item, following in pairwise(items) if following.text == "="}
        return names if len(names) > 1 else set()
    return set()


def _space_before(form: Node, index: int) -> str:
    if index == 0:
        return ""
    before, item = form.items[index - 1 : index + 1]
    touches = before.end == item.start
    if before.kind == "connective" or item.text in ("&", "|"):
        return ""
    if is_call_at(form.items, index) and form.kind != "defglobal":
        return "" if touches or form.items[index - 2].kind == "connective" else " "
    are_words = all(not each.is_form and each.kind != "string" for each in (before, item))
    # CLIPS may read as one word what the grammar reads as two.
    return "" if touches and are_words and item.text != "<-" else " "


def _name_width(slot: Node) -> int:
    return len(slot.items[0].text) + len(slot.items[1].text)


def _with_comments(lines: list[_Line]) -> Iterator[str]:
    """The comments at the ends of neighbouring lines start in one column."""
    for _, group in groupby(lines, lambda line: bool(line.comment) and line.width <= _RIGHTMOST):
        run = list(group)
        column = max((line.width for line in run if line.width <= _RIGHTMOST), default=0)
        for line in run:
            padding = " " * (max(0, column - line.width) + _COMMENT_GAP) if line.comment else ""
            yield " " * line.indent + "".join(line.parts) + padding + line.comment
