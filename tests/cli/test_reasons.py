"""`run --why-not` follows a missing fact back to its cause, in one screen."""

import pytest
from support import run

import expert

TAKE = """(deftemplate item (slot id) (slot place))
(deffacts s (item (id key) (place floor)) (item (id anvil) (place floor)) {})
(defrule take ?o <- (order {}) ?i <- (item {} (place floor))
  => (retract ?o) (modify ?i (place bag)))"""
LAMPS = """(defclass LAMP (is-a USER) (slot lit (default no)))
(defclass DOOR (is-a USER) (slot lit))
(definstances room (desk of LAMP))
(defmessage-handler LAMP light () (bind ?self:lit yes))
(defrule build (wood) => (make-instance of DOOR (lit yes)))
(defrule switch-on (dark) ?l <- (object (is-a LAMP) (lit no)) => {})"""
CLOCK = """(deftemplate clock (slot tick)) (deffacts s (clock (tick 0)))
(defrule advance ?c <- (clock (tick ?t&:(< ?t 8))) => (modify ?c (tick (+ ?t 1))))
(defrule ring (clock (tick 8)) => (assert (bell)))
(defrule late (clock (tick 9)) => (assert (alarm)))"""
CASES = {
    "another object": (
        TAKE.format("(order key)", "?id", "(id ?id)"),
        "(item (id anvil) (place bag))",
        ["take  r.clp:3  nothing matches (order ?id), where ?id = anvil", "nearest: (order key)"],
    ),
    "another object took its turn": (
        TAKE.format("(order any)", "any", "(id ?id)"),
        "(item (id key) (place bag))",
        ["it matched, but it fired first with ?id = anvil, and retracted (order any)"],
    ),
    "an object that no variable names": (
        TAKE.format("(order any)", "any", ""),
        "(item (id hat) (place bag))",
        ["nothing matches (item (place floor)), where ?i:id = hat"],
    ),
    "another answer": (
        """(defrule ask (not (fuel ?)) => (print "Any fuel? ") (assert (fuel (read))))
        (defrule has-fuel (fuel yes) => (assert (advice garage)))""",
        "(advice garage)",
        ["ask  r.clp:1  it fired, and asserted (fuel no): the answer was no"],
    ),
    "another value, followed back": (
        """(deffacts s (guests 3)) (defrule count (guests ?n) => (assert (heads (+ ?n 1))))
        (defrule cook (heads ?n) => (assert (plates (* 2 ?n))))""",
        "(plates 6)",
        ["it fired, and asserted (plates 8)", "What led to that\n  count", "(guests 3)  given"],
    ),
    "a global": (
        """(defglobal ?*gold* = 0) (defrule count (coin ?v) => (bind ?*gold* (+ ?*gold* ?v)))
        (defrule buy (test (>= ?*gold* 10)) => (assert (owns sword)))""",
        "(owns sword)",
        ["is false, where ?*gold* = 0", "there is no coin fact\n        buy reads ?*gold*"],
    ),
    "a function's result": (
        """(deffunction worth (?n) (* 3 ?n)) (deffacts s (coins 2))
        (defrule buy (coins ?n) (test (> (worth ?n) 9)) => (assert (owns sword)))""",
        "(owns sword)",
        ["is false, where ?n = 2, (worth ?n) = 6"],
    ),
    "a loop that stopped": (
        CLOCK,
        "(alarm)",
        [
            "nearest: (clock (tick 8))",
            "it fired 8 times, and stopped at (clock (tick 8)), because nothing matches "
            "(clock (tick ?t&:(< ?t 8)))",
        ],
    ),
    "the version that came nearest": (
        CLOCK.replace("(tick 9)", "(tick -1)"),
        "(alarm)",
        ["nearest: (clock (tick 0))"],
    ),
    "a variable twice": (
        "(deffacts s (road a b) (road b c)) (defrule r (road ?t ?t) => (assert (ring ?t)))",
        "(ring ?)",
        ["r.clp:1  nothing matches (road ?t ?t)\n"],
    ),
    "a variable twice, at another time": (
        """(deffacts s (start)) (defrule go ?s <- (start) => (retract ?s) (assert (road a b)))
        (defrule r (start) (road ?t ?t) => (assert (ring ?t)))""",
        "(ring ?)",
        ["r.clp:2  nothing matches (road ?t ?t)\n"],
    ),
    "a call that holds, at another time": (
        """(deffacts s (start 2)) (defrule go ?s <- (start ?) => (retract ?s) (assert (n 1) (n 3)))
        (defrule r (start ?low) (n ?n&:(> ?n ?low)) => (assert (big)))""",
        "(big)",
        ["go retracted (start 2) before (n 3) existed"],
    ),
    **{
        f"an instance, by {action}": (
            LAMPS.format(action),
            "(object (is-a LAMP) (lit yes))",
            ["though switch-on could have done so", "there is no dark fact"],
        )
        for action in (
            "(modify-instance ?l (lit yes))",
            "(send ?l put-lit yes)",
            "(send ?l light)",
            "(make-instance of LAMP (lit yes))",
        )
    },
    "no way to such an instance": (
        LAMPS.format("(send ?l put-lit dim)"),
        "(object (is-a LAMP) (lit yes))",
        ["no rule could have done so"],
    ),
    "a multifield shifts the fields": (
        "(defrule r (words $?w) => (assert (said ?w end)))",
        "(said a b end)",
        ["though r could have done so"],
    ),
    "a retraction": (
        """(deffacts s (season winter) (forecast ice))
        (defrule list-routes (season ?) => (assert (route pass)))
        (defrule risky (forecast ice) => (assert (closed pass)))
        (defrule drop (closed ?r) ?f <- (route ?r) => (retract ?f))""",
        "(route pass)",
        ["but drop retracted it", "(closed pass)  from firing 1", "risky", "(forecast ice)  given"],
    ),
    "lost support": (
        """(deffacts s (sun)) (defrule shine (logical (sun)) => (assert (warm)))
        (defrule dusk (warm) ?s <- (sun) => (retract ?s))""",
        "(warm)",
        ["shine asserted (warm), but dusk took away its support"],
    ),
    "a module without the focus": (
        """(defmodule MAIN (export ?ALL)) (defrule begin (ready) => (focus WORK))
        (defmodule WORK (import MAIN ?ALL)) (defrule work => (assert (done)))""",
        "(done)",
        [
            "its module WORK never had the focus",
            "there is no ready fact",
            "needs the focus on WORK",
        ],
    ),
    "a match while another module had the focus": (
        """(defmodule MAIN (export ?ALL)) (deffacts s (job))
        (defrule clean ?j <- (job) => (retract ?j) (focus WORK))
        (defmodule WORK (import MAIN ?ALL)) (defrule work (job) => (assert (done)))""",
        "(done)",
        ["it matched, but clean retracted (job) first"],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_answer_has_the_cause(write, name):
    text, question, said = CASES[name]
    printed = run("run", write("r.clp", text), "--why-not", question, stdin="no\n").stdout
    assert [each for each in said if each not in printed] == [], printed


def test_a_long_answer_is_cut_and_names_each_rule_once(write):
    pairs = (
        f"""(defrule plan-{n} (have part-{n}) => (assert (goal done)))
        (defrule get-{n} (shop {n}) => (assert (have (sym-cat part- {n}))))"""
        for n in range(30)
    )
    words = ("run", write("r.clp", "\n".join(pairs)), "--why-not", "(goal done)")
    short, whole = (run(*words, *more).stdout.splitlines() for more in ((), ["--all"]))
    assert 20 < len(short) <= 30 and short[-1].endswith("--all says why")
    rules = [line.split()[0] for line in whole if " r.clp:" in line]
    assert len(rules) == len(set(rules)) == 60 and rules[:2] == ["plan-0", "get-0"]


def test_a_loop_is_folded(write):
    words = ("run", write("r.clp", CLOCK), "--why", "(bell)")
    short, whole = (run(*words, *more).stdout for more in ((), ["--all"]))
    assert "it fired 8 times in this chain" in short and short.count("=> modify") == 2
    assert whole.count("=> modify") == 8 and whole.count("  advance  ") == 1


def test_a_conclusion_from_an_earlier_run_says_so():
    rules = """(defrule calm (not (enemy ?)) => (assert (mood calm)))
    (defrule nap (mood calm) (candidate (move nap)) => (choose nap))
    (defrule fight (enemy ?) (not (mood calm)) => (choose fight))"""
    with expert.Bridge(rules).session() as session:
        session.run([])
        result = session.run([("enemy", "orc")], moves=["nap", "fight"])
        text = str(result.explain(why_not="fight"))
        verdict = result.explain(why="(mood calm)").why_not.verdict
    with expert.Bridge(rules.partition("\n")[0]).session() as session:
        session.run([])
        assert session.run([]).explain().summary == "Concludes (mood calm), by calm in run 1."
    left = "(mood calm) is left from run 1, where calm asserted it; that rule's (not (enemy ?)) no"
    assert left in text and verdict.startswith(left)
    assert "it fired in run 1, but now (not (enemy ?)) fails: (enemy orc) was given" in text


def test_a_fact_of_the_game_that_no_rule_reads_was_given():
    answer = expert.load_agent("tictactoe").explain("x........", "(square (type 1))").why_not
    assert answer.holds and answer.verdict.endswith("was given.")
