"""The objects that games really have go in as facts, and come back unchanged."""

import enum
import json
import uuid
from dataclasses import dataclass, field

import attrs
import pydantic
import pytest

from expert import Bridge, ExpertError, Template


@dataclass
class Vector:
    x: float
    y: float


class Plain:
    def __init__(self, name, hit_points: int):
        self.name, self.hit_points, self.unannounced = name, hit_points, 7

    @property
    def is_hurt(self) -> bool:
        return self.hit_points < 5

    @property
    def costly(self):
        raise AssertionError("No rule names this property.")


class Boss(Plain):
    pass


@attrs.define
class Made:
    name: str
    hit_points: int


class Model(pydantic.BaseModel):
    name: str
    hit_points: int


@dataclass
class Sprite:
    id: uuid.UUID
    pos: Vector
    bag: dict = field(default_factory=dict)
    image: object = field(default_factory=object)


SPRITE = Sprite(uuid.UUID(int=10), Vector(1.5, 2))


@pytest.mark.parametrize("kind", [Plain, Made, Model])
def test_any_kind_of_class_goes_in_and_comes_back(kind):
    name = kind.__name__.lower()
    bridge = Bridge(f"(defrule r ?u <- ({name} (hit_points 3)) => (choose ?u))", results=[kind])
    units = [kind(name="a", hit_points=9), kind(name="b", hit_points=3)]
    result = bridge.decide([], units)
    assert result.move is units[1]
    assert [(type(u), u.name) for u in result.facts[name]] == [(kind, "a"), (kind, "b")]


@pytest.mark.parametrize(
    "declared", ["", "(deftemplate plain (slot name) (slot is-hurt) (slot unannounced))"]
)
def test_properties_and_subclasses(declared):
    text = f"{declared} (defrule r (plain (name ?n) (is-hurt TRUE)) => (choose ?n))"
    bridge = Bridge(text, templates=[Plain])
    assert bridge.decide([Plain("a", 9), Boss("b", 1)]).best == ("b",)
    assert bridge.warnings == []


def test_a_deftemplate_may_name_a_subset_with_hyphens():
    text = "(deftemplate made (slot hit-points)) (defrule r (made (hit-points ?h)) => (choose ?h))"
    assert Bridge(text, templates=[Made]).decide([Made("a", 4)]).move == 4
    assert Bridge(text).decide({"made": {"hit_points": 5}}).move == 5


def test_a_field_that_no_slot_can_hold_matters_only_if_a_rule_reads_it():
    result = Bridge("(defrule r (sprite (id ?i)) => (choose ?i))", templates=[Sprite]).decide(
        [SPRITE]
    )
    assert result.move == str(SPRITE.id)
    with pytest.raises(ExpertError, match=r"sprite\.pos: .*expert\.Template"):
        Bridge("(defrule r (sprite (pos ?)) =>)", templates=[Sprite]).decide([SPRITE])


@pytest.mark.parametrize(
    ("template", "pattern"),
    [
        (Template(Sprite, ["pos.x", "pos.y"]), "(sprite (pos-x 1.5) (pos-y 2))"),
        (Template(Sprite, {"left": "pos.x", "load": lambda s: len(s.bag)}), "(sprite (load 0))"),
        (Template(Sprite, ["id"], converters={"id": int}, name="thing"), "(thing (id 10))"),
    ],
)
def test_a_template_picks_renames_follows_and_converts(template, pattern):
    bridge = Bridge(f"(defrule r {pattern} => (choose yes))", templates=[template])
    assert bridge.decide([SPRITE]).move == "yes"


def test_a_misspelt_path_is_named():
    with pytest.raises(ExpertError, match=r"sprite: .*'z'"):
        Bridge("", templates=[Template(Sprite, ["pos.z"])]).decide([SPRITE])


class Status(enum.Flag):
    WET = 1
    HOT = 2


class Mood(enum.Enum):
    CALM = 1
    ANGRY = 2


@dataclass
class Npc:
    status: Status | None = None
    goal: tuple[int, float] | None = None
    path: list[int] | None = None
    mood: Mood = Mood.CALM
    alive: bool = True
    id: uuid.UUID = uuid.UUID(int=1)  # noqa: RUF009
    far: float = float("inf")


