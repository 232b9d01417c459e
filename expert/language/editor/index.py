"""Where each name of a program is defined and used, even while the program is broken."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from expert.language.directives import Includes, directives
from expert.language.editor.words import Word, words_of
from expert.language.host import Host
from expert.language.lookahead import PREFIX
from expert.language.modules import Modules
from expert.language.options import LoadOptions
from expert.language.program import EXPORT_ALL
from expert.language.syntax.constructs import name_of
from expert.language.syntax.loose_reader import loose_forms
from expert.language.syntax.tree import Source

# The kinds of name that a module can import, each with the keyword that it uses for that.
_IMPORTED = {"relation": "deftemplate", "function": "deffunction", "global": "defglobal"}


class Scope(NamedTuple):
    """One file, and all that is loaded with it."""

    source: Source
    host: Host | None
    options: LoadOptions
    before: Sequence[Source] = ()  # The user's other files.
    after: Sequence[Source] = ()

    @property
    def own(self) -> list[Source]:
        return [*self.before, self.source, *self.after]

    @property
    def include_paths(self) -> Sequence[Path]:
        return self.host.include_paths if self.host else ()

    def sources(self) -> list[Source]:
        """In loading order. `source` stands in for any other copy of its file."""
        includes = Includes(self.include_paths, self.options)
        for each in (EXPORT_ALL, *self.host.sources, *self.own) if self.host else self.own:
            includes.add(each)
        path = self.source.path and self.source.path.resolve()
        return [
            self.source if each.path and each.path.resolve() == path else each
            for each in includes.sources
        ]

    def included_at(self, offset: int) -> Source | None:
        """The file that the include directive at this offset brings."""
        for name, start, end in directives(self.source, "include"):
            if start <= offset <= end:
                includes = Includes(self.include_paths, self.options)
                includes.add(Source(self.source.name, f"; include: {name}", self.source.path))
                return includes.sources[-2] if len(includes.sources) > 1 else None
        return None


class Symbol(NamedTuple):
    """Words that have one symbol mean the same thing."""

    kind: str
    name: str
    owner: object = None  # A module, a slot's template, or a variable's construct.


class Index:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.sources = scope.sources()
        forms = [form for source in self.sources for form in loose_forms(source)]
        templates = {name_of(form) for form in forms if form.kind == "deftemplate"}
        self.words = [word for form in forms for word in words_of(form, templates)]
        self._modules = Modules(form for form in forms if form.kind != "form")
        self._named: dict[tuple[str, str], list[Word]] = defaultdict(list)
        self._homes: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._made = {w.name for w in self.words if w.kind == "relation" and w.use != "match"}
        for word in self.words:
            name = self.present(word.name) if word.kind == "relation" else word.name
            self._named[word.kind, name].append(word)
            if word.use == "define" and word.kind in _IMPORTED:
                self._homes[word.kind, word.name].add(self._module_of(word))

    def word_at(self, offset: int) -> Word | None:
        """The word that the cursor is in, or else the one that it follows."""
        own = (word for word in reversed(self.words) if word.node.source is self.scope.source)
        return next((word for word in own if word.node.start <= offset <= word.node.end), None)

    def present(self, relation: str) -> str:
        """Strip `after-` from a look-ahead relation, which shares the symbol of its original."""
        host, name = self.scope.host, relation.removeprefix(PREFIX)
        is_ahead = host and host.looks_ahead and name in self._made and relation not in self._made
        return name if is_ahead else relation

    def symbol(self, word: Word) -> Symbol:
        if word.kind == "variable":
            return Symbol(word.kind, word.name, word.construct)
        if word.kind == "slot":
            return Symbol(word.kind, word.name, self.relation_of(word))
        if word.kind == "relation":
            return self.relation_of(word)
        return self._imported(word.kind, word.name, word)

    def relation_of(self, word: Word) -> Symbol:
        """The relation of the pattern or the fact that a word is part of."""
        return self._imported("relation", self.present(word.relation), word)

    def references(self, symbol: Symbol) -> list[Word]:
        if symbol.kind in ("value", "keyword"):
            return []
        named = self._named.get((symbol.kind, symbol.name), ())
        return [word for word in named if self.symbol(word) == symbol]

    def definitions(self, symbol: Symbol) -> list[Word]:
        """A variable is defined by its first use, and an ordered relation by what asserts it."""
        words = self.references(symbol)
        if symbol.kind == "variable":
            return words[:1]
        return [word for word in words if word.use == "define"] or self.assertions(symbol)

    def assertions(self, symbol: Symbol) -> list[Word]:
        """Where facts of a relation are asserted, or where a slot is given a value."""
        return [word for word in self.references(symbol) if word.use == "assert"]

    def _imported(self, kind: str, name: str, word: Word) -> Symbol:
        """Modules that cannot see each other may each define a name."""
        if len(homes := self._homes.get((kind, name), ())) < 2:
            return Symbol(kind, name)
        module = self._module_of(word)
        visible = self._modules.visible(module, _IMPORTED[kind], name.strip("?*"))
        return Symbol(kind, name, next((each for each in visible if each in homes), module))

    def _module_of(self, word: Word) -> str:
        return self._modules.of.get(word.construct, "MAIN")


def references_among(index: Index, symbol: Symbol, others: Iterable[Scope]) -> list[Word]:
    """Add the uses in those other programs that load a file which defines the symbol."""
    found = index.references(symbol)
    if symbol.kind == "variable" or not found:
        return found
    defining = [word for word in found if word.use == "define"] or found
    homes = set(map(_identity, {word.node.source for word in defining}))
    seen = set(map(_identity, index.sources))
    for scope in others:
        if _identity(scope.source) in seen or homes.isdisjoint(map(_identity, scope.sources())):
            continue
        other = Index(scope)
        new = {source for source in other.sources if _identity(source) not in seen}
        found += (word for word in other.references(symbol) if word.node.source in new)
        seen.update(map(_identity, new))
    return found


def _identity(source: Source) -> object:
    return source.path.resolve() if source.path else (source.name, source.text)
