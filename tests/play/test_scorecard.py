"""The reasons for a move, against sums of the votes that are made here."""

import pickle
import re
from collections import defaultdict
from random import Random

import pytest
from support import EXAMPLES, PIG, random_states, run, run_json

import expert

HANABI = f"{EXAMPLES / 'hanabi' / 'hanabi.py'}:Hanabi"
SAME_FOR_ALL = """
(defrule same-for-all "Nearly every move gets this." (candidate (move ?m&~2,2)) => (prefer ?m 50))
(defrule bad-squares "Every other move is worse." (candidate (move ?m&~1,1)) => (prefer ?m -10))"""
NEGATIVE = """; include: threats
(defrule tiny (candidate (move ?m)) (place (square ?m) (tracks ?n)) => (prefer ?m (* 0.01 ?n)))
(defrule few-lines (candidate (move ?m)) (place (square ?m) (tracks ?n))
   => (prefer ?m (* 10 (- ?n 5))))"""
ORIGINAL_STYLE = """
(defrule centre (declare (salience 10))
   (not (done)) ?s <- (square (coord_x 1) (coord_y 1) (type 0) (chosen 0))
   => (modify ?s (chosen 5)) (assert (done)))
(defrule corner (not (done)) ?s <- (square (coord_x 0) (coord_y 0) (type 0) (chosen 0))
   => (modify ?s (chosen 3)))"""


def sums_of_effects(explanation):
    """Read from the words of each firing, which owe nothing to the scorecard."""
    sums = defaultdict(lambda: defaultdict(float))
    for firing in explanation.fired:
        for effect in firing.effects:
            if found := re.fullmatch(r"prefer (\S+)(?: \(\d+\))? by (\S+)", effect):
                sums[firing.rule][found[1]] += float(found[2])
    return sums


def check_reasons(explanation, sums):
    """Return how many rivals lost by their priority."""
    played, checked = explanation.move, 0
    for rule, row in sums.items():
        assert {m: explanation.scorecard[rule].get(m, 0) for m in row} == pytest.approx(row)
    assert {each.move for each in explanation.rivals} == explanation.chosen.keys() - {played}
    margins = [each.margin for each in explanation.rivals]
    assert margins == sorted(margins)
    named = set(re.findall(r"[\w-]+", " ".join(each.text for each in explanation.headline)))
    reasons = set()
    for rival in explanation.rivals:
        assert rival.margin == explanation.chosen[played] - explanation.chosen[rival.move]
        reasons.update(rival.rules)
        if rival.reason != "priority":
            continue
        gains = {rule: row[played] - row[rival.move] for rule, row in sums.items()}
        own = [gains[rule] for rule in rival.rules]
        against = -sum(gain for gain in gains.values() if gain < 0)
        assert own == sorted(gains.values(), reverse=True)[: len(own)]
        assert min(own) > 0
        assert sum(own) > against >= sum(own[:-1])
        assert rival.rules[0] in named
        checked += 1
    assert named & sums.keys() <= reasons
    return checked


@pytest.mark.parametrize(
    ("game", "depths"), [("connect4", (3, 8, 15)), ("quarto", (7, 10, 13, 17))]
)
def test_the_reasons_of_the_masters_are_true_and_fit_a_screen(game, depths):
    agent, checked = expert.load_agent(game, "master"), 0
    for state in (s for depth in depths for s in random_states(agent.game, 8, depth)):
        explanation = agent.explain_state(state)
        checked += check_reasons(explanation, sums_of_effects(explanation))
    assert checked > 40
    for state in (s for depth in depths for s in random_states(agent.game, 2, depth)):
        lines = run("explain", game, agent.game.format(state), "--agent", "master").stdout
        if " chose it." not in lines:
            assert len(lines.splitlines()) <= 30, lines
            assert max(map(len, lines.splitlines())) <= 100, lines


def test_the_reasons_of_hanabi_are_true():
    agent = expert.load_agent(HANABI, EXAMPLES / "hanabi" / "conventions.clp")
    for seed in range(4):
        agent.seed = seed
        explanation = agent.explain("start")
        assert check_reasons(explanation, sums_of_effects(explanation))


def test_the_reasons_of_generated_weights_are_true(rules):
    """Here the sums are known from how the rules were written, in both styles of voting."""
    squares, checked = [f"{r},{c}" for r in range(3) for c in range(3)], 0
    for seed in range(60):
        rng, text, sums = Random(seed), "", {}
        for name in (f"r{n}" for n in range(rng.randint(1, 6))):
            weight = rng.choice([-20, -7, -1, 1, 2, 3, 9, 50])
            moves = rng.sample(squares, rng.choice([1, 3, 5, 9]))
            sums[name] = defaultdict(float, dict.fromkeys(moves, weight))
            pattern = f"(candidate (move ?m&{'|'.join(moves)}) (chosen ?c))"
            action = rng.choice([f"(prefer ?m {weight})", f"(modify ?f (chosen (+ ?c {weight})))"])
            text += f"(defrule {name} ?f <- {pattern} (not (did {name} ?m))"
            text += f" => (assert (did {name} ?m)) {action})\n"
        checked += check_reasons(rules(text, seed=seed).explain("start"), sums)
    assert checked > 200


