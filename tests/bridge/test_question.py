"""The pattern in a question matches what it would match as the condition of a rule."""

import pickle
from contextlib import closing, suppress
from random import Random

import clips
import pytest

from expert.engine.turn import Turn
from expert.explain.question import matching, read_pattern
from expert.language.host import Host
from expert.language.options import LoadOptions
from expert.language.syntax.tree import Source
from expert.language.syntax.values import Fact
from expert.log.replay import record_turn, rules_for_replay
from expert.support.errors import UsageError

DECLARATIONS = """
(deftemplate count (slot n))
(deftemplate route (slot start) (multislot via) (slot end))
(defclass THING (is-a USER) (slot a))
(defclass HEAVY (is-a USER) (multislot b))
(defclass LAMP (is-a THING) (slot lit))
(defclass FLOODLIGHT (is-a LAMP HEAVY))
"""
VALUES = ["1", "1.0", "a", '"a"', "[a]", "b", "2"]
SLOTS = {"THING": "a", "HEAVY": "b", "LAMP": "a lit", "FLOODLIGHT": "a lit b"}


def traced(text):
    """The program, and its facts and instances as a trace has them."""
    with closing(rules_for_replay([Source("given.clp", text)], Host(), LoadOptions())) as rules:
        (trace,) = record_turn(rules, Turn(())).traces
    return trace.program, [each.fact for found in trace.history.values() for each in found]


def some_values(rng, is_multi):
    return " ".join(rng.choices(VALUES, k=rng.randrange(4) if is_multi else 1))


def some_constraints(rng, is_multi):
    def single():
        one, other = rng.sample(VALUES, 2)
        forms = [one, "?", "?x", "?x", "?y", f"~{one}", f"{one}|{other}", f"?y&~{one}", "~?x"]
        return rng.choice(forms)

    if not is_multi:
        return single()
    count = rng.randrange(4)
    return " ".join(rng.choice([single(), single(), "$?", "$?m"]) for _ in range(count))


def some_slots(rng, names, fill):
    return " ".join(f"({name} {fill(rng, name in ('via', 'b'))})" for name in names)


def some_pattern(rng):
    kind = rng.choice(["road", "route", "object"])
    if kind == "road":
        return f"(road {some_constraints(rng, True) or '?'})"
    names = ["start", "via", "end"] if kind == "route" else ["a", "b", "lit"]
    slots = some_slots(rng, rng.sample(names, rng.randint(1, 2)), some_constraints)
    if kind == "object":
        one, other = rng.sample([*SLOTS, "USER"], 2)
        is_a = rng.choice([one, f"~{one}", f"{one}|{other}", f"{one}&~{other}", "?c"])
        name = rng.choice(["", "", "(name ?x)", "(name [a]|[i3])"])
        slots = f"(is-a {is_a}) {name} {rng.choice([slots, ''])}"
    return f"({kind} {slots})"


def test_generated_patterns_match_as_in_plain_clips():
    rng = Random(0)
    roads = {f"(road {some_values(rng, True)})" for _ in range(60)}
    routes = {f"(route {some_slots(rng, ['start', 'via', 'end'], some_values)})" for _ in range(60)}
    instances = [
        f"({name} of {kind} {some_slots(rng, SLOTS[kind].split(), some_values)})"
        for name in ["a", *(f"i{n}" for n in range(40))]
        for kind in [rng.choice(list(SLOTS))]
    ]
    text = f"""{DECLARATIONS}
        (deffacts given {" ".join(sorted(roads | routes))})
        (definstances made {" ".join(instances)})
        (defrule any (object) => )"""
    program, facts = traced(text)
    env = clips.Environment()
    for each in program.constructs:
        if not program.is_ours(each.node):
            env.build(str(each.node))
    env.reset()
    env.build("(defglobal ?*found* = (create$))")
    compared = 0
    for _ in range(600):
        pattern = some_pattern(rng)
        is_object = pattern.startswith("(object")
        shown = "(instance-name ?f)" if is_object else "(fact-index ?f)"
        try:
            env.build(f"(defrule q ?f <- {pattern} => (bind ?*found* ?*found* {shown}))")
        except clips.CLIPSError:  # It is malformed, or nothing can match it.
            with suppress(UsageError):
                assert not matching(read_pattern(pattern, [program]), facts), pattern
            continue
        env.eval("(bind ?*found* (create$))")
        env.run()
        found = set(env.eval("?*found*"))
        ours = [facts[index] for index in matching(read_pattern(pattern, [program]), facts)]
        if is_object:
            assert {str(each.get("name")) for each in ours} == set(map(str, found)), pattern
        else:
            theirs = {" ".join(str(f).split()) for f in env.facts() if f.index in found}
            assert set(map(str, ours)) == theirs, pattern
        compared += bool(found)
    assert compared > 200


