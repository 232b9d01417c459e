"""What an editor shows: completions at the cursor, hover text, and the outline of a file."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from expert.language.builtins import DROPPED, REFUSED, builtins
from expert.language.directives import TIES
from expert.language.editor.index import Index, OpenFile, Word, words_in
from expert.language.lookahead import PREFIX, RENAMED
from expert.language.syntax.constructs import CONDITIONS, CONSTRUCTS, NEGATIONS, SHAPES, name_of
from expert.language.syntax.reader import comments
from expert.language.syntax.tree import Node, Source
from expert.language.syntax.values import constant
from expert.language.usage import QUERIES
from expert.language.verbs import VERBS
from expert.support.files import KNOWLEDGE
from expert.support.text import count, listed, printable, shortened

_CURSOR = "\ufffc"  # With this at the cursor, there is always a word to ask about.
_DIRECTIVE = re.compile(r";+\s*(include|ties)\s*:\s*([^;\s]*)", re.IGNORECASE)
_KEYWORDS = {
    "declaration": "slot multislot",
    "attribute": "type default default-dynamic range cardinality allowed-values allowed-symbols "
    "allowed-strings allowed-lexemes allowed-integers allowed-floats allowed-numbers",
    "property": "salience auto-focus",
    "port": "import export",
}
_TYPES = "SYMBOL STRING LEXEME INTEGER FLOAT NUMBER INSTANCE FACT-ADDRESS EXTERNAL-ADDRESS"
# A variable that is first bound inside one of these has no value outside it.
_ENCLOSING = {*NEGATIONS, *QUERIES, "foreach", "loop-for-count", "progn$"}
_COMMENT_AFTER = re.compile(r"[ \t)]*(;.*)")
_LONGEST = 4000
_MOST_RULES = 10


class Option(NamedTuple):
    label: str
    kind: str  # That of a `Word`, or `file`.
    detail: str = ""


class Completions(NamedTuple):
    """Each option replaces the text from `start` to the cursor. The editor filters them."""

    start: int
    options: list[Option]


def complete(scope: OpenFile, offset: int) -> Completions:
    """The likeliest options come first."""
    text = scope.source.text
    for comment in comments(scope.source):
        if comment.start() < offset <= comment.end():
            found = _DIRECTIVE.fullmatch(text, comment.start(), offset)
            if not found:
                return Completions(offset, [])
            return Completions(found.start(2), _tidy(_directive(scope, found[1].lower())))
    marked = Source(scope.source.name, text[:offset] + _CURSOR + text[offset:], scope.source.path)
    index = Index(scope._replace(source=marked))
    word = index.word_at(offset)
    if not word or _CURSOR not in word.node.text:
        return Completions(offset, [])
    return Completions(word.node.start, _tidy(_options(index, word)))


def _tidy(options: Iterable[Option]) -> list[Option]:
    first: dict[str, Option] = {}
    for label, kind, detail in options:
        if _CURSOR not in label:
            first.setdefault(label, Option(label, kind, printable(shortened(detail, 200))))
    return list(first.values())


def _directive(scope: OpenFile, name: str) -> Iterator[Option]:
    if name == "ties":
        yield from _plain(TIES, "value")
        return
    open_path = scope.source.path
    given = {open_path, *(each.path for each in (scope.host.sources if scope.host else ()))}
    for folder in filter(None, (open_path and open_path.parent, *scope.include_paths, KNOWLEDGE)):
        paths = (path for path in sorted(folder.glob("*.clp")) if path not in given)
        yield from _plain((path.stem for path in paths), "file")


def _options(index: Index, word: Word) -> Iterator[Option]:
    role = word.place.role
    outer = word.place.parent
    if word.use == "define" or role == "parameters":
        return
    if word.kind in ("variable", "global"):
        yield from _variables(index, word)
    elif word.kind == "relation":
        yield from _relations(index, word)
        if role == "pattern":
            is_outermost = outer is not None and outer.role == "defrule"
            yield from _plain([*CONDITIONS, *(["declare"] if is_outermost else [])], "keyword")
    elif word.kind == "slot":
        taken = {form.head for form in outer.form.forms()} if outer and role == "slot" else ()
        slots = {name: comment_of(slot) for name, slot in _slots(index, word).items()}
        if index.present(word.relation) != word.relation:
            slots = {"move": "The candidate move."} | {RENAMED.get(n, n): slots[n] for n in slots}
        yield from (Option(name, "slot", slots[name]) for name in slots if name not in taken)
    elif role == "command" and word.kind == "function":
        yield from (Option(name, "keyword", built_in(name)) for name in CONSTRUCTS)
    elif word.kind == "function":
        yield from _functions(index)
    elif word.kind == "module":
        yield from _defined(index, "module")
    elif word.kind == "keyword":
        yield from _plain(_KEYWORDS.get(role, "").split(), "keyword")
    elif (role, word.place.form.head) == ("attribute", "type"):
        yield from _plain(_TYPES.split(), "value")
    elif role not in ("attribute", "declaration"):
        yield from _plain(_values(index, word), "value")
        yield from _variables(index, word)


def _plain(labels: Iterable[str], kind: str) -> Iterator[Option]:
    return (Option(label, kind) for label in labels)


def _defined(index: Index, kind: str) -> list[Option]:
    """The user's own come before those of libraries and the host."""
    found = (each for each in reversed(index.words) if (each.kind, each.use) == (kind, "define"))
    return [Option(each.name, kind, comment_of(each)) for each in found]