def test_the_rule_that_stops_a_double_threat_is_named_with_the_moves_that_it_is_about():
    found = run_json("explain", "connect4", "445", "--agent", "master")
    assert found["summary"].startswith("Plays 3. Not 1, 2, 4, 5 or 7: allow-no-double-threat ")
    assert "Not 6, the closest (121 against 149): extend-lines favours 3." in found["summary"]
    assert found["scorecard"]["keep-waiting-moves"]["3"] == 7 * 17
    assert [(r["move"], r["margin"]) for r in found["rivals"]][:2] == [("6", 28), ("2", 1026)]
    assert found["fired"][found["chain"][0] - 1]["rule"] == "allow-no-double-threat"


def test_a_rule_that_nearly_all_moves_get_is_not_the_main_reason(rules):
    explanation = rules(SAME_FOR_ALL).explain("start")
    assert explanation.rivals[0].rules == ("bad-squares",)
    assert explanation.chain[0].rule == "bad-squares"
    everyone = rules("(defrule all (candidate (move ?m)) => (prefer ?m 5))").explain("start")
    assert everyone.summary.endswith("the rules rate all moves the same.")
    assert everyone.chain == []


def test_a_comment_stands_with_the_moves_that_it_is_about(rules):
    text = '(defrule blunder "This move loses." (candidate (move ?m&~1,1)) => (avoid ?m))'
    summary = rules(text).explain("start").summary
    assert summary == "Plays 1,1. Not the other 8 moves: blunder avoids them. This move loses."


def test_priorities_that_are_set_by_modify_are_votes_and_misses_have_reasons(rules):
    explanation = rules(ORIGINAL_STYLE).explain("start", why_not="0,0")
    assert explanation.scorecard == {"centre": {"1,1": 5}}
    for miss in (*explanation.not_fired, *explanation.why_not.would_choose):
        assert miss.reason == "(not (done)) fails: centre, of higher salience, had already decided"


def test_a_priority_that_is_lowered_or_retracted_counts_against(rules):
    text = """
    (defrule lift (declare (salience 5)) ?f <- (candidate (move ?m&0,0|0,1|0,2) (chosen 0))
       (not (lifted ?m)) => (assert (lifted ?m)) (modify ?f (chosen 9)))
    (defrule lower ?f <- (candidate (move 0,0) (chosen 9)) => (modify ?f (chosen 4)))
    (defrule drop ?f <- (candidate (move 0,1) (chosen 9)) => (retract ?f))"""
    explanation = rules(text).explain("start")
    assert (explanation.scorecard["lower"], explanation.scorecard["drop"]) == (
        {"0,0": -5},
        {"0,1": -9},
    )
    assert explanation.rivals[0].rules == ("lower",)


def test_each_kind_of_reason(write):
    write(
        "a.clp",
        "(defrule no => (avoid 0,0)) (defrule some => (choose 0,1) (choose 0,2) (choose 1,1))",
    )
    write("b.clp", "(defrule some => (prefer 0,1 2) (prefer 1,1 2))")
    explanation = expert.load_agent("tictactoe", "a.clp+b.clp").explain("start")
    kinds = {each.move: (each.reason, each.rules) for each in explanation.rivals}
    assert explanation.rivals[0].reason == "tie"
    assert kinds["0,2"] == ("priority", ("some (stage 2)",))
    assert kinds["0,0"] == ("avoid", ("no",))
    assert kinds["2,2"] == ("choose", ("some (stage 1)",))
    advised = expert.load_agent("tictactoe", "one-step+solver").explain("x...o...x")
    assert {r.move for r in advised.rivals if r.reason == "advisor"} == {"0,2", "2,0"}


def test_rules_of_one_name_in_two_modules_have_two_rows():
    text = """(defrule start => (focus A B))
    (defmodule A (import MAIN ?ALL)) (defrule r => (prefer x 1))
    (defmodule B (import MAIN ?ALL)) (defrule r => (prefer y 3))"""
    explained = expert.Bridge(text).explain([], ["x", "y"])
    assert explained.scorecard == {"A::r": {"x": 1}, "B::r": {"y": 3}}


def test_why_not_compares_with_the_move_that_was_played(rules):
    text = """(defrule a => (prefer 0,0 5) (prefer 2,2 1)) (defrule b => (prefer 0,1 5))"""
    for seed in range(6):
        explanation = rules(text, seed=seed).explain("start", why_not="2,2")
        asked = explanation.why_not
        assert asked.verdict.startswith(f"It has 1 against 5 for {explanation.move}: ")
        assert asked.table.moves == (explanation.move, "2,2")


