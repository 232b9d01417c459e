"""Rules that keep memory through a game."""

import json
import re
from pathlib import Path

import pytest
from support import DATA, PIG, run, run_json

import expert

COUNTING = DATA / "chance" / "counting.clp"
DIARY = """; memory: heard
(defrule note (my-last-move ?move) (player ?seat) => (assert (heard ?seat ?move)))
(defrule say (declare (salience -1)) (heard ?seat ?move) => (println ?seat " " ?move))"""


def test_each_seat_has_its_own_memory_and_a_saved_game_is_explained_with_it(write):
    game = f"{PIG}:40"
    run("arena", game, COUNTING, "--games", 4, "--workers", 1, "--save", "games.jsonl")
    games = [json.loads(line)["moves"] for line in Path("games.jsonl").read_text().splitlines()]
    for moves in games:
        turn = r"(roll[2-6]){3}hold|(roll[2-6]){0,2}roll1"
        assert re.fullmatch(f"({turn})*(roll[2-6]){{1,3}}", "".join(moves))
    number = [move for move in games[0] if not move.isdecimal()].index("hold") + 1
    explained = run_json("explain", game, "games.jsonl", "--move", number)
    assert explained["move"] == "hold"
    assert "(rolls 3)" in explained["fired"][-1]["facts"]
    assert "differs" not in run("explain", game, "games.jsonl", "--number", 3).stdout
    assert run_json("review", game, "games.jsonl")["warnings"] == []


def test_memory_follows_the_history_and_not_the_order_of_the_questions():
    agent = expert.load_agent(PIG, COUNTING)
    state, history = agent.game.start(), []
    for move in "roll 2 roll 2 roll 2".split():
        history.append((state, move))
        state = agent.game.play(state, move)
    for _ in range(2):
        assert agent.decide_state(state, history=history).move == "hold"
        assert agent.decide_state(history[4][0], history=history[:4]).move == "roll"
        assert agent.decide_state(state).move == "roll"


def test_undo_takes_memory_back():
    entries = "roll\nroll\nhint\nroll\nhint\nundo\nhint\n"
    printed = run("play", PIG, "--agent", COUNTING, "--seed", 1, "--humans", 2, stdin=entries)
    assert "chance plays 1" not in printed.stdout
    assert re.findall(r"Hint: Plays (\w+)", printed.stdout) == ["roll", "hold", "roll"]


@pytest.mark.parametrize(
    ("position", "heard"), [("0,1,2,3,4,5", ["0 0", "0 2", "0 4"]), ("0,1,2,3,4", ["1 1", "1 3"])]
)
def test_a_position_that_lists_its_moves_brings_its_memory(rules, position, heard):
    agent = rules(DIARY, "openspiel:connect_four")
    assert sorted(agent.decide(position).output.splitlines()) == heard
    assert not agent.warnings


def test_any_other_position_warns_that_memory_is_empty():
    assert "memory is empty" in run("explain", PIG, "0,0,6", "--agent", COUNTING).stderr


@pytest.mark.parametrize(("words", "codes"), [("uses a lot", []), ("herd", ["bad-directive"])])
def test_a_misspelt_directive_gets_a_warning_and_prose_gets_none(rules, words, codes):
    agent = rules(f"; memory: {words}\n(defrule r => (assert (heard)) (choose 1 1))")
    assert agent.decide("start").move == "1,1"
    assert [each.code for each in agent.warnings] == codes


TOKENS = """; memory: token
(deffacts first-values (token 1) (token 2))
(defrule spend ?t <- (token ?n) (not (token ?m&:(< ?m ?n))) (not (spent))
   => (retract ?t) (assert (spent)) (println ?n))"""


def test_deffacts_give_the_first_value_of_the_memory(rules):
    agent = rules(TOKENS)
    positions = ["start", "0,0 1,1", "0,0 1,1 0,1 0,2"]
    assert [agent.decide(each).output for each in positions] == ["1\n", "2\n", ""]


def test_a_bridge_reads_the_directive_and_its_log_and_cases_agree(write):
    bridge = expert.Bridge(write("r.clp", TOKENS), log="l.jsonl")
    fresh = bridge.save_memory()
    assert [bridge.decide([]).output for _ in range(3)] == ["1\n", "2\n", ""]
    for saved, printed in ((bridge.save_memory(), ""), (fresh, "1\n")):
        bridge.load_memory(saved)
        assert bridge.decide([]).output == printed
    assert run_json("explain", "l.jsonl", "--number", 3)["fired"] == []
    run("case", "l.jsonl", "--number", 3, "--lacks", "(spent)")
    assert run_json("test", "l.cases.yaml")["passed"] == 1


@pytest.mark.parametrize("side", [("--bridge", "game.py:bot"), ("--log", "l.jsonl")])
def test_the_memory_of_a_bridge_is_not_exported_away(write, side):
    write(
        "r.clp", "(defrule anger (hit) => (assert (angry))) (defrule chase (angry) => (choose a))"
    )
    write("game.py", "import expert\nbot = expert.Bridge('r.clp', memory=['angry'])")
    expert.Bridge("r.clp", memory=["angry"], log="l.jsonl").decide([])
    printed = run("export", "r.clp", *side, "--out", "out.clp", status=2)
    assert "remembers angry" in printed.stderr and not Path("out.clp").exists()
