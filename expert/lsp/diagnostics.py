"""Check the open documents in the background, and publish what is found."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer

from expert.engine.checking import check
from expert.language.syntax.tree import Source
from expert.lsp.offsets import PositionCodec
from expert.lsp.project import Document, Project
from expert.process.workers import Interrupted, WorkerPool
from expert.support.diagnostics import Diagnostic
from expert.support.errors import described
from expert.support.text import printable, shortened

_SEVERITIES = {"error": lsp.DiagnosticSeverity.Error, "warning": lsp.DiagnosticSeverity.Warning}
# Without the templates of a game, these say nothing about the rules.
_NEED_TEMPLATES = ("unknown-template", "refused")


class Finding(NamedTuple):
    diagnostic: lsp.Diagnostic
    fix: lsp.TextEdit | None


class _Result(NamedTuple):
    findings: dict[str, list[Finding]]  # by the URI of the file that they are in
    read: set[Path]
    notice: str = ""


class Diagnostics:
    def __init__(self, server: LanguageServer, project: Project) -> None:
        self._server = server
        self._project = project
        self._pool = WorkerPool()
        self._results: dict[str, _Result] = {}
        self._due: list[str] = []
        self._task: asyncio.Task[None] | None = None
        self._notices = {""}

    def edited(self, document: Document) -> None:
        """Check it first, and then the documents that include it."""
        path = document.path and document.path.resolve()
        results = {uri: self._results.get(uri) for uri in self._project.documents}
        others = (uri for uri, result in results.items() if not result or path in result.read)
        self._schedule([document.uri, *others])

    def refresh(self) -> None:
        self._schedule(reversed(list(self._project.documents)))

    def closed(self, uri: str) -> None:
        if result := self._results.pop(uri, None):
            self._publish([uri, *result.findings])
        self.refresh()

    async def current(self, uri: str) -> list[Finding]:
        """Wait for the checks that are due, since an old fix would land in the wrong place."""
        while self._task and not self._task.done():
            await asyncio.shield(self._task)
        return self._findings(uri)

    def stop(self) -> None:
        self._due = []
        self._pool.interrupt()

    def _schedule(self, uris: Iterable[str]) -> None:
        self._due = list(dict.fromkeys([*uris, *self._due]))
        if not self._task or self._task.done():
            self._task = asyncio.create_task(self._run())

    async def _run(self) -> None:
        while self._due:
            uri = self._due.pop(0)
            if not (document := self._project.documents.get(uri)):
                continue
            try:
                result = await asyncio.to_thread(self._check, document)
            except Interrupted:
                return
            except Exception as error:  # The other documents must still be checked.
                result = _Result({uri: [_at_top(f"the check failed: {described(error)}")]}, set())
            if uri in self._project.documents and uri not in self._due:
                earlier = self._results.get(uri)
                self._results[uri] = result
                self._publish([uri, *result.findings, *(earlier.findings if earlier else ())])
                self._show_once(result.notice)

    def _check(self, document: Document) -> _Result:
        scope, context, error = self._project.find(document)
        if error:  # As plain CLIPS, the file would show a flood of errors that are not its own.
            return _Result({document.uri: [_at_top(str(error))]}, set())
        program, faults = check(scope.user_sources, scope.host, scope.options, self._pool)
        notice = ""
        if context.needs_trust:
            faults = [fault for fault in faults if fault.code not in _NEED_TEMPLATES]
            notice = (
                f"The game {printable(context.game)} is Python, so it was not run, and its facts "
                "are unknown. To run it, turn on the setting expert.trust."
            )
        by_file: dict[str, list[Diagnostic]] = defaultdict(list)
        for fault in faults:
            by_file[fault.file].append(fault)
        findings: dict[str, list[Finding]] = defaultdict(list)
        for source in program.sources:
            in_file = by_file.pop(source.name, ())
            if in_file and (located := self._project.locate(source)):
                findings[located[0]] += (_finding(each, source, located[1]) for each in in_file)
            else:
                findings[document.uri] += (_at_top(f"{f.file}: {f.message}") for f in in_file)
        read = {source.path.resolve() for source in program.sources if source.path}
        return _Result(findings, read, notice)

    def _findings(self, uri: str) -> list[Finding]:
        """Several programs may include one file, and each fault in it is shown once."""
        found = (f for result in self._results.values() for f in result.findings.get(uri, ()))
        return list({(str(f.diagnostic.range), f.diagnostic.message): f for f in found}.values())

    def _publish(self, uris: Iterable[str]) -> None:
        for uri in dict.fromkeys(uris):
            document = self._project.documents.get(uri)
            if uri not in self._due or not document:
                found = [each.diagnostic for each in self._findings(uri)]
                version = document.version if document else None
                params = lsp.PublishDiagnosticsParams(uri, found, version)
                self._server.text_document_publish_diagnostics(params)

    def _show_once(self, notice: str) -> None:
        if notice not in self._notices:
            self._notices.add(notice)
            self._server.window_show_message(lsp.ShowMessageParams(lsp.MessageType.Info, notice))


def quick_fix(uri: str, diagnostic: lsp.Diagnostic, fix: lsp.TextEdit) -> lsp.CodeAction:
    text = printable(shortened(fix.new_text))
    return lsp.CodeAction(
        f"Change to {text}" if text else "Remove it",
        lsp.CodeActionKind.QuickFix,
        [diagnostic],
        is_preferred=True,
        edit=lsp.WorkspaceEdit({uri: [fix]}),
    )


def _finding(fault: Diagnostic, source: Source, positions: PositionCodec) -> Finding:
    start = source.offset(fault.line, fault.column)
    fix = fault.fix
    diagnostic = lsp.Diagnostic(
        range=positions.range(start, start + fault.width),
        message=printable(f"{fault.message}\nhint: {fault.hint}" if fault.hint else fault.message),
        severity=_SEVERITIES[fault.severity],
        code=fault.code,
        source="expert",
    )
    edit = lsp.TextEdit(positions.range(fix.start, fix.end), fix.text) if fix else None
    return Finding(diagnostic, edit)


def _at_top(message: str) -> Finding:
    """For a fault that lies in no rule file."""
    diagnostic = lsp.Diagnostic(
        range=lsp.Range(lsp.Position(0, 0), lsp.Position(0, 0)),
        message=printable(message),
        severity=lsp.DiagnosticSeverity.Error,
        code="bad-file",
        source="expert",
    )
    return Finding(diagnostic, None)
