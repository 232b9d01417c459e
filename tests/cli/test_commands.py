import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import COMMAND, DATA, ENVIRONMENT, run, run_json

from expert.support.files import KNOWLEDGE

# For each file: where check reports, what it says, and what move then says if it fails.
FAULTS = {
    "misspelt-slot": (2, "did you mean type", "tpye"),
    "misspelt-relation": (7, "did you mean centre-free", None),
    "missing-parenthesis": (1, "never closed", "never closed"),
    "unbound-variable": (4, "?weight", "?weight"),
    "duplicate-rule": (6, "line 1", None),
    "call-as-pattern": (3, "(test", None),
    "initial-fact": (2, "never matches", None),
    "modify-loop": (4, "prefer", "in rule like-the-centre"),
    "divide-by-zero": (None, "", "?row = 0"),
    "endless-while": (None, "", "in rule count-rows"),
    "endless-recursion": (None, "", "in rule far-from-the-top"),
    "asks-for-input": (5, "keyboard", "keyboard"),
    "calls-exit": (4, "ends the process", "exit"),
    "writes-a-file": (1, "files", "open"),
    "occupied-square": (None, "", None),
}


@pytest.mark.parametrize("name", FAULTS)
def test_each_kind_of_fault(write, name):
    (line, checked, failure), path = FAULTS[name], DATA / "rule-faults" / f"{name}.clp"
    found = run_json("check", path, "--game", "tictactoe", status=int(bool(line)))["diagnostics"]
    assert [each["line"] for each in found] == ([line] if line else [])
    assert all(checked in each["message"] + each["hint"] for each in found)
    position = "start" if name == "modify-loop" else "....x...."
    limits = ["--limit", "seconds=1,firings=5000"]
    done = run("move", "tictactoe", position, "--agent", path, *limits, status=2 if failure else 0)
    assert (
        failure or checked or "centre set the chosen slot of 1,1, which is an occupied square"
    ) in done.stderr
    assert not os.listdir()


def test_bad_input_ends_a_real_process_with_status_2_and_one_line():
    done = subprocess.run([*COMMAND, "move", "tictactoe", "xx", "--json"], capture_output=True)
    assert (done.returncode, done.stdout, done.stderr.count(b"\n")) == (2, b"", 1)


def test_files_are_judged_alone_or_together(write):
    files = write("t.clp", "(deftemplate t (slot s))"), write("r.clp", "(defrule r (t (s 1)) =>)")
    assert "r.clp:1:13: error[unknown-template]" in run("check", *files, status=1).stdout
    assert "No faults in 2 files" in run("check", *files, "--together").stdout


def test_move_and_solve_answer_line_by_line():
    for command in ("move", "solve"):
        done = run(command, "tictactoe", stdin="xx.oo....\nnonsense\nstart\n", status=2)
        first, bad, last = map(json.loads, done.stdout.splitlines())
        assert (first["best"], list(bad), len(last["best"])) == (["0,2"], ["error"], 9)
    assert "best" not in run_json("solve", "connect4", "44455", "--value-only", "--seconds", 0.1)


def test_a_position_may_begin_with_dashes_but_a_misspelt_option_is_named():
    assert run("move", "tictactoe", "--x-xo-o-").stdout == "2,0\n"
    assert "did you mean --learn?" in run("play", "tictactoe", "--learnn", status=2).stderr


def test_the_json_has_the_promised_fields():
    told = run_json("explain", "tictactoe", "xx..o....", "--why-not", "2,2")
    assert told.keys() >= {"position", "move", "best", "chosen", "by", "seconds"}
    assert told["fired"][0].keys() >= {"rule", "file", "line", "bindings", "facts", "effects"}
    assert told["not_fired"][0].keys() >= {"rule", "file", "line", "reason"}
    assert "tactics" in str(run_json("list")["games"])


def test_explain_shows_only_the_chain_until_all():
    short, long = (
        run("explain", "tictactoe", "xx..o....", *more).stdout for more in ([], ["--all"])
    )
    assert "perfect.clp:10" in short and short.count("assert (line") == 1 and short.count("\n") < 30
    assert long.count("assert (line") == 8 and "from firing" in long


def test_a_rules_text_stays_text(write):
    name = write(
        "r.clp", '(defrule r "[bold]\x1b[2Jhi" => (printout t "\x1b]0;title" crlf) (choose 1,1))'
    )
    for command in ("explain", "move"):
        done = run(command, "tictactoe", "start", "--agent", name)
        assert (
            "\x1b" not in done.stdout + done.stderr and "\\x1b]0;title" in done.stdout + done.stderr
        )
    assert "[bold]\\x1b[2Jhi" in run("explain", "tictactoe", "start", "--agent", name).stdout


def test_play():
    entries = "9,9\nundo\nhint\n0 0\nwhy\nundo\n2,2\n"
    printed = run("play", "tictactoe", "--agent", "classic", stdin=entries).stdout
    for words in ("not a legal move", "no move of yours", "Hint: Plays 1,1", "stop_threat_defeat"):
        assert words in printed
    assert printed.count("plays 1,1") == 2
    assert "x has won" in run("play", "connect4", "--humans", 2, stdin="1\n2\n" * 4).stdout
    assert "(risky) plays" in run("play", "quarto", "--humans", 0, "--against", "risky").stdout
    assert "x has won" in run("play", "tictactoe", "xx.oo....", stdin="0,2\n").stdout
    assert (
        "x (perfect) plays" in run("play", "tictactoe", "--first", "agent", stdin="quit\n").stdout
    )


