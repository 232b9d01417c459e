"""A newcomer's mistake gets a message that names its cause."""

import shlex
import sys
from dataclasses import dataclass

import pytest
from support import run, run_json

import expert
from expert.support.extras import require

RACE = """
import itertools, expert

dice = itertools.cycle([1, 2])

class Race(expert.Game):
    def start(self): return [0, 0]
    def to_move(self, state): return state[1]
    def moves(self, state): return ["1", "2"] if state[0] < 5 else []
    def play(self, state, move): return [state[0] + int(move), 1 - state[1]]
    def winner(self, state): return None if state[0] < 5 else 1 - state[1]
    def format(self, state): return f"{state[0]}/{state[1]}"
    def parse(self, text): return [int(part) for part in text.split("/")]
    def facts(self, state): return {"total": state[0]}

class WithSlots(Race):
    def facts(self, state): return {"race": {"total": state[0]}}

class InPlace(Race):
    def play(self, state, move):
        state[:] = super().play(state, move)
        return state

class Rolling(Race):
    def play(self, state, move): return super().play(state, next(dice))
"""


def faults(*words, status=1):
    return run_json("check", *words, status=status)["diagnostics"]


def test_check_takes_the_game_from_the_cases_or_else_asks_for_it(write, tmp_path):
    run("new", "connect4", "mine.clp", "--from", "tactics")
    assert faults("mine.clp", status=0) == []
    (tmp_path / "mine.cases.yaml").unlink()
    found = faults("mine.clp")
    assert {each["file"] for each in found} == {"mine.clp"}
    assert all("pass --game" in each["hint"] for each in found)


def test_check_runs_no_python_that_a_cases_file_names(write, tmp_path):
    write("race.py", RACE + "\nopen('ran', 'w').close()")
    write("r.clp", "(defrule r => (choose 1))")
    write("r.cases.yaml", "game: race.py:Race\nagent: r.clp\ncases: []")
    assert "pass --game" in faults("r.clp")[0]["hint"] and not (tmp_path / "ran").exists()
    assert faults("r.clp", "--trust", status=0) == []


def test_a_misspelt_fact_is_found_in_a_game_that_declares_none(write):
    write("race.py", RACE)
    write("r.clp", "(defrule r (totl ?) (total ?) (rare-bonus) => (choose 1))")
    assert [each["hint"] for each in faults("r.clp", "--game", "race.py:Race")] == [
        "did you mean total?"
    ]


def test_a_game_may_leave_its_templates_to_the_rules(write):
    write("race.py", RACE)
    write("r.clp", "(deftemplate race (slot total)) (defrule r (race (total 0)) => (choose 2))")
    assert run("move", "race.py:WithSlots", "start", "--agent", "r.clp").stdout == "2\n"
    assert faults("r.clp", "--game", "race.py:WithSlots", status=0) == []


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("(defglobal ?*w* = 1) (defrule r => (prefer 1 ?w))", "did you mean ?*w*?"),
        ("(defrule r => (prefer 0 1))", "run from 1 to 7"),
    ],
)
def test_the_hint_fits_the_mistake(write, text, hint):
    (fault,) = faults(write("r.clp", text), "--game", "connect4")
    assert hint in fault["hint"]


def test_a_game_whose_play_breaks_the_protocol_is_caught_as_it_loads(write, caplog):
    write("race.py", RACE)
    assert "leave the old one" in run("solve", "race.py:InPlace", "start", status=2).stderr
    expert.load_game("race.py:Race")
    assert not caplog.text
    assert expert.load_game("race.py:Rolling") and "always give the same state" in caplog.text
    with pytest.raises(expert.ExpertError, match="always give the same state"):
        expert.check_game("race.py:Rolling")


def test_a_vote_that_gravity_rules_out_says_why(write):
    write("r.clp", "(defrule r => (choose 0,0) (choose 4))")
    said = run("move", "connect4", "444444", "--agent", "r.clp").stderr
    assert "0,0, which is not playable yet" in said and "4, which is a full column" in said


def test_the_nearest_fact_is_the_one_that_differs_in_capitals():
    bridge = expert.Bridge("(defrule r (monster dragon) =>)")
    for kinds in (["RAT", "DRAGON"], ["DRAGON", "RAT"]):
        assert "nearest: (monster DRAGON)" in str(bridge.explain([("monster", k) for k in kinds]))


def test_a_slot_that_does_not_exist_is_not_said_to_hold_anything():
    @dataclass
    class Hero:
        is_hurt: bool

    with pytest.raises(expert.ExpertError, match="did you mean is_hurt") as raised:
        expert.Bridge("(defrule r (hero (is-hurt true)) =>)", templates=[Hero])
    assert "TRUE" not in str(raised.value)


def test_a_case_says_when_it_holds_a_copy_of_the_rules(write):
    text = "(defrule r => (choose flee))"
    for name, rules, is_copy in (("inline", text, True), ("file", write("r.clp", text), False)):
        with expert.Bridge(rules, log=f"{name}.jsonl") as bot:
            bot.decide([], ["fight", "flee"])
        assert ("a copy" in run("case", f"{name}.jsonl", "--number", 1).stderr) == is_copy


@pytest.mark.parametrize(
    ("extra", "packages"), [("lsp", ["pygls>=2"]), ("studio", ["numba>=0.60", "nicegui>=4.2"])]
)
def test_a_missing_extra_names_its_packages_for_this_python(extra, packages):
    with pytest.raises(expert.ExpertError) as raised:
        require("no_such_module", extra)
    command = shlex.split(str(raised.value).splitlines()[-1])
    assert command == [sys.executable, "-m", "pip", "install", *packages]
