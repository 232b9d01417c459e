"""`; margin:` and `; temperature:` under a bridge, in its sessions, its logs and its cases."""

import json
import math
import pickle
from collections import Counter
from pathlib import Path
from random import Random

import pytest
from support import run, run_json

from expert import Bridge

WEIGH = '(defrule weigh "Worth counts." (worth ?move ?amount) => (prefer ?move ?amount))\n'
VERDICTS = """
(defrule ban (declare (salience 1)) (banned ?move) => (avoid ?move))
(defrule want (wanted ?move) => (choose ?move))
"""
WORTH = {"a": 3, "b": 1, "c": 0, "d": -2}


def facts_of(worth):
    return [("worth", move, amount) for move, amount in worth.items()]


def softmax(worth, temperature):
    top = max(worth.values())
    weights = {move: math.exp((amount - top) / temperature) for move, amount in worth.items()}
    return {move: weight / sum(weights.values()) for move, weight in weights.items()}


def assert_follows(counts, chances):
    """Each count lies within four standard deviations."""
    draws = counts.total()
    assert counts.keys() <= chances.keys()
    for move, chance in chances.items():
        assert abs(counts[move] - draws * chance) <= 4 * math.sqrt(draws * chance * (1 - chance))


@pytest.mark.parametrize(
    ("scale", "shift"), [(1, 0), (1e-12, 0), (1e12, 0), (1, 10**15), (1, -(10**18)), (0.5, 1e6)]
)
def test_moves_are_drawn_in_proportion_to_the_exponential(scale, shift):
    facts = facts_of({move: amount * scale + shift for move, amount in WORTH.items()})
    with Bridge(WEIGH, values={"temperature": 2 * scale}) as bridge:
        counts = Counter(bridge.decide(facts, list(WORTH), seed=n).move for n in range(2000))
        chances = bridge.explain(facts, list(WORTH)).chances
    assert_follows(counts, softmax(WORTH, 2))
    assert dict(chances) == pytest.approx(softmax(WORTH, 2))


@pytest.mark.parametrize("temperature", [5e-324, 1e-9, 1, 9e14])
def test_a_hopeless_move_is_never_among_the_best(temperature):
    worth = {"a": 1e308, "b": -1e308, "c": 1e308, "d": 0}
    with Bridge(WEIGH, values={"temperature": temperature}) as bridge:
        result = bridge.explain(facts_of(worth), list(worth))
    assert dict(result.chances) == {"a": 0.5, "c": 0.5}


def test_the_kept_moves_agree_with_the_manual():
    rng = Random(0)
    for margin, temperature in [(2, 0), (0, 1), (1000, 0), (3, 5)]:
        values = {"margin": margin, "temperature": temperature}
        with Bridge(WEIGH + VERDICTS, values=values) as bridge:
            for _ in range(100):
                worth = {move: rng.randrange(-4, 5) for move in "abcde"}
                banned, wanted = (rng.sample("abcde", rng.choice([0, 0, 2, 5])) for _ in "12")
                facts = [*facts_of(worth), *(("banned", m) for m in banned)]
                facts += (("wanted", m) for m in wanted)
                left = [m for m in worth if m not in banned] or list(worth)
                left = [m for m in left if m in wanted and m not in banned] or left
                if len(banned) == 5 and wanted:
                    left = [m for m in left if m in wanted]
                top = max(worth[m] for m in left)
                kept = tuple(m for m in left if top - worth[m] <= (margin or 99))
                result = bridge.explain(facts, list(worth))
                assert result.best == kept and result.move in kept
                is_top = worth[result.move] == top
                claims_top = "It has the highest" in result.summary or "gave it" in result.summary
                assert is_top or not claims_top
                assert ("The highest priority is that of" in result.summary) == (not is_top)
                if temperature:
                    expected = softmax({m: worth[m] for m in kept}, temperature)
                    assert dict(result.chances) == pytest.approx(expected)


def test_a_margin_allows_for_the_rounding_of_floats():
    with Bridge(f"; margin: 0.1\n{WEIGH}") as bridge:
        assert set(bridge.decide(facts_of({"a": 0.8, "b": 0.7, "c": 0.69})).best) == {"a", "b"}


def test_the_first_move_within_the_margin_is_played_unless_there_is_a_temperature():
    rules = f"; ties: first\n; margin: 2\n{WEIGH}"
    with Bridge(rules) as first, Bridge(rules, values={"temperature": 9}) as warm:
        result = first.explain(facts_of(WORTH), ["c", "b", "a"], why_not="a")
        assert result.summary.startswith("Plays b, the first of 2 moves within the margin.")
        assert result.why_not.verdict.endswith("Both are within the margin, and b comes first.")
        moves = {warm.decide(facts_of(WORTH), ["c", "b", "a"], seed=n).move for n in range(30)}
        assert moves == {"a", "b"}


