"""What each word of a program stands for and where it is defined, even while it is broken."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from expert.language.directives import Includes, directives
from expert.language.host import Host
from expert.language.lookahead import PREFIX
from expert.language.options import LoadOptions
from expert.language.program import EXPORT_ALL
from expert.language.syntax.constructs import bare
from expert.language.syntax.reader import loose_forms
from expert.language.syntax.tree import Node, Source
from expert.language.usage import QUERIES, Construct, Modules, analyse

Use = Literal["define", "match", "assert", "use"]
_DEFINES = {
    **dict.fromkeys(("deffunction", "defgeneric", "defmethod"), "function"),
    "deftemplate": "relation",
    "defmodule": "module",
    "defclass": "class",
    "defrule": "rule",
    "deffacts": "facts",
    "definstances": "instances",
}
# The role of a form that is no call, no fact and no condition, by the role of the form around it.
_INNER_ROLES = {
    "pattern": "slot",
    "fact": "slot",
    "deftemplate": "declaration",
    "defclass": "declaration",
    "declaration": "attribute",
    "defmodule": "port",
    "definstances": "instance",
    "declare": "property",
    "members": "member",
}
# The kinds of name that a module can import, each with the keyword that it uses for that.
_IMPORTED = {"relation": "deftemplate", "function": "deffunction", "global": "defglobal"}


class FormContext(NamedTuple):
    """A form, and its role: the keyword of a construct, or `pattern`, `slot`, `call` and so on."""

    form: Node
    role: str
    parent: FormContext | None = None
    relation: str = ""  # of the fact that this form matches, asserts, changes or declares
    use: Use = "use"

    def outwards(self) -> Iterator[FormContext]:
        place: FormContext | None = self
        while place:
            yield place
            place = place.parent


class Word(NamedTuple):
    """`kind` is `relation`, `slot`, `value`, `function`, `variable`, `keyword` and so on."""

    node: Node
    kind: str
    use: Use
    place: FormContext
    relation: str = ""
    slot: str = ""  # A value's slot, or its position in an ordered fact.

    @property
    def name(self) -> str:
        is_variable = self.kind in ("variable", "global")
        return self.node.text.removeprefix("$") if is_variable else bare(self.node.text)

    @property
    def construct(self) -> Node:
        return [*self.place.outwards()][-1].form


def words_in(sources: Iterable[Source]) -> tuple[list[Word], Modules]:
    """Return the words of these files in the order of the text, and their modules."""
    forms = [form for source in sources for form in loose_forms(source)]
    modules = Modules(forms)
    constructs = analyse(forms, modules)
    return [word for each in constructs for word in _ConstructWords(each).words], modules


class _ConstructWords:
    """Labels each word. `usage` has already found which forms are calls and which are facts."""

    def __init__(self, construct: Construct) -> None:
        self.words: list[Word] = []
        self._calls = {*construct.calls, *construct.headless}
        self._asserts = {use.node for use in construct.asserts}
        self._facts: dict[str, str] = {}  # The relation of each variable that holds a fact.
        relation = construct.name if construct.kind == "deftemplate" else ""
        self._add(FormContext(construct.node, construct.kind, None, relation))

    def _add(self, place: FormContext) -> None:
        items = place.form.items
        if place.role == "member" and len(items) > 1:
            self._facts[items[0].text] = bare(items[1].text)
        for index, item in enumerate(items):
            if item.is_form:
                if index > 1 and items[index - 1].text == "<-":
                    self._facts[items[index - 2].text] = bare(item.head)
                self._add(self._place_of(item, place))
            elif item.variable:
                self._variable(item, place)
            elif item.kind in ("symbol", "global"):
                self.words.append(self._word(place, index))

    def _place_of(self, form: Node, outer: FormContext) -> FormContext:
        if form in self._calls:
            return FormContext(form, "call", outer)
        if form in self._asserts:
            return FormContext(form, "fact", outer, bare(form.head), "assert")
        if form.kind == "pattern":
            return FormContext(form, "pattern", outer, bare(form.head), "match")
        if form.kind != "form":
            return FormContext(form, form.kind, outer)
        call = outer.form
        if call in self._calls and call.head in ("modify", "duplicate"):
            return FormContext(
                form, "slot", outer, self._facts.get(call.items[1].text, ""), "assert"
            )
        if call in self._calls and call.head in QUERIES:
            return FormContext(form, "members", outer)
        role = _INNER_ROLES.get(outer.role, "other")
        if role in ("slot", "declaration"):
            return FormContext(form, role, outer, outer.relation, outer.use)
        return FormContext(form, role, outer)

    def _variable(self, node: Node, place: FormContext) -> None:
        """`?fact:slot` is two words."""
        name, colon, slot = node.text.partition(":")
        if not (colon and name in self._facts):
            self.words.append(Word(node, "variable", "use", place, place.relation))
            return
        middle = node.start + len(name)
        variable = Node(node.kind, name, (), node.source, node.start, middle)
        self.words.append(Word(variable, "variable", "use", place))
        if slot:
            part = Node("symbol", slot, (), node.source, middle + 1, node.end)
            self.words.append(Word(part, "slot", "match", place, self._facts[name]))

    def _word(self, place: FormContext, index: int) -> Word:
        items = place.form.items
        node = items[index]
        role = place.role
        head = place.form.head
        if node.kind == "global":
            following = items[index + 1].text if index + 1 < len(items) else ""
            is_set = role == "defglobal" and following == "="
            return Word(node, "global", "define" if is_set else "use", place)
        if index == 1 and role in _DEFINES:
            return Word(node, _DEFINES[role], "define", place, place.relation)
        if index == 1 and role == "declaration" and place.relation:
            return Word(node, "slot", "define", place, place.relation)
        if index > 0 and role == "member":
            return Word(node, "relation", "match", place, bare(node.text))
        if (index > 0 and head == "focus") or (index == 1 and (role, head) == ("port", "import")):
            return Word(node, "module", "use", place)
        if index > 0:
            slot = head if role == "slot" else str(index)
            return Word(node, "value", place.use, place, place.relation, slot)
        kind = {"pattern": "relation", "fact": "relation", "slot": "slot"}.get(role, "keyword")
        kind = "function" if role in ("call", "command") else kind
        return Word(node, kind, place.use, place, place.relation)


class OpenFile(NamedTuple):
    """One file, and all that is loaded with it."""

    source: Source
    host: Host | None
    options: LoadOptions
    before: Sequence[Source] = ()  # The user's other files.
    after: Sequence[Source] = ()

    @property
    def user_sources(self) -> list[Source]:
        return [*self.before, self.source, *self.after]

    @property
    def include_paths(self) -> Sequence[Path]:
        return self.host.include_paths if self.host else ()

    def sources(self) -> list[Source]:
        """In loading order. `source` stands in for any other copy of its file."""
        includes = Includes(self.include_paths, self.options)
        for each in (
            (EXPORT_ALL, *self.host.sources, *self.user_sources) if self.host else self.user_sources
        ):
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
    def __init__(self, scope: OpenFile) -> None:
        self.scope = scope
        self.sources = scope.sources()
        self.words, self._modules = words_in(self.sources)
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
        in_file = (word for word in reversed(self.words) if word.node.source is self.scope.source)
        return next((word for word in in_file if word.node.start <= offset <= word.node.end), None)

    def present(self, relation: str) -> str:
        """Strip `after-` from a look-ahead relation, which shares the symbol of its original."""
        host = self.scope.host
        name = relation.removeprefix(PREFIX)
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


def references_among(index: Index, symbol: Symbol, others: Iterable[OpenFile]) -> list[Word]:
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
