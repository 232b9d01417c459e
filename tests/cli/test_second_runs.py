"""A program's side effects happen once, whatever is asked about it afterwards."""

from pathlib import Path

import pytest
from support import run, run_json

import expert

PAY = '(progn (open "ledger.txt" out "a") (printout out "paid" crlf) (close out))'
QUOTED = PAY.replace('"', '\\"')
WRITERS = {
    "open": PAY,
    "with-open-file": '(with-open-file ((str-cat ledger .txt) o "a") (printout o "paid" crlf))',
    "system": '(system "echo paid >> ledger.txt")',
    "eval": f'(eval "{QUOTED}")',
    "a computed name": '(funcall (sym-cat sys tem) "echo paid >> ledger.txt")',
    "eval by name": f'(funcall eval "{QUOTED}")',
    "funcall by name": '(funcall funcall system "echo paid >> ledger.txt")',
    "build": f'(build "(defrule built (done) => {QUOTED})")',
    "assert-string": f'(assert-string "(result {QUOTED})")',
    "load": '(load* "more.clp")',
    "batch": '(batch* "more.bat")',
}
QUESTIONS = [["--json"], ["--why", "(done)", "--why-not", "(other)", "--log", "run.jsonl"]]


def program(write, action):
    write("more.clp", f"(defrule loaded (done) => {PAY})")
    write("more.bat", f'(eval "{QUOTED}")\n')
    never = "(defrule never (done) (missing) => (assert (other)))"
    return write("pay.clp", f"(defrule pay => {action} (assert (done))) {never}")


@pytest.mark.parametrize("name", WRITERS)
def test_a_ledger_gets_one_line(write, name):
    file = program(write, WRITERS[name])
    for question in QUESTIONS:
        write("ledger.txt", "")
        printed = run("run", file, "--trust", *question).stdout
        assert Path("ledger.txt").read_text() == "paid\n"
    assert "pay asserted (done)" in printed
    assert "nothing matches (missing)" in printed
    assert (
        "pay asserted"
        in run("explain", "run.jsonl", "--number", 1, "--why", "(done)", "--trust").stdout
    )
    assert Path("ledger.txt").read_text() == "paid\n"


@pytest.mark.parametrize("name", WRITERS)
def test_a_result_is_explained_without_its_side_effects(write, name):
    result = expert.Bridge(program(write, WRITERS[name]), trust=True).decide([])
    assert [miss.reason for miss in result.explain().not_fired if "unknown" in miss.reason] == []
    assert Path("ledger.txt").read_text() == "paid\n"


def test_a_move_that_has_a_warning_is_decided_once(write):
    run("move", "tictactoe", "start", "--agent", program(write, PAY + "(choose 9,9)"), "--trust")
    assert Path("ledger.txt").read_text() == "paid\n"


def test_a_generic_function_that_hides_a_built_in_one_is_not_run_again(write):
    file = write("g.clp", f"(defmethod open ((?door INTEGER)) TRUE) (defrule pay => {PAY})")
    result = expert.Bridge(file, trust=True).decide([])
    with pytest.raises(expert.errors.RuleError, match="second time"):
        result.explain()
    assert Path("ledger.txt").read_text() == "paid\n"


VISIT = """(defrule load (declare (salience 10)) => (load-facts "state.fct"))
(defrule first-visit (not (visited)) => (assert (greeting welcome) (visited)))
(defrule again (declare (salience 5)) (visited) (not (greeting ?)) => (assert (greeting back)))
(defrule save (declare (salience -10)) => (save-facts "state.fct" local visited))"""


def test_a_program_that_saves_its_state_is_explained_by_the_run_that_took_place(write):
    write("state.fct", "")
    words = "--trust", "--why", "(greeting ?)"
    assert (
        "first-visit asserted"
        in run("run", write("v.clp", VISIT), *words, "--log", "l.jsonl").stdout
    )
    assert "again asserted" in run("run", "v.clp", *words).stdout
    assert "first-visit asserted" in run("explain", "l.jsonl", "--number", 1, *words).stdout


def test_code_that_is_brought_in_keeps_its_meaning(write):
    text = """(deftemplate door (slot open))
    (defrule r =>
       (retract (eval "(assert (door (open no)))"))
       (assert-string "(door (open yes))")
       (eval "(assert (open sesame) (roll (random 1 1000000)))"))"""
    first, second = (run_json("run", write("d.clp", text), "--trust")["facts"] for _ in range(2))
    assert first == second
    assert {"(door (open yes))", "(open sesame)"} < set(first)


ROWS = '(open "rows.txt" out "w") (loop-for-count (?i 1000) (printout out "row " ?i crlf))'
STUCK = "(defrule wide " + " ".join(f"(n ?x{n})" for n in range(9)) + " =>)"


@pytest.mark.parametrize("more", ["", "(loop-for-count (?i 40) (assert (n ?i)))"])
def test_a_file_that_is_left_open_keeps_its_last_lines(write, more):
    file = write("report.clp", f"(defrule report => {ROWS} {more}) {STUCK}")
    run("run", file, "--trust", "--limit", "seconds=1,memory_mb=300", status=2 if more else 0)
    assert len(Path("rows.txt").read_text().splitlines()) == 1000


def test_a_program_that_is_restarted_for_each_move_may_not_write(write):
    write("p.clp", f"(defrule play => (read) {PAY} (assert (drop 7)))")
    mapping = 'mapping: {move: "(drop ?column)", whole_game: {first: a, second: b}}'
    agent = write("p.yaml", f"version: 2\nrules: p.clp\n{mapping}")
    printed = run("move", "connect4", "start", "--agent", agent, "--trust", status=2)
    assert "open would be repeated" in printed.stderr and not Path("ledger.txt").exists()
