"""`expert lsp` as a real process, driven by pytest-lsp's client."""

import asyncio
import re
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from lsprotocol import types as lsp
from pytest_lsp import ClientServerConfig, client_capabilities
from support import COMMAND, EXAMPLES, run_json

from expert import Bridge
from expert.support.files import KNOWLEDGE

pytestmark = pytest.mark.asyncio
GAME = "rows: 3\ncolumns: 3\nk: 3\n"
CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Editor:
    """It counts columns and applies edits as the protocol's specification says."""

    def __init__(self, client, encoding):
        self.client, self.texts, self.version = client, {}, 0
        self.codec, self.unit = CODECS[encoding]

    def uri(self, name):
        return name if ":" in str(name) else Path(name).absolute().as_uri()

    def open(self, name, text=None):
        self.texts[name] = Path(name).read_text() if text is None else text
        item = lsp.TextDocumentItem(self.uri(name), "clips", self.version, self.texts[name])
        self.client.text_document_did_open(lsp.DidOpenTextDocumentParams(item))

    def change(self, name, text):
        self.texts[name], self.version = text, self.version + 1
        identifier = lsp.VersionedTextDocumentIdentifier(self.version, self.uri(name))
        change = lsp.TextDocumentContentChangeWholeDocument(text)
        self.client.text_document_did_change(lsp.DidChangeTextDocumentParams(identifier, [change]))

    def close(self, name):
        self.client.text_document_did_close(lsp.DidCloseTextDocumentParams(self.id(name)))

    def configure(self, **settings):
        params = lsp.DidChangeConfigurationParams({"expert": settings})
        self.client.workspace_did_change_configuration(params)

    def id(self, name):
        return lsp.TextDocumentIdentifier(self.uri(name))

    def after(self, name, words):
        lines = re.split(r"\r\n|\n", self.texts[name][: self.texts[name].index(words) + len(words)])
        column = len(lines[-1].encode(self.codec)) // self.unit
        return {"text_document": self.id(name), "position": lsp.Position(len(lines) - 1, column)}

    def offset(self, text, position):
        lines = re.split(r"(?<=\n)", text)
        before = lines[position.line].encode(self.codec)[: position.character * self.unit]
        return len("".join(lines[: position.line]) + before.decode(self.codec))

    def within(self, name, span):
        text = self.texts[name]
        return text[self.offset(text, span.start) : self.offset(text, span.end)]

    def apply(self, name, edit):
        text = self.texts[name]
        start, end = (self.offset(text, each) for each in (edit.range.start, edit.range.end))
        self.change(name, text[:start] + edit.new_text + text[end:])

    async def fixes(self, name):
        everything = lsp.Range(lsp.Position(0, 0), lsp.Position(9999, 0))
        params = lsp.CodeActionParams(self.id(name), everything, lsp.CodeActionContext([]))
        return await self.client.text_document_code_action_async(params)

    async def faults(self, name):
        await self.fixes(name)  # The server answers this once its checks are done.
        return self.client.diagnostics[self.uri(name)]

    async def codes(self, name):
        return [each.code for each in await self.faults(name)]

    async def labels(self, name, words):
        params = lsp.CompletionParams(**self.after(name, words))
        return [
            each.label for each in (await self.client.text_document_completion_async(params)).items
        ]

    async def format(self, name):
        params = lsp.DocumentFormattingParams(self.id(name), lsp.FormattingOptions(8, False))
        return await self.client.text_document_formatting_async(params)


@asynccontextmanager
async def editing(encoding="utf-16", **settings):
    client = await ClientServerConfig([*COMMAND, "lsp"]).start()
    capabilities = client_capabilities("neovim")
    capabilities.general.position_encodings = [encoding]
    params = lsp.InitializeParams(
        capabilities, root_uri=Path.cwd().as_uri(), initialization_options=settings
    )
    try:
        async with asyncio.timeout(120):
            result = await client.initialize_session(params)
            assert result.capabilities.position_encoding == encoding
            yield Editor(client, encoding)
    finally:
        await client.shutdown_session()
        await client.stop()
    assert client._server.returncode == 0


