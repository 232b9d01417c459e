"""`expert run`, against what plain clipspy prints."""

import json
import shutil
import subprocess
import sys

import pytest
from support import COMMAND, DATA, EXAMPLES, run

import expert

BICYCLE = EXAMPLES / "repair" / "bicycle.clp"
PLAIN = """import clips, sys
from clips._clips import lib
env = clips.Environment()
lib.DeleteRouter(env._env, b"python-error-router")
lib.BatchStar(env._env, sys.argv[1].encode())"""
BIDS = """(defglobal ?*points* = 0)
(defrule count (card ?v) => (bind ?*points* (+ ?*points* ?v)))
(defrule open ?t <- (turn) (test (>= ?*points* 12)) => (retract ?t) (println "open"))
(defrule pass (declare (salience -10)) ?t <- (turn) => (retract ?t) (println "pass"))"""
FILES = {
    "bids.clp": BIDS,
    "cards.dat": "(card 9)\n(card 5)",
    "order.clp": """(deffacts f (n 1) (n 2) (n 3))
        (defrule show (n ?n) => (println "n " ?n))""",
    "modules.clp": """(defmodule MAIN (export ?ALL)) (deftemplate job (slot id))
        (defmodule WORK (import MAIN ?ALL)) (defrule do (job (id ?i)) => (println "job " ?i))""",
    "objects.clp": """(defclass orc (is-a USER) (slot hp))
        (defmessage-handler orc init after () (println "made " (instance-name ?self)))
        (definstances all (grub of orc (hp 3)))
        (defrule weak ?o <- (object (is-a orc) (hp ?h&:(> ?h 0)))
           => (println ?h) (send ?o put-hp (- ?h 1)))""",
    "stop.clp": """(defrule a => (println "a") (halt))
        (defrule b (declare (salience -1)) => (println "b"))""",
    "inner.bat": "(load* order.clp)\n(reset)",
}
BATCHES = [
    "(clear) (load* bids.clp) (reset) (load-facts cards.dat) (run) (assert (turn)) (run) (facts)",
    "(batch* inner.bat) (set-strategy breadth) (run 2) (println half) (run)",
    "(load* modules.clp) (reset) (assert (job (id 1))) (run) (println none) (focus WORK) (run)",
    "(load* objects.clp) (reset) (run) (reset) (run 1)",
    "(load* stop.clp) (reset) (run) (println between) (run)",
    "(reset) (load* order.clp) (assert (n 7)) (run) (reset) (run)",
    "(load* order.clp) (reset) (run) (clear) (load* stop.clp) (reset) (run)",
    "(load* order.clp) (watch rules) (reset) (run)",
]


@pytest.fixture
def project(write):
    for name, text in FILES.items():
        write(name, text)


def as_json(*words, stdin=""):
    return json.loads(run("run", *words, "--json", stdin=stdin).stdout)


@pytest.mark.parametrize("batch", BATCHES)
def test_a_batch_file_prints_what_clips_prints_and_its_log_replays(project, write, batch):
    write("go.bat", batch.replace(") (", ")\n(") + "\n")
    plain = subprocess.run([sys.executable, "-c", PLAIN, "go.bat"], capture_output=True, text=True)
    printed = run("run", "go.bat", "--log", "l.jsonl")
    assert printed.stdout == plain.stdout != "" and printed.stderr == ""
    for name in FILES:
        write(name, "")
    explained = run("explain", "l.jsonl", "--all")
    assert "Fired" in explained.stdout and "unknown" not in explained.stdout + explained.stderr


def test_windows_paths_are_followed_and_check_needs_no_together(write):
    write("p/Rules/Types.clp", "(deftemplate job (slot id))")
    write(
        "p/Rules/work.clp",
        '(deffacts f (job (id 1)))\n(defrule do (job (id ?i)) => (println "job " ?i))',
    )
    loads = r'(load "rules\types.CLP")', r'(load "C:\\Users\\a\\p\\Rules\\work.clp")'
    write(
        "p/go.bat",
        "\r\n".join(["(clear)", *loads, "(dribble-on x.txt)", "(reset)", "(run)", "(exit)"]),
    )
    assert run("run", "p/go.bat").stdout == "%\n$*\njob 1\n"
    assert "No faults" in run("check", "p").stdout
    assert expert.Bridge("p/go.bat").decide([("job", {"id": 2})]).output == "job 2\njob 1\n"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("(load ../outside.clp)", "outside the batch file's folder"),
        ('(system "ls")', "runs a shell command"),
        ("(load-facts shell.dat)", "runs a shell command"),
        ("(load missing.clp)", "there is no file missing.clp"),
        ("(batch go.bat)", "go round in a circle"),
    ],
)
def test_a_batch_file_is_as_safe_as_a_rule_file(write, line, message):
    write("outside.clp", "(defrule r =>)")
    write("p/shell.dat", '(fact (system "ls"))')
    assert message in run("run", write("p/go.bat", f"{line}\n(run)"), status=2).stderr


