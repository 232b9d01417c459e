"""The reason why a rule did not fire is the real one."""

import pickle

import pytest
from support import DATA, EXAMPLES, run, run_json

import expert
from expert.engine.rulebase import RuleBase
from expert.explain.screen import explanation_on_screen

SAMPLES = DATA / "explain"


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("file-order", ["salience 0, so the newer fact (c), not the file's order, put second-one"]),
        ("module-never-focused", ["its module WORK never had the focus"]),
        ("module-not-imported", ["WORK does not import job", "focus WORK"]),
        ("object-pattern", ["nearest: [b] of BAG (items key coin)", "modify [b] of BAG"]),
        ("retracted-first", ["next retracted (phase one) before (ready) existed"]),
        ("same-look-other-type", ['"red" is a string, but red is a symbol', "2.0 is a float"]),
        ("stale-global", ["ran before unlock set ?*open*", "set ?*open* to TRUE"]),
    ],
)
def test_the_terminal_json_and_text_give_the_real_reason(name, said):
    words = ("explain", "tictactoe", "start", "--agent", SAMPLES / f"{name}.clp")
    text = str(expert.Bridge(SAMPLES / f"{name}.clp").explain({}))
    for printed in (text, run(*words).stdout):
        assert all(each in printed for each in said) and "no effect" not in printed
    misses = run_json(*words)["not_fired"]
    assert any(
        said[0].removeprefix("nearest: ") in (m["reason"] + "".join(m["nearest"])) for m in misses
    )


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (
            "(deffacts d (a)) (defrule x ?a <- (a) => (retract ?a) (assert (b)))"
            "(defrule r (a) (b) =>)",
            "x retracted (a) before (b) existed",
        ),
        (
            "(deftemplate t (slot s)) (deffacts d (t (s 1)))"
            "(defrule x ?t <- (t (s 1)) => (modify ?t (s 2)) (assert (b)))"
            "(defrule r (b) (t (s 1)) =>)",
            "x changed (t (s 1)) before (b) existed",
        ),
        (
            "(deffacts d (a) (n 1)) (defrule x (declare (salience 1)) (a) => (assert (n 2)))"
            "(defrule r (a) (test (any-factp ((?f n)) (eq ?f:implied (create$ 2)))) =>)",
            "ran before x asserted (n 2), and CLIPS does not run it again",
        ),
        (
            "(defglobal ?*g* = 0) (deffacts d (n 1)) (defrule x => (bind ?*g* -1))"
            "(defrule r (n ?n&:(< ?n ?*g*)) =>)",
            "nothing matches (n ?n&:(< ?n ?*g*))",
        ),
        (
            '(deffacts d (n "1")) (defrule r (n ?n) (test (eq ?n 1)) =>)',
            '"1" is a string, but 1 is an integer',
        ),
        (
            "(deffacts d (a 1) (b 1.0)) (defrule r (a ?n) (b ?n) =>)",
            "1.0 is a float, but 1 is an integer",
        ),
        (
            "(deffacts d (a) (b)) (defrule r (a) =>) (defrule x (b) => (halt))",
            "x halted the run first; both have salience 0, so the newer fact (b)",
        ),
        (
            "(deffacts d (a)) (defrule x ?a <- (a) => (retract ?a)) (defrule r (a) =>)",
            "x retracted (a) first; both have salience 0, so CLIPS's conflict strategy",
        ),
        ("(defclass C (is-a USER)) (defrule r (object (is-a C)) =>)", "there is no instance"),
    ],
    ids=range(9),
)
def test_other_reasons_of_the_same_kinds(text, reason):
    (miss,) = expert.Bridge(text).explain({}).not_fired
    assert miss.rule == "r" and reason in miss.reason


def test_a_rule_that_would_choose_through_a_function_is_listed():
    agent = expert.load_agent("tictactoe", SAMPLES / "verb-in-function.clp")
    (corner,) = agent.explain("start", "0,0").why_not.would_choose
    assert corner.rule == "corner" and "(type 1)" in corner.condition
    assert [miss.rule for miss in agent.explain("start", "0,1").why_not.would_choose] == ["corner"]


def test_a_mapped_rule_that_would_answer_is_listed():
    agent = expert.load_agent("connect4", EXAMPLES / "course" / "course.yaml")
    assert "tres-en-columna" in [m.rule for m in agent.explain("12121", "5").why_not.would_choose]


def test_calling_the_host_is_an_effect():
    bridge = expert.Bridge("(defrule r => (beep 2))", functions={"beep": lambda times: None})
    assert bridge.explain([]).fired[0].effects == ("call (beep 2)",)


