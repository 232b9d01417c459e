"""Whose move a mapping's `move` fact is, and programs that never assert it."""

from pathlib import Path

import pytest
from support import random_states, run, run_json

import expert

WHOLE_GAME = """version: 2
rules: player.clp
mapping:
  move: {move}
  whole_game: {{first: bot, second: human, opponent: "?column"}}
"""
# Each shape of program keeps the heights of the columns, and gets its own move from `pick`.
BOARD = """(defglobal ?*heights* = (create$ 0 0 0 0 0 0 0) ?*last* = 4)
(deffunction land (?c)
   (bind ?*last* ?c)
   (bind ?*heights* (replace$ ?*heights* ?c ?c (+ 1 (nth$ ?c ?*heights*)))))
(deffunction pick ()
   (foreach ?c (create$ {favourite} 7 6 5 4 3 2 1)
      (if (< (nth$ ?c ?*heights*) 6) then (return ?c))))
(defrule begin => (assert (turn (read))))
"""
THEM = "(defrule them ?t <- (turn human) => (retract ?t) (assert {}))"
US = "(defrule us ?t <- (turn bot) => (retract ?t) (assert {}))"
LAND = """(defrule land ?d <- (drop ?c) ?n <- (then ?w)
   => (retract ?d ?n) (land ?c) (assert (turn ?w)))"""
OWN = US.format("(drop (pick)) (then human)")
SHAPES = {
    "one fact": [THEM.format("(drop (read)) (then bot)"), OWN, LAND],
    "own fact": [
        "(defrule them ?t <- (turn human) => (retract ?t) (land (read)) (assert (turn bot)))",
        OWN,
        LAND,
    ],
    "checked later": [
        THEM.format("(typed (read))"),
        """(defrule legal ?t <- (typed ?c&:(<= 1 ?c 7))
              => (retract ?t) (assert (drop ?c) (then bot)))""",
        OWN,
        LAND,
    ],
    "one rule for both": [
        THEM.format("(wants (read) bot)"),
        US.format("(wants (pick) human)"),
        "(defrule relay ?t <- (wants ?c ?w) => (retract ?t) (assert (drop ?c) (then ?w)))",
        LAND,
    ],
    "each move twice": [
        THEM.format("(drop (read)) (again bot)"),
        US.format("(drop (pick)) (again human)"),
        """(defrule again ?d <- (drop ?c) ?a <- (again ?w)
              => (retract ?d ?a) (assert (drop ?c) (then ?w)))""",
        LAND,
    ],
    "own move twice": [
        THEM.format("(drop (read)) (then bot)"),
        US.format("(drop (pick)) (again (pick))"),
        """(defrule again ?d <- (drop ?) ?a <- (again ?c)
              => (retract ?d ?a) (assert (drop ?c) (then human)))""",
        LAND,
    ],
    "a constant differs": [
        THEM.format("(drop human (read))"),
        US.format("(drop bot (pick))"),
        """(defrule land ?d <- (drop ?w ?c)
              => (retract ?d) (land ?c) (assert (turn (if (eq ?w bot) then human else bot))))""",
    ],
    "a template": [
        "(deftemplate drop (slot column) (slot then))",
        THEM.format("(drop (column (read)) (then bot))"),
        US.format("(drop (column (pick)) (then human))"),
        """(defrule land ?d <- (drop (column ?c) (then ?w))
              => (retract ?d) (land ?c) (assert (turn ?w)))""",
    ],
}
MOVES = {"a constant differs": "(drop bot ?column)", "a template": "(drop (column ?column))"}


def write_player(write, rules, move="(drop ?column)", favourite="7"):
    write("player.clp", BOARD.format(favourite=favourite) + "\n".join(rules))
    return write("player.yaml", WHOLE_GAME.format(move=move))


@pytest.mark.parametrize("copies", [False, True], ids=["rightmost", "copies the opponent"])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_typed_move_is_never_taken_for_the_answer(write, shape, copies):
    move, favourite = MOVES.get(shape, "(drop ?column)"), "?*last*" if copies else "7"
    agent = expert.load_agent("connect4", write_player(write, SHAPES[shape], move, favourite))
    game = agent.game
    for state in (s for moves in range(1, 30) for s in random_states(game, 3, moves, moves)):
        last, legal = game.format(state)[-1], game.moves(state)
        wanted = last if copies and last in legal else max(legal)
        assert agent.decide_state(state).best == (wanted,), game.format(state)


