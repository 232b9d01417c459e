"""`expert.tune`. A fit is ended by counts, and has time to spare, so no result needs the clock."""

import math
import os
import random
import signal
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from random import Random

import pytest
from support import ENVIRONMENT, EXAMPLES

import expert
from expert.errors import FileError, GameError, UsageError
from expert.tools import tune_bridge

SHOP = """; tune: worth -10 10
; tune: price -10 10
(defglobal ?*worth* = -1.0  ?*price* = -2.0)  ; caf\xe9
; Changes the move in 1,200 of 3,000 positions.
(defrule worth "Shun what is precious." (item ?m ?worth ?) => (prefer ?m (* ?worth ?*worth*)))
(defrule price "Cheap is good." (item ?m ? ?price) => (prefer ?m (* ?price ?*price*)))
"""
STOP = """; tune: enough 0 100
(defglobal ?*enough* = 5)
(defrule r (offer ?x) => (choose (if (>= ?x ?*enough*) then take else wait)))
"""


@pytest.fixture(autouse=True)
def briefly(monkeypatch, write):
    monkeypatch.setattr("expert.tools.fit.tuning_methods._MOST_GENERATIONS", 6)
    monkeypatch.setattr("expert.tools.fit.gradient._MOST_STEPS", 16)
    monkeypatch.setattr(tune_bridge, "_MOST_GAMES_A_ROUND", 48)
    monkeypatch.setattr(tune_bridge, "_TEST_GAMES", 60)


def tune(bridge, play, **options):
    return expert.tune(bridge, play, **{"seconds": 100_000, "workers": 0, **options})


def shopping(decide, seed):
    """The best item has the most worth less price. A perfect shopper scores 0."""
    rng = Random(seed)
    score = 0
    for _ in range(3):
        items = [(move, rng.random(), rng.random()) for move in range(3)]
        gains = [worth - price for _, worth, price in items]
        score += gains[decide(items)] - max(gains)
    return score


def shop(bridge, seed):
    return shopping(lambda items: bridge.decide({"item": items}, range(3)).move, seed)


def stop(bridge, seed):
    rng = Random(seed)
    offers = (rng.randrange(100) for _ in range(5))
    return next((x for x in offers if bridge.decide({"offer": x}).move == "take"), 0)


def by_hand(values):
    """The shopper's mean score, without CLIPS."""

    def decide(items):
        return max(items, key=lambda it: it[1] * values["worth"] + it[2] * values["price"])[0]

    return sum(shopping(decide, seed) for seed in range(2000)) / 2000


def test_linear_rules_gain_and_the_copy_has_no_stale_claim(write, capsys):
    original = SHOP.replace("\n", "\r\n").encode("cp1252")
    write("shop.clp", original)
    bridge = expert.Bridge("shop.clp", log="shop.jsonl")
    result = tune(bridge, shop, out="tuned.clp", method="gradient")
    assert by_hand(result.values) > -0.1 > -0.7 > by_hand({"worth": -1, "price": -2})
    assert result.gain == pytest.approx(result.after - result.before)
    assert 0 < result.gain.low < result.gain < result.gain.high and result.games == 60
    assert "The gain is +" in str(result) and result.out == Path("tuned.clp").absolute()
    (warning,) = result.warnings
    assert 'rule worth may now be false: "Shun what is precious."' in warning
    assert warning in capsys.readouterr().err
    expected = original.replace(b"; Changes the move in 1,200 of 3,000 positions.\r\n", b"")
    expected = expected.replace(b"= -1.0", b"= %r" % result.values["worth"])
    expected = expected.replace(b"= -2.0", b"= %r" % result.values["price"])
    assert Path("tuned.clp").read_bytes() == expected
    assert Path("shop.clp").read_bytes() == original and not Path("shop.jsonl").read_text()
    assert bridge.decide({"item": [(0, 1, 0)]}).chosen == {0: -1}
    assert Path("shop.jsonl").read_text()


