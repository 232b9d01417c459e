"""The editor's open documents and settings, and the program that each document belongs to."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from glob import glob
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from pygls.uris import from_fs_path, to_fs_path

from expert.language.editor.index import OpenFile
from expert.language.options import DEFAULT_OPTIONS, LoadOptions, Workspace
from expert.language.syntax.tree import Source
from expert.lsp.offsets import PositionCodec
from expert.support.errors import ExpertError, FileError
from expert.support.file_changes import Reloadable, note_read
from expert.support.files import is_rule_file, own_files
from expert.support.python_files import reporting_user_code_errors
from expert.tools.bridge_hosts import FoundHost, host_in_log
from expert.tools.cases.host_lookup import HostLookup, host_of_game

_LINE_END = re.compile(r"\r\n?|\n")
_SURROGATE = re.compile("[\ud800-\udfff]")
MARK = "\ufeff"


class EditorSettings(Struct, frozen=True):
    """Paths start from the editor's workspace folder."""

    game: str = ""
    log: str = ""
    together: tuple[str, ...] = ()
    trust: bool = False


def find_host(path: Path | None, root: Path, settings: EditorSettings) -> FoundHost:
    """It notes each file and folder that it looks at, for a `FileWatch`."""
    if settings.game:
        context = host_of_game(settings.game, root, may_run=True)
    elif settings.log:
        context = FoundHost(host_in_log(root / settings.log, DEFAULT_OPTIONS).host)
    else:
        context = HostLookup(root, settings.trust).likely(path) if path else FoundHost()
    together = [each for pattern in settings.together for each in _matches(root, pattern)]
    return context._replace(
        user_sources=list(map(DEFAULT_OPTIONS.read, dict.fromkeys(together)))
        or context.user_sources
    )


def _matches(root: Path, pattern: str) -> list[Path]:
    found = sorted(root / name for name in glob(pattern, root_dir=root, recursive=True))
    for folder in {root, *(path.parent for path in found)}:
        note_read(folder)
    if not found:
        raise FileError(f"the setting together names {pattern}, which matches no file in {root}")
    return found


class Document:
    """One version of an open file."""

    def __init__(self, uri: str, text: str, version: int) -> None:
        self.uri = uri
        self.version = version
        self.path = path_of(uri)
        self.line_end = found[0] if (found := _LINE_END.search(text)) else "\n"
        self.written = _LINE_END.sub("\n", text)
        # As `read_text` would give it, but with every character in its place.
        self.text = _SURROGATE.sub("\ufffd", self.written.replace(MARK, " ").rstrip("\x1a"))


class Found(NamedTuple):
    scope: OpenFile
    context: FoundHost
    error: ExpertError | None  # What kept the context from being found.


class Project:
    def __init__(self) -> None:
        # It is replaced and never changed, since checks read it from another thread.
        self.documents: Mapping[str, Document] = {}
        self.encoding = "utf-16"  # in whose units the editor counts columns
        self._roots: Sequence[Path] = ()
        self._settings = EditorSettings()
        self._contexts: dict[Path | None, Reloadable[FoundHost | ExpertError]] = {}

    def configure(self, roots: Sequence[Path], settings: EditorSettings) -> None:
        self._roots = roots
        self._settings = settings
        self._contexts = {}

    def put(self, document: Document) -> None:
        self.documents = {**self.documents, document.uri: document}

    def close(self, uri: str) -> None:
        self.documents = {key: each for key, each in self.documents.items() if key != uri}

    def positions(self, text: str) -> PositionCodec:
        return PositionCodec(text, self.encoding)

    def locate(self, source: Source) -> tuple[str, PositionCodec] | None:
        """The URI by which the editor knows a source. Text that a host generated has none."""
        path = source.path and source.path.resolve()
        for each in self.documents.values():
            if each.path.resolve() == path if each.path else each.uri == source.name:
                return each.uri, self.positions(each.written)
        uri = source.path and from_fs_path(os.path.normpath(source.path))
        return (uri, self.positions(source.text)) if uri else None

    def find(self, document: Document) -> Found:
        """Without its context, a file is treated as plain CLIPS."""
        options = self._options()
        source = (
            options.read(document.path) if document.path else Source(document.uri, document.text)
        )
        try:
            return self._found(source, options)
        except ExpertError as error:
            return Found(OpenFile(source, None, options), FoundHost(), error)

    def scopes_with(self, word: str, near: Path) -> Iterator[OpenFile]:
        """Those of the project's files, open or not, whose text has this word."""
        options = self._options()
        paths = [each.path for each in self.documents.values() if each.path]
        for path in dict.fromkeys([*paths, *filter(is_rule_file, own_files(self._root(near)))]):
            with suppress(ExpertError):
                if word in (source := options.read(path)).text:
                    yield self._found(source, options).scope

    def _options(self) -> LoadOptions:
        buffers = {each.path: each.text for each in self.documents.values() if each.path}
        return LoadOptions(trust=self._settings.trust, isolated=True, workspace=Workspace(buffers))

    def _found(self, source: Source, options: LoadOptions) -> Found:
        context = self._context(source.path)
        paths = [each.path for each in context.user_sources if each.path]
        files = [path.resolve() for path in paths]
        if not source.path or source.path.resolve() not in files:
            return Found(OpenFile(source, context.host, options), context, None)
        user_sources = list(map(options.read, paths))
        at = files.index(source.path.resolve())
        return Found(
            OpenFile(source, context.host, options, user_sources[:at], user_sources[at + 1 :]),
            context,
            None,
        )

    def _context(self, path: Path | None) -> FoundHost:
        contexts = self._contexts  # The settings may change meanwhile, and replace it.
        if path not in contexts:
            contexts[path] = Reloadable(partial(self._look_up, path))
        elif contexts[path].is_stale():
            contexts[path].reload()
        if isinstance(context := contexts[path].current, ExpertError):
            raise context.with_traceback(None)
        return context

    def _look_up(self, path: Path | None) -> FoundHost | ExpertError:
        try:
            with reporting_user_code_errors():
                return find_host(path, self._root(path), self._settings)
        except ExpertError as error:
            return error

    def _root(self, path: Path | None) -> Path:
        """The innermost workspace folder that holds a file, or else the file's own folder."""
        if not path:
            return self._roots[0] if self._roots else Path.cwd()
        return next((folder for folder in path.parents if folder in self._roots), path.parent)


def path_of(uri: str) -> Path | None:
    """None for a document that is no file, such as one that has never been saved."""
    name = to_fs_path(uri)
    return Path(name).absolute() if name and "\0" not in name else None
