import pytest

import expert
from expert.language.load_program import check
from expert.language.options import DISK
from expert.language.syntax.tree import Source
from expert.play.load_agent import rule_bases
from expert.play.rule_stage import host_of
from expert.support.files import KNOWLEDGE

HOST = host_of(expert.load_game("tictactoe"))


def faults(text, host=HOST):
    return check([Source("r.clp", text)], host)[1]


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        ("(defrule a (sqaure (type 0)) =>)", "unknown-template", "square"),
        ("(defrule a (fork (side me)) =>)", "unknown-template", "include: forks"),
        ("(defrule a => (chose 1,1))", "unknown-function", "choose"),
        ("(defrule a ?s <- (square) => (modify ?s (choosen 1)))", "unknown-slot", "chosen"),
        ("(defrule a (square (type empty)) =>)", "wrong-type", "INTEGER"),
        ("(defrule a => (+ 1 two))", "wrong-type", "integer"),
        ("(defrule a => (prefer 1,1))", "argument-count", "at least 2"),
        ("(defrule a (not (square (type ?t))) => (choose ?t))", "unbound-variable", "?t"),
        ("(defrule a (or (square (type ?t)) (board)) => (choose ?t))", "unbound-variable", "?t"),
        ("(defrule a => (nth 1 (create$ a)))", "dropped", "nth$"),
        ("(defrule a (> (+ 1 2) 0) =>)", "call-as-pattern", "test"),
        ("(defrule a => (println ?*gone*))", "unknown-global", "gone"),
        (
            "(defrule a => (focus B) (choose 1,1)) (defmodule B) (defrule b => (choose 0,0))",
            "unclear-tier",
            "one module",
        ),
        ("(defrule a =>)(run)", "command", "skipped"),
        ("(defrul a =>)", "syntax", "defrule"),
        ("; include: line\n", "bad-include", "lines"),
        ("(defrule a (square (type ?t)) (test (?t > 1)) =>)", "syntax", "(> ?t 1)"),
        ("(defrule a => ((choose 1,1)))", "syntax", "too many"),
        ("(defrule a (candidate (move ?m)) => (choose m))", "bare-variable", "write ?m"),
        ("(defrule a (salience 5) =>)", "never-asserted", "(declare (salience 5))"),
        ("(defrule a (board) (declare (salience 5)) =>)", "syntax", "before all conditions"),
        (
            "; include: forks\n(defrule a (declare (salience 1000))"
            " (win (square ?s)) => (choose ?s))",
            "too-early",
            "below 950",
        ),
        ("; tie: first\n", "bad-directive", "; ties: first"),
        ("; include forks\n", "bad-directive", "; include: forks"),
        ("; inlcude: stacks\n", "bad-directive", "; include: stacks"),
        ("; ties: last\n", "bad-directive", "first"),
    ],
)
def test_each_kind_of_mistake(text, code, words):
    (fault,) = faults(text)
    assert fault.code == code
    assert words in fault.message + fault.hint


def test_all_faults_come_at_once():
    text = "(defrule a (square (tpye 0)) =>\n(defrule b (square (tpye 0)) => (choose ?x))"
    assert [f.code for f in faults(text)] == ["never-closed", "unknown-slot", "unbound-variable"]


@pytest.mark.parametrize(
    "text",
    [
        '(defrule a => (funcall system "ls"))',
        '(defrule a => (funcall (sym-cat sys tem) "ls"))',
        '(defrule a => (eval "(exit)"))',
        "(defrule a => (sort remove a b))",
        '(defrule a => (assert-string "(x (exit))"))',
        "(defrule a (declare (salience (exit))) =>)",
        "(deftemplate t (slot s (default (exit))))",
        "(deffacts f (ordered (exit)))",
        "(defrule a (square (type ?t&:(exit))) =>)",
        "(defclass C (is-a USER) (slot s (default-dynamic (exit))))",
        "(defmethod m ((?x (exit))))",
        "(defgeneric system)",
        "(defrule a => (switch 1 (case 1 then (exit))))",
        "(defrule a => (do-for-all-facts ((?f square)) (exit)))",
        "(defglobal ?*g* = (assert (t (exit))))(deftemplate t (slot exit))",
        "(defmodule A)(deftemplate t (slot exit))(defmodule B)(defrule r => (assert (t (exit))))",
        "(deftemplate t (slot exit))(defglobal ?*a* = (undeftemplate t)"
        " ?*b* = (assert (t (exit))))",
        "(defrule a => (duplicate-instance of to (exit)))",
        "(defrule a => (funcall expert-tick 99))",
        "(defrule a => (exit)) ; noqa: unsafe-call",
    ],
)
def test_no_way_to_an_unsafe_function_passes(text):
    assert ("unsafe-call", "error") in [(fault.code, fault.severity) for fault in faults(text)]


@pytest.mark.parametrize(
    "text",
    [
        "(deftemplate door (slot open))(defrule a => (assert (door (open yes))))",
        "(defrule a => (sort > 2 1) (println exit open))",
        "(defrule a (gone) =>) ; noqa: never-asserted",
        "; noqa: never-asserted\n(defrule a (gone) =>)",
        "(defrule a ?s <- (square (chosen ?n&:(< ?n 3))) => (modify ?s (chosen (+ ?n 1))))",
        "; sides first\n; exclude forks\n; include nothing\n; ties are rare",
        "(defrule a => (loop-for-count (?i 2) (progn$ (?x (create$ a)) (println ?i ?x))))",
        "; include: perfect\n(defrule a (declare (salience 2000)) (board) => (choose 1,1))",
        "(deffunction f ())(deffunction f () (f))",
    ],
)
def test_what_is_fine_passes(text):
    assert faults(text) == []


def test_without_a_game_the_missing_verbs_are_one_fault():
    (fault,) = faults("(defrule a => (choose 1) (prefer 1 2) (choose 2))", None)
    assert "--game" in fault.hint


def test_without_a_game_what_clips_loads_gets_warnings_at_most():
    found = faults("; include: nothing\n(defrule a (initial-fact) (x) => (read))", None)
    assert [fault.severity for fault in found] == ["warning"] * 3


@pytest.mark.parametrize("name", ["tictactoe", "quarto", "connect4"])
def test_the_shipped_files_are_clean(name):
    game = expert.load_game(name)
    libraries = [next(KNOWLEDGE.rglob(f"{each}.clp")) for each in game.libraries]
    for path in [*rule_bases(game).values(), *libraries, KNOWLEDGE / "starters" / f"{name}.clp"]:
        assert check([DISK.read(path)], host_of(game))[1] == []
