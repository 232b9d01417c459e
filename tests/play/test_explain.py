import pytest
from support import open_boards, run_json

import expert
from expert.language.syntax.values import Fact, fact


@pytest.mark.parametrize(("name", "step"), [("classic", 1), ("perfect", 10)])
def test_a_traced_run_always_equals_the_plain_one(name, step):
    agent = expert.load_agent("tictactoe", name)
    for board in open_boards()[::step]:
        state = agent.game.read(board)
        assert agent.record(state).decision.stages == agent.decide_state(state).stages
    for board in open_boards()[::50]:
        told, decision = agent.explain(board), agent.decide(board)
        assert (told.move, told.best, told.chosen) == (
            decision.move,
            decision.best,
            decision.chosen,
        )


def test_a_firing_has_its_place_comment_bindings_effects_and_origins():
    told = expert.load_agent("tictactoe").explain("xx..o....")
    (block,) = [firing for firing in told.fired if not firing.library]
    assert (block.rule, block.bindings, block.effects) == (
        "block",
        {"?square": "0,2"},
        ("choose 0,2",),
    )
    with open(block.file) as file:
        assert f'(defrule block "{block.comment}"' in file.readlines()[block.line - 1]
    assert f"assert {block.facts[0]}" in told.fired[block.made_by[0] - 1].effects
    assert block.comment in told.summary
    reasons = {miss.rule: miss.reason for miss in told.not_fired}
    assert "higher salience had already decided: block" in reasons["play-safe"]


FLAGGED = """(defrule first (declare (salience 9)) => (assert (stop)))
(defrule centre
   (not (stop))
   ?s <- (square (coord_x 1) (coord_y 1) (type 0))
   => (modify ?s (chosen 1)))"""


def test_a_rule_is_judged_where_it_came_closest(rules):
    (miss,) = rules(FLAGGED).explain("....x....").not_fired
    assert (miss.line, miss.nearest) == (
        4,
        ("(square (coord_x 1) (coord_y 1) (type 1) (chosen 0))",),
    )
    (miss,) = rules(FLAGGED).explain("start").not_fired
    assert (miss.line, "first, of higher salience, had already decided" in miss.reason) == (3, True)


def test_a_modified_fact_is_shown_as_it_was(rules):
    text = "(defrule r ?s <- (square (coord_x 0) (coord_y 0) (chosen 0)) => (modify ?s (chosen 4)))"
    (firing,) = rules(text).explain("start").fired
    assert "(chosen 0)" in firing.facts[0] and firing.effects == ("set chosen of 0,0 to 4",)


def test_why_not_says_where_each_rule_stopped():
    why_not = expert.load_agent("tictactoe").explain("x...o...x", why_not="0, 2").why_not
    stops = {miss.rule: miss for miss in why_not.would_choose}
    assert len(stops) == 6 and not why_not.spoke_for
    assert stops["play-safe"].nearest == ("(allows-fork (square 0,2))",)
    assert stops["spoil-two"].condition == "(not (threat (side me) (square ?square)))"


def test_why_not_names_the_rules_for_and_against(rules):
    text = """(defrule like => (prefer 0,0 1)) (defrule shun => (avoid 0,0))
              (defrule elsewhere (gone) => (choose 2,2))"""
    why_not = rules(text).explain("start", why_not="0,0").why_not
    assert (why_not.spoke_for[0].rule, why_not.spoke_against[0].rule) == ("like", "shun")
    assert (why_not.verdict, why_not.would_choose) == ("shun avoided it.", ())


def test_logical_support_and_lots_are_traced_as_they_run(rules):
    agent = rules(
        """(deffacts f (a)) (defrule one (logical (a)) => (assert (b)))
           (defrule two (b) ?a <- (a) => (retract ?a) (prefer 0,0 (random 1 1000)))"""
    )
    told = agent.explain("start")
    assert told.fired[1].effects == (
        f"prefer 0,0 by {told.chosen['0,0']}",
        "retract (a)",
        "retract (b)",
    )


def test_the_final_facts_name_their_makers_and_include_those_that_no_rule_reads(rules):
    agent = rules("(defrule r ?c <- (candidate (move 0,0)) => (retract ?c) (assert (seen 1)))")
    facts = {each.fact: each.rule for each in agent.record(agent.game.start()).facts()}
    assert facts["(seen 1)"] == "r" and facts["(candidate (move 0,1) (chosen 0))"] is None
    assert any(fact.startswith("(board") for fact in facts)
    assert not any(fact.startswith("(candidate (move 0,0)") for fact in facts)


def test_only_a_vote_gets_the_name_of_its_move(rules):
    pytest.importorskip("pyspiel")
    text = '(defrule r => (prefer 19 1) (assert (stop after 19)) (println "I choose 19"))'
    told = str(rules(text, "openspiel:othello").explain("start"))
    assert "=> prefer d3 by 1; assert (stop after 19); print I choose 19" in told


def test_the_answer_about_a_fact_has_its_chain_and_what_removed_it(rules):
    agent = rules(
        """(defrule make => (assert (plan a) (plan b)))
           (defrule drop ?p <- (plan b) => (retract ?p))"""
    )
    kept, gone = (agent.explain("start", why_not=f"(plan {name})").why_not for name in "ab")
    assert (kept.pattern, kept.holds, kept.obstacles) == ("(plan a)", True, ())
    assert (gone.holds, gone.verdict) == (False, "make asserted (plan b), but drop retracted it.")
    assert [each.rule for each in (*gone.chain, *gone.obstacles)] == ["make", "drop"]


def test_a_firing_holds_its_facts_as_values_and_json_has_them_as_text(write):
    write("r.clp", '(deffacts f (note "hi" 1.0)) (defrule r (note $?) => (choose 0,0))')
    (firing,) = expert.load_agent("tictactoe", "r.clp").explain("start").fired
    assert firing.matched == (Fact("note", None, ("hi", 1.0)),)
    write("r.cases.yaml", "game: tictactoe\nagent: r.clp\ncases: [{position: start, play: '1,1'}]")
    (case,) = run_json("test", "r.cases.yaml", status=1)["cases"]
    assert case["explanation"]["fired"][0]["facts"] == ['(note "hi" 1.0)']


def test_the_squares_that_facts_name_come_from_their_values():
    game = expert.load_game("tictactoe")
    named_in = game.for_rules.squares_named_in
    board = fact("board", free=tuple(game.squares))
    assert named_in([fact("square", coord_x=0, type=1, coord_y=2), board]) == {"0,2"}
    assert named_in([fact("win", square="1,1"), fact("price", label="x2,2")]) == {"1,1"}
    assert named_in([board]) == set(game.squares)
