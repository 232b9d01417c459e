"""Mistakes that CLIPS accepts without a word. Plain CLIPS confirms what each warning claims."""

import clips
import pytest

from expert.language.load_program import check
from expert.language.syntax.tree import Source


def warnings(text):
    return check([Source("r.clp", text)])[1]


def after_reset(text):
    environment = clips.Environment()
    for construct in (
        text.replace("(def", "\0(def").replace("\0(default", "(default").split("\0")[1:]
    ):
        environment.build(construct)
    environment.reset()
    return environment


PURSE = """(deftemplate purse (slot gold) (slot rate) (multislot log))
    (deffacts start (purse (gold 8) (rate 2)) (loot 5) (total 8))"""
LOOT = "?l <- (loot ?n) ?p <- (purse (gold ?g) (rate ?r) (log $?log))"
TOTAL = "?l <- (loot ?n) ?t <- (total ?g)"


@pytest.mark.parametrize(
    ("conditions", "actions", "ending"),
    [
        (LOOT, "(modify ?p (gold (+ ?g ?n)))", "without end unless ?n is 0"),
        (LOOT, "(modify ?p (gold (- ?g (* ?n ?r))))", "without end unless (* ?n ?r) is 0"),
        (LOOT, "(modify ?p (log ?log ?n))", "without end"),
        (LOOT, "(modify ?p (gold (+ ?n ?g)) (rate (+ ?r 1)))", "without end"),
        (TOTAL, "(retract ?t) (assert (total (+ ?g ?n)))", "without end"),
        (TOTAL, "(retract ?t) (assert (total (+ ?g 1)))", "without end"),
        (LOOT, "(modify ?p (gold (+ ?g ?n))) (retract ?l)", None),
        (LOOT, "(modify ?p (gold (- ?g ?r)) (rate 0))", None),
        (LOOT, "(modify ?p (gold (- ?g (div ?g 2))))", None),
        (LOOT, "(modify ?p (gold (- 16 ?g)))", None),
        (LOOT, "(bind ?n (div 9 ?g)) (modify ?p (gold (+ ?g ?n)))", None),
        (f"{LOOT} (test (< ?g 50))", "(modify ?p (gold (+ ?g ?n)))", None),
        (f"{LOOT} (not (done ?n))", "(modify ?p (gold (+ ?g ?n))) (assert (done ?n))", None),
        (TOTAL, "(retract ?t ?l) (assert (total (+ ?g ?n)))", None),
        (TOTAL, "(retract ?t) (if (< ?g 50) then (assert (total (+ ?g ?n))))", None),
        ("?t <- (total ?g&:(< ?g 50))", "(retract ?t) (assert (total (+ ?g 1)))", None),
        ("(logical ?t <- (total ?g))", "(retract ?t) (assert (total (+ ?g 1)))", None),
    ],
)
def test_a_sum_that_counts_the_same_fact_for_ever(conditions, actions, ending):
    text = f"{PURSE} (defrule r {conditions} => {actions})"
    found = warnings(text)
    assert [each.code for each in found] == ["modify-loop"] * bool(ending)
    assert all(each.message.endswith(ending) for each in found)
    assert (after_reset(text).run(500) == 500) == bool(ending)


def test_a_walk_along_fact_addresses_ends():
    text = """(deftemplate node (slot parent)) (deftemplate path (slot at) (multislot steps))
        (deffacts start (node (parent none)))
        (defrule begin (declare (salience 1)) ?n <- (node) => (assert (path (at ?n))))
        (defrule back ?n <- (node (parent ?up)) ?p <- (path (at ?n) (steps $?all))
            => (modify ?p (at ?up) (steps x ?all)))"""
    assert not warnings(text)
    assert after_reset(text).run(500) == 2


def test_the_sum_does_end_if_the_step_is_0():
    text = f"{PURSE} (defrule r {LOOT} => (modify ?p (gold (+ ?g ?n))))"
    assert after_reset(text.replace("(loot 5)", "(loot 0)")).run(500) == 1


@pytest.mark.parametrize(
    ("facts", "kept"),
    [
        (["(seen wolf)", "(seen owl)", "(seen wolf)", "(seen wolf)"], 2),
        (["(coin (worth 1) (side up))", "(coin (side up) (worth +1))"], 1),
        (["(card (id a) (rank 1))", "(card (id a) (rank 1))"], 1),
        (["(card (rank 1))", "(card (rank 1))"], 2),
        (["(seen 1)", "(seen 1.0)", "(seen a)", '(seen "a")', "(seen [a])"], 5),
        (["(seen (gensym))", "(seen (gensym))"], 2),
        (["(seen a b)", "(seen b a)", "(heard a b)"], 3),
    ],
)
@pytest.mark.parametrize("within", ["(deffacts start {})", "(defrule start => (assert {}))"])
def test_equal_facts_of_which_clips_keeps_one(facts, kept, within):
    text = f"""(deftemplate coin (slot worth) (slot side))
        (deftemplate card (slot id (default-dynamic (gensym*))) (slot rank))
        {within.format(" ".join(facts))}"""
    assert [each.code for each in warnings(text)] == ["duplicate-fact"] * (kept < len(facts))
    environment = after_reset(text)
    environment.run()
    assert len(list(environment.facts())) == kept


def test_equal_facts_are_no_mistake_where_the_program_allows_them():
    text = "(defglobal ?*was* = (set-fact-duplication TRUE)) (deffacts start (seen a) (seen a))"
    assert not warnings(text)
    assert len(list(after_reset(text).facts())) == 2


GO = """(defrule go ?c <- (crane at bay ?here holding ?n) (bay ?b&~?here) (not (been ?b))
    => (retract ?c) (assert (crane at bay ?b holding ?n) (been ?b)))"""
LIFT = """(defrule lift ?c <- (crane at bay ?b holding 0)
    => (retract ?c) (assert (crane at bay ?b holding 1)))"""
PARK = "(defrule park (crane at ?b holding ?n) => (assert (crane at bay ?b holding ?n)))"


@pytest.mark.parametrize(
    ("crane", "rules", "hint"),
    [
        ("at 0 holding 0", GO, "(crane at 0 holding 0) at line 1 lacks the word bay"),
        ("at 0 holding 0", GO + LIFT, "lacks the word bay"),
        ("at bay 0 holding 0 crates", GO + LIFT, "the pattern has 5 fields"),
        ("at bay 0 holding 0", GO + LIFT, None),
        ("at 0 holding 0", GO + LIFT + PARK, None),
        ("(create$ at bay) 0 holding 0", GO, None),
    ],
)
def test_rules_that_wait_for_a_shape_which_only_they_assert(crane, rules, hint):
    text = f"(deffacts yard (crane {crane}) (bay 2))\n{rules}"
    found = warnings(text)
    assert [each.code for each in found] == ["field-count"] * bool(hint)
    assert all(hint in each.hint for each in found)
    assert (after_reset(text).run() == 0) == bool(hint)


def test_a_first_fact_may_come_from_another_file():
    assert not warnings(f"(deffacts yard (bay 2)) {GO} {LIFT}")
