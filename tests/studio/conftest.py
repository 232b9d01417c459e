"""A real studio in a real browser. A test fails on any error in the page or in the server."""

import os
import shutil
import signal
import subprocess
import tempfile
from urllib.parse import urlsplit

import pytest
from support import COMMAND

# The headless shell comes first, since the full browser spends a second on each new window.
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
CHROMIUM = next(filter(None, map(shutil.which, BROWSERS)), None)
TIMEOUT = int(os.environ.get("EXPERT_BROWSER_MS", 60_000))
LAPTOP = {"width": 1366, "height": 800}
PHONE = {"width": 375, "height": 667}


class Server:
    def __init__(self, arguments, state_folder):
        # NiceGUI changes its ways when it finds itself under pytest.
        environment = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST")}
        self.errors = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self.process = subprocess.Popen(
            [*COMMAND, "studio", *arguments, "--no-browser"],
            stdout=subprocess.PIPE,
            stderr=self.errors,
            text=True,
            env=environment | {"XDG_STATE_HOME": str(state_folder)},
        )
        self.address = self.process.stdout.readline().rpartition(" ")[2].strip()

    def stop(self):
        if self.process.returncode is None:
            self.process.send_signal(signal.SIGINT)
            self.process.communicate(timeout=30)
            with self.errors:
                self.errors.seek(0)
                printed = self.errors.read()
            assert printed.strip() == "Ctrl-C stops it.", printed
            assert self.process.returncode == 0


class Tab:
    """What a user can do and see in one tab of the browser."""

    def __init__(self, page):
        self.page = page

    def expect(self, where):
        from playwright.sync_api import expect

        return expect(self.page.locator(where))

    def sees(self, words, where="body"):
        self.expect(where).to_contain_text(words)

    def lacks(self, words, where="body"):
        self.expect(where).not_to_contain_text(words)

    def click(self, name, role="button"):
        self.page.get_by_role(role, name=name, exact=True).click()

    def choose(self, picker, option):
        self.page.bring_to_front()  # Firefox does not animate a menu in a hidden tab.
        self.page.locator(".q-select", has=self.page.get_by_text(picker, exact=True)).click()
        self.page.get_by_role("option", name=option).first.click()
        self.expect(".q-menu").to_have_count(0)

    def square(self, name):
        return self.page.locator(f'[aria-label="Board"] [data-name="{name}"]')

    def type(self, text, pause=0, at="ControlOrMeta+End"):
        self.page.locator(".cm-content").press(at)
        self.page.keyboard.type(text, delay=pause)

    def replace_text(self, text):
        self.page.locator(".cm-content").press("ControlOrMeta+a")
        self.page.keyboard.insert_text(text)

    def press(self, keys):
        self.page.locator(".cm-content").press(f"ControlOrMeta+{keys}")

    def save(self):
        self.press("s")
        self.sees("· saved", ".file-status")

    def has_text(self, text):
        self.expect(".cm-line").to_have_text(text.split("\n"))

    def moves(self):
        """The move list, as pairs of player and move."""
        items = self.page.locator(".move-list button").all_inner_texts()
        return [tuple(item.partition(" ")[2].rsplit(" ", 1)) for item in items]

    def set_position(self, position):
        self.page.get_by_label("Position").fill(position)
        self.page.keyboard.press("Enter")

    def override(self, whose, name, value):
        field = self.page.locator(f".for-{whose}").get_by_label(name)
        if not field.is_visible():
            self.page.get_by_text("Search, margin and temperature").click()
        field.fill(value)
        field.press("Enter")

    def has_squares(self, kind, names):
        """Exactly these squares of the board have that class."""
        squares = self.expect(f'[aria-label="Board"] .square.{kind}')
        squares.to_have_count(len(names))
        for name in names:
            self.expect(f'.square.{kind}[data-name="{name}"]').to_have_count(1)

    def heat(self, name):
        return float(self.square(name).evaluate("e => e.style.getPropertyValue('--heat')"))

    def run_tool(self, tab, button=None):
        self.click(tab, "tab")
        self.click(button or tab)

    def play(self, square, moves_after):
        self.square(square).click()
        self.expect(".move-list button").to_have_count(moves_after)
        self.lacks("…", ".turn")

    def play_to_the_end(self):
        """Take the first free square each time."""
        while "Game over" not in self.page.locator(".turn").inner_text():
            moves = len(self.moves())
            self.page.locator('[aria-label="Board"] .square[aria-disabled=false]').first.click()
            self.expect(".move-list button").not_to_have_count(moves)
            self.lacks("…", ".turn")


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM and not os.environ.get("EXPERT_REQUIRE_BROWSER"):
        pytest.skip("no Chromium is installed")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=TIMEOUT)
    with sync_playwright() as playwright:
        arguments = [
            "--disable-background-networking",
            "--disable-gpu",
            "--disable-software-rasterizer",
        ]
        # The path of an ordinary Firefox. Playwright 1.59 drives Firefox 153, and 1.66 does not.
        if firefox := os.environ.get("EXPERT_FIREFOX"):
            yield playwright.firefox.launch(channel="moz-firefox", executable_path=firefox)
        else:
            yield playwright.chromium.launch(executable_path=CHROMIUM, args=arguments)


@pytest.fixture
def start(write, tmp_path_factory):
    """Starts `expert studio` in the folder that `write` fills."""
    servers, state_folder = [], tmp_path_factory.mktemp("state")

    def start(*arguments):
        servers.append(Server(arguments, state_folder))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def open_tab(browser, start):
    """Opens a tab on a server. The tabs of a test share one browser profile."""
    context, errors, hosts = browser.new_context(viewport=LAPTOP, has_touch=True), [], set()
    context.set_default_timeout(TIMEOUT)
    context.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
    context.on("weberror", lambda error: errors.append(error.error.stack))

    def open_tab(server, on_a_phone=False):
        page = context.new_page()
        page.set_viewport_size(PHONE if on_a_phone else LAPTOP)
        page.goto(server.address)
        tab = Tab(page)
        tab.sees(".clp", ".file-status")
        return tab

    yield open_tab
    cookies = context.cookies()
    context.close()
    assert (errors, hosts - {None}, cookies) == ([], {"127.0.0.1"}, [])