def _relations(index: Index, word: Word) -> Iterator[Option]:
    asserted = (each for each in index.words if (each.kind, each.use) == ("relation", "assert"))
    known = [*_defined(index, "relation"), *_plain((each.name for each in asserted), "relation")]
    yield from known
    if word.use != "match":
        return
    for name, kind, _ in known:
        if index.present(PREFIX + name) == name:
            yield Option(PREFIX + name, kind, f"The fact {name}, as it would be after a move.")


def _functions(index: Index) -> Iterator[Option]:
    host = index.scope.host
    yield from sorted(_defined(index, "function"), key=lambda each: each.label not in VERBS)
    yield from _plain(host.functions if host else (), "function")
    refused = REFUSED if host and not index.scope.options.trust else {}
    yield from (Option(n, "function", built_in(n)) for n in builtins() if n not in refused)


def _slots(index: Index, word: Word) -> dict[str, Word]:
    """The slots of the template that a word belongs to."""
    templates = [each.place for each in index.definitions(index.relation_of(word))[-1:]]
    declared = (each for each in index.words if (each.kind, each.use) == ("slot", "define"))
    return {each.name: each for each in declared if each.place.parent in templates}


def _values(index: Index, word: Word) -> list[str]:
    """The values that a slot allows, or else the symbols that the program asserts in that place."""
    if not word.relation or (word.slot.isdigit() and index.present(word.relation) != word.relation):
        return []
    if declared := _slots(index, word).get(word.slot):
        facets = (form for form in declared.place.form.forms() if form.head.startswith("allowed-"))
        values = (value for facet in facets for value in facet.arguments)
        if allowed := [value.text for value in values if value.kind in ("symbol", "string")]:
            return allowed
    host = index.scope.host
    if host and (symbols := host.symbols.get(word.relation, {}).get(word.slot)):
        return list(symbols)
    place = "value", "assert", index.present(word.relation), word.slot
    found = (w.node.text for w in index.words if (w.kind, w.use, w.relation, w.slot) == place)
    return [text for text in found if text[0].isalpha()]


def _variables(index: Index, word: Word) -> Iterator[Option]:
    around = {place.form for place in word.place.outwards()}
    construct = word.construct
    cursor = word.node.start
    prefix = "$" if word.node.text.startswith("$") else ""
    for each in index.words:
        node = each.node
        is_earlier = node.source is construct.source and construct.start < node.start < cursor
        if is_earlier and each.kind == "variable" and _outlives(each, around):
            yield Option(prefix + each.name, "variable")
    yield from (each._replace(label=prefix + each.label) for each in _defined(index, "global"))