def test_one_fact_for_both_plays_whole_games_and_is_explained(write):
    name = write_player(write, SHAPES["one fact"])
    assert run("move", "connect4", "2", "--agent", name).stdout == "7\n"
    assert "Plays 7: us chose it" in run("explain", "connect4", "237", "--agent", name).stdout
    results = run_json("arena", "connect4", name, "random", "--games", 6, "--opening", 2)
    assert [each["forfeits"] for each in results["agents"]] == [0, 0]
    review = run_json("review", "connect4", "--agent", name, "--games", 4)
    assert {each["rule"] for each in review["rules"] if each["decided"]} == {"us"}


def test_one_rule_may_run_the_whole_loop_and_read_the_clock(write):
    loop = """(defrule loop (turn ?first) => (seed (integer (time)))
        (if (eq ?first bot) then (assert (drop 7)))
        (while TRUE (retract (assert (drop (read)))) (retract (assert (drop 7)))))"""
    agent = expert.load_agent("connect4", write_player(write, [loop]))
    assert agent.decide("27377").best == ("7",)


def test_one_fact_for_both_without_gravity(write):
    write("shared.clp", SHARED)
    dialogue = "{first: machine, second: person, opponent: ['?row', '?column']}"
    write(
        "a.yaml",
        f"rules: shared.clp\nmapping:\n  move: (put ?row ?column)\n  whole_game: {dialogue}",
    )
    results = run_json("arena", "tictactoe", "a.yaml", "random", "--games", 8, "--opening", 2)
    assert ([each["forfeits"] for each in results["agents"]], results["warnings"]) == ([0, 0], [])


@pytest.mark.parametrize(
    ("rules", "move", "position", "words"),
    [
        (SHAPES["a constant differs"], "(drop human ?column)", "2", "only repeats the typed move"),
        (
            [
                THEM.format("(drop (- 8 (read))) (then bot)"),
                US.format("(drop 4) (then human)"),
                LAND,
            ],
            "(drop ?column)",
            "2",
            "cannot tell which is its own",
        ),
        (
            [*SHAPES["own fact"], "(defrule too (then human) => (assert (drop 1)))"][::-1],
            "(drop ?column)",
            "73",
            "cannot tell which is its own",
        ),
        (
            [SHAPES["own fact"][0], US.format("(turn human)) (retract (assert (drop 7))")],
            "(drop ?column)",
            "12",
            "could take the place of",
        ),
    ],
)
def test_a_move_that_cannot_be_told_is_refused(write, rules, move, position, words):
    name = write_player(write, rules, move)
    assert words in run("move", "connect4", position, "--agent", name, status=2).stderr


SHARED = """(deffacts s (free 1 1) (free 1 2) (free 1 3) (free 2 1) (free 2 2) (free 2 3)
   (free 3 1) (free 3 2) (free 3 3))
(deffunction number () (read))
(defrule begin => (assert (turn (read))))
(defrule person ?t <- (turn person) => (retract ?t) (assert (put (number) (number)) (next machine)))
(defrule machine ?t <- (turn machine) (free ?r ?c)
   => (retract ?t) (assert (put ?r ?c) (next person)))
(defrule apply ?p <- (put ?r ?c) ?f <- (free ?r ?c) ?n <- (next ?who)
   => (retract ?p ?f ?n) (assert (turn ?who)))
"""
ONE_POSITION = """version: 2
rules: shared.clp
mapping:
  square: (cell ?row ?column ?mark)
  playable: (free ?row ?column)
  facts: ["(turn machine)"]
  move: {move}
leave_out: [{left_out}]
"""
PUT = "(put ?row ?column)"
MARK = "(deftemplate mark (slot who) (slot row) (slot column))"
ANY = "(defrule any (free ?r ?c) => {})"
MARKS = MARK + ANY.format("(assert (mark (who me) (row ?r) (column ?c)))")
SILENT = "(defrule never (free 9 ?c) => (assert (put 1 ?c)))"


def write_mapping(write, rules, move=PUT, left_out=""):
    write("shared.clp", rules)
    return write("a.yaml", ONE_POSITION.format(move=move, left_out=left_out))


@pytest.mark.parametrize(
    ("rules", "move", "left_out", "hint"),
    [
        (SHARED, "(putt ?row ?column)", "s, begin, person", "did you mean (put ?r ?c)"),
        (SHARED, "(put ?square)", "s, begin, person", "did you mean (put ?r ?c)"),
        (SHARED, PUT, "s, begin, person, machine", "leave_out drops person and machine"),
        (ANY.format("(assert (put O ?r ?c))"), "(put o ?row ?column)", "", "(put O ?r ?c)"),
        (ANY.format("(bind ?n (+ ?r 1)) (assert (put O ?n ?c))"), PUT, "", "(put O ?n ?c)"),
        (MARKS, "(mark (who I) (row ?row) (column ?column))", "", "(who me)"),
        (MARKS, "(mark (rwo ?row) (column ?column))", "", "(row ?r)"),
        (MARKS, "(makr (row ?row) (column ?column))", "", "did you mean (mark "),
        ("(deffunction play (?r ?c) (assert (put ?r ?c)))", PUT, "", "no rule calls play"),
    ],
)
def test_check_reports_a_move_that_nothing_asserts(write, rules, move, left_out, hint):
    name = write_mapping(write, rules, move, left_out)
    report = run("check", name, "--game", "tictactoe", status=1).stdout
    assert "a.yaml:7" in report and f"nothing in shared.clp asserts {move}" in report
    assert hint in report


