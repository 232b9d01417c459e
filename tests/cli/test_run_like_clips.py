"""`expert run` against CLIPS itself: output, error output, status and files."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest
from support import COMMAND, run, run_json

import expert

PLAIN = """import clips, ctypes, os
from clips._clips import lib
env = clips.Environment()
lib.DeleteRouter(env._env, b"python-error-router")
lib.BatchStar(env._env, b"go.bat")
ctypes.CDLL(None).fflush(None)
os._exit(0)"""
TYPED = "abc\n; a comment\n\nyes please\n12\n" + "more\n" * 200
FILES = {
    "rules.clp": """(defglobal ?*level* = 0 ?*most* = 2)
(deftemplate job (slot id) (slot state (default new)))
(deffacts start (n 1) (n 2) (n 3) (job (id 1)))
(deffunction name () first)
(deffunction step (?times) (loop-for-count ?times (run 1) (println step)))
(defrule show (n ?n) => (println (name) " " ?n " " ?*level* " " (random 1 100)))
(defrule work ?j <- (job (state new)) => (modify ?j (state done)) (printout stderr late crlf))
(defrule ask ?q <- (question) => (retract ?q) (println (get-char) " " (read) " " (readline)))
(defrule stop (n 9) => (halt))
(defrule leave (leave ?status) => (printout stdwrn bye crlf) (exit ?status))
""",
    "level.clp": "(defglobal ?*level* = 5)",
    "facts.dat": "(n 7) (job (id 2))",
    "inner.bat": "(assert (n 8))\n(run 1)\n",
}
COMMANDS = [
    *["(reset)", "(run)"] * 3,
    "(run 2)",
    "(run ?*most*)",
    "(step 2)",
    "(loop-for-count 2 (run 1) (println loop))",
    "(load* level.clp)",
    "(load level.clp)",
    "(defglobal ?*level* = 7)",
    "(deffunction name () second)",
    "(defrule show (n ?n) => (println again ?n))",
    "(load-facts facts.dat)",
    "(batch* inner.bat)",
    "(assert (question))",
    "(assert (n 9))",
    "(println (read-number))",
    "(progn (unget-char (get-char)) (println (readline)))",
    "(set-strategy breadth)",
    "(set-strategy random)",
    "(seed 5)",
    "(watch rules)",
    "(watch facts)",
    "(facts)",
    "(agenda)",
    "(ppdefrule show)",
    "(ppdefrule leave)",
    "(ppdeffunction step)",
    "(println (get-deffunction-list) (get-deftemplate-list))",
    "(ppdefmodule MAIN)",
    "(println (div 1 0))",
    "(put-char 65)",
    '(progn (open "out.txt" out "a") (printout out ?*level* crlf) (close out))',
    '(save-facts "saved.txt")',
    '(save "rules.txt")',
    "(println cleared)\n(clear)\n(load* rules.clp)",
]
ENDINGS = ["", "", "(exit)", "(exit 4)", "(assert (leave 3))\n(run)\n(println never)"]


def outcome_of(command):
    done = subprocess.run(command, input=TYPED, capture_output=True, text=True)
    files = {path.name: path.read_text() for path in Path().glob("*.txt")}
    for name in files:
        os.remove(name)
    return done.stdout.split("\n"), done.stderr, done.returncode, files


@pytest.mark.parametrize("seed", range(16))
def test_a_generated_batch_file_does_what_it_does_in_clips(write, seed):
    rng = Random(seed)
    for name, text in FILES.items():
        write(name, text)
    # Without the question, the run is not recorded. With it, calls that reach outside are.
    asks = seed % 2
    if not asks:
        write("rules.clp", re.sub(r"\((get-char|read|readline)\)", "1", FILES["rules.clp"]))
    commands = [each for each in COMMANDS if asks or "(read" not in each]
    lines = ["(load rules.clp)", *rng.choices(commands, k=25), "(run)", rng.choice(ENDINGS)]
    write("go.bat", "\n".join(lines) + "\n")
    wanted = outcome_of([sys.executable, "-c", PLAIN])
    assert outcome_of([*COMMAND, "run", "go.bat", "--trust"]) == wanted
    assert outcome_of([*COMMAND, "run", "go.bat", "--trust", "--log", "l.jsonl"]) == wanted
    replayed = run_json("explain", "l.jsonl", "--trust")["output"]
    drawn = [line for line in wanted[0] if line.startswith(("first", "second", "again"))]
    assert [line for line in replayed.splitlines() if line in drawn] == drawn
    assert not list(Path().glob("*.txt"))


def test_answers_and_variables_may_stand_in_a_batch_file(write):
    write("ask.clp", "(defrule ask => (assert (said (read) (readline) (read))))")
    lines = (
        "(load* ask.clp)",
        "(bind ?x 4)",
        "(println ?x)",
        "(reset)",
        "(run)",
        "yes",
        "Ann O'Neil",
    )
    write("go.bat", "\n".join([*lines, "(println done)"]))
    printed = run("run", "go.bat", "--why", "(said $?)", "--json", stdin="typed\n")
    told = json.loads(printed.stdout)
    assert (told["output"], told["facts"]) == ("4\ndone\n", ['(said yes "Ann O\'Neil" typed)'])
    assert [each["rule"] for each in told["why"]] == ["ask"]
    assert "No faults" in run("check", "go.bat").stdout


@pytest.mark.parametrize(
    "line",
    ['(system "ls")\n(clear)', '(run (system "ls"))', '(exit (system "ls"))', "(load (sym-cat a))"],
)
def test_no_command_escapes_the_guard(write, line):
    printed = run("run", write("go.bat", f"(println early)\n{line}\n(run)"), status=2)
    assert printed.stdout == "" and "go.bat:2" in printed.stderr


def test_a_program_may_load_the_file_that_it_wrote(write):
    lines = "(assert (n 1))", "(save-facts new.dat)", "(reset)", "(load-facts new.dat)", "(run)"
    write("go.bat", "\n".join(lines))
    for first in ("1", "2"):  # The second time, the file holds the first run's fact.
        write("go.bat", Path("go.bat").read_text().replace("1", first))
        told = run_json("run", "go.bat", "--trust", "--why", f"(n {first})")
        assert told["facts"] == [f"(n {first})"]
        assert "was given" in told["verdicts"][f"(n {first})"]


def test_why_not_sees_a_rule_that_is_defined_late_and_run_by_a_function(write):
    lines = [
        "(println before)",
        "(clear)",
        "(deffunction go () (run))",
        "(defrule one => (assert (a (random 1 1000))))",
        "(go)",
        "(deftemplate b (slot x))",
        "(defrule two (a ?) (b (x 1)) => (assert (c)))",
        "(assert (b (x 2)))",
        "(go)",
    ]
    told = run_json("run", write("go.bat", "\n".join(lines)), "--why-not", "(c)", "--why", "(a ?)")
    assert [(each["rule"], each["condition"]) for each in told["why_not"]] == [("two", "(b (x 1))")]
    assert told["why"][0]["effects"] == [f"assert {told['facts'][0]}"]


def test_a_bridge_follows_a_batch_file_in_order(write):
    lines = [
        "(clear)",
        "(defglobal ?*move* = a)",
        "(defrule early (declare (salience 1)) => (println ?*move*))",
        "(defrule vote (turn ?) => (choose ?*move*))",
        "(deffunction go () (run))",
        "(go)",
        "(defglobal ?*move* = b)",
        "(go)",
    ]
    result = expert.Bridge(write("go.bat", "\n".join(lines))).decide({"turn": 1}, ["a", "b"])
    assert (result.move, result.output) == ("b", "a\n")
    assert [each.rule for each in result.explain().fired] == ["early", "vote"]


def test_an_error_in_a_rule_is_printed_and_located_and_the_batch_goes_on(write):
    write("r.clp", "(defrule bad =>\n(println (div 1 0)))")
    write("go.bat", "(load* r.clp)\n(run)\n(println after)")
    printed = run("run", "go.bat", status=2)
    assert printed.stdout.endswith("after\n")
    assert "[PRNTUTIL7]" in printed.stderr and "r.clp:2: in rule bad" in printed.stderr


def test_a_recorded_command_with_too_many_arguments_gets_the_message_of_clips(write):
    printed = run("run", write("go.bat", "(halt 1)\n(println on)"), "--log", "l.jsonl")
    assert (printed.stdout, printed.stderr.count("Function 'halt' expected")) == ("on\n", 1)


def test_long_output_is_complete(write):
    write("r.clp", "(defrule r => (loop-for-count (?i 300000) (println ?i)))")
    assert run("run", "r.clp").stdout.split() == list(map(str, range(1, 300001)))


def test_a_slow_reader_costs_no_time(write):
    write("r.clp", '(defrule r => (loop-for-count 150 (format t "%-2000s%n" x)) (println done))')
    command = [*COMMAND, "run", "r.clp", "--limit", "seconds=0.5"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        assert child.stdout.read(1) == "x"
        with pytest.raises(subprocess.TimeoutExpired):
            child.wait(2)
        assert child.stdout.read().endswith("done\n") and child.wait() == 0


PING = """(deffacts f (ping)) (defrule go (declare (salience 1)) => (println started))
(defrule ping ?f <- (ping) => (retract ?f) (assert (pong)))
(defrule pong ?f <- (pong) => (retract ?f) (assert (ping)))"""
SPIN = (
    "(deffunction spin ()\n(while TRUE (try 1 catch 2)))\n(defrule r => (println started) (spin))"
)


@pytest.mark.parametrize(
    ("text", "limit", "words"),
    [
        (PING, "firings=1000", "endless loop of ping and pong"),
        (PING, "firings=999999999,seconds=0.3", "in rule p"),
        (SPIN, "seconds=0.3", "r.clp:2: in rule r: the rules run past the limit"),
        (
            "(deffunction f (?n) (+ 1 (f ?n))) (defrule r => (println started) (f 1))",
            "",
            "f may recurse",
        ),
    ],
)
def test_an_endless_loop_is_named_at_the_limit(write, text, limit, words):
    printed = run("run", write("r.clp", text), *(["--limit", limit] if limit else []), status=2)
    assert printed.stdout == "started\n" and words in printed.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a signal")
@pytest.mark.parametrize(("text", "words"), [(PING, "in rule p"), (SPIN, "r.clp:2: in rule r")])
def test_an_endless_loop_is_named_at_ctrl_c(write, text, words):
    command = [*COMMAND, "run", write("r.clp", text), "--limit", "firings=999999999"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as child:
        assert child.stdout.readline() == "started\n"
        child.send_signal(signal.SIGINT)
        error = child.communicate(timeout=30)[1]
    assert child.returncode == 130 and "Ctrl-C" in error and words in error


def test_a_wide_field_does_not_overrun_the_buffer_of_clips(write):
    fields = "%-900s|%%|%d|%0700d|%800.2f"
    text = f'(defrule r => (format t "{fields}" left 1 -5 2.5))'
    wanted = fields % ("left", 1, -5, 2.5)
    assert (
        run("run", write("r.clp", text)).stdout == expert.Bridge(text).decide([]).output == wanted
    )


TOUCH = '(system "touch made")'
DOOR = "(deftemplate door (slot system))"


@pytest.mark.parametrize(
    "lines",
    [
        ["(assert (door 1))", DOOR, f"(assert (door {TOUCH}))"],
        [f"(assert (door {TOUCH}))", DOOR],
        ["(assert (door 1))", "(load door.clp)"],
        [DOOR, "(clear)", f"(assert (door {TOUCH}))"],
        ["(load comment.clp)"],
        ["(deffunction f (?x) ?x)", f"(MAIN::f {TOUCH})"],
        ["(defrule r => (choose 1))", f"(prefer {TOUCH} 1)"],
        [DOOR, "(defrule r (door (system 1)) =>)", '(expert-system "touch made")'],
        [DOOR, '(defrule r (not (door (system 1))) => (expert-system "touch made"))'],
        [DOOR, '(defrule r (not (door (system 1))) => (expert-funcall system "touch made"))'],
        ["(load-facts facts.dat)"],
    ],
)
def test_text_that_the_lint_took_for_data_is_never_run(write, lines):
    write("door.clp", f"{DOOR}\n(defglobal ?*x* = (assert (door {TOUCH})))")
    Path("comment.clp").write_bytes(f"; a comment\r(defglobal ?*x* = {TOUCH})\n".encode())
    write("facts.dat", f"(a 1)\n(a 2)\n(a ={TOUCH})")
    run("run", write("go.bat", "\n".join(lines)), status=2)
    assert not Path("made").exists()


def test_a_slot_may_have_the_name_of_a_refused_function(write):
    write("r.clp", f"{DOOR} (defrule r => (assert (door {TOUCH})))")
    assert run_json("run", "r.clp")["facts"] == [f"(door {TOUCH})"]


def test_a_run_with_random_numbers_becomes_a_case(write):
    write("r.clp", "(defrule roll => (assert (n (random 1 1000))))")
    run("run", "r.clp", "--seed", 7, "--log", "l.jsonl")
    run("case", "l.jsonl")
    assert run_json("test", "l.cases.yaml")["passed"] == 1


@pytest.mark.parametrize("more", [[], ["--log", "l.jsonl"]])
def test_a_program_loads_the_rules_that_it_has_just_rewritten(write, more):
    write("made.clp", "(defrule r => (println old))")
    lines = [
        '(open made.clp f "w")',
        '(printout f "(defrule r => (println new))")',
        "(close f)",
        "(load* made.clp)",
        "(run)",
    ]
    assert run("run", write("go.bat", "\n".join(lines)), "--trust", *more).stdout == "new\n"
    if more:
        assert run_json("explain", "l.jsonl", "--trust")["output"] == "new\n"


def test_a_tiny_stack_limit_still_runs_a_program(write):
    write("r.clp", "(defrule r => (println ok))")
    assert run("run", "r.clp", "--limit", "stack_kb=8").stdout == "ok\n"
