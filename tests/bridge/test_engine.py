import subprocess
import sys
from random import Random

import psutil
import pytest
from support import EXPLODING, open_boards, random_states

import expert
from expert.errors import LimitError, RuleError

REMEMBERING = [
    "(defglobal ?*n* = 0)(defrule r (candidate (move ?m))"
    " => (bind ?*n* (+ ?*n* 1)) (prefer ?m (mod ?*n* 4)))",
    "(defrule r (candidate (move ?m)) => (prefer ?m (random 0 9)))",
    "(defrule r ?f <- (candidate (move ?m)) => (prefer ?m (mod (fact-index ?f) 4)))",
    "(defrule r (candidate (move ?m)) => (prefer ?m (str-length (gensym*))))",
    "(defrule r (board) ?t <- (track (kind row) (squares ?m $?)) => (retract ?t) (prefer ?m 1))",
    "(defrule r (track (squares ? ?m ?)) => (prefer ?m 1))",
    "(defrule r (track (squares ?m $?)) (not (board (theirs $? ?m $?)))"
    " (not (stop)) => (assert (stop)) (prefer ?m 1))",
    "(defrule r (candidate (move ?m)) => (prefer ?m 1) (set-strategy breadth) (halt))",
    "(defrule r (track (squares $? ?m $?)) (candidate (move ?m)) => (prefer ?m 1) (halt))",
    "; include: perfect",
]


@pytest.mark.parametrize("text", REMEMBERING, ids=range(len(REMEMBERING)))
def test_no_decision_depends_on_an_earlier_one(rules, text):
    used, fresh = rules(text), rules(text)
    for board in Random(0).sample(open_boards(), 40):
        chosen = used.decide(board).chosen
        fresh.close()
        assert fresh.decide(board).chosen == chosen


@pytest.mark.parametrize("name", ["quarto", "connect4"])
def test_the_order_of_positions_changes_nothing(name):
    one, other = expert.load_agent(name), expert.load_agent(name)
    states = random_states(one.game, 20, 12) + random_states(one.game, 20, 17)
    forward = [one.decide_state(state).chosen for state in states]
    assert forward == [other.decide_state(state).chosen for state in reversed(states)][::-1]


@pytest.mark.slow
def test_deciding_does_not_leak(rules):
    agent = rules(
        "(defrule r ?s <- (square (type 0) (chosen 0)) (board)"
        " => (modify ?s (chosen 1)) (choose ?s))"
    )
    sizes = []
    for _ in range(3):
        for board in open_boards():
            agent.decide(board)
        sizes.append(psutil.Process().memory_info().rss)
    assert sizes[2] - sizes[0] < 500_000


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("(defrule bad (square (type ?t))\n =>\n (div 1 ?t))", 3, "?t = 0"),
        ("(defrule bad (candidate (move ?m))\n (test (> ?m 1)) =>)", 2, "'>'"),
        ("(defrule bad\n (candidate (move ?m&:(> ?m 1))) =>)", 2, "'>'"),
        ("(defrule bad => (prefer 1,1 much))", 1, "must be a number"),
        ("\n(defrule bad => (if 1 2))", 2, "if"),
    ],
)
def test_a_clips_error_names_file_line_and_rule(rules, capfd, text, line, words):
    with pytest.raises(RuleError) as caught:
        rules(text).decide("start")
    error = caught.value
    assert (error.file, error.line, error.rule) == ("r.clp", line, "bad")
    assert words in str(error)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("isolated", [False, True])
@pytest.mark.parametrize(
    ("actions", "limit"),
    [("(while TRUE)", "seconds"), ("(deep 1)", "stack_kb"), ("(assert (n 0))", "firings")],
)
def test_a_runaway_is_stopped_and_the_agent_lives_on(rules, isolated, actions, limit):
    agent = rules(
        "(deffunction deep (?n) (+ 1 (deep ?n)))(defrule runs (n ?n) => (assert (n (+ ?n 1))))"
        f"(defrule runs-first (board (theirs 1,1)) => {actions})",
        isolated=isolated,
        limits=expert.Limits(seconds=1, firings=500),
    )
    with pytest.raises(LimitError, match=f"in rule runs.*{limit}"):
        agent.decide("....x....")
    assert len(agent.decide("start").best) == 9


def test_an_exploding_join_ends_only_the_supervised_process(rules):
    before = set(psutil.Process().children())
    agent = rules(EXPLODING, isolated=True, limits=expert.Limits(memory_mb=200))
    with pytest.raises(LimitError, match=r"in rule wide.*memory_mb=200"):
        agent.decide("start")
    assert set(psutil.Process().children()) <= before


def test_trust_lets_rules_reach_files_but_exit_is_still_an_error(rules, tmp_path):
    rules('(defrule r => (open "log" f "w") (close f))', trust=True).decide("start")
    assert (tmp_path / "log").exists()
    with pytest.raises(RuleError, match="in rule r: the rules ended"):
        rules("(defrule r => (exit))", trust=True, isolated=True).decide("start")


def test_facts_that_held_addresses_leave_no_complaint_of_a_leak():
    """CLIPS prints it with C's own `printf`, so only another process can be heard."""
    script = """from expert.engine.clips.binding import Clips
clips = Clips()
clips.build("(deffunction grow (?f) (loop-for-count (?n 9) (bind ?f (assert (node ?n ?f)))) 1)")
clips.run_command("(grow root)")
clips.run_command("(retract *)")
clips.close()"""
    assert subprocess.check_output([sys.executable, "-c", script]) == b""
