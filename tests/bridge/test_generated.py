"""Properties that must hold for any rule base, tried on seeded random ones."""

from random import Random

import pytest
from generated import MOVES, Generator, plain_clips, random_facts

import expert
from expert.errors import LimitError
from expert.language.options import DEFAULT_OPTIONS
from expert.log.reader import DecisionLog

MOST_FIRINGS = 301
SEEDS = [range(first, first + 25) for first in range(0, 100, 25)]


def bridge_for(text, **options):
    limits = expert.Limits(firings=MOST_FIRINGS - 1)
    return expert.Bridge(text, results=["a", "b", "c", "t"], limits=limits, **options)


def attempt(method, *arguments, **options):
    try:
        return method(*arguments, **options)
    except LimitError as error:
        return str(error)


def fields_of(result):
    if isinstance(result, str):
        return result
    return {name: getattr(result, name) for name in expert.Result.__struct_fields__}


@pytest.mark.parametrize("seeds", SEEDS)
def test_we_decide_as_plain_clipspy_does(seeds, tmp_path):
    compared = 0
    for seed in seeds:
        text, rng = Generator(seed, like_plain_clips=True).text(), Random(seed)
        bridge = bridge_for(text, log=tmp_path / f"{seed}.jsonl")
        for facts, written in (random_facts(rng) for _ in range(4)):
            expected = plain_clips(text, written, tmp_path / "plain.clp", MOST_FIRINGS)
            if expected is None:
                assert "firings=" in attempt(bridge.decide, facts, MOVES), seed
                continue
            output, chosen, final_facts = expected
            result = bridge.decide(facts, MOVES)
            assert (result.output, dict(result.chosen)) == (output, chosen), seed
            with DecisionLog(tmp_path / f"{seed}.jsonl", DEFAULT_OPTIONS) as log:
                logged = log.decision(len(log))
                (trace,) = log.record(logged).traces
            records = [r for name, own in trace.history.items() for r in own if name in "abcdt"]
            standing = [str(record.fact) for record in records if not record.ended_by]
            assert sorted(standing) == sorted(final_facts), seed
            compared += bool(output)
    assert compared > len(seeds)


@pytest.mark.parametrize("seeds", SEEDS)
def test_the_explanation_is_the_record_of_the_decision(seeds):
    for seed in seeds:
        bridge, rng = bridge_for(Generator(seed, like_plain_clips=False).text()), Random(seed)
        for facts, _ in (random_facts(rng) for _ in range(4)):
            result = attempt(bridge.decide, facts, MOVES)
            explained = attempt(bridge.explain, facts, MOVES, why_not=rng.choice(MOVES))
            assert fields_of(explained) == fields_of(result), seed
            if isinstance(result, str):
                continue
            # Each generated rule prints its name and ?x.
            printed = [line for line in result.output.splitlines() if line[:4] in "main left righ"]
            fired = [f"{each.rule} {each.bindings['?x']}" for each in explained.fired]
            assert fired == list(filter(None, printed)), seed
            misses = (*explained.not_fired, *explained.why_not.would_choose)
            assert not any("unknown" in miss.reason for miss in misses), seed


@pytest.mark.parametrize("seeds", SEEDS)
def test_the_order_of_earlier_decisions_makes_no_difference(seeds):
    for seed in seeds:
        text, rng = Generator(seed, like_plain_clips=False).text(), Random(seed)
        inputs = [random_facts(rng)[0] for _ in range(6)]
        one, other = bridge_for(text), bridge_for(text)
        forward = [fields_of(attempt(one.decide, facts, MOVES)) for facts in inputs]
        backward = [fields_of(attempt(other.decide, facts, MOVES)) for facts in inputs[::-1]]
        assert forward == backward[::-1], seed