def test_a_threshold_takes_matches_and_the_test_has_fresh_seeds():
    seeds = []

    def play(bridge, seed):
        seeds.append(seed)
        return stop(bridge, seed)

    result = tune(expert.Bridge(STOP, values={"enough": 10}), play, out="text.clp")
    assert result.method == "matches" and 30 < result.values["enough"] < 80
    assert f"= {result.values['enough']})" in Path("text.clp").read_text()
    tested = seeds[-60:]
    assert seeds[-120:-60] == tested and set(tested).isdisjoint(seeds[:-120])
    assert max(seeds) < 2**31
    for values, mean in ({"enough": 10}, result.before), (result.values, result.after):
        bridge = expert.Bridge(STOP, values=values)
        assert mean == pytest.approx(sum(stop(bridge, seed) for seed in tested) / 60)


@dataclass
class Item:
    id: int
    worth: float
    price: float


def with_units(bridge, seed):
    rng = Random(seed)
    items = [Item(number, rng.random(), rng.random()) for number in range(4)]
    bridge.update(*items)
    result = bridge.decide([], each=True)
    assert sorted(unit for unit, _ in result.move) == [0, 1, 2, 3]
    return sum(items[n].worth - items[n].price for n, move in result.move if move == "buy")


def in_a_session(bridge, seed):
    def decide(items):
        with bridge.session() as session:
            session.run([("budget", 3)])
            return session.run({"item": items}, range(3)).move

    return shopping(decide, seed) if seed % 4 == 0 else shop(bridge, seed)


def by_priorities(bridge, seed):
    def decide(items):
        result = bridge.decide({"item": items}, range(3))
        assert seed % 20 or result.explain().fired
        return max(result.chosen, key=result.chosen.get)

    with bridge:
        return shopping(decide, seed)


@pytest.mark.parametrize("play", [with_units, in_a_session, by_priorities])
def test_the_gradient_follows_any_way_of_asking(play):
    rules = """; tune: worth -10 10
    (defglobal ?*worth* = -1.0)
    (defrule buy (item (id ?id) (worth ?w)) => (prefer ?id buy (* ?w ?*worth*)))
    (defrule leave (item (id ?id) (price ?p)) => (prefer ?id leave ?p))"""
    bridge = expert.Bridge(rules, templates=[Item]) if play is with_units else expert.Bridge(SHOP)
    result = tune(bridge, play, method="gradient")
    assert result.values["worth"] > 0 and result.gain.low > 0


def test_a_host_function_is_called_once_for_a_decision_and_each_game_starts_alike():
    rules = """; memory: turns
    ; tune: w -10 10
    (defglobal ?*w* = -1.0)
    (defrule r (declare (salience 1)) => (prefer go (* (look) ?*w*)))
    (defrule count ?f <- (turns ?n) (not (done)) => (retract ?f) (assert (done) (turns (+ ?n 1))))
    """
    calls = count()
    bridge = expert.Bridge(rules, functions={"look": lambda: next(calls) % 3 + 1})
    bridge.memory = {"turns": 7}
    games = count()

    def play(bridge, seed):
        next(games)
        move = bridge.decide([], ["go", "stay"]).move
        assert bridge.memory == {"turns": [(8,)]} or bridge.memory == {"turns": [8]}
        return move == "go"

    result = tune(bridge, play)
    assert result.method.startswith("gradient") and (result.before, result.after) == (0, 1)
    assert next(calls) == next(games)


@pytest.mark.parametrize(
    "action", ["(prefer go (* ?*w* ?*w*))", "(prefer go (same ?*w*))", "(assert (bid ?*w*))"]
)
def test_a_global_that_does_more_than_weigh_is_not_linear(action):
    rules = f"; tune: w 0 9\n(defglobal ?*w* = 1.0)\n(defrule r => (assert (bid 0)) {action})"
    bridge = expert.Bridge(rules, functions={"same": lambda x: x}, results=["bid"])
    with pytest.raises(UsageError, match="linear"):
        tune(
            bridge, lambda bridge, seed: bridge.decide([], ["go", "stay"]).spoke, method="gradient"
        )


