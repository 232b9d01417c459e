import pytest

import expert


def tier(salience, actions, conditions=""):
    name = f"r{abs(hash((salience, actions)))}"
    return f"(defrule {name} (declare (salience {salience})) {conditions} => {actions})\n"


@pytest.mark.parametrize(
    ("text", "best"),
    [
        (tier(2, "(choose 0,0)") + tier(2, "(choose 0 1)") + tier(1, "(choose 0,2)"), "0,0 0,1"),
        (tier(2, "(prefer 0,0 500)") + tier(1, "(choose 0,1)"), "0,1"),
        (tier(3, "(prefer 0,1 1)") + tier(2, "(choose 0,0) (choose 0,1)"), "0,1"),
        (tier(2, "(choose 1,1)") + tier(1, "(choose 0,2)"), "0,2"),
        (tier(3, "(avoid 0,0)") + tier(2, "(choose 0,0)") + tier(1, "(choose 0,2)"), "0,2"),
        (tier(2, "(avoid 0,0)") + tier(2, "(choose 0,0)") + tier(1, "(choose 0,2)"), "0,2"),
        (tier(2, "(choose 0,0)") + tier(2, "(avoid 0,0)") + tier(1, "(choose 0,2)"), "0,2"),
        (tier(2, "(avoid ?m)", "(candidate (move ?m))") + tier(1, "(prefer 2,2 1)"), "2,2"),
        (tier(2, "(prefer ?m -2)", "(candidate (move ?m))") + tier(1, "(prefer 2,2 1)"), "2,2"),
        (tier(1, "(choose ?s)", "?s <- (square (coord_x 2) (coord_y 0))"), "2,0"),
        (tier(1, "(modify ?c (chosen 3))", "?c <- (candidate (move 1,0) (chosen 0))"), "1,0"),
        ("(deffunction f (?m) (choose ?m))" + tier(2, "(f 0,0)") + tier(1, "(f 0,1)"), "0,0"),
        (tier(2, "(prefer 0,0 1) (halt)") + tier(1, "(choose 0,1)"), "0,0"),
        ("", "0,0 0,1 0,2 1,0 1,2 2,0 2,1 2,2"),
    ],
    ids=range(14),
)
def test_what_the_verbs_keep(rules, text, best):
    decision = rules(text).decide("....x....")
    assert " ".join(decision.best) == best
    assert decision.chosen[decision.move] == max(decision.chosen.values())


def test_a_choice_that_an_earlier_stage_eliminated_stops_nothing(write):
    first = write("a.clp", tier(1, "(avoid 0,0)"))
    second = write("b.clp", tier(2, "(choose 0,0)") + tier(1, "(choose 2,2)"))
    decision = expert.load_agent("tictactoe", f"{first}+{second}").decide("start")
    assert (decision.move, decision.by, decision.warnings) == ("2,2", "b.clp", [])


MARK_CORNER = tier(0, "(modify ?s (chosen 1))", "?s <- (square (coord_x 2) (coord_y 2) (chosen 0))")


@pytest.mark.parametrize(
    "text",
    [
        "(deftemplate square (slot coord_x) (slot coord_y) (slot type) (slot chosen (default 0)))"
        + MARK_CORNER,
        "; include: lines\n(deftemplate line (slot mine))" + MARK_CORNER,
        "; include: forks\n(deffacts own (line 1 2) (board 3))" + MARK_CORNER,
        "(deffunction choose (?a ?b ?c) (prefer 2,2 ?c))(defrule r => (choose 0 0 1))",
        "(defmodule MAIN (export ?ALL))(defrule go => (focus A))(defmodule A (import MAIN ?ALL))"
        + MARK_CORNER,
        "(defrule go => (focus A))(defmodule A (import MAIN ?ALL))(defrule r => (choose 2,2))",
    ],
    ids=range(6),
)
def test_a_files_own_definitions_win(rules, text):
    agent = rules(text)
    assert agent.decide("start").best == agent.decide("x........").best == ("2,2",)
    assert any("2,2" in row for row in agent.explain("start").scorecard.values())


