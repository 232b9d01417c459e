"""An output replaces only an earlier output of its kind that nobody has edited."""

import json
import os
import signal
from itertools import permutations
from pathlib import Path

import pytest
from support import NIM, run, run_json

from expert import Bridge
from expert.errors import FileError
from expert.language.editor import formatting
from expert.support import writing
from expert.support.writing import Output
from expert.tools import arena, suggest
from expert.tools.cases import from_log
from expert.tools.fit.budget import Budget
from expert.tools.fit.trial import MatchResult, Trial
from expert.tools.statistics import Estimate
from expert.tools.tune import _Tuner

GUESS = """; tune: corner -10 10
(defglobal ?*corner* = 1)
(defrule corner (candidate (move 0,0)) => (prefer 0,0 ?*corner*))
"""
ARENA = "arena tictactoe one-step random --games 2 --workers 1"
REVIEW = "review tictactoe --against random --games 2 --workers 1"
VERIFY = "verify tictactoe --agent guess.clp --exhaustive-up-to 0 --samples 20"
TRAIN = "train tictactoe menace --games 1"
TUNE = "tune tictactoe --agent guess.clp --workers 1"
SUGGEST = f"suggest {NIM} --workers 1"
# Each command, and the file that it writes.
OUTPUTS = [
    (f"{ARENA} --save o.jsonl", "o.jsonl"),
    (f"{ARENA} --csv o.csv", "o.csv"),
    (f"{ARENA} --plot o.svg", "o.svg"),
    (f"{VERIFY} --csv o.csv", "o.csv"),
    (f"{VERIFY} --save-cases o.cases.yaml", "o.cases.yaml"),
    (f"{REVIEW} --agent guess.clp --html o.html", "o.html"),
    (f"{REVIEW} --agent guess.clp --save o.jsonl", "o.jsonl"),
    (f"{REVIEW} --agent guess.clp --save-cases o.cases.yaml", "o.cases.yaml"),
    (f"{REVIEW} --agent class", "review/index.html"),
    (f"{REVIEW} --agent class", "review/1-ann.html"),
    (f"{SUGGEST} --out o.clp", "o.clp"),
    (f"{TUNE} --out o.clp", "o.clp"),
    (f"{TUNE} --out o.clp --plot o.svg", "o.svg"),
    ("export guess.clp --game tictactoe --out o.clp", "o.clp"),
    (f"{TRAIN} --out o.npz", "o.npz"),
    (f"{TRAIN} --out o.npz --plot o.svg", "o.svg"),
    (f"dataset {NIM} --out o.csv", "o.csv"),
    (f"dataset {NIM} --save-split o.json", "o.json"),
    ("new tictactoe o.clp", "o.clp"),
]


@pytest.fixture(autouse=True)
def project(write, monkeypatch):
    """Tuning finds the value 7 at once, and plays no test games."""
    write("guess.clp", GUESS)
    write("class/ann.clp", GUESS)
    monkeypatch.setattr(_Tuner, "_fit", lambda *_: iter([{"corner": 7}]))
    monkeypatch.setattr(Trial, "test", lambda *_: None)


def expert(command, status=(0, 1)):
    return run(*command.split(), status=status)


def files():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def edit(name):
    with open(name, "ab") as file:
        file.write(b"\n; mine\n")


def first_do(monkeypatch, owner, name, action):
    original = getattr(owner, name)

    def patched(*arguments, **keywords):
        action()
        return original(*arguments, **keywords)

    monkeypatch.setattr(owner, name, patched)


def ctrl_c(*_):
    signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize(("command", "name"), OUTPUTS)
def test_a_command_runs_twice_but_not_over_an_edit(command, name):
    expert(command)
    expert(command)
    edit(name)
    before = files()
    assert f"{name}: has been changed" in expert(command, 2).stderr
    assert files() == before


def test_no_kind_of_output_replaces_another():
    commands = [f"{ARENA} --save", f"{ARENA} --csv", f"{VERIFY} --csv", f"dataset {NIM} --out"]
    commands += [f"{TUNE} --out", "export guess.clp --game tictactoe --out"]
    for number, command in enumerate(commands):
        expert(f"{command} {number}.clp")
    before = files()
    for (_, command), (number, _) in permutations(enumerate(commands), 2):
        assert "holds an earlier" in expert(f"{command} {number}.clp", 2).stderr
    assert files() == before


def test_a_log_a_batch_file_and_a_kept_copy_are_refused_before_any_game(write, monkeypatch):
    Bridge("(defrule a => (choose flee))", log="bot.jsonl").decide([])
    write("project.bat", "(run)")
    expert(f"{ARENA} --csv table.csv")
    write("copy.csv", Path("table.csv").read_bytes())
    first_do(monkeypatch, arena, "run", lambda: pytest.fail("it played"))
    before = files()
    for option in ("--save bot.jsonl", "--csv project.bat", "--csv copy.csv"):
        assert "already exists" in expert(f"{ARENA} {option}", 2).stderr
    assert files() == before


def test_a_log_is_not_added_to_saved_games():
    expert(f"{ARENA} --save games.jsonl")
    with pytest.raises(FileError, match="not a decision log"):
        Bridge("(defrule a =>)", log="games.jsonl")


def test_an_output_that_is_also_the_input_is_refused():
    expert("export guess.clp --game tictactoe --out o.clp")
    assert "is an input" in expert("export o.clp --game tictactoe --out o.clp", 2).stderr