def _outlives(variable: Word, around: set[Node]) -> bool:
    """Whether this use gives the variable a value inside the forms `around` the cursor."""
    form = variable.place.form
    if form.head == "bind" and form.items[1] is variable.node:
        return True
    closed = (place.form for place in variable.place.outwards() if place.form not in around)
    return not any(each.head in _ENCLOSING for each in closed)


def hover(index: Index, word: Word) -> str:
    """Empty if there is nothing to say."""
    symbol = index.symbol(word)
    defined = [each for each in index.references(symbol) if each.use == "define"]
    # The user's definition is loaded after the host's, and takes its place.
    lines = [_definition(defined[-1])] if defined else []
    if word.kind == "relation":
        if symbol.name != word.name:
            lines.insert(0, f"; The fact {symbol.name}, as it would be after the move given first.")
        makers = [*dict.fromkeys(name_of(each.construct) for each in index.assertions(symbol))]
        if len(makers) > _MOST_RULES:
            makers[_MOST_RULES:] = [f"{len(makers) - _MOST_RULES} more"]
        lines += [f"; Asserted by {listed(makers)}."] if makers else []
    elif word.kind in ("function", "keyword") and not defined:
        lines.append(built_in(word.name))
    return printable(shortened("\n".join(lines), _LONGEST))


def comment_of(word: Word) -> str:
    """What the author says of the construct or the slot that this word defines."""
    form = word.place.form
    if word.kind in ("slot", "global"):
        end = form.end if word.kind == "slot" else _assignment(word)[-1].end
        return _comment_after(form, end).lstrip("; ")
    is_complete = len(form.items) > 2 and form.items[2].kind == "string" and form.items[2].text[1:]
    return str(constant(form.items[2])) if is_complete else ""


def built_in(name: str) -> str:
    if name in SHAPES:
        return SHAPES[name]
    if name in CONDITIONS:
        return f"({name} ...)   ; It takes {CONDITIONS[name][0]}."
    if name in DROPPED:
        return f"; CLIPS 6.4 has no {name}: {DROPPED[name]}."
    if name not in builtins():
        return ""
    least, most, _ = builtins()[name]
    if (least, most) == (0, None):
        return f"({name} ...)"
    takes = f"{least} or more arguments" if most is None else count(most, "argument")
    return f"({name} ...)   ; It takes {takes if most in (None, least) else f'{least} to {takes}'}."


def _definition(word: Word) -> str:
    form = word.place.form
    text = word.node.source.text
    if word.kind in ("function", "rule", "facts", "instances"):
        heading = [item for item in form.items[:4] if item.kind == "string" or item is word.node]
        first = form.forms()[:1]  # the parameters, or perhaps the salience
        heading += [f for f in first if word.kind == "function" or f.head == "declare"]
        return f"({form.head} {' '.join(map(str, heading))} ...)"
    nodes = _assignment(word) if word.kind == "global" else (form,)
    written = text[nodes[0].start : nodes[-1].end].rstrip()
    return f"{written}   {_comment_after(form, nodes[-1].end)}".rstrip()


def _assignment(word: Word) -> tuple[Node, ...]:
    items = word.place.form.items
    at = bisect_left(items, word.node.start, key=lambda item: item.start)
    return items[at : at + 3]


def _comment_after(form: Node, end: int) -> str:
    found = _COMMENT_AFTER.match(form.source.text, end)
    return found[1] if found else ""


class OutlineEntry(NamedTuple):
    name: Node
    kind: str  # That of a `Word`.
    comment: str
    form: Node
    children: list["OutlineEntry"]


def outline(source: Source) -> list[OutlineEntry]:
    entries: list[OutlineEntry] = []
    for word in words_in([source])[0]:
        form = word.place.form
        if word.use == "define":
            comment = printable(shortened(comment_of(word), 200))
            entry = OutlineEntry(word.node, word.kind, comment, form, [])
            (entries[-1].children if word.kind == "slot" else entries).append(entry)
        elif form.kind == "defmessage-handler" and word.node in form.items[2:3]:
            entries.append(OutlineEntry(word.node, "function", form.items[1].text, form, []))
    return entries
