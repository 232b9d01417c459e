"""Read CLIPS text into a syntax tree, with a diagnostic for each part that does not parse.

The text is cut before each line that begins a construct, and the grammar parses each section. No
grammar can say where a broken construct ends, so a section that it refuses goes to the loose
reader, which refuses nothing. Editors use the loose reader for the whole file.
"""

import re
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from lark import Lark, Token, Tree, UnexpectedInput, UnexpectedToken

from expert.language.syntax.constructs import CONDITIONS, CONSTRUCTS, ROUTINES, shape_hint
from expert.language.syntax.tree import Node, Source
from expert.support.diagnostics import Diagnostic
from expert.support.files import cache_folder
from expert.support.limits import DEFAULT_LIMITS, Limits
from expert.support.text import did_you_mean, shortened

_NOT_A_STRING = re.compile(r';[^\n]*|[()"]|[^ \t\f\r\n()";]+')
_STRING = r'"[^"\\]*+(?:\\.[^"\\]*+)*+"'
_TOKEN = re.compile(f"{_STRING}|{_NOT_A_STRING.pattern}", re.DOTALL)
_STRING_OR_COMMENT = re.compile(rf'{_STRING}|;[^\n]*|"', re.DOTALL)
_CONSTRUCT_START = re.compile(rf"^[ \t]*+(?=\((?:{'|'.join(CONSTRUCTS)})\s)", re.MULTILINE)
_STRAY_PARENTHESIS = re.compile(r"\((?:\s|;[^\n]*+)*+(?:\(\s*+def|\Z)")
_WORD = re.compile(
    r"""(?P<connective>[&|~])
      | (?P<global>\$?\?\*[^&|~<]*)
      | (?P<wildcard>\$?\?(?![^&|~<]))
      | (?P<multivariable>\$\?[^&|~<]+)
      | (?P<variable>\?[^&|~<]+)
      | (?P<symbol>.[^&|~<]*)""",
    re.VERBOSE | re.DOTALL,
)
_LOOKALIKES = {
    **dict.fromkeys("\u201c\u201d\u201e\u00ab\u00bb", ("typographic quote", 'a plain " quote')),
    **dict.fromkeys("\u2018\u2019", ("typographic quote", 'a plain " quote')),
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", ("typographic dash", "a plain -")),
    "\u2190": ("arrow", "<-"),
    **dict.fromkeys("\u21d2\u2192", ("arrow", "=>")),
    "\u00a0": ("no-break space", "a plain space"),
    "\u200b": ("zero-width space", "nothing"),
}
_LOOKALIKE = re.compile(f"[{''.join(_LOOKALIKES)}]")
_TERMINALS = "STRING INTEGER FLOAT INSTANCE CONNECTIVE VARIABLE MULTIVARIABLE GLOBAL WILDCARD"
_KINDS = {name: name.lower() for name in _TERMINALS.split()}
_LONGEST_CACHED = 10_000  # characters
_BINDING = "a variable is bound to the fact of one pattern, as in ?fact <- (relation ...)"
_NOT_CLOSED = "(", "this condition is not closed before =>", "it lacks a )"
# A node's kind, text, items, start and end, with offsets from the start of its section.
_RelativeNode = tuple[str, str, tuple[Any, ...], int, int]
_Finding = tuple[int, str, str, str]  # The offset and the word to mark, a message and a hint.


class ParsedSource(NamedTuple):
    forms: list[Node]
    faults: list[Diagnostic]
    broken: list[Node]  # The forms and words that did not parse, as the loose reader has them.


def parse(source: Source, limits: Limits = DEFAULT_LIMITS) -> tuple[list[Node], list[Diagnostic]]:
    """Return the top-level forms that parse, and a diagnostic for each one that does not."""
    parsed = parse_source(source, limits)
    return parsed.forms, parsed.faults