@pytest.mark.parametrize("exists", [False, True])
def test_files_that_change_during_a_match_stay_and_the_results_go_beside_them(
    write, monkeypatch, exists
):
    command = f"{ARENA} --save g.jsonl --csv t.csv"
    if exists:
        expert(command)

    def save_as_an_editor_does():
        for name in ("g.jsonl", "t.csv"):
            os.replace(write("swap", "mine"), name)

    first_do(monkeypatch, arena, "run", save_as_an_editor_does)
    said = expert(command, 2).stderr
    found = files()
    assert "the result is in g-2.jsonl" in said and "the result is in t-2.csv" in said
    assert found["g.jsonl"] == found["t.csv"] == b"mine"
    assert found["g-2.jsonl"].count(b"\n") == 2 and b"one-step" in found["t-2.csv"]


def test_a_file_that_is_tuned_in_place_is_still_the_users_own():
    expert(f"{TUNE} --out guess.clp")
    assert Path("guess.clp").read_text() == GUESS.replace("= 1", "= 7")
    refusal = expert("tune tictactoe --agent class/ann.clp --out guess.clp", 2).stderr
    assert "already exists" in refusal


def test_tuning_in_place_keeps_an_edit_that_was_made_meanwhile(monkeypatch):
    first_do(monkeypatch, Trial, "test", lambda: edit("guess.clp"))
    assert json.loads(expert(f"{TUNE} --out guess.clp --json", 2).stdout)["out"] == "guess-2.clp"
    assert Path("guess.clp").read_text() == GUESS + "\n; mine\n"
    assert Path("guess-2.clp").read_text() == GUESS.replace("= 1", "= 7")


def test_fmt_keeps_an_edit_that_was_made_meanwhile(write, monkeypatch):
    write("a.clp", "(defrule   a =>)")
    first_do(monkeypatch, formatting, "formatted", lambda: edit("a.clp"))
    assert "changed in the meantime" in expert("fmt a.clp", 2).stderr
    assert Path("a.clp").read_text() == "(defrule   a =>)\n; mine\n"


def test_case_keeps_an_edit_that_was_made_meanwhile(write, monkeypatch):
    Bridge("(defrule a => (choose flee))", log="bot.jsonl").decide([], ["fight", "flee"])
    expert("case bot.jsonl")
    edited = Path("bot.cases.yaml").read_text() + "# Mine.\n"
    first_do(monkeypatch, from_log, "_yaml", lambda: write("bot.cases.yaml", edited))
    assert "changed in the meantime" in expert("case bot.jsonl --name again", 2).stderr
    assert Path("bot.cases.yaml").read_text() == edited


@pytest.mark.parametrize("cause", ["no time", "Ctrl-C", "a loss"])
def test_a_tuning_without_a_result_keeps_the_earlier_one(monkeypatch, cause):
    command = f"{TUNE} --out o.clp --plot o.svg"
    expert(command)
    before = files()
    if cause == "no time":
        monkeypatch.setattr(_Tuner, "_fit", lambda *_: iter(()))
        monkeypatch.setattr(Budget, "is_past", lambda *_: True)
    elif cause == "Ctrl-C":
        monkeypatch.setattr(_Tuner, "_fit", ctrl_c)
    else:
        loss = MatchResult(gain=Estimate(-0.2, -0.3, -0.1))
        monkeypatch.setattr(Trial, "test", lambda trial, *_: setattr(trial._report, "match", loss))
    assert "o.clp is left as it is" in expert(command, (0, 130)).stdout
    assert files() == before


def test_ctrl_c_while_tune_is_testing_keeps_both_tunings(monkeypatch):
    expert(f"{TUNE} --out o.clp")
    monkeypatch.setattr(_Tuner, "_fit", lambda *_: iter([{"corner": 3}]))
    monkeypatch.setattr(Trial, "test", ctrl_c)
    expert(f"{TUNE} --out o.clp", 130)
    assert b"= 3" in files()["o.clp"] and b"= 7" in files()["o.clp.1.bak"]


@pytest.mark.parametrize("after", [1, 60])
def test_ctrl_c_while_suggest_is_labelling_loses_no_rules(monkeypatch, after):
    def interrupted(*arguments, collect=suggest.collect):
        for number, each in enumerate(collect(*arguments), 1):
            if number == after:
                ctrl_c()
            yield each

    earlier = run_json("suggest", NIM, "--out", "s.clp")["text"]
    monkeypatch.setattr(suggest, "collect", interrupted)
    result = run_json("suggest", NIM, "--out", "s.clp", status=130)
    assert (result["learned_from"], result["written"]) == (after, after > 1)
    found = {path.name: path.read_text() for path in Path().glob("s.*")}
    if after == 1:
        assert found == {"s.clp": earlier}
    else:
        assert found == {"s.clp": result["text"], "s.clp.1.bak": earlier}
        assert "(defrule" in result["text"]


def test_without_a_state_folder_new_files_are_written_and_none_is_replaced(write, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(Path(write("not-a-folder", "")).absolute()))
    command = "train tictactoe menace --games 40 --out m.npz"  # It saves many times.
    assert "trained on 40 games" in expert(command).stdout
    assert "already exists" in expert(command, 2).stderr


def test_only_the_newest_notes_are_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setattr(writing, "_MOST_NOTES", 2)
    for age, name in enumerate("abc"):
        Output(Path(name), "table").write("first")
        os.utime(writing._note_for(Path(name)), (age, age))
    for name in "bc":
        Output(Path(name), "table").write("second")
    with pytest.raises(FileError, match="already exists"):
        Output(Path("a"), "table")
