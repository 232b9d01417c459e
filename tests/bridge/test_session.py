from dataclasses import dataclass
from random import Random

import clips
import pytest
from support import run

from expert import Bridge, ExpertError

TALLY = """(defglobal ?*sum* = 0)
(defclass box (is-a USER) (slot n))
(defrule add ?f <- (card ?v) => (retract ?f) (bind ?*sum* (+ ?*sum* ?v))
   (make-instance of box (n ?v)))
(defrule pause (declare (salience 5)) ?f <- (stop) => (retract ?f) (halt))
(defrule pair (object (is-a box) (n ?v)) (card ?v) => (println "again " ?v))
(defrule show (declare (salience -5)) ?f <- (show) => (retract ?f) (println ?*sum*))"""


@pytest.mark.parametrize("isolated", [False, True])
def test_a_session_prints_what_one_environment_prints(isolated, write, capfd):
    plain, rng = clips.Environment(), Random(0)
    plain.load(write("r.clp", TALLY))
    plain.reset()
    bridge, printed = Bridge("r.clp", isolated=isolated, log="l.jsonl"), ""
    with bridge, bridge.session() as session:
        for step in range(30):
            facts = rng.sample([("card", rng.randrange(4)), ("stop",), ("show",)], 2)
            for fact in facts:
                plain.eval(f"(progn (assert ({' '.join(map(str, fact))})) 0)")
            plain.run()
            bridge.decide([("card", 50)])  # It does not disturb the session.
            printed += (result := session.run(facts)).output
            if step == 20:
                session.close()
        assert result.explain().output == result.output
    assert printed == capfd.readouterr().out != ""
    assert "differs" not in run("explain", "l.jsonl", "--number", 60).stderr


def test_each_run_has_its_own_moves_and_an_error_loses_nothing(write):
    text = """(defrule fear (seen wolf) (candidate (move ?m&flee|hide)) => (prefer ?m 1))
    (defrule note (sight ?x) => (assert (seen ?x)))
    (defrule fail (bad) => (div 1 0))"""
    session = Bridge(write("r.clp", text), log="l.jsonl").session()
    assert session.run([("sight", "wolf")], ["flee", "wait"]).move == "flee"
    with pytest.raises(ExpertError, match="divide by zero"):
        session.run([("bad",)])
    result = session.run(moves=["wait", "flee"])
    assert (result.move, dict(result.chosen)) == ("flee", {"wait": 0, "flee": 1})
    assert result.explain().scorecard["fear"] == {"flee": 1}
    assert [each.rule for each in result.explain(why=("seen", "wolf")).why] == ["note"]
    run("case", "l.jsonl", "--number", 3)
    assert "1 passed" in run("test", "l.cases.yaml").stdout


@dataclass
class Orc:
    mood: str
    hp: int = 30


def test_objects_become_instances_and_come_back():
    text = """(defclass ORC (is-a USER) (slot hp) (slot mood))
    (defrule hit ?o <- (object (is-a ORC) (hp 30) (mood angry))
       => (send ?o put-hp 7) (choose flee))"""
    bridge = Bridge(text, results=[Orc])
    for _ in range(2):
        result = bridge.decide([Orc("angry"), Orc("calm")], moves=["flee", "stay"])
        assert (result.move, result.facts) == ("flee", {"orc": [Orc("angry", 7), Orc("calm")]})


def test_without_moves_an_explanation_speaks_of_conclusions():
    text = """(deffacts seen (lights off))
    (defrule battery (lights dim) => (assert (fix battery)))
    (defrule fuse (lights off) => (assert (fix fuse)))"""
    explained = Bridge(text, results=["fix"]).explain({}, why_not=("fix", "battery"))
    assert explained.summary == "Concludes (fix fuse), by fuse."
    (miss,) = explained.why_not.obstacles
    assert (miss.rule, miss.condition) == ("battery", "(lights dim)")


def test_rules_that_ask_on_after_the_input_has_ended_get_an_error():
    text = '(defrule ask => (while (neq (progn (print "Ready? ") (read)) y)))'
    with pytest.raises(ExpertError, match='input ended at the question "Ready'):
        Bridge(text, input=lambda: None).decide({})


def test_a_misspelt_leave_out_is_a_warning():
    (warning,) = Bridge("(defrule aggressive =>)", leave_out=["agressive"]).warnings
    assert warning.hint == "did you mean aggressive?"


def test_replaying_a_run_that_opened_a_file_invents_no_error(write):
    text = '(defrule note => (open "d.txt" diary "w") (printout diary "hello") (close diary))'
    Bridge(text, trust=True, log="l.jsonl").decide({})
    assert run("explain", "l.jsonl", "--trust").stderr == ""