def test_printout_is_captured(rules, capfd):
    assert rules(tier(0, '(printout t "hello" crlf)')).decide("start").output == "hello\n"
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "priorities",
    [{"a": 1e-16, "b": 5e-15}, {"a": 1.5, "b": 90.5, "c": -1e18}, {"b": 1, "c": 1e308}],
)
def test_among_chosen_moves_the_higher_priority_wins(priorities):
    text = "(defrule both => (choose a) (choose b)) (defrule weigh (p ?m ?v) => (prefer ?m ?v))"
    facts = [("p", *each) for each in priorities.items()]
    assert expert.Bridge(text).decide(facts, ["a", "b", "c"]).best == ("b",)


def test_a_chosen_slot_may_end_as_a_float_zero():
    text = """(defrule veto ?f <- (no-ammo) ?c <- (candidate (move shoot) (chosen ?s))
        => (retract ?f) (modify ?c (chosen (* ?s 0.0))))
        (defrule hide => (prefer hide 1))"""
    assert expert.Bridge(text).decide([("no-ammo",)], ["shoot", "hide"]).move == "hide"


@pytest.mark.parametrize("module", ["", "(defrule go => (focus B)) (defmodule B)"])
def test_a_computed_salience_ranks_a_choice(module):
    bridge = expert.Bridge(f"""{module} (defglobal ?*high* = 10 ?*low* = -10)
        (defrule first (declare (salience ?*high*)) => (choose a))
        (defrule peer (declare (salience (* 2 5))) => (choose b))
        (defrule middle => (choose c) (prefer c 5))
        (defrule last (declare (salience ?*low*)) => (prefer a 1))""")
    explained = bridge.explain([], ["a", "b", "c"])
    assert explained.best == ("a", "b")
    reasons = {miss.rule: miss.reason for miss in explained.not_fired}
    assert all("higher salience had already decided" in reasons[n] for n in ("middle", "last"))


@pytest.mark.parametrize("pattern", ["?m", "$?m"])
def test_the_address_of_a_candidate_names_a_move_of_several_parts(pattern):
    text = f"(defrule r ?c <- (candidate (move {pattern})) => (prefer ?c 2))"
    result = expert.Bridge(text).decide([], [(1, 2), (3, 4)])
    assert dict(result.chosen) == {(1, 2): 2, (3, 4): 2}


def test_facts_that_differ_only_in_type_are_no_copies_of_each_other():
    text = "(defrule r ?c <- (candidate (move ?m)) (test (numberp ?m)) => (prefer ?c 2))"
    result = expert.Bridge(text).decide([("die", 3), ("die", 3)], [1, 1.0, "pass"])
    assert [len(each.votes) for each in result.explain().fired] == [1, 1]


@pytest.mark.parametrize(
    "vote",
    [
        "(candidate (move ?m)) => (prefer ?m 1)",
        "(candidate (move $?m)) => (prefer ?m 1)",
        "?c <- (candidate (move ?m)) => (prefer ?c 1)",
        "?c <- (candidate (move $?m)) => (prefer ?c 1)",
    ],
)
def test_each_candidate_names_its_own_move(vote):
    moves = [{"name": "a b", "rank": 1}, ("a", "b"), (2, 3), (2,), "2", ({"name": "c"}, "x")]
    result = expert.Bridge(f"(defrule r {vote})").decide([], moves)
    assert (list(result.chosen.values()), result.warnings) == ([1] * len(moves), ())


def test_an_object_that_changes_between_turns_is_named_anew():
    bridge = expert.Bridge("(defrule r (best ?name) => (choose ?name go))")
    card = {"name": "a"}
    moves = [(card, "go"), ({"name": "z"}, "go")]
    assert bridge.decide({"best": "a"}, moves).move is moves[0]
    card["name"] = "b"
    assert not bridge.decide({"best": "a"}, moves).spoke
    assert bridge.decide({"best": "b"}, moves).move is moves[0]
