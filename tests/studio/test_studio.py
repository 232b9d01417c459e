import http.client
import os
import shutil
import signal
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from support import COMMAND, EXPLODING

from expert.language.options import LoadOptions
from expert.studio.session import Session
from expert.studio.workspace import Workspace
from expert.support.files import KNOWLEDGE
from expert.support.limits import Limits

CHROMIUM = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
CORNER = '(defrule corner "<img src=x onerror=alert(1)>" => (choose 2,2))'


@pytest.fixture
def address(write):
    write("mine.clp", (KNOWLEDGE / "tictactoe" / "classic.clp").read_text())
    # NiceGUI changes its ways when it finds itself under pytest.
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith("PYTEST")
    }
    command = [*COMMAND, "studio", "mine.clp", "--no-browser", "--limit", "memory_mb=300"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.send_signal(signal.SIGINT)
            assert server.wait(timeout=30) == 0


@pytest.fixture
def page(address):
    if not CHROMIUM and not os.environ.get("EXPERT_REQUIRE_BROWSER"):
        pytest.skip("no Chromium is installed")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM, args=["--disable-background-networking"]
        )
        page, requests = browser.new_page(viewport={"width": 1400, "height": 850}), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        page.wait_for_function("window.did_handshake")
        yield page
        assert {urlsplit(url).netloc for url in requests} - {""} == {urlsplit(address).netloc}
        browser.close()


def sees(page, words, where="body"):
    from playwright.sync_api import expect

    expect(page.locator(where)).to_contain_text(words)


def retype(page, text):
    page.locator(".cm-content").click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text(text)


def square(page, name):
    return page.locator(f'[data-name="{name}"]')


def test_ask_why_play_a_game_and_load_a_mistake(page):
    sees(page, "Plays 1,1: first_turn", ".summary")
    square(page, "0,0").press("Enter")
    sees(page, "Why not 0,0? first_turn chose 1,1")
    page.get_by_text("Click plays").click()
    for move, reply in [("0,0", "1,1"), ("2,1", "0,2"), ("2,0", "1,0")]:
        square(page, move).click()
        sees(page, "o", f'[data-name="{reply}"]')
    page.locator(".entry.fired", has_text="row_victory").click()
    sees(page, "defrule row_victory", ".lit-line")
    assert page.locator(".square.lit").get_attribute("data-name") == "2,2"
    square(page, "2,2").click()
    sees(page, "Game over: x has won")
    page.get_by_label("Step back").click()
    sees(page, "x to move", ".summary")

    page.get_by_role("tab", name="Verify").click()
    page.get_by_role("button", name="Verify").click()
    sees(page, "4,409 of 4,520")
    page.locator(".entry", has_text="xo.....x.").click()
    sees(page, "o to move. Plays 1,1", ".summary")


def test_edit_survive_and_save(page):
    retype(page, CORNER)
    sees(page, "Plays 2,2: corner chose it. <img src=x", ".summary")
    for text, said in [
        ("(defrule r (square (tpye 0)) =>)", "did you mean type"),
        ("(defrule r => (while TRUE))", "seconds=2"),
        (EXPLODING, "in rule wide"),
    ]:
        retype(page, text)
        sees(page, said, ".faults")
        sees(page, "Plays 2,2", ".summary")
    retype(page, CORNER.replace("2,2", "0,2"))
    sees(page, "Plays 0,2", ".summary")
    page.reload()
    page.wait_for_function("window.did_handshake")
    sees(page, "(choose 0,2)", ".cm-content")

    page.get_by_role("tab", name="Match").click()
    page.get_by_role("button", name="Play 200 games").click()
    sees(page, "It is weaker")
    Path("mine.clp").write_text("; someone else")
    page.get_by_role("button", name="Save").click()
    sees(page, "changed on disk")
    assert Path("mine.clp").read_text() == "; someone else"
    page.get_by_role("button", name="Overwrite").click()
    sees(page, "Saved mine.clp")
    assert "(choose 0,2)" in Path("mine.clp").read_text()


def test_suggest_learn_and_save_a_shipped_file_as_a_copy(page):
    page.get_by_role("tab", name="Suggest").click()
    page.get_by_role("button", name="Suggest").click()
    page.get_by_role("button", name="Cancel").click()
    sees(page, "Cancelled")
    page.get_by_role("button", name="Suggest").click()
    page.get_by_role("button", name="Accept").click(timeout=120_000)
    sees(page, "mine.clp \u00b7 edited")
    page.get_by_role("tab", name="Learn").click()
    page.get_by_role("button", name="Let it practise").click()
    sees(page, "After 200 games")

    page.get_by_label("Game", exact=True).click()
    page.get_by_role("option", name="quarto").click()
    sees(page, "master.clp \u00b7 shipped")
    assert page.locator(".piece").count() == 16
    page.get_by_role("tab", name="Suggest").click()
    sees(page, "Search for rules")
    assert not page.get_by_role("button", name="Accept").count()
    page.get_by_role("tab", name="Why").click()
    page.locator(".entry", has_text="naive.clp").first.click()
    sees(page, "(defrule ", ".included")
    page.get_by_role("button", name="Save").click()
    sees(page, "Saved my-master.clp")
    assert Path("my-master.clp").read_text() == (KNOWLEDGE / "quarto" / "master.clp").read_text()


def test_only_its_own_page_gets_in(address):
    place = urlsplit(address)

    def status(path, **headers):
        connection = http.client.HTTPConnection(place.netloc)
        connection.request(
            "GET", path, headers={k.replace("_", "-"): v for k, v in headers.items()}
        )
        return connection.getresponse().status

    socket = f"/_nicegui_ws/socket.io/?EIO=4&transport=websocket&{place.query}"
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec_WebSocket_Version": "13"}
    upgrade["Sec_WebSocket_Key"] = "MDEyMzQ1Njc4OWFiY2RlZg=="
    assert (status(f"/?{place.query}"), status(socket, **upgrade)) == (200, 101)
    assert (
        status("/")
        == status("/?token=wrong")
        == status(socket.replace("token", "t"), **upgrade)
        == 403
    )
    for foreign in ({"Host": "example.test"}, {"Origin": "http://example.test"}):
        assert status(f"/?{place.query}", **foreign) == status(socket, **upgrade, **foreign) == 403


def test_a_game_without_rule_bases_opens_on_a_starter(tmp_path):
    session = Session(Workspace(tmp_path, Limits()), LoadOptions(), "openspiel:nim", None)
    assert session.explanation.fired[0].rule == "any-move"