def test_why_not_lists_no_penalty_among_the_rules_that_could_have_helped():
    asked = expert.load_agent("connect4", "master").explain("4443332255", why_not="7").why_not
    could = {miss.rule for miss in asked.would_choose}
    assert "threat-on-a-good-row" in could
    assert could.isdisjoint({"cut-lines-on-their-rows", "undercut-their-threat"})


def test_a_bridge_keys_the_scorecard_by_the_callers_own_moves():
    text = "(defrule far (candidate (move ?unit ?x)) => (prefer ?unit ?x ?x))"
    explained = expert.Bridge(text).explain([], [("a", 1), ("a", 2), ("b", 7), ("b", 3)], each=True)
    assert explained.scorecard["far"]["b", 7] == 7
    assert [(r.move, r.played, r.margin) for r in explained.rivals] == [
        (("a", 1), ("a", 2), 1),
        (("b", 3), ("b", 7), 4),
    ]
    assert str(pickle.loads(pickle.dumps(explained))) == str(explained)


def test_every_printer_shows_the_table_and_the_look_ahead():
    explanation = expert.load_agent("connect4", "master").explain("445")
    terminal = run("explain", "connect4", "445", "--agent", "master").stdout
    for text in (terminal, str(explanation), explanation._repr_html_()):
        assert "other rules" in text
        assert ")) from find-sure-double-threat, which built on" in " ".join(text.split())


def test_review_counts_negative_weights_and_shares_the_blame(write):
    name = write("r.clp", NEGATIVE)
    review = run_json("review", "tictactoe", "--agent", name, "--against", "random", "--games", 20)
    rules = {each["rule"]: each for each in review["rules"]}
    assert rules["few-lines"]["decided"] > 40
    assert (rules["tiny"]["decided"], review["warnings"]) == (0, [])
    blamed = [point for point in review["turning_points"] if point["rules"]]
    assert {point["main_rule"] for point in blamed} == {"few-lines"}
    assert rules["few-lines"]["blame"] == pytest.approx(len(blamed) * 1000 / 1001, abs=0.01)


def test_verify_blames_in_proportion(write):
    text = """(defrule all (candidate (move ?m)) => (prefer ?m 100))
    (defrule much (candidate (move 0,1)) => (prefer 0,1 6))
    (defrule little (candidate (move 0,1)) => (prefer 0,1 2))"""
    report = run_json("verify", "tictactoe", "--agent", write("r.clp", text), status=1)
    shares = [m["shares"] for m in report["mistakes"] if m["move"] == "0,1"]
    assert shares and all(each == {"much": 0.75, "little": 0.25} for each in shares)
    assert not any("all" in m["rules"] for m in report["mistakes"])


@pytest.mark.parametrize("name", ["hold-at-20.clp", "keep-pace.clp"])
def test_pigs_examples_get_no_warning_of_a_fallback(name):
    agent = EXAMPLES / "pig" / name
    review = run_json("review", PIG, "--agent", agent, "--against", "random", "--games", 6)
    assert (review["moves"] > 20, review["warnings"]) == (True, [])


def test_review_says_when_a_rule_picked_at_random(write):
    text = """; ties: first
    (defrule guess (board (playable $?all)) => (choose (nth$ (random 1 (length$ ?all)) ?all)))"""
    words = "review", "tictactoe", "--agent", write("r.clp", text), "--against", "perfect"
    review = run_json(*words, "--games", 8)
    assert review["at_random"] > review["moves"] / 2
    assert all(point["is_random"] for point in review["turning_points"])
    assert "guess (picked at random): " in run(*words, "--games", 8).stdout


def test_the_loop_of_a_whole_game_program_has_fired(write):
    write(
        "loop.clp",
        """(deffacts start (free 1) (free 2) (free 3) (free 4) (free 5) (free 6) (free 7) (free 8)
           (free 9))
        (defrule ask-start => (assert (turn (read))))
        (defrule ask ?t <- (turn human) => (retract ?t) (assert (took (read))))
        (defrule theirs ?k <- (took ?s) ?f <- (free ?s) => (retract ?k ?f) (assert (turn me)))
        (defrule think ?t <- (turn me) (free ?s) => (retract ?t) (assert (play ?s)))
        (defrule mine ?p <- (play ?s) ?f <- (free ?s) => (retract ?p ?f) (assert (turn human)))""",
    )
    mapping = '{move: (play ?square), whole_game: {first: me, second: human, opponent: "?square"}}'
    name = write("loop.yaml", f"version: 2\nrules: loop.clp\nmapping: {mapping}")
    review = run_json("review", "tictactoe", "--agent", name, "--against", "perfect", "--games", 2)
    fired = {each["rule"]: each["fired"] for each in review["rules"]}
    assert (review["never_fired"], fired["ask-start"]) == ([], 2)
