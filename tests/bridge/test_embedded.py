import copy
import enum
import importlib.resources
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest

from expert import Bridge, ExpertError


class Suit(enum.Enum):
    HEARTS = 1
    SPADES = 2


class Level(enum.IntEnum):
    HIGH = 3


@dataclass
class Card:
    rank: int
    suit: Suit


class Unit(NamedTuple):
    name: str
    flying: bool = False
    path: tuple[int, ...] = ()


class Attack(NamedTuple):
    target: int


class Heal(NamedTuple):
    target: int


HAND = [Card(3, Suit.HEARTS), Card(9, Suit.HEARTS), Card(12, Suit.SPADES)]
FOLLOW = """(defrule follow "Follow suit."
   (led ?suit) ?c <- (card (suit ?suit) (rank ?r)) => (prefer ?c ?r))"""


@pytest.mark.parametrize("isolated", [False, True])
def test_moves_come_back_as_the_callers_own_objects(isolated):
    with Bridge(FOLLOW, templates=[Card], isolated=isolated) as bridge:
        result = bridge.decide({"led": Suit.HEARTS}, HAND)
        assert result.move is HAND[1]
        assert [result.chosen[card] for card in HAND] == [3, 9, 0]
        assert bridge.decide({"led": Suit.SPADES, "card": HAND}).move == HAND[2]


def test_silence_is_a_plain_result():
    bridge = Bridge(FOLLOW, templates=[Card])
    result = bridge.decide([], HAND)
    assert (result.spoke, result.move, list(result.best)) == (False, None, HAND)
    assert bridge.decide([], HAND, fallback=lambda moves: moves[-1]).move is HAND[2]
    assert bridge.decide([], []).best == ()


@pytest.mark.parametrize(
    ("action", "moves", "picked"),
    [
        ("(choose bat 7)", [("orc", 7), ("bat", 7)], 1),
        ("(choose bat 7)", [(Unit("orc"), 7), (Unit("bat"), 7)], 1),
        ("(choose heal 1)", [Attack(1), Heal(1)], 1),
        ('(avoid "two words")', ["two words", "other"], 1),
        ("(choose 2)", [{"id": 2}, {"id": 3}], 0),
    ],
)
def test_the_verbs_take_any_kind_of_move(action, moves, picked):
    assert Bridge(f"(defrule r => {action})").decide([], moves).best == (moves[picked],)


@pytest.mark.parametrize(
    ("pattern", "facts"),
    [
        ("(x red)", {"x": "red"}),
        ('(x "red")', {"x": "red"}),
        ("(x 1)", {"x": 1.0}),
        ("(x 1.0)", {"x": 1}),
        ("(x 7 3 TRUE nil)", [("x", np.int16(7), Level.HIGH, np.True_, None)]),
        ("(x 1 0 5)", {"x": np.array([[0, 0], [5, 0]])}),
        ("(x 1 0 o)", {"x": [["x", "."], ["o", "."]]}),
        ("(x 2 4)", {"x": [(1, 3), (2, 4)]}),
        ('(x "a) (exit")', {"x": "a) (exit"}),
        ("(unit (name bat) (flying TRUE) (path 1 2))", [Unit("bat", True, (1, 2))]),
        ("(unit (name bat) (flying FALSE))", {"unit": [{"name": "bat", "flying": False}]}),
    ],
)
def test_values_match_as_the_rules_write_them(pattern, facts):
    assert (
        Bridge(f"(defrule r {pattern} => (choose yes))", templates=[Unit]).decide(facts).move
        == "yes"
    )


@pytest.mark.parametrize(
    ("facts", "said"),
    [
        ([Card("ace", Suit.HEARTS)], "card.rank: the slot holds INTEGER"),
        ([Card(2**70, Suit.HEARTS)], "card.rank: .*64 bits"),
        ([Card(1, object())], "card.suit: cannot put"),
        ({"led": "a\0b"}, r"led\[0\]"),
        ({"card": {"rnak": 1}}, "did you mean rank"),
        ([Unit("bat")], "unknown template 'unit'"),
    ],
)
def test_what_cannot_be_converted_names_its_field(facts, said):
    with pytest.raises(ExpertError, match=said):
        Bridge(FOLLOW, templates=[Card]).decide(facts)