@pytest.mark.parametrize(
    "command",
    [
        "move tictactoe start --agent",
        "verify tictactoe --agent",
        "review tictactoe --agent",
        "arena tictactoe random",
    ],
)
def test_a_move_that_nothing_asserts_is_refused(write, command):
    name = write_mapping(write, SHARED, "(putt ?row ?column)", "s, begin, person")
    assert "a.yaml:7" in run(*command.split(), name, status=2).stderr


@pytest.mark.parametrize(
    ("rules", "move"),
    [
        (ANY.format('(assert-string (str-cat "(put " ?r " " ?c ")"))'), PUT),
        (ANY.format("(bind ?both (create$ ?r ?c)) (assert (put ?both))"), PUT),
        (
            "(deffunction play (?both) (assert (put ?both)))"
            + ANY.format("(play (create$ ?r ?c))"),
            PUT,
        ),
        ("(defrule any (free $?both) => (assert (put ?both)))", PUT),
        (ANY.format("(assert (put ?r ?c now))"), "(put ?row ?column ?)"),
        *(
            (
                f"""{MARK} (deffacts blank (mark (who nobody)))
                (defrule any (free ?r ?c) ?m <- (mark (who nobody))
                   => ({verb} ?m (who me) (row ?r) (column ?c)))""",
                "(mark (who me) (row ?row) (column ?column))",
            )
            for verb in ("modify", "duplicate")
        ),
    ],
)
def test_a_move_that_is_built_in_another_way_is_heard(write, rules, move):
    agent = expert.load_agent("tictactoe", write_mapping(write, rules, move), trust=True)
    assert len(agent.decide("start").best) == 1


def test_the_worth_of_the_only_rule_that_answers_can_be_measured(write):
    name = write_mapping(write, ANY.format("(assert (put ?r ?c))"))
    review = run_json("review", "tictactoe", "--agent", name, "--games", 4, "--worth")
    assert review["rules"][0]["worth"]


def test_a_program_that_never_answers_is_not_scored(write):
    name = write_mapping(write, SILENT)
    results = run_json("arena", "tictactoe", name, "random", "--games", 10)
    silent, other = results["agents"]
    assert (silent["forfeits"], silent["score"], other["wins"]) == (10, 0, 10)
    assert "answered in none" in silent["error"] and results["pairings"][0]["losses"] == 10
    words = "review", "tictactoe", "--agent", name, "--games", 4
    assert "answered in none" in run(*words, status=2).stderr


@pytest.mark.parametrize(
    ("rules", "more", "words"),
    [
        ("(defrule centre (free 2 2) => (assert (put 2 2)))", "", "were picked at random"),
        (SILENT, "+perfect", "were left to the next stage"),
    ],
)
def test_the_arena_says_how_many_moves_were_not_the_programs(write, rules, more, words):
    results = run_json(
        "arena", "tictactoe", write_mapping(write, rules) + more, "random", "--games", 10
    )
    assert results["agents"][0]["forfeits"] == 0
    assert [each for each in results["warnings"] if words in each]


def test_in_a_class_the_others_go_on(write):
    write_mapping(write, "")
    write("class/good.clp", ANY.format("(assert (put ?r ?c))"))
    write("class/misspelt.clp", ANY.format("(assert (putt ?r ?c))"))
    write("class/silent.clp", SILENT)
    words = "tictactoe", "--agent", "a.yaml:rules=class"
    good, misspelt, silent = run_json("review", *words, "--games", 4)["submissions"]
    assert good["review"] and not misspelt["review"] and not silent["review"]
    assert "nothing in class/misspelt.clp asserts" in Path("review", misspelt["page"]).read_text()
    assert "answered in none" in Path("review", silent["page"]).read_text()
    assert "nothing in class/misspelt.clp asserts" in run("verify", *words, status=(0, 1)).stdout


def test_the_hint_names_the_rules_that_read_the_keyboard(write):
    name = write_mapping(write, SHARED, left_out="s")
    error = run("move", "tictactoe", "start", "--agent", name, status=2).stderr
    assert "add begin and person to leave_out" in error and "--trust" not in error