def test_addresses_are_equal_only_if_they_point_at_the_same_fact():
    program, facts = traced(
        """(deffacts towns (town ash) (town elm))
        (defrule link ?a <- (town ash) ?b <- (town ?t) => (assert (link ?t ?a ?b)))"""
    )

    facts = pickle.loads(pickle.dumps(facts))  # As they come from a worker.

    def found(text):
        return [facts[n].values[0] for n in matching(read_pattern(text, [program]), facts)]

    assert found("(link ? ?a ?a)") == ["ash"]
    assert found("(link ? ?a ~?a)") == ["elm"]
    assert found('(link ? "<Fact>" ?)') == []
    assert len(found("link")) == len(found("(link ? <Fact> <Fact>)")) == 2


@pytest.fixture(scope="module")
def program():
    return traced(f"{DECLARATIONS} (deffacts given (road ash elm))")[0]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("count", "(count)"),
        ("(count ?)", "(count (n ?))"),
        ("count 3", "(count (n 3))"),
        ("(count $?)", "(count)"),
        ("(count (n $?))", "(count (n ?))"),
        ("(route ash)", "(route (start ash))"),
        ("(route ? ? ?)", "(route (start ?) (via $?) (end ?))"),
        ("(route ?x a b ~?x)", "(route (start ?x) (via a b) (end ~?x))"),
        ("(route $? elm)", "(route (end elm))"),
        ("(route ash $? oak $?)", "(route (start ash) (via $? oak $?))"),
        ("(route (start <Fact>))", "(route (start ?))"),
        ("(LAMP (lit yes))", "(object (is-a LAMP) (lit yes))"),
        ("(object (name desk))", "(object (name [desk]))"),
    ],
)
def test_a_question_becomes_a_pattern_that_clips_accepts(program, typed, meant):
    assert str(read_pattern(typed, [program])) == meant
    env = clips.Environment()
    for line in DECLARATIONS.strip().split("\n"):
        env.build(line)
    env.build(f"(defrule question {meant} =>)")


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("(rode ash)", "did you mean road?"),
        ("(count (m 1))", "count: unknown slot 'm'"),
        ("(count 1 2)", "does not fit its template; write (count (n ...))"),
        ("(count (n 1 2))", "the slot n holds exactly one value"),
        ("(count (n 1) (n 2))", "CLIPS refuses"),
        ("(road ~?x ?)", "CLIPS refuses"),
        ("(road (start ash))", "road facts have no slots"),
        ("(object (is-a LMAP))", "did you mean LAMP?"),
        ("(object (lt yes))", "did you mean lit?"),
        ("(road ?x&:(println ?x))", "is not one fact"),
        ("(road ?*start*)", "is not one fact"),
        ("(road) (road)", "is not one fact"),
        ('(road "\ud800")', "is not one fact"),
    ],
)
def test_a_wrong_question_says_what_is_wrong(program, typed, message):
    with pytest.raises(UsageError) as raised:
        read_pattern(typed, [program])
    assert message in str(raised.value)


def test_a_pattern_that_would_exhaust_the_memory_is_refused(program):
    road = Fact("road", None, tuple(range(100)))
    assert matching(read_pattern("(road $? 7 $? 50 $?)", [program]), [road]) == [0]
    with pytest.raises(UsageError, match="too many ways"):
        matching(read_pattern(f"(road {'$? ' * 9})", [program]), [road])