def test_each_question_of_a_firing_comes_before_its_answer(write):
    asking = '(print "Wet? ") (bind ?wet (read)) (print "Cold? ") (bind ?cold (read))'
    write("ask.clp", f'(defrule ask => {asking} (assert (day ?wet ?cold)) (println "Thanks"))')
    (firing,) = as_json("ask.clp", "--why", "(day $?)", stdin="no\nno\n")["why"]
    answer = 'read the answer "no"'
    expected = ["print Wet?", answer, "print Cold?", answer, "assert (day no no)", "print Thanks"]
    assert firing["effects"] == expected


def test_why_goes_back_to_the_answers():
    told = as_json(BICYCLE, "--why", "(fix ?)", "--why-not", "(fix new-chain)", stdin="yes\n\nno\n")
    chain = ["patch-the-tube", "find-puncture", "ask-about-pumping", "ask-about-the-tyre"]
    assert [each["rule"] for each in told["why"]] == chain
    assert 'read the answer "no"' in told["why"][2]["effects"]
    missed = [(each["rule"], each["line"]) for each in told["why_not"]]
    assert missed[:2] == [("replace-the-chain", 40), ("ask-about-the-chain", 20)]
    assert told["why_not"][2]["reason"].endswith("(tyre-is-soft yes): the answer was yes")
    assert "(fix patch)" in told["facts"] and told["output"].endswith("Advice: patch\n")


def test_why_not_names_who_retracted_and_follows_modify(write):
    text = """(deftemplate door (slot state))
    (deffacts f (door (state shut)) (key))
    (defrule guess => (assert (guess 1)))
    (defrule forget ?g <- (guess ?) => (retract ?g))
    (defrule unlock ?d <- (door) (key gold) => (modify ?d (state open)))"""
    write("r.clp", text)
    assert [each["rule"] for each in as_json("r.clp", "--why-not", "(guess 1)")["why_not"]] == [
        "forget"
    ]
    (miss,) = as_json("r.clp", "--why-not", "(door (state open))")["why_not"]
    assert (miss["rule"], miss["condition"]) == ("unlock", "(key gold)")
    assert "did you mean guess?" in run("run", "r.clp", "--why", "(gues 1)", status=2).stderr


def test_typing_why_shows_the_asking_rule_and_asks_again():
    printed = run("run", BICYCLE, stdin="yes\n:why\nyes\n")
    assert (
        "ask-about-pumping is asking" in printed.stderr and "(tyre-is-soft yes)" in printed.stderr
    )
    assert printed.stderr.endswith("pumping? (yes/no) ") and printed.stdout.endswith("pump\n")


def test_the_end_of_the_input_names_the_question_unless_the_rules_expect_it(write):
    assert (
        'ended at the question "Does it stay' in run("run", BICYCLE, stdin="yes\n", status=2).stderr
    )
    write("r.clp", "(defrule echo => (while (neq (bind ?line (readline)) EOF) (println ?line)))")
    assert run("run", "r.clp", stdin="a b\nc\n").stdout == "a b\nc\n"


def test_a_question_is_printed_before_its_answer_is_read_and_waiting_is_free():
    command = [*COMMAND, "run", str(BICYCLE), "--limit", "seconds=0.5"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as child:
        assert child.stdout.read(15) == "Is a tyre soft?"
        with pytest.raises(subprocess.TimeoutExpired):
            child.wait(2)
        assert child.communicate("no\nyes\n")[0].endswith("Advice: new-chain\n")


def test_exit_ends_the_run_and_can_be_explained(write):
    write("r.clp", '(defrule a => (assert (done)) (println "a") (while TRUE (exit)) (println "b"))')
    told = as_json("r.clp", "--why", "(done)")
    assert (told["output"], [each["rule"] for each in told["why"]]) == ("a\n", ["a"])


def test_a_consultation_becomes_a_test_that_an_edit_can_fail(write):
    text = BICYCLE.read_text()
    run("run", write("b.clp", text), "--log", "v.jsonl", stdin="yes\nno\n")
    run("case", "v.jsonl", "--holds", "(fix patch)", "--lacks", "(fix pump)")
    assert "1 passed" in run("test", "v.cases.yaml").stdout
    write("b.clp", text.replace("(holds-air no)", "(holds-air never)"))
    assert "(fix patch) must hold" in run("test", "v.cases.yaml", status=1).stdout


def test_the_same_questions_work_in_a_game():
    words = "explain", "tictactoe", "xx..o....", "--agent", "perfect"
    assert "find-win asserted (win (side them)" in run(*words, "--why", "(win (side them))").stdout
    assert "What kept it away\n  find-win" in run(*words, "--why-not", "(win (side me))").stdout


def test_the_stored_samples_open(write):
    shutil.copytree(DATA / "formats" / "v3", ".", dirs_exist_ok=True)
    assert "2 passed" in run("test", "program.cases.yaml", "keys.cases.yaml").stdout
    log = DATA / "formats" / "v2" / "decisions.jsonl"
    assert "Concludes (fix patch)" in run("explain", log).stdout
    assert "print open" in run("explain", log, "--number", 3).stdout


@pytest.mark.parametrize(("command", "output"), [("", "12"), ("(reset) (twice)", "1")])
def test_a_function_that_runs_the_rules_counts_only_if_it_is_called(write, command, output):
    text = """(deffunction step () (run 1)) (deffunction twice () (step))
    (defrule one => (print 1) (assert (next))) (defrule two (next) => (print 2))"""
    assert as_json(write("r.clp", f"{text} {command}"))["output"] == output
