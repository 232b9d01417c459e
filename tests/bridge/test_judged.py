"""Every sentence about generated programs is true, as plain clipspy shows."""

from collections import Counter
from random import Random

import pytest
from generated import MOVES, Generator, ReasoningGenerator, random_facts
from judge import Judge
from watched import Watched, read

import expert
from expert.cli.printing.explanations import as_json
from expert.errors import LimitError

LIMITS = expert.Limits(firings=150)


def document(result):
    return as_json(result._explanation)


def judged(text, questions, turns=((),)):
    """The judge's findings, or None if the program does not end."""
    try:
        with expert.Bridge(text, limits=LIMITS) as bridge, bridge.session() as session:
            results = [session.run(facts, moves=MOVES) for facts in turns[:-1]]
            last = (session.run if results else bridge.decide)(turns[-1], moves=MOVES)
            documents = [document(last.explain(question)) for question in (None, *questions)]
            counts = [len(each.explain().fired) for each in (*results, last)]
    except LimitError:
        return None
    facts = [[f"({' '.join(map(str, fact))})" for fact in each] for each in turns]
    firings = [count - before for count, before in zip(counts, [0, *counts])]
    judge = Judge(Watched(text, list(zip(facts, firings))))
    for index, each in enumerate(documents):
        judge.explanation(each | ({"not_fired": [], "too_early": []} if index else {}))
    return judge


def with_facts(text, facts):
    return f"{text}\n(deffacts MAIN::given {' '.join(facts)})"


def reasoning(seed):
    generator = ReasoningGenerator(seed)
    return judged(with_facts(generator.text, generator.facts()), [*generator.questions(), 1, 2])


def in_a_session(seed):
    generator, rng = ReasoningGenerator(seed), Random(seed)
    turns = [[(rng.choice("abc"), rng.choice([0, 2, 3])) for _ in range(3)] for _ in range(3)]
    turns = [list(dict.fromkeys(facts)) for facts in turns]
    return judged(with_facts(generator.text, generator.facts()[5:]), generator.questions(), turns)


def with_side_effects(seed):
    text = Generator(seed, like_plain_clips=True).text()
    _, facts = random_facts(Random(seed))
    return judged(with_facts(text, facts), ["(a 3)", "(t (k 3))", 0, 3])


@pytest.mark.parametrize("kind", [reasoning, in_a_session, with_side_effects])
@pytest.mark.parametrize(
    "seeds", [range(12), pytest.param(range(12, 150), marks=pytest.mark.slow)], ids=["few", "many"]
)
def test_no_sentence_is_false_and_few_reasons_are_unknown(kind, seeds):
    checked = Counter()
    for seed in seeds:
        if judge := kind(seed):
            assert not judge.false, seed
            checked += judge.checked
    assert checked.total() > 10 * len(seeds)
    assert checked["unknown"] <= checked.total() / 500


@pytest.mark.slow
def test_no_rule_makes_a_fact_that_it_could_not_have_made():
    """With other facts to start from, only a rule that was named is the first to make it."""
    made = 0
    for generator in map(ReasoningGenerator, range(15)):
        with expert.Bridge(generator.text, limits=LIMITS) as bridge:
            answers = [bridge.explain([], MOVES, why=q).why_not for q in generator.questions()]
        texts = [with_facts(generator.text, generator.facts()) for _ in range(5)]
        for watched in (Watched(text, [((), 40)]) for text in texts):
            for answer in (each for each in answers if each.verdict.startswith("It was never")):
                named = {each.rule for each in answer.obstacles if not each.needed_for}
                for event in watched.ever_matching(read(answer.pattern)[0])[:1]:
                    made += bool(event.firing)
                    assert not event.firing or watched.firings[event.firing - 1].rule in named
    assert made > 20


FLAWED = """(defglobal ?*g* = 0) (deffacts s (road a b) (start) (n 1))
(defrule go ?s <- (start) => (retract ?s) (assert (n 2)))
(defrule ring (road ?t ?t) =>) (defrule late (start) (n 2) =>)
(defrule rich (test (> ?*g* 0)) =>) (defrule free (n ?x) (not (n 1)) =>)"""


@pytest.mark.parametrize(
    ("rule", "change"),
    [
        ("ring", {"reason": "(road a b) came when the earlier conditions no longer held"}),
        ("ring", {"reason": "nothing matches (road ?t ?t): there is no road fact"}),
        ("ring", {"nearest": ["(road b c)"]}),
        ("ring", {"reason": "it matched, but go retracted (start) first"}),
        ("ring", {"reason": "its module MAIN never had the focus"}),
        ("late", {"reason": "nothing matches (n 2)"}),
        ("late", {"reason": "go retracted (start) before (n 1) existed"}),
        ("rich", {"bindings": {"?*g*": -1}}),
        ("free", {"reason": "(not (n 1)) fails: go asserted (n 2)"}),
        ("free", {"bindings": {"?x": 3}}),
        ("free", {"reason": "it had other plans"}),
    ],
)
def test_the_judge_finds_a_false_sentence(rule, change):
    told = document(expert.Bridge(FLAWED).explain([]))
    (miss,) = (each for each in told["not_fired"] if each["rule"] == rule)
    for said, is_false in ((miss, False), (miss | change, True)):
        judge = Judge(Watched(FLAWED, [((), 1)]))
        judge.explanation(told | {"not_fired": [said]})
        assert bool(judge.false) == is_false