def places(locations):
    return [(each.uri.rpartition("/")[2], each.range.start.line + 1) for each in locations]


@pytest.mark.parametrize("encoding", CODECS)
async def test_columns_are_right_whatever_stands_before_them(encoding, write):
    name = write("é #1.clp", "")
    text = (
        '\ufeff; a\u2028b\r\n\f\r\n(defrule é "😀é" (board (mnie ?😀)) => (choose ?😀) (ret))\r\n'
    )
    async with editing(encoding, game="tictactoe") as editor:
        editor.open(name, text)
        marked = [editor.within(name, each.range) for each in await editor.faults(name)]
        assert marked == ["mnie", "ret"]
        editor.apply(name, (await editor.fixes(name))[0].edit.changes[editor.uri(name)][0])
        assert editor.texts[name] == text.replace("mnie", "mine")

        params = lsp.CompletionParams(**editor.after(name, "(ret"))
        items = (await editor.client.text_document_completion_async(params)).items
        editor.apply(name, next(each.text_edit for each in items if each.label == "return"))
        assert await editor.codes(name) == []

        params = lsp.DefinitionParams(**editor.after(name, "(choose ?"))
        (found,) = await editor.client.text_document_definition_async(params)
        assert (found.uri, editor.within(name, found.range)) == (editor.uri(name), "?😀")

        editor.apply(name, *await editor.format(name))
        assert editor.texts[name] == (
            '\ufeff; a\u2028b\r\n\r\n(defrule é "😀é"\r\n   (board (mine ?😀))\r\n   =>\r\n'
            "   (choose ?😀)\r\n   (return))\r\n"
        )
        assert not await editor.format(name)


async def test_the_diagnostics_are_those_of_check_and_follow_unsaved_includes(write):
    write("game.yaml", GAME)
    write("rules/lib.clp", "(deftemplate edge (slot at))")
    main = write(
        "rules/main.clp",
        "; include: lib\n(defrule a (edge (side ?s)) => (choose 9,9))\n(defrule half (board\n"
        "(deftemplate t (slot s (range 5 1)))\n",
    )
    checked = run_json("check", main, "--game", "game.yaml", status=1)["diagnostics"]
    async with editing() as editor:
        editor.open(main)
        found = [
            (d.code, d.range.start.line + 1, d.range.start.character + 1)
            for d in await editor.faults(main)
        ]
        assert found == [(each["code"], each["line"], each["column"]) for each in checked]
        assert {"unknown-slot", "never-closed", "refused"} <= {code for code, *_ in found}
        assert not await editor.format(main)

        editor.open("rules/lib.clp")
        editor.change("rules/lib.clp", "(deftemplate edge (slot side))")
        assert "unknown-slot" not in await editor.codes(main)
        assert await editor.labels(main, "(edge (") == ["side"]
        editor.close("rules/lib.clp")
        assert "unknown-slot" in await editor.codes(main)

        write("rules/lib.clp", "(deftemplate edge (slot side)) oops")
        editor.client.text_document_did_save(lsp.DidSaveTextDocumentParams(editor.id(main)))
        assert await editor.codes("rules/lib.clp") == ["syntax"]
        editor.close(main)
        assert await editor.codes(main) == await editor.codes("rules/lib.clp") == []

        editor.open("untitled:1", '(defglobal ?*x* = (system "touch ran"))\n(defrule a (b')
        assert "never-closed" in await editor.codes("untitled:1")
        assert not Path("ran").exists()