def test_the_short_answer_is_the_chain_from_the_deciding_rule_back():
    words = ("explain", "connect4", "4455")
    assert len(run(*words).stdout.splitlines()) < 40 < len(run(*words, "--all").stdout.splitlines())
    found = run_json("explain", "tictactoe", "xx..o....")
    rules = [found["fired"][number - 1]["rule"] for number in found["chain"]]
    assert rules[:2] == ["block", "find-win"] and len(rules) < 5


def test_facts_lists_the_facts_and_their_makers():
    words = ("explain", "tictactoe", "xx..o....", "--facts")
    assert "(win (side them) (square 0,2))  from find-win" in run(*words).stdout
    assert {"relation": "win", "rule": "find-win"}.items() <= next(
        fact for fact in run_json(*words)["facts"] if fact["relation"] == "win"
    ).items()


@pytest.mark.parametrize(
    "condition",
    [
        "(forall (needs ?a ?w) (have ?w))",
        "(not (and (needs ?a ?w) (not (have ?w))))",
    ],
)
def test_a_requirement_names_the_fact_for_which_it_fails(condition):
    text = f"""(defrule can-do (todo ?a) {condition} => (choose ?a))
    (defrule dig (declare (salience 5)) => (assert (have ore)))"""
    needs = [("needs", "forge", what) for what in ("ore", "coal", "anvil")]
    facts = [("todo", "forge"), ("needs", "cook", "egg"), *needs, ("have", "anvil")]
    explained = expert.Bridge(text).explain(facts, ["forge", "wait"], why_not="forge")
    for miss in (*explained.not_fired, *explained.why_not.would_choose):
        assert miss.reason.endswith("fails for (needs forge coal): there is no (have coal)")
        assert miss.nearest == ("(needs forge coal)",)


@pytest.mark.parametrize(
    ("cards", "reason"), [((9, 5), "ran before count set"), ((1, 2), "is false")]
)
def test_a_stale_test_is_named_even_if_its_trigger_is_retracted(cards, reason):
    text = """(defglobal ?*points* = 0)
    (defrule count (card ?v) => (bind ?*points* (+ ?*points* ?v)))
    (defrule open ?t <- (my-turn) (test (>= ?*points* 12)) => (retract ?t) (choose one))
    (defrule pass (declare (salience -10)) ?t <- (my-turn) => (retract ?t) (choose pass))"""
    facts = [*(("card", each) for each in cards), ("my-turn",)]
    (miss,) = expert.Bridge(text).explain(facts, ["one", "pass"]).not_fired
    assert reason in miss.reason


GATE = """(deffacts visitor (carries key))
(defrule has-pass (carries key) => (assert (pass)))
(defrule let-in (pass) => (assert (gate open)))
(deffacts night (guard awake))
(defrule keep-out {} (guard awake) (not (gate open)) => (assert {}))"""


def test_a_default_that_fires_too_early_is_named_by_check_and_by_explain():
    bridge = expert.Bridge(GATE.format("", "(gate shut)"))
    assert [(each.code, each.rule) for each in bridge.warnings] == [("too-early", "keep-out")]
    assert "it fired on (not (gate open)), and let-in then asserted" in str(bridge.explain({}))


@pytest.mark.parametrize(
    ("salience", "fact"),
    [("(declare (salience -1))", "(gate shut)"), ("", "(gate open)"), ("", "(pass)")],
)
def test_a_default_that_waits_or_leads_to_the_fact_is_not_too_early(salience, fact):
    bridge = expert.Bridge(GATE.format(salience, fact))
    assert "too-early" not in [each.code for each in bridge.warnings]
    assert "too early" not in str(bridge.explain({}))


def test_only_the_rules_that_are_shown_are_probed(monkeypatch):
    probed = []
    probe = RuleBase.probe
    monkeypatch.setattr(RuleBase, "probe", lambda *given: probed.extend(given[2]) or probe(*given))
    text = " ".join(f"(defrule r{n} (wish {n}) =>)" for n in range(20))
    explanation = expert.Bridge(text).explain([])._explanation
    assert len(explanation.not_fired) == 20 and not probed
    explanation_on_screen(explanation, 30)
    assert len(probed) == 4
    assert all(miss.reason for miss in explanation.not_fired) and len(probed) == 20


@pytest.mark.parametrize("isolated", [False, True])
def test_the_reasons_can_be_read_after_the_bridge_is_closed_and_in_a_copy(isolated):
    with expert.Bridge("(defrule r (wish) =>)", isolated=isolated) as bridge:
        first, second = bridge.explain([]), bridge.explain([])
        rules = bridge._rules.current.rule_base
    copy = pickle.loads(pickle.dumps(second.not_fired))
    assert first.not_fired[0].reason == "nothing matches (wish): there is no wish fact"
    assert copy == first.not_fired == tuple(copy) and not rules.is_open
