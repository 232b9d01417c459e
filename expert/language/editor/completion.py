"""What may be typed at the cursor."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from expert.language.builtins import REFUSED, builtins
from expert.language.directives import TIES
from expert.language.editor.descriptions import built_in, comment_of
from expert.language.editor.index import Index, Scope
from expert.language.editor.words import Word
from expert.language.lookahead import PREFIX, RENAMED
from expert.language.syntax.constructs import NEGATIONS
from expert.language.syntax.scanner import CONSTRUCTS, comments
from expert.language.syntax.shapes import CONDITIONS
from expert.language.syntax.tree import Node, Source
from expert.language.usage import QUERIES
from expert.language.verbs import VERBS
from expert.support.files import KNOWLEDGE
from expert.support.text import printable, shortened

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


class Option(NamedTuple):
    label: str
    kind: str  # That of a `Word`, or `file`.
    detail: str = ""


class Completions(NamedTuple):
    """Each option replaces the text from `start` to the cursor. The editor filters them."""

    start: int
    options: list[Option]


def complete(scope: Scope, offset: int) -> Completions:
    """The likeliest options come first."""
    name, text, path = scope.source.name, scope.source.text, scope.source.path
    for comment in comments(scope.source):
        if comment.start() < offset <= comment.end():
            found = _DIRECTIVE.fullmatch(text, comment.start(), offset)
            if not found:
                return Completions(offset, [])
            return Completions(found.start(2), _tidy(_directive(scope, found[1].lower())))
    marked = Source(name, text[:offset] + _CURSOR + text[offset:], path)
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


def _directive(scope: Scope, name: str) -> Iterator[Option]:
    if name == "ties":
        yield from _plain(TIES, "value")
        return
    own = scope.source.path
    given = {own, *(each.path for each in (scope.host.sources if scope.host else ()))}
    for folder in filter(None, (own and own.parent, *scope.include_paths, KNOWLEDGE)):
        paths = (path for path in sorted(folder.glob("*.clp")) if path not in given)
        yield from _plain((path.stem for path in paths), "file")


def _options(index: Index, word: Word) -> Iterator[Option]:
    role, outer = word.place.role, word.place.parent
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
    for name, kind, _ in known if word.use == "match" else ():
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
    construct, cursor = word.construct, word.node.start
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