@pytest.mark.parametrize("directive", ["; temperature: 2", "; margin: 5"])
def test_only_a_bridge_without_a_seed_varies(directive):
    def moves(rules, **options):
        with Bridge(rules, **options) as bridge, bridge.session() as session:
            decided = [bridge.decide(facts_of(WORTH)).move for _ in range(80)]
            return decided, [session.run([("tick", n)]).move for n in range(80)]

    rules = f"{directive}\n(defrule tick (tick ?) => (prefer x 1) (prefer y 0)) {WEIGH}"
    decided, in_session = moves(rules)
    assert len(set(decided)) > 1 and set(in_session) == {"x", "y"}
    assert moves(rules)[1] != in_session
    assert moves(rules, seed=0) == moves(rules, seed=0)
    assert len(set(moves("(defrule tie => (prefer x 1) (prefer y 1))")[0])) == 1


def test_a_reload_and_a_copy_go_on_varying(write):
    write("bot.clp", WEIGH)
    with Bridge("bot.clp") as bridge:
        write("bot.clp", f"; temperature: 9\n{WEIGH}")
        bridge.reload()
        with pickle.loads(pickle.dumps(bridge)) as copy:
            assert len({copy.decide(facts_of(WORTH)).move for _ in range(60)}) > 1


@pytest.mark.parametrize("offers", [True, False])
def test_each_unit_has_a_draw_of_its_own(offers):
    rules = (
        "; temperature: 1\n(defrule act (unit ?u) => (prefer ?u go (+ ?u 1)) (prefer ?u stay ?u))"
    )
    units = range(1000)
    moves = [(unit, action) for unit in units for action in ("go", "stay")] if offers else None
    with Bridge(rules, seed=1) as bridge:
        result = bridge.decide([("unit", unit) for unit in units], moves, each=True)
        chances = result.explain(unit=7).chances
    assert sorted(unit for unit, _ in result.move) == list(units)
    expected = softmax({"go": 1, "stay": 0}, 1)
    assert_follows(Counter(action for _, action in result.move), expected)
    assert {action: chance for (_, action), chance in chances.items()} == pytest.approx(expected)


def test_a_log_replays_the_draw_and_a_case_judges_every_move(write):
    write("bot.clp", WEIGH)
    with Bridge("bot.clp", values={"temperature": 2, "margin": 3}, log="bot.jsonl") as bridge:
        results = [bridge.decide(facts_of(WORTH), list(WORTH)) for _ in range(40)]
        assert all(each.explain().move == each.move for each in results)
        assert all(each.explain().summary.startswith(f"Plays {each.move},") for each in results)
    assert run_json("explain", "bot.jsonl", "--agent", "bot.clp")["changes"] == []
    number, result = next((n, r) for n, r in enumerate(results, 1) if r.move != "a")
    replayed = run_json("explain", "bot.jsonl", "--number", str(number))
    assert replayed["move"] == result.move
    assert replayed["chances"] == pytest.approx(softmax({"a": 3, "b": 1, "c": 0}, 2))
    run("case", "bot.jsonl")
    run("case", "bot.jsonl", "--number", "2", "--never", "d")
    assert "2 passed" in run("test", "bot.cases.yaml").stdout
    run("case", "bot.jsonl", "--number", "3", "--play", "a")
    assert "might play b or c, but must play a" in run("test", "bot.cases.yaml", status=1).stdout


def test_in_an_older_log_a_temperature_was_only_a_comment(write):
    with Bridge(f"; heat: 9\n{WEIGH}", log="bot.jsonl") as bridge:
        bridge.decide(facts_of(WORTH), list(WORTH))
    text = Path("bot.jsonl").read_text().replace("heat", "temperature")
    for version, best in (2, ["a"]), (3, list(WORTH)):
        write("bot.jsonl", text.replace('{"version":3', f'{{"version":{version}'))
        assert run_json("explain", "bot.jsonl")["best"] == best
    for comment in ("temperature: -5", "search: 30"):
        older = text.replace('{"version":3', '{"version":2')
        write("bot.jsonl", older.replace("temperature: 9", comment))
        assert run_json("explain", "bot.jsonl")["best"] == ["a"]


def test_serve_varies_unless_it_has_a_seed(write):
    write("bot.clp", WEIGH)
    lines = 60 * (json.dumps({"facts": facts_of(WORTH), "moves": list(WORTH)}) + "\n")

    def moves(*options):
        answers = run("serve", "bot.clp:temperature=9", *options, stdin=lines).stdout
        return {json.loads(line)["move"] for line in answers.splitlines()}

    assert len(moves()) > 1
    assert len(moves("--seed", "0")) == 1
