"""Start the server, and connect the protocol's messages to their handlers."""

import gc
import os
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from typing import Any

import msgspec
from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer

from expert.lsp.diagnostics import Diagnostics, quick_fix
from expert.lsp.features import Features
from expert.lsp.project import Document, EditorSettings, Project, path_of

_REQUESTS: list[tuple[str, Callable[[Features, Any], object], object]] = [
    (
        lsp.TEXT_DOCUMENT_COMPLETION,
        Features.completion,
        lsp.CompletionOptions(trigger_characters=["(", "?", ":"]),
    ),
    (lsp.TEXT_DOCUMENT_HOVER, Features.hover, None),
    (lsp.TEXT_DOCUMENT_DEFINITION, Features.definition, None),
    (lsp.TEXT_DOCUMENT_IMPLEMENTATION, Features.implementation, None),
    (lsp.TEXT_DOCUMENT_REFERENCES, Features.references, None),
    (lsp.TEXT_DOCUMENT_DOCUMENT_SYMBOL, Features.symbols, None),
    (lsp.TEXT_DOCUMENT_FORMATTING, Features.formatting, None),
]


def serve() -> bool:
    """Serve on standard input and output. Return whether the client asked for the shutdown."""
    # Whatever a game's Python reads or prints must not touch the protocol's streams.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    server = _Server()
    # Each check builds a syntax tree, which the collector would otherwise search again and again.
    gc.freeze()
    gc.set_threshold(100_000)
    try:
        server.start_io(requests, replies)
    finally:
        server.diagnostics.stop()
    return server.was_shut_down


class _Server(LanguageServer):
    def __init__(self) -> None:
        # The whole text comes with each edit, as pygls counts lines in its own way.
        super().__init__("expert", version("expert-games"), lsp.TextDocumentSyncKind.Full)
        self.project = Project()
        self.diagnostics = Diagnostics(self, self.project)
        self.was_shut_down = False
        self._settings = EditorSettings()
        handlers: dict[str, Callable[[Any], object]] = {
            lsp.INITIALIZE: self._initialize,
            lsp.SHUTDOWN: self._shut_down,
            lsp.TEXT_DOCUMENT_DID_OPEN: self._opened,
            lsp.TEXT_DOCUMENT_DID_CHANGE: self._changed,
            lsp.TEXT_DOCUMENT_DID_CLOSE: self._closed,
            lsp.TEXT_DOCUMENT_DID_SAVE: self._refresh,
            lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES: self._refresh,
            lsp.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS: lambda _: self._configure(None),
            lsp.WORKSPACE_DID_CHANGE_CONFIGURATION: lambda params: self._configure(params.settings),
        }
        # pygls sets attributes on a handler, which a partial allows and a method does not.
        for method, handler in handlers.items():
            self.feature(method)(partial(handler))
        for method, answer, options in _REQUESTS:
            self.feature(method, options)(partial(self._answer, answer))
        fixes = lsp.CodeActionOptions([lsp.CodeActionKind.QuickFix])
        self.feature(lsp.TEXT_DOCUMENT_CODE_ACTION, fixes)(partial(self._quick_fixes))

    def _initialize(self, params: lsp.InitializeParams) -> None:
        self.project.encoding = self.workspace.position_encoding or "utf-16"
        self._configure(params.initialization_options)

    def _shut_down(self, params: None) -> None:
        self.was_shut_down = True
        self.diagnostics.stop()

    def _configure(self, given: object) -> None:
        """Settings come alone or under `expert`. A message that has none changes none."""
        section = given.get("expert", given) if isinstance(given, dict) else None
        if isinstance(section, dict) and (
            section is not given or section.keys() & EditorSettings.__struct_fields__
        ):
            try:
                self._settings = msgspec.convert(section, EditorSettings)
            except msgspec.ValidationError as error:
                message = f"The settings of expert were not used: {error}"
                self.window_show_message(lsp.ShowMessageParams(lsp.MessageType.Error, message))
        uris = [each.uri for each in self.workspace.folders.values()]
        uris = uris or [self.workspace.root_uri or ""]
        self.project.configure(list(filter(None, map(path_of, uris))), self._settings)
        self.diagnostics.refresh()

    def _opened(self, params: lsp.DidOpenTextDocumentParams) -> None:
        item = params.text_document
        self.project.put(Document(item.uri, item.text, item.version))
        self.diagnostics.refresh()

    def _changed(self, params: lsp.DidChangeTextDocumentParams) -> None:
        uri = params.text_document.uri
        number = params.text_document.version
        document = Document(uri, self.workspace.get_text_document(uri).source, number)
        self.project.put(document)
        self.diagnostics.edited(document)

    def _closed(self, params: lsp.DidCloseTextDocumentParams) -> None:
        self.project.close(params.text_document.uri)
        self.diagnostics.closed(params.text_document.uri)

    def _refresh(self, params: object) -> None:
        self.diagnostics.refresh()

    def _answer(self, answer: Callable[[Features, Any], object], params: Any) -> object:
        document = self.project.documents.get(params.text_document.uri)
        return answer(Features(self.project, document), params) if document else None

    async def _quick_fixes(self, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
        uri = params.text_document.uri
        asked = params.range
        return [
            quick_fix(uri, diagnostic, fix)
            for diagnostic, fix in await self.diagnostics.current(uri)
            if fix and diagnostic.range.start <= asked.end and asked.start <= diagnostic.range.end
        ]
