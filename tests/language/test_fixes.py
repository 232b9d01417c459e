"""A fix is certain, so each kind is applied here, and the rule is then run in plain CLIPS."""

import clips
import pytest
from support import run_json

FACTS = """(deftemplate job (slot cost) (multislot tags))
(deffacts f (job (cost 4) (tags a)) (hit 3) (cell 4) (name bob))
(defglobal ?*ok* = FALSE)
(deffunction ok () (bind ?*ok* TRUE))
"""
MENDED = [
    "(hit ?a) (cell ?b) (eq ?b =(+ ?a 1)) => (ok)",
    "(> cost 3) => (ok)",
    "(hit ?a) (?a < 4) => (ok)",
    "(name ?n) (?n = bob) => (ok)",
    "(?f <- (hit 3)) => (ok)",
    "(job (cost > 3)) => (ok)",
    "(job (cost ?c :(> ?c 3))) => (ok)",
    "(job (cost ?c (> ?c 3))) => (ok)",
    "(job (cost (> 3))) => (ok)",
    "(hit ?a) (cell (+ ?a 1)) => (ok)",
    "(job (cost $?)) => (ok)",
    "(job (cots 4)) => (ok)",
    "(job (cost ?\nc)) => (if (= ?c 4) then (ok))",
    "(initial-fact) => (ok)",
    "(hit ?a) => ?b = (+ ?a 1) (if (= ?b 4) then (ok))",
    "(hit ?a) => (if (?a > 2) then (ok))",
    "(hit 3) => (cell 9) (if (any-factp ((?c cell)) (eq (nth$ 1 ?c:implied) 9)) then (ok))",
    "?j <- (job) => (if (= ?j.cost 4) then (ok))",
    "=> (loop-for-count ?i 1 2 (if (= ?i 2) then (ok)))",
    "=> (foreach (?x (create$ 1)) (ok))",
    "=> (do-for-fact (?j job) (= ?j:cost 4) (ok))",
    "=> (do-for-fact ((?j job)) (= ?j:cots 4) (ok))",
    "=> (if FALSE then 1 (else (ok)))",
    "=> (if (= (length (create$ 1)) 1) then (ok))",
    "=> (ok) (if TRUE then return) (bind ?*ok* FALSE)",
]


def diagnostics(name, *more):
    return run_json("check", name, *more, status=(0, 1))["diagnostics"]


@pytest.mark.parametrize("rule", MENDED)
def test_a_fixed_rule_does_what_was_meant(write, rule):
    text = f"{FACTS}(defrule r {rule})"
    fix = next(each["fix"] for each in diagnostics(write("r.clp", text)) if each["fix"])
    write("r.clp", text[: fix["start"]] + fix["text"] + text[fix["end"] :])
    environment = clips.Environment()
    environment.load("r.clp")
    environment.reset()
    environment.run()
    assert str(environment.eval("?*ok*")) == "TRUE"


NAMED = {
    "(defrule r (exists (job (cost ?c))) => (println ?c))": "bound inside (exists",
    "(defrule r (or (hit ?c) (cell 4)) => (println ?c))": "only one branch",
    "(defrule r ?h <\u2010 (hit 3) => (retract ?h))": "U+2010",
    "(defrule r (job) (cost ?c) (tags a) =>)": "closed too early",
    "(defrule r ?d <- (or (hit 3) (cell 3)) => (retract ?d))": "cannot bind (or",
    "(defquery q (hit ?a))": "Jess",
    "(defrule r (job {cost > 3}) =>)": "Jess",
    "(deffunction d () (do-for-fact ((?j job)) TRUE (retract ?j) (println ?j:cost)))": "read after",
}


@pytest.mark.parametrize("text", NAMED)
def test_the_cause_is_named_once(write, text):
    (found,) = diagnostics(write("r.clp", FACTS + text))
    assert NAMED[text] in found["message"] + found["hint"]


def test_a_library_fact_without_its_include_names_the_library(write):
    write("r.clp", "(defrule a (fork (side me) (square ?s)) => (choose ?s))")
    (found,) = diagnostics("r.clp", "--game", "tictactoe")
    assert "; include: forks" in found["hint"]


def test_stale_tests_are_counted_by_global(write):
    rules = "".join(f"(defrule r{n} (hit ?) (test ?*ok*) => (ok))\n" for n in range(5))
    (found,) = (e for e in diagnostics(write("r.clp", FACTS + rules)) if e["code"] == "stale-test")
    assert "(and 4 more tests)" in found["message"]
