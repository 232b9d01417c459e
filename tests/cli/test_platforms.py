"""What differs on other systems. These imitate them, so that they run anywhere."""

import json
import os
import re
import tomllib
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from support import ROOT, run

from expert.play.agent_spec import parse_agent
from expert.support import text as shell
from expert.support.files import RULE_SUFFIXES, is_rule_file
from expert.tools.cases.files import header

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def test_hints_are_written_for_the_users_shell(write, monkeypatch):
    assert "--agent 'my rules.clp'" in run("new", "tictactoe", "my rules.clp").stdout
    assert shell.end_of_input() == "Ctrl-D"
    monkeypatch.setattr(shell, "sys", SimpleNamespace(platform="win32"))
    assert '--agent "our rules.clp"' in run("new", "tictactoe", "our rules.clp").stdout
    words = ["C:\\a\\b.clp", "a&b", "0,1", "my files\\", ""]
    assert shell.command_line(words) == 'C:\\a\\b.clp "a&b" "0,1" "my files\\\\" ""'
    assert "Ctrl-Z" in shell.end_of_input()


def test_cases_on_another_drive_name_the_rules_by_their_whole_path(write, monkeypatch):
    def on_another_drive(path, start):
        raise ValueError("path is on mount 'C:', start on mount 'D:'")

    name = write("mine.clp", "")
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "relpath", on_another_drive)
        text = header(Path("m.cases.yaml"), "tictactoe", parse_agent(name))
    assert f'agent: "{Path(name).absolute().as_posix()}"' in text


@pytest.mark.parametrize(
    ("system", "machine", "is_old"),
    [("darwin", "x86_64", True), ("darwin", "arm64", False), ("win32", "AMD64", False)],
)
def test_each_platform_has_one_pin_that_fits_each_requirement(system, machine, is_old):
    def active(lines):
        environment = {"sys_platform": system, "platform_machine": machine}
        found = map(Requirement, lines)
        return [each for each in found if not each.marker or each.marker.evaluate(environment)]

    pins = active((ROOT / "constraints.txt").read_text().splitlines())
    versions = {pin.name.lower(): next(iter(pin.specifier)).version for pin in pins}
    assert len(versions) == len(pins)
    extras = PROJECT["optional-dependencies"]
    for each in active(PROJECT["dependencies"] + extras["solver"] + extras["pettingzoo"]):
        assert versions[each.name] in each.specifier
    assert (versions["numba"] == "0.62.1") == is_old and "pygame" not in versions


def test_a_python_without_a_clipspy_wheel_is_refused_at_install():
    versions = ["3.10", "3.11", "3.14", "3.15"]
    assert list(SpecifierSet(PROJECT["requires-python"]).filter(versions)) == ["3.11", "3.14"]


def test_the_hooks_and_the_extension_cover_the_names_that_the_commands_take():
    hooks = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    names = ["a.clp", "A.CLP", "a.clp.txt", "a.txt", "a.clp.bak", "a.py"]
    for hook in hooks:
        matched = [name for name in names if re.search(hook["files"], name)]
        assert matched == [name for name in names if is_rule_file(Path(name))] == names[:3]
    extension = json.loads((ROOT / "editors" / "vscode" / "package.json").read_text())
    assert extension["contributes"]["languages"][0]["extensions"] == list(RULE_SUFFIXES)
    assert extension["version"] == metadata.version("expert-games")
