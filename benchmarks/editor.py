"""How soon `expert lsp` answers in a file of 300 rules, as a client sees it."""

import asyncio
import statistics
import sys
from time import perf_counter

import psutil
from lsprotocol import types as lsp
from measure import scratch_file, show
from pytest_lsp import client_capabilities, make_test_lsp_client

RULE = """(defrule rule-{0} "Make a threat that allows no fork, number {0}."
   (declare (salience {0}))
   (threat (side me) (square ?square) (reply ?reply&~?square))
   (place (square ?square) (tracks ?tracks&:(> ?tracks 1)))
   (not (allows-fork (square ?square)))
   =>
   (prefer ?square (+ ?tracks {0})))

"""
ROUNDS = 21


def text_of(rules):
    return "; include: forks\n" + "".join(map(RULE.format, range(rules)))


def cpu_seconds():
    """Of the server and its worker."""
    return sum(sum(each.cpu_times()[:2]) for each in psutil.Process().children(recursive=True))


async def measure(what, work, target=""):
    times, cpu = [], cpu_seconds()
    for number in range(ROUNDS):
        started = perf_counter()
        await work(number)
        times.append((perf_counter() - started) * 1e3)
    cpu = (cpu_seconds() - cpu) / ROUNDS * 1e3
    figure = f"{statistics.median(times):.0f}, {max(times):.0f}, {cpu:.0f} ms"
    show(f"{what}: median, worst, CPU", figure, target)


async def main():
    client, uri, text = make_test_lsp_client(), scratch_file("rules.clp").as_uri(), text_of(300)
    await client.start_io(sys.executable, "-m", "expert", "lsp")
    capabilities = client_capabilities("visual-studio-code")
    await client.initialize_session(
        lsp.InitializeParams(capabilities, initialization_options={"game": "tictactoe"})
    )
    item = lsp.TextDocumentItem(uri, "clips", 0, text)
    client.text_document_did_open(lsp.DidOpenTextDocumentParams(item))
    await client.wait_for_notification(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
    assert not client.diagnostics[uri]

    async def edit(number):
        """A line at the top moves every rule, and a rule in the middle gets a new mistake."""
        edited = "\n" * number + text.replace("?tracks 150", f"?track{number} 150")
        change = lsp.TextDocumentContentChangeWholeDocument(edited)
        version = lsp.VersionedTextDocumentIdentifier(number + 1, uri)
        client.text_document_did_change(lsp.DidChangeTextDocumentParams(version, [change]))
        await client.wait_for_notification(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        assert f"?track{number} " in client.diagnostics[uri][0].message

    place = lsp.TextDocumentIdentifier(uri), lsp.Position(ROUNDS + 2, 4)

    async def complete(number):
        assert (await client.text_document_completion_async(lsp.CompletionParams(*place))).items

    await measure("Diagnostics after an edit", edit, "target: 200 ms")
    await measure("Completion", complete)
    await client.shutdown_session()
    await client.stop()


if __name__ == "__main__":
    asyncio.run(main())
