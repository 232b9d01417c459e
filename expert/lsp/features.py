"""Answer the requests about a document: completion, hover, navigation and formatting."""

import re
from collections.abc import Iterable
from itertools import groupby

from lsprotocol import types as lsp

from expert.language.editor.assistance import OutlineEntry, complete, hover, outline
from expert.language.editor.formatting import formatted
from expert.language.editor.index import Index, Symbol, Word, references_among
from expert.language.syntax.tree import Node
from expert.lsp.project import MARK, Document, Project
from expert.support.errors import CheckError

_ITEM_KINDS = {
    "relation": lsp.CompletionItemKind.Struct,
    "slot": lsp.CompletionItemKind.Field,
    "value": lsp.CompletionItemKind.EnumMember,
    "variable": lsp.CompletionItemKind.Variable,
    "global": lsp.CompletionItemKind.Variable,
    "function": lsp.CompletionItemKind.Function,
    "module": lsp.CompletionItemKind.Module,
    "keyword": lsp.CompletionItemKind.Keyword,
    "file": lsp.CompletionItemKind.File,
}
_SYMBOL_KINDS = {
    "rule": lsp.SymbolKind.Event,
    "relation": lsp.SymbolKind.Struct,
    "slot": lsp.SymbolKind.Field,
    "global": lsp.SymbolKind.Variable,
    "function": lsp.SymbolKind.Function,
    "module": lsp.SymbolKind.Module,
    "class": lsp.SymbolKind.Class,
}


class Features:
    """Each method takes the parameters of one request."""

    def __init__(self, project: Project, document: Document) -> None:
        self._project = project
        self._document = document
        self._scope = project.find(document).scope
        self._positions = project.positions(document.written)

    def completion(self, params: lsp.CompletionParams) -> lsp.CompletionList:
        offset = min(self._positions.offset(params.position), len(self._document.text))
        start, options = complete(self._scope, offset)
        typed = self._positions.range(start, offset)
        items = [
            lsp.CompletionItem(
                label,
                kind=_ITEM_KINDS[kind],
                detail=detail or None,
                sort_text=f"{number:06}",
                text_edit=lsp.TextEdit(typed, label),
            )
            for number, (label, kind, detail) in enumerate(options)
        ]
        return lsp.CompletionList(is_incomplete=False, items=items)

    def hover(self, params: lsp.HoverParams) -> lsp.Hover | None:
        index, word = self._word_at(params.position)
        if not word or not (text := hover(index, word)):
            return None
        # No text inside can end a fence that is longer than its own backticks.
        fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
        content = lsp.MarkupContent(lsp.MarkupKind.Markdown, f"{fence}clips\n{text}\n{fence}")
        return lsp.Hover(content, self._range(word.node))

    def definition(self, params: lsp.DefinitionParams) -> list[lsp.Location]:
        included = self._scope.included_at(self._positions.offset(params.position))
        if included and (located := self._project.locate(included)):
            return [lsp.Location(located[0], located[1].range(0, 0))]
        index, word = self._word_at(params.position)
        return self._locations(index.definitions(index.symbol(word))) if word else []

    def implementation(self, params: lsp.ImplementationParams) -> list[lsp.Location]:
        """From a pattern to what asserts its facts, and from a slot to what sets it."""
        index, word = self._word_at(params.position)
        if not word:
            return []
        symbol = index.symbol(word) if word.kind == "slot" else index.relation_of(word)
        return self._locations(w for w in self._everywhere(index, symbol) if w.use == "assert")

    def references(self, params: lsp.ReferenceParams) -> list[lsp.Location]:
        index, word = self._word_at(params.position)
        words = self._everywhere(index, index.symbol(word)) if word else []
        with_definitions = params.context.include_declaration
        return self._locations(w for w in words if with_definitions or w.use != "define")

    def symbols(self, params: lsp.DocumentSymbolParams) -> list[lsp.DocumentSymbol]:
        return list(map(self._symbol, outline(self._scope.source)))

    def formatting(self, params: lsp.DocumentFormattingParams) -> list[lsp.TextEdit]:
        document = self._document
        try:
            text = formatted(self._scope.source)
        except CheckError:  # The diagnostics show why.
            return []
        text = (MARK if document.written.startswith(MARK) else "") + text
        if text == document.written[: len(document.text)]:
            return []
        whole = self._positions.range(0, len(document.text))
        return [lsp.TextEdit(whole, text.replace("\n", document.line_end))]

    def _word_at(self, position: lsp.Position) -> tuple[Index, Word | None]:
        index = Index(self._scope)
        return index, index.word_at(self._positions.offset(position))

    def _everywhere(self, index: Index, symbol: Symbol) -> list[Word]:
        path = self._document.path
        others = self._project.scopes_with(symbol.name, path) if path else ()
        return references_among(index, symbol, others)

    def _locations(self, words: Iterable[Word]) -> list[lsp.Location]:
        found = []
        for source, group in groupby(words, lambda word: word.node.source):
            if located := self._project.locate(source):
                uri, positions = located
                found += [
                    lsp.Location(uri, positions.range(w.node.start, w.node.end)) for w in group
                ]
        return found

    def _symbol(self, entry: OutlineEntry) -> lsp.DocumentSymbol:
        return lsp.DocumentSymbol(
            name=entry.name.text,
            kind=_SYMBOL_KINDS.get(entry.kind, lsp.SymbolKind.Array),
            range=self._range(entry.form),
            selection_range=self._range(entry.name),
            detail=entry.comment,
            children=list(map(self._symbol, entry.children)),
        )

    def _range(self, node: Node) -> lsp.Range:
        return self._positions.range(node.start, node.end)