@pytest.mark.parametrize(
    "npc",
    [Npc(), Npc(Status(0), (1, 2.0), []), Npc(Status.WET | Status.HOT, None, [1]), Npc(Status.WET)],
)
def test_values_come_back_as_they_went_in(npc):
    assert Bridge("", results=[Npc]).decide([npc]).facts["npc"] == [npc]


@pytest.mark.parametrize(
    "slot", ["(mood angry)", "(mood ANGYR)", "(alive true)", "(mood CALM|SAD)"]
)
def test_a_word_that_an_enum_or_a_bool_never_holds_is_a_warning(slot):
    (warning,) = Bridge(f"(defrule r (npc {slot}) =>)", templates=[Npc]).warnings
    assert warning.code == "impossible-value"


@pytest.mark.parametrize("moves", [["a", "b"], [Made("a", 1), Made("b", 2)], [(1, 2), (3, 4)]])
@pytest.mark.parametrize("variable", ["?m", "$?m"])
def test_a_candidate_matches_any_kind_of_move(moves, variable):
    bridge = Bridge(f"(defrule any (candidate (move {variable})) => (prefer ?m 1))")
    assert list(bridge.decide({}, moves).chosen.values()) == [1, 1]


def test_a_collection_is_read_by_iterating_it():
    class SquareSet:
        """Like python-chess's, whose `tolist` gives 64 booleans."""

        def __iter__(self):
            return iter([1, 8, 9])

        def tolist(self):
            return [False] * 64

    assert (
        Bridge("(defrule r (attacks 1 8 9) => (choose a))").decide({"attacks": SquareSet()}).spoke
    )


def test_memory_can_be_read_set_and_saved():
    text = '(defrule g (hit ?who) => (assert (grudge ?who "sword" 3.0 1e999)))'
    first, second = (Bridge(text, memory=["grudge"]) for _ in range(2))
    first.decide({"hit": "bob"})
    second.memory = json.loads(json.dumps(first.memory))
    assert second.memory == first.memory
    second.forget()
    second.decide(json.loads(json.dumps(first.memory)))
    assert second.memory == first.memory
    second.load_memory(first.save_memory())
    assert second.save_memory() == first.save_memory() and "sword" in first.save_memory()
    with pytest.raises(ExpertError, match="unknown relation 'hit'"):
        second.memory = {"hit": "bob"}
    with pytest.raises(ExpertError, match="save_memory"):
        second.load_memory("[]")


@pytest.mark.parametrize("isolated", [False, True])
def test_a_host_function_may_return_facts(isolated):
    text = """(defrule look => (neighbours) (println (fact-slot-value (best) name)))
              (defrule near (near ?n) (made (name ?name)) => (choose ?name ?n))"""
    functions = {"neighbours": lambda: [("near", 1)], "best": lambda: Made("b", 2)}
    with Bridge(text, templates=[Made], functions=functions, isolated=isolated) as bridge:
        result = bridge.decide([])
        assert (result.move, result.output) == (("b", 1), "b\n")
        assert "assert (near 1)" in result.explain().fired[0].effects


def test_a_result_that_rules_cannot_take_is_named():
    with pytest.raises(ExpertError, match=r"in rule r: f returned \[\(1, 2\)\], which rules"):
        Bridge("(defrule r => (f))", functions={"f": lambda: [(1, 2)]}).decide({})


ASKING = """(deffunction ask (?q) (print ?q) (read))
(deffacts sample (age 99))
(defrule broken (age => (oops))
(defrule r => (assert (answer (ask "Age? ") (readline) (read-number) (read))))"""


@pytest.mark.parametrize("isolated", [False, True])
def test_input_answers_read_without_trust(isolated):
    answers, prompts = iter([12, "two words", "x", None]), []
    with Bridge(
        ASKING,
        results=["answer"],
        leave_out=["sample", "broken"],
        input=lambda prompt: prompts.append(prompt) or next(answers),
        isolated=isolated,
    ) as bridge:
        result = bridge.decide([])
        assert result.facts == {"answer": [(12, "two words", False, "EOF")]}
        assert result.explain().fired[0].rule == "r" and prompts == ["Age? ", "", "", ""]


def test_a_host_function_stands_in_for_a_deffunction():
    text = "(deffunction ask (?q) (read)) (defrule r => (choose (ask ready)))"
    assert Bridge(text, functions={"ask": lambda question: "yes"}).decide({}).move == "yes"
    with pytest.raises(ExpertError, match="unsafe-call"):
        Bridge(text)