def talk(*words):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen(
        [*COMMAND, *words], **pipes, text=True, env=os.environ | {"PYTHONUNBUFFERED": "1"}
    )


def read_until(process, words):
    seen = ""
    while words not in seen:
        character = process.stdout.read(1)
        assert character, seen
        seen += character
    return seen


def test_play_picks_up_an_edit_and_survives_a_bad_one(write):
    with talk(
        "play", "tictactoe", "--agent", write("r.clp", "(defrule r => (choose 0,1))")
    ) as game:
        for text, move, said in [
            ("(defrule r => (prefer 2,1 2) (prefer 2,0 1))", "0,0", "plays 2,1"),
            ("(defrule r", "1,2", "plays 2,0"),
        ]:
            read_until(game, "> ")
            write("r.clp", text)
            print(move, file=game.stdin, flush=True)
            seen = read_until(game, said)
        assert "keeping the last rules" in seen
        game.communicate()
    assert game.returncode == 0


def test_watch_runs_again_on_save(write):
    write("lib.clp", "(defrule r => (choose 0,1))")
    with talk(
        "explain", "tictactoe", "start", "--agent", write("r.clp", "; include: lib"), "--watch"
    ) as watch:
        try:
            for text, said in [
                ("(defrule", "Plays 0,1"),
                ("(defrule r => (choose 2,2))", "never closed"),
            ]:
                assert said in read_until(watch, "Watching")
                write("lib.clp", text)
            assert "Plays 2,2" in read_until(watch, "Watching")
        finally:
            watch.kill()


@pytest.mark.parametrize(
    "words", [["tictactoe"], ["quarto"], ["connect4"], ["quarto", "--from", "risky"]]
)
def test_new_starts_something_that_passes_and_keeps_edited_files(write, words):
    run("new", *words, "mine.clp")
    Path("c++").mkdir()
    run("new", *words, "c++/other.clp")
    assert len(run_json("test")["never_fired"]) == 2
    Path("mine.clp").unlink()
    write("mine.cases.yaml", "# Mine.")
    assert "has been changed" in run("new", *words, "mine.clp", status=2).stderr
    assert not Path("mine.clp").exists()


CASES = """game: tictactoe
agent: classic
cases:
  - {position: "xx.oo....", play: "0,2", fires: row_victory, silent: first_turn}
  - name: opens in a corner
    position: start
    never: 1,1
"""


def test_a_failing_case_is_explained_by_expert_and_by_pytest(write):
    printed = run("test", write("a.cases.yaml", CASES), status=1).stdout
    for words in (
        "a.cases.yaml:5",
        "might play 1,1, but must not",
        "first_turn chose it",
        "column_victory",
    ):
        assert words in printed
    done = subprocess.run([sys.executable, "-m", "pytest", "-q"], capture_output=True, text=True)
    assert "1 failed, 1 passed" in done.stdout and "first_turn chose it" in done.stdout


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("never: 1,1", "never: 3,3", ":7: '3,3' is not a legal move"),
        ("never: 1,1", "never: [1,1]", "quote a move"),
        ("never:", "nevr:", ":7: unknown key 'nevr'; did you mean never"),
        ("silent: first_turn", "silent: frist_turn", "did you mean first_turn"),
        ("game: tictactoe", "game: tictacto", ":1: unknown game"),
        ("game: tictactoe", "game: evil.py:Game", "--trust"),
    ],
)
def test_a_mistake_in_a_cases_file_is_no_pass(write, old, new, said):
    assert said in run("test", write("a.cases.yaml", CASES.replace(old, new)), status=2).stderr


def test_rules_that_fail_to_run_end_a_test_with_status_2(write):
    rules = DATA / "rule-faults" / "divide-by-zero.clp"
    cases = write("a.cases.yaml", "game: tictactoe\ncases: [{position: start, play: '1,1'}]")
    assert "nearer-the-top" in run("test", cases, "--agent", rules, status=2).stderr


def test_every_shipped_rule_base_has_cases_that_fire_every_rule():
    results = run_json("test", KNOWLEDGE)
    assert len(results["never_fired"]) == 10 and not any(results["never_fired"].values())


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("a.clp", "arena tictactoe --csv a.clp classic random"),
        ("a.clp", "arena tictactoe --save a.clp classic random"),
        ("game.yaml", "dataset tictactoe --out game.yaml"),
        ("games.jsonl", "arena tictactoe classic --save games.jsonl"),
    ],
)
def test_a_slip_on_the_command_line_overwrites_nothing(write, name, command):
    write(name, "; mine")
    run(*command.split(), status=2)
    assert Path(name).read_text() == "; mine"


def test_completion_offers_games_and_agents():
    def complete(line):
        words = {
            "_EXPERT_COMPLETE": "complete_bash",
            "COMP_WORDS": line,
            "COMP_CWORD": str(line.count(" ")),
        }
        return subprocess.check_output(["expert"], env=ENVIRONMENT | words, text=True).split()

    assert complete("expert move qu") == ["quarto"]
    assert complete("expert move quarto --agent naive+ma") == ["naive+master"]
