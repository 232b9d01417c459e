"""Every way in which CLIPS can loop is stopped, also in the caller's own process."""

import pytest
from support import DATA

import expert
from expert.errors import LimitError, TimeLimitError

SAMPLES = DATA / "decisions"
MANY = "(create$ " + "1 " * 200 + ")"
FACTS = "(deffacts d " + " ".join(f"(n {n})" for n in range(200)) + ")"
INSTANCES = "(defclass N (is-a USER)) (definstances i " + "(of N)" * 200 + ")"
DOUBLING = "(deffunction f0 () 1)" + "".join(
    f"(deffunction f{n + 1} () (f{n}) (f{n}))" for n in range(50)
)


QUERIES = "any-{}p find-{} find-all-{}s do-for-{} do-for-all-{}s delayed-do-for-all-{}s"


def members(name):
    return "(" + " ".join(f"(?m{n} {name})" for n in range(6)) + ")"


LOOPS = {
    "while": ("", "(while TRUE)"),
    "loop-for-count": ("", "(loop-for-count 1000000000000 do)"),
    "foreach": ("", "".join(f"(foreach ?x{n} {MANY} " for n in range(6)) + ")" * 6),
    "progn$": ("", "".join(f"(progn$ (?x{n} {MANY}) " for n in range(6)) + ")" * 6),
    "calls": (DOUBLING, "(f50)"),
    "try": ("", "(while TRUE (try (while TRUE) catch))"),
    "sort": ("(deffunction later (?a ?b) (while TRUE))", "(sort later 1 2)"),
    "handler": (
        "(defclass C (is-a USER)) (defmessage-handler C init after () (while TRUE))",
        "(make-instance of C)",
    ),
    "method": ("(defmethod m ((?x INTEGER (while TRUE))) 1)", "(m 1)"),
    **{
        query.format(subject): (given, f"({query.format(subject)} {members(name)} FALSE)")
        for subject, given, name in (("fact", FACTS, "n"), ("instance", INSTANCES, "N"))
        for query in QUERIES.split()
    },
}


@pytest.mark.parametrize("name", LOOPS)
def test_each_kind_of_loop_meets_the_time_limit(name):
    given, action = LOOPS[name]
    with pytest.raises(TimeLimitError, match=r"seconds=0\.02"):
        expert.Bridge(f"{given} (defrule r => {action})").decide([], seconds=0.02)


@pytest.mark.parametrize(
    "text",
    [
        "(deffunction f ()) (deftemplate t (slot s (default-dynamic (f))))"
        "(deffunction f () (assert (t))) (defrule r => (f))",
        "(defclass C (is-a USER) (slot s (default-dynamic (make-instance of (sym-cat C)))))"
        "(defrule r => (make-instance of C))",
        "(deffunction f () 1) (defglobal ?*g* = (f)) (deffunction f () (bind ?*g*))",
    ],
    ids=["template", "class", "global"],
)
def test_recursion_through_clips_itself_meets_the_stack_limit(text):
    with pytest.raises(LimitError, match="stack_kb"):
        expert.Bridge(text).decide([])


@pytest.mark.parametrize("method", ["decide", "explain"])
def test_a_query_that_feeds_itself_is_stopped_quietly(method, capfd):
    bridge = expert.Bridge(SAMPLES / "query-loop.clp")
    with pytest.raises(TimeLimitError, match="in rule grow"):
        getattr(bridge, method)([], seconds=0.05)
    bridge.close()
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("isolated", [False, True])
@pytest.mark.parametrize(
    ("name", "loop"), [("two-rule-loop", "prepare and tidy"), ("guard-loop", "prepare")]
)
def test_decide_and_explain_name_the_same_endless_loop(name, loop, isolated, capfd):
    limits, messages = expert.Limits(firings=2000), set()
    with expert.Bridge(SAMPLES / f"{name}.clp", limits=limits, isolated=isolated) as bridge:
        for method in (bridge.decide, bridge.explain):
            with pytest.raises(
                LimitError, match=f"(?s)firings=2000.*endless loop of {loop}$"
            ) as caught:
                method([])
            messages.add(str(caught.value))
    assert len(messages) == 1 and capfd.readouterr() == ("", "")


def test_a_large_board_is_explained_within_the_limits(write):
    game = write("game.yaml", "rows: 26\ncolumns: 26\nk: 5")
    limits = expert.Limits(memory_mb=300)
    with expert.load_agent(
        game, SAMPLES / "threats-only.clp", isolated=True, limits=limits
    ) as agent:
        reasons = {miss.rule: miss.reason for miss in agent.explain("start").not_fired}
    assert "there is no win fact" in reasons["w"]