def parse_source(source: Source, limits: Limits = DEFAULT_LIMITS) -> ParsedSource:
    if (binary := source.text.find("\0")) >= 0:
        hint = "save it as plain text"
        fault = source.fault(binary, binary, "unreadable", "this is not a text file", hint)
        return ParsedSource([], [fault], loose_forms(source))
    parsed = ParsedSource([], [], [])
    reader = _LooseReader(source, limits.nesting)
    answers = deque(answers_in(source).values())
    start = 0
    while start < len(source.text):
        if answers and start >= answers[0][0]:
            start = max(start, answers.popleft()[1])
            continue
        end = min(reader.next_construct(start), answers[0][0] if answers else len(source.text))
        try:
            parsed.forms.extend(_strict_forms(source, start, end, limits.nesting))
        except (UnexpectedInput, _TooDeep):
            section = reader.section(start)
            _salvage(section, limits.nesting, parsed)
            end = section.end
        start = end
    return parsed


def answers_in(source: Source) -> dict[int, tuple[int, int]]:
    """In a batch file, the words that follow a command answer its questions.

    The result has their span, by the start of the command.
    """
    spans: dict[int, tuple[int, int]] = {}
    forms = loose_forms(source) if source.is_batch else []
    for form, end in zip(forms, [*(each.start for each in forms[1:]), len(source.text)]):
        words = [each for each in tokens(source.text[form.end : end]) if each[0][0] != ";"]
        if form.kind == "command" and words and all(each[0] != ")" for each in words):
            spans[form.start] = form.end + words[0].start(), form.end + words[-1].end()
    return spans


def loose_forms(source: Source) -> list[Node]:
    """Return the top-level forms, whatever their mistakes.

    Constructs, conditions and parameter lists have the same kinds as the grammar gives them. A form
    that is never closed ends at the next construct, or at the `=>` of its rule.
    """
    reader = _LooseReader(source, DEFAULT_LIMITS.nesting)
    forms: list[Node] = []
    start = 0
    while start < len(source.text):
        section = reader.section(start)
        forms += (node for node in section.balanced + section.rest if node.is_form)
        start = section.end
    return forms


def _salvage(section: "_Section", nesting: int, parsed: ParsedSource) -> None:
    """Give the grammar one form at a time, so that a fault in one hides no other."""
    faults = list(section.faults)
    for form in section.balanced:
        try:
            parsed.forms.extend(_strict_forms(form.source, form.start, form.end, nesting))
        except UnexpectedInput as error:
            faults.append(_unexpected(form, error))
            parsed.broken.append(form)
    parsed.broken.extend(section.rest)
    parsed.faults.extend(sorted(faults, key=lambda fault: (fault.line, fault.column)))


# Tokens


def tokens(text: str, start: int = 0, end: int | None = None) -> Iterator[re.Match[str]]:
    """Yield the strings, comments, parentheses and runs of other characters.

    A quote that nothing closes is a token of its own. All later quotes are escaped, so they are
    not searched from again, which would take quadratic time.
    """
    end = len(text) if end is None else end
    for token in _TOKEN.finditer(text, start, end):
        yield token
        if token[0] == '"':
            yield from _NOT_A_STRING.finditer(text, token.end(), end)
            return


def comments(source: Source) -> Iterator[re.Match[str]]:
    return (token for token in _strings_and_comments(source.text) if token[0][0] == ";")


def _has_lone_quote(text: str) -> bool:
    return any(token[0] == '"' for token in _strings_and_comments(text))


def _strings_and_comments(text: str) -> Iterator[re.Match[str]]:
    """As `tokens`, but much quicker, because it may pass over the other tokens."""
    for token in _STRING_OR_COMMENT.finditer(text):
        if token[0] == '"':
            yield from tokens(text, token.start())
            return
        yield token


# The grammar


class _TooDeep(Exception):
    pass


@cache
def _grammar() -> Lark:
    folder = cache_folder()
    return Lark(
        Path(__file__).with_name("clips.lark").read_text(encoding="utf-8"),
        parser="lalr",
        keep_all_tokens=True,
        cache=str(folder / "grammar") if folder else False,
    )