@pytest.mark.parametrize("setting", [{"temperature": 50}, {"margin": 8}])
def test_the_test_has_the_margin_or_the_temperature_and_repeats(setting):
    bridge = expert.Bridge(SHOP, values=setting)
    result = tune(bridge, shop, method="gradient")
    assert by_hand(result.values) > -0.1 and result.after < -0.3  # It still plays at random.
    assert tune(bridge, shop, method="gradient") == result


def test_scores_that_the_values_do_not_change(write):
    write("stop.clp", STOP)
    bridge = expert.Bridge("stop.clp", log="stop.jsonl")
    state = random.getstate()
    plays = {
        "no values that change": lambda handed, seed: stop(handed, seed) * 0 + random.random(),
        "no decision with the bridge": lambda handed, seed: stop(bridge, seed),
    }
    for warning, play in plays.items():
        result = tune(bridge, play, out="stop.clp")
        assert (result.values, result.gain) == ({"enough": 5}, 0) and warning in result.warnings[0]
        bridge.reload()
    assert random.getstate() == state and not Path("stop.jsonl").read_text()
    noise = Random(1)
    result = tune(bridge, lambda handed, seed: stop(handed, seed) * 0 + noise.random())
    assert result.gain.low < 0 < result.gain.high and "no clear gain" in result.warnings[0]


def test_tiny_scores_keep_their_digits():
    result = tune(expert.Bridge(STOP), lambda bridge, seed: stop(bridge, seed) * 1e-9)
    assert result.gain.low > 0 and "e-08" in str(result)


@pytest.mark.parametrize("score", [None, "7", math.nan, math.inf, (1, 2)])
def test_a_score_must_be_a_number(score):
    with pytest.raises(GameError, match=r"play returned .* seed \d+ .* one finite number"):
        tune(expert.Bridge(STOP), lambda bridge, seed: score)


@pytest.mark.parametrize("workers", [0, 1])
def test_an_exception_comes_with_its_seed_and_values(workers):
    def play(bridge, seed):
        if bridge.decide({"offer": 15}).move == "wait":
            raise KeyError(seed)
        return 0

    with pytest.raises(GameError) as raised:
        tune(expert.Bridge(STOP), play, workers=workers, out="never.clp")
    error = raised.value
    assert f"seed {error.__cause__.args[0]} and values={{'enough': " in str(error)
    assert (error.file, error.line) == (__file__, play.__code__.co_firstlineno + 2)
    assert not Path("never.clp").exists()


def test_a_crash_of_a_worker_comes_with_its_seed():
    with pytest.raises(GameError, match=r"seed \d+ .*a worker crashed"):
        tune(expert.Bridge(STOP), lambda bridge, seed: os._exit(1), workers=1)


def test_what_no_worker_can_play_is_played_here(write, monkeypatch):
    lock = threading.Lock()
    write("levels.py", "BONUS = 0\ndef play(bridge, seed): return BONUS")
    monkeypatch.syspath_prepend(".")
    levels = __import__("levels")
    levels.BONUS = 1
    plays = {"cannot be sent": lambda *_: not lock.locked(), "ends otherwise": levels.play}
    for cause, play in plays.items():
        result = tune(expert.Bridge(STOP), play, workers=1)
        assert cause in result.warnings[0] and result.before == 1


