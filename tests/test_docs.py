"""Runs the examples in the docs, each page in a folder of its own.

A `console` block is run, and must print what it shows, where `...` stands for any text. A `python`
block is run. A block whose opening names a file is appended to that file.
"""

import re
import shutil
import subprocess
import sys
from doctest import ELLIPSIS, NORMALIZE_WHITESPACE, OutputChecker

import pytest
from support import ENVIRONMENT, EXAMPLES, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LOOSELY = ELLIPSIS | NORMALIZE_WHITESPACE
BLOCK = re.compile(r"^```(\w+) ?(\S*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run_and_the_links_lead_somewhere(page, tmp_path):
    text, program = page.read_text(encoding="utf-8"), ""
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists()
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    options = {"cwd": tmp_path, "env": ENVIRONMENT, "capture_output": True, "encoding": "utf-8"}
    has_run = True
    for language, name, body in [*BLOCK.findall(text), ("console", "", "")]:
        if name:
            with (tmp_path / name).open("a", encoding="utf-8") as file:
                file.write(body)
        elif language == "python":
            program, has_run = program + body, False
        elif language == "console":
            if not has_run:  # A command may read what the Python above it wrote.
                done, has_run = subprocess.run([sys.executable, "-c", program], **options), True
                assert done.returncode == 0, done.stderr
            for part in f"\n{body}".split("\n$ ")[1:]:
                command, _, shown = part.partition("\n")
                done = subprocess.run(command, shell=True, **options)
                assert done.returncode in (0, 1), done.stderr
                assert OutputChecker().check_output(shown, done.stdout, LOOSELY), done.stdout


def test_every_check_code_is_documented():
    paths = [*(ROOT / "expert" / "language").rglob("*.py"), *(ROOT / "expert").rglob("checking.py")]
    sources = "".join(path.read_text() for path in paths)
    codes = set(
        re.findall(r'(?:fault|warning|Diagnostic)\((?:[^"()]|\([^()]*\))*"([a-z-]+)"', sources)
    )
    codes -= {"warning"}
    assert len(codes) > 15
    assert codes == set(
        re.findall(r"^\| `([a-z-]+)`", (ROOT / "docs" / "check.md").read_text(), re.M)
    )