def _strict_forms(source: Source, start: int, end: int, nesting: int) -> tuple[Node, ...]:
    parse_text = _parse_text if end - start <= _LONGEST_CACHED else _parse_text.__wrapped__
    return _placed(parse_text(source.text[start:end], nesting), source, start)


@lru_cache(maxsize=2048)
def _parse_text(text: str, nesting: int) -> tuple[_RelativeNode, ...]:
    """An edit changes one construct, so an editor need not parse the others again."""
    return tuple([_relative(form, nesting) for form in _grammar().parse(text).children])


def _relative(parsed: Tree[Token] | Token, nesting: int) -> _RelativeNode:
    if isinstance(parsed, Token):
        start = parsed.start_pos or 0
        kind = _KINDS.get(parsed.type, "symbol")
        return kind, parsed.value, (), start, start + len(parsed)
    if not nesting:
        raise _TooDeep
    opening, *items, closing = [_relative(child, nesting - 1) for child in parsed.children]
    return str(parsed.data).replace("_", "-"), "", tuple(items), opening[3], closing[4]


def _placed(nodes: tuple[_RelativeNode, ...], source: Source, at: int) -> tuple[Node, ...]:
    return tuple(
        [
            Node(kind, text, items and _placed(items, source, at), source, at + start, at + end)
            for kind, text, items, start, end in nodes
        ]
    )


# The loose reader


@dataclass
class _Section:
    """The text from one construct to the next. After an error, its parentheses mean little."""

    end: int
    balanced: list[Node] = field(default_factory=list)  # The forms before the first error.
    rest: list[Node] = field(default_factory=list)
    faults: list[Diagnostic] = field(default_factory=list)
    has_error: bool = False


