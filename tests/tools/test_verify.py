import csv
import shlex

import pytest
from support import NIM, open_boards, optimal, run, run_json

import expert
from expert.errors import ConversionError, UsageError
from expert.play.advisors import load_oracle
from expert.tools import verify
from expert.tools.entrants import Entrant


def test_classic_has_111_mistakes_and_can_be_beaten(write):
    report = run_json(
        "verify", "tictactoe", "--agent", "classic", "--save-cases", "m.cases.yaml", status=1
    )
    assert (report["positions"], report["optimal"], report["never_loses"]) == (4520, 4409, False)
    assert sum(m["rules"][0].endswith("_threaten_win") for m in report["mistakes"]) == 109
    assert all(m["best"] == optimal(m["position"]) for m in report["mistakes"])
    assert [(d["seat"], d["games"]) for d in report["defeats"]] == [("x", 1), ("o", 17)]
    assert run_json("test", "m.cases.yaml", status=1)["passed"] == 0
    assert run_json("test", "m.cases.yaml", "--agent", "perfect")["failed"] == 0


def test_perfect_is_proved_and_compared():
    report = run_json("verify", "tictactoe", "--compare", "classic")
    assert (report["exhaustive"], report["never_loses"], report["mistakes"]) == (True, True, [])
    effects = [change["effect"] for change in report["changes"]]
    assert (effects.count("better"), effects.count("worse")) == (111, 0)


def test_every_tie_counts_and_the_explain_line_runs():
    printed = run("verify", NIM, "--agent", "random", status=1).stdout
    line = next(line for line in printed.splitlines() if "expert explain" in line)
    assert "Why not" in run(*shlex.split(line)[1:]).stdout
    assert run_json("verify", NIM)["perfect"] is True


def test_rules_that_draw_lots_are_never_proved(write):
    name = write("r.clp", "; include: perfect\n(defrule r => (random))")
    assert run_json("verify", "tictactoe", "--agent", name)["never_loses"] is None


def test_a_choice_that_is_never_legal_is_reported(write):
    done = run("verify", NIM, "--agent", write("r.clp", "(defrule r => (choose 9,9))"), status=1)
    assert "the rule r chose 9,9, which is not a legal move" in done.stderr


def test_a_large_game_is_sampled():
    report = run_json("verify", "quarto", "--agent", "naive", "--samples", 40, status=1)
    low, high = report["interval"]
    assert not report["exhaustive"] and low < report["optimal"] / 40 < high
    game, (defeat,) = expert.load_game("quarto"), report["defeats"]
    state = game.start()
    for move in defeat["moves"]:
        state = game.play(state, game.read_move(state, move))
    assert game.players[1 - game.winner(state)] == defeat["seat"]


def test_a_folder_gets_a_row_for_each_file(write):
    write("all/a.clp", "; include: classic\n; ties: first")
    write("all/b.clp", "(defrule")
    write("all/c.clp", "(defrule c (square (type ?t)) => (div 1 ?t))")
    run("verify", "tictactoe", "--agent", "all", "--csv", "t.csv", status=1)
    with open("t.csv") as file:
        assert [(row["optimal"], bool(row["error"])) for row in csv.DictReader(file)] == [
            ("4409", False),
            ("", True),
            ("", True),
        ]


def nim_class():
    game = expert.load_game(NIM)
    entrants = [Entrant(name, name, expert.load_agent(game, "random")) for name in "ab"]
    return entrants, verify.AnswerKey(game, load_oracle(game))


@pytest.mark.parametrize("error", [ConversionError("no such slot"), KeyError("no such slot")])
def test_whatever_one_submission_raises_the_others_are_verified(monkeypatch, error):
    def fail(*_):
        raise error

    entrants, key = nim_class()
    monkeypatch.setattr(entrants[0].agent, "might_play", fail)
    failed, other = verify.run_folder(entrants, key, lambda *_: None)
    assert "no such slot" in failed.error and not failed.result
    assert other.result.positions and not other.error


def test_cancelling_a_folder_is_no_error_of_a_submission():
    calls = []

    def progress(done, total):
        calls.append(done)
        if len(calls) == 3:
            raise UsageError("Cancelled.")

    with pytest.raises(UsageError, match="Cancelled"):
        list(verify.run_folder(*nim_class(), progress))


def test_saved_cases_keep_the_values_of_the_agent_from_another_folder(write):
    write(
        "g.clp",
        "; tune: b 0 9\n(defglobal ?*b* = 1)\n(defrule r => (prefer 0,1 ?*b*))",
    )
    write("sub/other.txt", "")
    words = "--agent", "g.clp:b=2", "--save-cases", "sub/m.cases.yaml"
    run("verify", "tictactoe", *words, status=1)
    assert run_json("test", "sub/m.cases.yaml", status=1)["failed"]


SULKS = """; include: perfect
; memory: moved
(defrule remember (declare (salience 900)) (not (moved)) => (assert (moved) (first-turn)))
(defrule sulk (declare (salience 800)) (moved) (not (first-turn)) (candidate (move ?m))
   => (choose ?m))"""


def test_an_agent_is_judged_with_the_memory_that_play_gives_it(write):
    agent = write("sulks.clp", SULKS)
    report = run_json(
        "verify", "tictactoe", "--agent", agent, "--save-cases", "m.cases.yaml", status=1
    )
    # From its second turn on it may play anything, so it errs wherever a move is not optimal.
    later = [board for board in open_boards() if board.count(".") <= 7]
    flawed = [board for board in later if len(optimal(board)) < board.count(".")]
    assert (report["positions"], report["optimal"]) == (4520, 4520 - len(flawed))
    assert (report["never_loses"], len(report["defeats"])) == (False, 2)
    cases = run_json("test", "m.cases.yaml", status=1)
    assert cases["passed"] == 0 < cases["failed"]


def test_an_agent_that_has_memory_can_be_proved(write):
    text = SULKS.partition("(defrule sulk")[0]
    report = run_json("verify", "tictactoe", "--agent", write("notes.clp", text))
    assert report["perfect"] and report["never_loses"]


@pytest.mark.parametrize("command", ["move", "explain", "test"])
def test_a_position_that_cannot_have_a_memory_says_so(write, command):
    agent = write("sulks.clp", SULKS)

    def warnings(position):
        case = f"game: tictactoe\nagent: {agent}\ncases: [{{position: '{position}', silent: win}}]"
        words = ["tictactoe", position, "--agent", agent]
        return run(command, *([write("a.cases.yaml", case)] if command == "test" else words)).stderr

    assert "the memory is empty" in warnings("x...o....")
    assert "memory" not in warnings("0,0 1,1") + warnings("start")


def test_a_mapped_program_that_never_answers_gets_no_score(write):
    write("p.clp", "(defrule play (cell ?row ?column never) => (assert (put ?row ?column)))")
    mapping = 'mapping: {square: "(cell ?row ?column ?mark)", move: "(put ?row ?column)"}'
    agent = write("p.yaml", f"version: 2\nrules: p.clp\n{mapping}")
    assert "answered in none" in run("verify", "tictactoe", "--agent", agent, status=2).stderr