def test_result_facts_come_back_as_python_values():
    text = "(deftemplate note (slot ok))(defrule r => (assert (card (rank 2) (suit SPADES))"
    text += ' (note (ok FALSE)) (pair 1 "a")))'
    facts = Bridge(text, results=[Card, "note", "pair"]).decide([]).facts
    assert facts == {"card": [Card(2, Suit.SPADES)], "note": [{"ok": False}], "pair": [(1, "a")]}


@pytest.mark.parametrize("isolated", [False, True])
def test_rules_call_python_and_its_exception_is_the_cause(isolated):
    text = "(defrule r (n ?n) (test (> (inverse ?n) 0)) => (choose (inverse ?n)))"
    bridge = Bridge(text, functions={"inverse": lambda n: 1 / n}, isolated=isolated)
    with pytest.raises(ExpertError, match="in rule r: inverse raised") as caught:
        bridge.decide({"n": 0})
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    assert bridge.decide({"n": 4}).move == 0.25


def test_a_deadline_gives_the_fallback_or_an_error():
    bridge = Bridge("(defrule r => (while TRUE))")
    result = bridge.decide([], ["a", "b"], seconds=0.05, fallback="b")
    assert (result.move, result.timed_out) == ("b", True)
    with pytest.raises(ExpertError, match=r"seconds=0\.05"):
        bridge.decide([], seconds=0.05)


def test_explain_says_why_not():
    told = Bridge(FOLLOW, templates=[Card]).explain({"led": Suit.HEARTS}, HAND, why_not=HAND[2])
    assert told.move is HAND[1] and "Follow suit" in str(told)
    assert "nothing matches (led ?suit), where ?suit = SPADES" in str(told)
    (miss,) = told.why_not.would_choose
    assert (miss.condition, miss.bindings, miss.nearest) == (
        "(led ?suit)",
        {"?suit": "SPADES"},
        ("(led HEARTS)",),
    )


def test_memory_lasts_through_turns_and_pickling_until_forgotten():
    bridge = Bridge("(defrule r (played ?c) => (assert (seen ?c)))", memory=["seen"])
    bridge.decide({"played": 1})
    bridge.explain({"played": 9})
    bridge = pickle.loads(pickle.dumps(bridge))
    bridge.decide({"played": 2})
    assert bridge.memory == {"seen": [(1,), (2,)]}
    bridge.forget()
    assert bridge.memory == {"seen": []}


def test_reload_follows_the_file_and_keeps_the_last_good_rules(write):
    bridge = Bridge(write("r.clp", "(defrule r => (choose a))"), reload=True)
    write("r.clp", "(defrule r => (choose bb))")
    assert bridge.decide([]).move == "bb"
    write("r.clp", "(defrule r")
    result = bridge.decide([])
    assert result.move == "bb" and "never closed" in result.warnings[0]


def test_rules_may_be_a_package_resource():
    resource = importlib.resources.files("expert.knowledge") / "starters" / "any.clp"
    assert Bridge(resource).decide([], ["only"]).chosen == {"only": 1}


def test_one_bridge_for_each_thread():
    bridge = Bridge("(defrule r (n ?n) => (choose ?n))")
    bridge.decide([])

    def count(own):
        return [own.decide({"n": n}).move for n in range(200)]

    with ThreadPoolExecutor(4) as threads:
        assert (
            list(threads.map(count, [copy.copy(bridge) for _ in range(4)]))
            == [list(range(200))] * 4
        )
    bridge.close()
    with pytest.raises(ExpertError, match="closed"):
        bridge.decide([])