class _LooseReader:
    """Builds forms by counting parentheses, in linear time."""

    def __init__(self, source: Source, nesting: int) -> None:
        self._source = source
        self._nesting = nesting
        self._starts = [match.end() for match in _CONSTRUCT_START.finditer(source.text)]
        self._start_set = set(self._starts)

    def next_construct(self, offset: int) -> int:
        """The next ( that begins a line and a construct, or else the end of the text."""
        index = bisect_right(self._starts, offset)
        return self._starts[index] if index < len(self._starts) else len(self._source.text)

    @cached_property
    def _strings_may_span_sections(self) -> bool:
        """An unpaired quote inverts all later strings, so then each section is read by itself."""
        return not _has_lone_quote(self._source.text)

    def section(self, start: int) -> _Section:
        text = self._source.text
        end = len(text) if self._strings_may_span_sections else self.next_construct(start)
        section = self._section = _Section(end)
        self._open: list[tuple[int, list[Node]]] = []  # The start and the items of each open form.
        # Each ( whose ) is still to come. It is False if no open form belongs to it.
        self._unclosed: list[bool] = []
        self._is_before_arrow = False
        self._long_string: int | None = None  # The form's first string with a line break.
        for token in tokens(text, start, end):
            word = token[0]
            at, after = token.span()
            if after > section.end:
                break
            if word == "(":
                if at > start and at in self._start_set:
                    section.end = at
                    break
                self._opening(at)
            elif word == ")" and self._unclosed:
                if self._unclosed.pop():
                    self._close(after)
            elif word[0] != ";":
                self._word(word, at, after)
        if self._unclosed and not section.has_error:
            form_start = self._open[0][0]
            section.faults.append(_never_closed(self._source, form_start, len(self._unclosed)))
            section.has_error = True
        while self._open:
            self._close(section.end)
        return section

    def _error(self, fault: Diagnostic, at: int) -> None:
        self._section.faults.append(fault)
        self._section.has_error = True
        self._section.end = self.next_construct(at)

    def _opening(self, at: int) -> None:
        source = self._source
        if not self._unclosed:
            self._long_string = None
            if _STRAY_PARENTHESIS.match(source.text, at):
                if not self._section.has_error:
                    message = "this ( opens nothing, and CLIPS skips it"
                    fault = source.fault(at, at + 1, "syntax", message, "remove it", "warning")
                    self._section.faults.append(fault)
                return
        fits = len(self._unclosed) < self._nesting
        self._unclosed.append(fits)
        if fits:
            self._open.append((at, []))
        elif not self._section.has_error:
            message = f"parentheses nest deeper than the limit, nesting={self._nesting}"
            self._error(source.fault(at, at + 1, "too-deep", message), at)

    def _word(self, word: str, start: int, end: int) -> None:
        source = self._source
        if not self._open:
            if not self._section.has_error:
                self._error(_outside(source, start, word), start)
            items = self._section.rest
        else:
            if not self._open[0][1] and len(self._open) == 1:
                self._is_before_arrow = word == "defrule"
            elif word == "=>" and self._is_before_arrow:
                self._is_before_arrow = False
                while len(self._open) > 1:
                    self._close(start)
                self._unclosed[1:] = [False] * (len(self._unclosed) - 1)
            items = self._open[-1][1]
        if word[0] == '"':
            self._check_string(word, start)
            items.append(Node("string", word, (), source, start, end))
        else:  # A run of characters may be several words, as ?x&~0 is.
            for part in _WORD.finditer(source.text, start, end):
                items.append(Node(str(part.lastgroup), part[0], (), source, *part.span()))

    def _check_string(self, word: str, start: int) -> None:
        """The string that lacks its quote is likely to be the first that runs over a line."""
        if self._long_string is None and (word == '"' or "\n" in word):
            self._long_string = start
        if word == '"' and self._long_string is not None and not self._section.has_error:
            at = self._long_string
            message = "this string is never closed"
            fault = self._source.fault(at, at + 1, "never-closed", message, 'end it with a "')
            self._error(fault, at)

    def _close(self, end: int) -> None:
        """End the innermost open form."""
        start, items = self._open.pop()
        form = Node("form", "", tuple(items), self._source, start, end)
        if self._open:
            self._open[-1][1].append(form)
            return
        _set_kinds(form)
        section = self._section
        (section.rest if section.has_error else section.balanced).append(form)


def _set_kinds(top: Node) -> None:
    top.kind = top.head if top.head in CONSTRUCTS else "command"
    if top.kind == "defrule":
        _set_condition_kinds(top)
    elif top.kind in ROUTINES and (forms := top.forms()):
        forms[0].kind = "parameters"


def _set_condition_kinds(outer: Node) -> None:
    for item in outer.items:
        if item.text == "=>":
            return
        if item.is_form:
            item.kind = (
                item.head if item.head in CONDITIONS or item.head == "declare" else "pattern"
            )
            if item.kind not in ("pattern", "test", "declare"):
                _set_condition_kinds(item)


# Syntax errors


def lookalike(source: Source, start: int, end: int) -> Diagnostic | None:
    """Report a word processor's character that looks like a plain one, if any."""
    if not (found := _LOOKALIKE.search(source.text, start, end)):
        return None
    name, plain = _LOOKALIKES[found[0]]
    message = f"the {name} {found[0]} (U+{ord(found[0]):04X}) is part of a symbol to CLIPS"
    return source.fault(*found.span(), "typographic", message, f"replace it with {plain}")


def _never_closed(source: Source, start: int, missing: int) -> Diagnostic:
    keyword, name, *_ = [*source.text[start + 1 : start + 200].split(), "", ""]
    if keyword in ("deffacts", "definstances"):
        noun = keyword
    else:
        noun = keyword.removeprefix("def") if keyword in CONSTRUCTS else "parenthesis"
    return source.fault(
        start,
        start + 1 + len(keyword),
        "never-closed",
        f"this {noun} is never closed",
        hint=f"it lacks {missing} closing )",
        rule=name if keyword == "defrule" else None,
    )


