import subprocess
import sys

# This is pytest 6 as far as a plug-in can tell when it is imported and configured.
AS_PYTEST_6 = """
import sys, types
sys.modules["pytest"] = types.ModuleType("pytest")
from expert.tools.cases import pytest_plugin
pytest_plugin.pytest_configure(None)
print([name for name in vars(pytest_plugin) if name.startswith("pytest_")])
"""


def python(*words):
    done = subprocess.run([sys.executable, *words], capture_output=True, text=True)
    return done.stdout + done.stderr


def test_other_projects_cases_are_left_alone_and_a_broken_one_of_ours_stops_nothing(write):
    write("test_theirs.py", "def test_theirs(): assert 1 + 1 == 2")
    write("api.cases.yaml", "cases:\n  - {request: /, status: 200}")
    write("chess.cases.yaml", "game: chess\ncases:\n  - {position: start, perft: 20}")
    write("binary.cases.yaml", bytes(range(256)))
    assert "\n1 passed in" in python("-m", "pytest", "-q")
    write("ours.cases.yaml", "game: tictactoe\ncases:\n  - {position: start, play: '1,1'")
    printed = python("-m", "pytest", "-q")
    assert "1 failed, 1 passed" in printed and "not valid YAML" in printed


def test_cases_without_facts_or_without_a_move_are_collected(write):
    rules = "version: 4\nrules: (defrule r => (assert (done)) (choose a))\n"
    write("moves.cases.yaml", rules + "cases: [{moves: [a, b], play: a}]")
    write("holds.cases.yaml", rules + "cases: [{facts: (go), lacks: [(done)]}]")
    assert "1 failed, 1 passed" in python("-m", "pytest", "-q")


def test_pytest_6_meets_no_name_or_hook_that_it_lacks():
    assert python("-c", AS_PYTEST_6) == "['pytest_addoption', 'pytest_configure']\n"