SCRIPT = f'''
import os
from dataclasses import dataclass
import expert
from expert.tools import tune_bridge
from expert.tools.fit import tuning_methods

tuning_methods._MOST_GENERATIONS = 5
tune_bridge._MOST_GAMES_A_ROUND = tune_bridge._TEST_GAMES = 24
print("began")

@dataclass
class Offer:
    x: int

def play(bridge, seed):
    with open("processes", "a") as file:
        print(os.getpid(), file=file)
    return seed % 50 if bridge.decide([Offer(seed % 50)]).move == "take" else 25

rules = """{STOP.replace("(offer ?x)", "(offer (x ?y))").replace("?x", "(same ?y)")}"""
bridge = expert.Bridge(rules, templates=[Offer], functions={{"same": lambda x: x}})
result = expert.tune(bridge, play, seconds=100_000, workers=2)
print(len(set(open("processes")) - {{f"{{os.getpid()}}\\n"}}), result.games)
'''


@pytest.mark.slow
@pytest.mark.parametrize(("words", "workers"), [(["own.py"], 2), (["-c", "import own"], 0)])
def test_a_script_needs_no_guard(write, words, workers):
    write("own.py", SCRIPT)
    done = subprocess.run([sys.executable, *words], env=ENVIRONMENT, capture_output=True, text=True)
    assert done.stdout == f"began\n{workers} 24\n", done.stderr


@pytest.mark.parametrize(("workers", "pause"), [(0, 0), (0, 1000), (1, 1000)])
def test_a_game_that_outlasts_the_budget_is_stopped(write, workers, pause):
    if pause and sys.platform == "win32":
        pytest.skip("Windows has no alarm")

    def play(bridge, seed):
        while True:
            try:
                time.sleep(pause)
                bridge.decide({"offer": 1})
            except Exception:
                pass

    write("stop.clp", STOP)
    result = tune(expert.Bridge("stop.clp"), play, seconds=1, workers=workers, out="stop.clp")
    assert (result.values, result.gain, result.out) == ({"enough": 5}, None, None)
    assert "too short" in result.warnings[-1] and "too short" in str(result)


def test_ctrl_c_gives_the_best_so_far():
    games = count()

    def play(bridge, seed):
        if next(games) == 200:
            signal.raise_signal(signal.SIGINT)
        return stop(bridge, seed)

    result = tune(expert.Bridge(STOP), play, out="best.clp")
    assert result.interrupted and result.gain is None and result.values["enough"] > 15
    assert f"= {result.values['enough']})" in Path("best.clp").read_text()


def test_a_file_is_replaced_only_on_request(write):
    write("stop.clp", STOP)
    write("precious.clp", "(defrule precious =>)")
    write("more.clp", "; tune: other 0 9\n(defglobal ?*other* = 1)")
    bridge = expert.Bridge("stop.clp")
    with pytest.raises(FileError, match="already exists"):
        tune(bridge, stop, out="precious.clp")
    with pytest.raises(UsageError, match="out is one file"):
        tune(expert.Bridge(["more.clp", "stop.clp"]), stop, out="new.clp")
    write("stop.clp", f"; An edit.\n{STOP}")
    with pytest.raises(UsageError, match="reload"):
        tune(bridge, stop, out="stop.clp")
    bridge.reload()
    enough = tune(bridge, stop, out="stop.clp").values["enough"]
    assert Path("stop.clp").read_text() == f"; An edit.\n{STOP}".replace("= 5", f"= {enough}")


@pytest.mark.parametrize(
    "wrong",
    [
        {"bridge": "a.clp"},
        {"play": 1},
        {"seconds": 0},
        {"workers": -1},
        {"method": "x"},
        {"out": "a.txt"},
    ],
)
def test_wrong_arguments_are_refused(wrong):
    with pytest.raises(UsageError, match=f"{next(iter(wrong))} takes"):
        expert.tune(**{"bridge": expert.Bridge(STOP), "play": stop, **wrong})


@pytest.mark.slow
def test_the_village_gains(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES / "village")
    monkeypatch.setattr(tune_bridge, "_MOST_GAMES_A_ROUND", 6)
    monkeypatch.setattr(tune_bridge, "_TEST_GAMES", 10)
    village = __import__("village")
    result = tune(village.make_bridge(), village.play, workers=1)
    assert result.gain.low > 0 and not result.warnings