def _outside(source: Source, at: int, word: str) -> Diagnostic:
    end = at + len(word)
    if word == ")":
        return source.fault(at, end, "syntax", "this ) closes nothing", "there is one ) too many")
    message = f"{shortened(word)} stands outside any construct"
    hint = "a comment begins with ; and a ) too many ends a construct early"
    return lookalike(source, at, end) or source.fault(at, end, "syntax", message, hint)


def _unexpected(form: Node, error: UnexpectedInput) -> Diagnostic:
    """Say what is wrong with a balanced form that the grammar refuses."""
    source = form.source
    text = source.text[form.start : form.end]
    at = error.pos_in_stream or 0
    word = error.token.value if isinstance(error, UnexpectedToken) else text[at]
    forms = _open_forms(text[:at])
    keyword = forms[0].head if forms else ""
    found = None
    if keyword == "defrule":
        found = _missing_arrow(form) if at == len(text) - 1 else _in_rule(forms, at, word)
    elif keyword in ("deftemplate", "defclass"):
        found = _in_template(forms, at, word)
    if not found:
        found = at, word, f"{shortened(word)} does not belong here", shape_hint(keyword)
    offset, word, message, hint = found
    start = form.start + offset
    end = start + len(word)
    rule = forms[0].items[1].text if keyword == "defrule" and forms[0].arguments else None
    fault = source.fault(start, end, "syntax", message, hint, rule=rule)
    return lookalike(source, start, end) or fault


def _open_forms(text: str) -> list[Node]:
    """The forms that are still open at the end of the text, from the outermost on."""
    forms = loose_forms(Source("", text + "\n"))[:1]
    while forms and forms[-1].items and forms[-1].items[-1].end > len(text):
        forms.append(forms[-1].items[-1])
    return forms


def _in_template(forms: list[Node], at: int, word: str) -> _Finding | None:
    if forms[0].head == "deftemplate" and word in ("extends", "declare"):
        return at, word, f"{word} in a template is Jess's, and CLIPS lacks it", "list all the slots"
    if len(forms) == 2 and not forms[-1].items:
        hint = did_you_mean(word, ["slot", "multislot", "is-a"]) or f"write (slot {word} ...)"
        return at, word, f"a slot is declared with slot or multislot, not {word}", hint
    return None


def _in_rule(forms: list[Node], at: int, word: str) -> _Finding | None:
    form = forms[-1]
    head = form.head
    last = form.items[-1].text if form.items else ""
    if word == "?" and len(forms) == 1:
        return at, word, "? is parted from its name", "a variable has no space or line break in it"
    if last.startswith("?") and head != "test":
        return at, word, f"<- is missing after {last}", _BINDING
    is_assigned = len(forms) > 1 and [each.text for each in forms[-2].items[-2:-1]] == ["<-"]
    if last == "<-" or (is_assigned and not form.items):
        return at, word, "<- must be followed by one pattern", _BINDING
    if head in CONDITIONS:
        needs, hint = CONDITIONS[head]
        if word == "=>":
            return form.start, *_NOT_CLOSED
        return form.items[0].start, head, f"{head} needs {needs}", hint
    if word == "(" and not form.items:
        return form.start, "(", "a condition begins with a name", "these ( ) are too many"
    if len(forms) == 1 and word in ("->", "=", "==>", "-->", "then", "THEN"):
        return at, word, f"{word} does not belong here", "=> separates the conditions and actions"
    return None


def _missing_arrow(rule: Node) -> _Finding:
    """If an unclosed condition contains the `=>`, point at that condition."""
    for before, item in pairwise(rule.items):
        if item.text == "=>":
            return before.start - rule.start, *_NOT_CLOSED
    hint = "=> separates the conditions from the actions; a ) too many ends a rule early"
    return 0, "(defrule", "this rule has no =>", hint
