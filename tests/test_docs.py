"""Runs the examples in the docs, each page in a folder of its own.

A `console` block is run, and must print what it shows, where `...` stands for any text. A `python`
block is run. A block whose opening names a file is appended to that file. An `sh` or `bat` block is
not run, so it may hold only the commands that `CANNOT_RUN` lists.
"""

import re
import shlex
import shutil
import subprocess
import sys
from doctest import ELLIPSIS, NORMALIZE_WHITESPACE, OutputChecker

import pytest
import typer
from support import ENVIRONMENT, EXAMPLES, ROOT, run

from expert.cli.app import app

README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md")), EXAMPLES / "hanabi" / "README.md"]
LOOSELY = ELLIPSIS | NORMALIZE_WHITESPACE
BLOCK = re.compile(r"^```(\w+) ?(\S*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
CANNOT_RUN = {
    "it installs": r"(python -m )?pip install |python -m venv |code --install-extension ",
    "it activates an environment": r"\. \.venv/bin/activate|\.venv\\Scripts\\activate",
    ".ci/run runs it": r"make (demo|test|vsix)\b",
    "it needs a server that waits": r"expert studio |dask |expert arena .* --scheduler ",
    "it takes minutes": r"python -m expert\.agents\.\w+_(book|ordering)"
    r"|expert (suggest|tune) .* --seconds 420|expert arena openspiel:othello tuned",
}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def shell(command):
    done = subprocess.run(
        command, shell=True, env=ENVIRONMENT, capture_output=True, encoding="utf-8"
    )
    assert done.returncode in (0, 1), done.stderr
    return done.stdout


def output_of(command, page):
    """Most commands run in this process, which saves starting Python for each."""
    if page == README or not command.startswith("expert ") or re.search(r"[|&;<>$*]", command):
        return shell(command)
    return run(*shlex.split(command)[1:], status=(0, 1)).stdout


def parse(command):
    """Raise an error if `expert` does not take these words."""
    _, name, *words = shlex.split(command, comments=True)
    typer.main.get_command(app).commands[name].make_context(name, words)


@each_page
def test_the_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    program, has_run = "", True
    for language, name, body in [*BLOCK.findall(page.read_text("utf-8")), ("console", "", "")]:
        if name:
            with (tmp_path / name).open("a", encoding="utf-8") as file:
                file.write(body)
        elif language == "python":
            program, has_run = program + body, False
        elif language == "console":
            if not has_run:  # A command may read what the Python above it wrote.
                subprocess.run([sys.executable, "-c", program], env=ENVIRONMENT, check=True)
                has_run = True
            for part in f"\n{body}".split("\n$ ")[1:]:
                command, _, shown = part.partition("\n")
                printed = output_of(command, page)
                assert OutputChecker().check_output(shown, printed, LOOSELY), (command, printed)


@each_page
def test_a_shell_example_that_is_not_run_has_a_reason(page):
    for language, _, body in BLOCK.findall(page.read_text("utf-8")):
        for line in body.splitlines() if language in ("sh", "bash", "shell", "bat") else ():
            assert re.match("|".join(CANNOT_RUN.values()), line), f"use a console block: {line}"
            if line.startswith("expert "):
                parse(line)


@each_page
def test_the_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_the_help_lists_every_command_on_one_line_in_the_order_of_the_loop():
    text, commands = run("--help").stdout, typer.main.get_command(app).commands
    steps = re.findall(r"^\d\. (\w+):", text, re.MULTILINE)
    assert steps == ["Edit", "Check", "Explain", "Test", "Arena", "Review", "Tune", "Ship"]
    assert re.findall(r"^  (\w+)  +[A-Z].*[^.]\.$", text, re.MULTILINE) == list(commands)


def test_every_check_code_is_documented():
    paths = [*(ROOT / "expert" / "language").rglob("*.py"), *(ROOT / "expert").glob("*/check*.py")]
    sources = "".join(path.read_text() for path in paths)
    codes = set(
        re.findall(r'(?:fault|warning|Diagnostic)\((?:[^"()]|\([^()]*\))*"([a-z-]+)"', sources)
    )
    codes -= {"warning"}
    assert len(codes) > 15
    assert codes == set(
        re.findall(
            r"^\| `([a-z-]+)`",
            (ROOT / "docs" / "commands.md").read_text().partition("## Check codes")[2],
            re.M,
        )
    )
