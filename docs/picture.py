"""Take the manual's picture of the studio. It needs Chromium."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

DOCS = Path(__file__).absolute().parent
POSITION = "d3,c5,f6,f5,e6,e3,c3,f3,c4,b4,b5,d2,a3,d6,c6,b3"

with tempfile.TemporaryDirectory() as state, sync_playwright() as playwright:
    words = ["studio", "master.clp", "--game", "openspiel:othello", "--no-browser"]
    studio = subprocess.Popen(
        [sys.executable, "-m", "expert", *words],
        cwd=DOCS.parent / "examples" / "othello",
        env=os.environ | {"XDG_STATE_HOME": state},
        stdout=subprocess.PIPE,
        text=True,
    )
    try:
        chromium = shutil.which("chromium-headless-shell") or shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1440, "height": 800})
        page.goto(studio.stdout.readline().split()[-1])
        page.get_by_text("would play").first.wait_for()
        page.get_by_label("Position").fill(POSITION)
        page.keyboard.press("Enter")
        page.wait_for_timeout(2000)
        page.locator(".why .entry.fired").first.click()
        page.get_by_role("tab", name="Why").hover()
        page.locator(".why").evaluate("e => e.scrollIntoView()")
        page.wait_for_timeout(1000)
        page.screenshot(path=DOCS / "studio.png")
    finally:
        studio.send_signal(signal.SIGINT)
        studio.wait()
