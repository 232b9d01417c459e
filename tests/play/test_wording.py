"""Explanations say what a player would say, and their JSON keeps the exact values."""

import re

import pytest
from support import run

from expert import load_agent
from expert.cli.printing.explanations import as_json
from expert.explain.blame import blame, blamed_firings
from expert.explain.render import as_text
from expert.explain.sections import EVERYTHING

pytest.importorskip("pyspiel")


def explained(tmp_path, rules, game="openspiel:othello", position="start", why_not=None):
    (tmp_path / "mine.clp").write_text(rules)
    with load_agent(game, tmp_path / "mine.clp") as agent:
        return agent.explain(position, why_not)


def test_a_number_is_a_move_only_where_it_is_one(tmp_path):
    """The moves are 19, 26, 37 and 44, and the rules count to 19 too."""
    rules = """
    (deffacts numbers (limit 19) (mixed 26))
    (defrule note (motion (move ?m) (to d3)) (limit ?n) => (assert (good ?m ?n) (mixed ?m)))
    (defrule like (good ?move ?count) => (prefer ?move ?count))
    (defrule other (mixed ?x) => (assert (seen ?x)))
    (defrule idle (good ?move 5) => (prefer ?move 1))
    """
    explanation = explained(tmp_path, rules)
    text = str(explanation)
    assert "?move = d3, ?count = 19  => prefer d3 by 19" in text
    assert "?m = d3, ?n = 19  => assert (good d3 19); assert (mixed 19)" in text
    assert "?x = 26  => assert (seen 26)" in text
    assert "nearest: (good d3 19)" in text
    document = as_json(explanation)
    (like,) = (each for each in document["fired"] if each["rule"] == "like")
    assert (like["bindings"], like["facts"]) == ({"?move": 19, "?count": 19}, ("(good 19 19)",))
    assert document["not_fired"][0]["nearest"] == ("(good 19 19)",)


def test_a_rule_that_reads_the_number_is_shown_the_number(tmp_path):
    rules = """
    (defrule by-name (candidate (move d3)) => (prefer d3 1))
    (defrule high (candidate (move ?m)) (test (> ?m 40)) => (prefer ?m 2))
    """
    text = str(explained(tmp_path, rules, why_not="c4"))
    assert "?m = e6 (44)" in text
    assert "?m = c4 (26)" in text
    assert "nearest: (candidate (move d3)" not in text


def test_a_long_list_of_squares_is_cut_but_not_other_text(tmp_path):
    words = "a1 is as good as a2 a3 a4 a5 a6 a7 or a8"
    rules = f"""
    (defrule all (board (free $?free))
       => (assert (where (implode$ ?free)) (advice "{words}")) (choose d3))
    """
    explanation = explained(tmp_path, rules)
    text = str(explanation)
    assert "?free = (a1 b1 c1 d1 ... 56 more)" in text
    assert '(where "a1 b1 c1 d1 ... 56 more")' in text
    assert words in text
    assert "g8 h8" in as_text(explanation.sections(EVERYTHING))


def test_the_board_has_words_in_place_of_the_steps_of_verdicts(tmp_path):
    rules = "(defrule vote => (prefer 0,0 2500.5) (avoid 0,1) (choose 0,2))"
    explanation = explained(tmp_path, rules, "tictactoe")
    assert [explanation.notes[m] for m in ("0,0", "0,1", "0,2")] == ["2500", "avoided", "chosen"]
    assert explanation.chosen["0,1"] == -10000
    assert "avoided" in explanation._repr_html_()
    everything = "(defrule vote (candidate (move ?m)) => (avoid ?m))"
    assert set(explained(tmp_path, everything, "tictactoe").notes.values()) == {"0"}


def test_why_begins_with_the_firing_for_the_move_in_question(tmp_path):
    rules = """
    (defrule costs (candidate (move ?m)) => (prefer ?m (- 0 ?m)))
    (defrule flat (candidate (move ?m)) => (prefer ?m 1))
    """
    explanation = explained(tmp_path, rules, "connect4", why_not="5")
    assert [firing.votes[0].move for firing in explanation.chain] == ["1", "2"]
    assert [firing.votes[0].move for firing in explanation.why_not.chain] == ["5", "1"]


def test_the_blame_begins_with_the_vote_for_the_mistake():
    with load_agent("connect4", "master") as agent:
        record = agent.record(agent.read("755555244"))
    for better in "1237":
        rule = blame(record, "4", [better]).main.name
        moves = [f.votes[0].move for f in blamed_firings(record, rule, "4", [better])]
        assert moves in (["4"], [better], ["4", better])
        assert (moves[0] == "4") == ("4" in record.at_a_glance.scorecard[rule])


def test_a_failed_case_names_its_moves(write):
    write("mine.clp", "(defrule first => (choose d3))")
    cases = "game: openspiel:othello\nagent: mine.clp\ncases:\n  - position: start\n    play: c4\n"
    write("a.cases.yaml", f"version: 1\n{cases}")
    assert "might play d3, but must play c4" in run("test", "a.cases.yaml", status=1).stdout


def test_an_advisors_whole_line_has_names():
    with load_agent("openspiel:othello", "alphabeta:depth=3") as agent:
        assert re.search(r"main line:( [a-h][1-8]){3}$", str(agent.explain("start")))