async def test_navigation_crosses_includes(write):
    write("game.yaml", GAME)
    write(
        "lib.clp", '(deftemplate edge "``` <b>\n```" (slot at))\n(defrule find => (assert (edge)))'
    )
    write("other.clp", "; include: lib\n\n(defrule b (edge) =>)")
    write("stranger.clp", "(deftemplate edge)")
    write("main.clp", "; include: lib\n; include: threats\n(defrule a (edge (at 1)) (win (side me)")
    async with editing() as editor:
        client = editor.client
        editor.open("main.clp")

        async def definition(words):
            params = lsp.DefinitionParams(**editor.after("main.clp", words))
            return places(await client.text_document_definition_async(params))

        assert await definition("(edg") == [("lib.clp", 1)]
        assert await definition("(at") == [("lib.clp", 2)]
        assert await definition(": thr") == [("threats.clp", 1)]

        params = lsp.ImplementationParams(**editor.after("main.clp", "(edge"))
        assert places(await client.text_document_implementation_async(params)) == [("lib.clp", 3)]

        params = lsp.HoverParams(**editor.after("main.clp", "(edge"))
        assert (await client.text_document_hover_async(params)).contents.value == (
            '````clips\n(deftemplate edge "``` <b>\n```" (slot at))\n; Asserted by find.\n````'
        )

        editor.open("lib.clp")
        params = lsp.ReferenceParams(lsp.ReferenceContext(False), **editor.after("lib.clp", "edge"))
        found = places(await client.text_document_references_async(params))
        assert found == [("lib.clp", 3), ("main.clp", 3), ("other.clp", 3)]

        params = lsp.DocumentSymbolParams(editor.id("lib.clp"))
        symbols = await client.text_document_document_symbol_async(params)
        assert [(s.name, [c.name for c in s.children]) for s in symbols] == [
            ("edge", ["at"]),
            ("find", []),
        ]


async def test_it_finds_the_game_and_runs_no_python_unasked(write):
    hand = "(defrule a (hand (piece ?p)) => (choose ?p))"
    write("q/game.yaml", GAME)
    write("q/tests/any.cases.yaml", "game: quarto\nagent: ../a.clp+solver\ncases: []")
    nim = (EXAMPLES / "nim" / "nim.py").read_text()
    write("n/nim.py", nim + "\nprint('noise')\nopen('ran', 'w').close()\n")
    write("n/a.cases.yaml", "game: nim.py:Nim\ncases: []")
    write("p/facts.clp", "(deftemplate hand (slot piece)) (deffunction choose (?p))")
    async with editing() as editor:
        for name in ("q/a.clp", "q/b.clp", "p/a.clp"):
            editor.open(write(name, hand))
        assert await editor.codes("q/a.clp") == []
        assert await editor.codes("q/b.clp") == ["unknown-template"]
        assert await editor.codes("p/a.clp") == ["unknown-template", "unknown-function"]
        for shipped in (EXAMPLES / "village" / "villagers.clp", KNOWLEDGE / "stacks.clp"):
            editor.open(shipped)
            assert await editor.codes(shipped) == []

        write("q/game.yaml", "rows: many")
        editor.change("q/b.clp", hand)
        assert "game.yaml:1: rows" in (await editor.faults("q/b.clp"))[0].message

        editor.open(write("n/a.clp", "(defrule a (heap (sise ?s)) => (choose ?s))"))
        assert await editor.codes("n/a.clp") == []
        assert "heap" not in await editor.labels("n/a.clp", "a (")
        assert "expert.trust" in editor.client.messages[0].message
        assert not Path("ran").exists()

        editor.configure(trust=True, together=["p/facts.clp", "p/*.clp"])
        assert await editor.codes("n/a.clp") == ["unknown-slot"]
        assert await editor.codes("p/a.clp") == []
        assert Path("ran").exists()

        with Bridge("(defrule a =>)", functions={"roll": int}, log="bot.jsonl") as bot:
            bot.decide([])
        editor.configure(log="bot.jsonl")
        assert "roll" in await editor.labels("p/a.clp", "=> (")

        editor.configure(game="quarot")
        assert "did you mean quarto?" in (await editor.faults("p/a.clp"))[0].message
        editor.configure(game=3)
        await editor.faults("p/a.clp")
        assert "game" in editor.client.messages[-1].message
