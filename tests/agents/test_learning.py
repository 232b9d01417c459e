import csv
import io
import json
import pickle
import random

import numpy as np
import pytest
from expert.agents import menacer
from expert.agents.learning.modelfile import SHIPPED
from support import NIM, children, match, optimal, run, run_json, value

import expert
from expert.games.kinarow import board_number, transformed
from expert.play.stage import Episode


def can_lose(agent, board, seat):
    if not children(board):
        return value(board) < 0 and board.count(".") % 2 != seat
    own = board.count(".") % 2 != seat
    moves = agent.decide(board).best if own else children(board)
    return any(can_lose(agent, children(board)[move], seat) for move in moves)


def test_menace_never_loses_after_default_training(write):
    assert (
        run_json("train", "tictactoe", "menace", "--out", "m.npz", "--seed", 7)["games"] <= 20_000
    )
    agent = expert.load_agent("tictactoe", "menace:model=m.npz")
    assert not can_lose(agent, "." * 9, 0) and not can_lose(agent, "." * 9, 1)
    assert can_lose(expert.load_agent("tictactoe", "menace:blank=true"), "." * 9, 0)


@pytest.mark.parametrize(
    ("game", "learner"), [(NIM, "menace"), (NIM, "qlearning"), ("quarto", "qlearning:form=table")]
)
def test_training_is_seeded_and_resumes(write, tmp_path, game, learner):
    for _ in range(2):
        run("train", game, learner, "--out", "a.npz", "--games", 1)
    assert np.load("a.npz")["texts"].tolist() == np.load("a.npz.1.bak")["texts"].tolist()
    name = learner.partition(":")[0]
    more = run_json(
        "train", game, learner, "--out", "a.npz", "--games", 1, "--resume", "--plot", "c.svg"
    )
    assert more["games"] == 2 and "games of training" in (tmp_path / "c.svg").read_text()
    assert expert.load_agent(game, f"{name}:model=a.npz").decide("start").by == name


def test_behind_rules_only_open_decisions_are_learned(write):
    others = ["--behind", "perfect", "--against", "random"]
    run("train", "tictactoe", "menace", "--out", "m.npz", "--games", 60, *others)
    agent = expert.load_agent("tictactoe", "menace:model=m.npz")
    assert any(agent.decide("start").chosen.values())
    assert not any(agent.decide("xx..o....").chosen.values())


def test_the_shipped_quarto_model_beats_naive():
    wins, losses = match(
        expert.load_agent("quarto", "qlearning"), expert.load_agent("quarto", "naive"), 100
    )
    assert wins > 55 > losses


@pytest.mark.parametrize("path", sorted(SHIPPED.glob("*.npz")), ids=lambda path: path.stem)
def test_each_shipped_model_plays(path):
    learner, game, *form = path.stem.split("-")
    agent = expert.load_agent(game, ":form=".join([learner, *form]))
    assert agent.decide("start").by == learner
    assert path.stat().st_size < 1_000_000


@pytest.mark.parametrize(
    ("game", "learner", "opponent", "games", "share"),
    [
        ("quarto", "qlearning:form=table", "random", 1000, 0.6),
        ("quarto", "network", "random", 60, 0.9),
        ("quarto", "network", "naive", 60, 0.5),
        ("connect4", "network", "random", 60, 0.9),
        ("connect4", "network", "shortest-win", 60, 0.5),
    ],
)
def test_the_shipped_models_win(game, learner, opponent, games, share):
    wins, _ = match(expert.load_agent(game, learner), expert.load_agent(game, opponent), games)
    assert wins >= share * games


def test_the_quarto_table_knows_only_what_it_has_stored(write):
    position = "012.............:3"
    blank = expert.load_agent("quarto", "qlearning:form=table,blank=true")
    assert len(blank.decide(position).best) == 13
    table = blank.stages[0][1]
    state = blank.game.parse(position)
    move = table.explore(state, blank.game.moves(state), random.Random(0))
    table.learn(Episode.of(blank.game, [(state, move)], blank.game.play(state, move)))
    assert list(blank.decide(position).best) == ["0,3"]
    assert list(blank.decide("f...e...d.......:c").best) == ["3,0"]  # the same, by symmetry
    assert len(blank.decide("012.f...........:3").best) == 12


def test_the_quarto_table_trains_against_random_unless_told_otherwise(write):
    words = ["train", "quarto", "qlearning:form=table", "--out", "q.npz", "--games", 1]
    curve = run_json(*words)["curve"]
    assert curve == run_json(*words, "--against", "random")["curve"]
    assert curve != run_json(*words, "--against", "naive")["curve"]


@pytest.mark.parametrize(
    ("game", "position", "image", "moves"),
    [
        ("connect4", "1223", "7665", {"1": "7", "3": "5", "4": "4"}),
        ("quarto", "01...6..........:3", "f...e9..........:c", {"0,2": "2,0", "1,3": "3,1"}),
        ("quarto", "012..6..........", "f...e9..d.......", {"3": "c", "b": "4", "f": "0"}),
    ],
)
def test_symmetric_moves_have_the_same_features(game, position, image, moves):
    game = expert.load_game(game)
    here = game.move_features(game.parse(position), list(moves))
    there = game.move_features(game.parse(image), list(moves.values()))
    assert list(map(sorted, here)) == list(map(sorted, there))
    assert sorted(here[0]) != sorted(here[1])


def test_a_game_without_move_features_gets_the_board_form():
    with pytest.raises(expert.ExpertError, match="needs move_features"):
        expert.load_agent(NIM, "network:blank=true,form=moves")
    assert expert.load_agent(NIM, "network:blank=true").stages[0][1].settings.form == "board"


def test_a_large_game_is_learned_by_moves_and_tested_on_exact_labels_only(write, tmp_path):
    words = ["--out", "n.npz", "--samples", 200, "--save-split", "split.json"]
    study = run_json("train", "connect4", "network", *words)
    assert study["test_optimal"] > study["random_optimal"]
    split, game = json.loads((tmp_path / "split.json").read_text()), expert.load_game("connect4")
    early = [
        sum(not game.is_quickly_solved(game.parse(each)) for each in split[part])
        for part in ("training", "validation", "test")
    ]
    assert early == [50, 0, 0]
    assert expert.load_agent(game, "network:model=n.npz").stages[0][1].settings.form == "moves"


def test_a_bad_model_file_gets_a_clear_message(write, tmp_path):
    whole = (SHIPPED / "menace-tictactoe.npz").read_bytes()
    np.savez(tmp_path / "pickled.npz", header=np.array([print], dtype=object))
    for game, words, said in [
        ("tictactoe", f"menace:model={write('cut.npz', whole[:2000])}", "cut short"),
        ("tictactoe", "menace:model=pickled.npz", "damaged"),
        ("connect4", f"menace:model={write('m.npz', whole)}", "for tictactoe, not for connect4"),
        ("tictactoe", "qlearning:model=m.npz", "a menace model"),
    ]:
        with pytest.raises(expert.ExpertError, match=said):
            expert.load_agent(game, words)


def test_a_model_from_elsewhere_may_be_continued_but_not_replaced(write):
    write("m.npz", (SHIPPED / "menace-tictactoe.npz").read_bytes())
    train = ["train", "tictactoe", "menace", "--out", "m.npz", "--games", 1]
    run("play", "tictactoe", "--agent", "menace:model=m.npz", "--humans", 0, "--learn")
    assert run_json(*train, "--resume")["games"] == 10_002
    assert "already exists" in run(*train, status=2).stderr


def test_play_learns_only_when_asked_and_never_into_a_shipped_model(write):
    before = (SHIPPED / "menace-tictactoe.npz").read_bytes()
    run("play", "tictactoe", "--agent", "menace", "--humans", 0, "--learn")
    assert expert.load_agent("tictactoe", "menace:model=menace.npz").stages[0][1].games == 10_001
    assert (SHIPPED / "menace-tictactoe.npz").read_bytes() == before


def test_menacer_scripts_work(monkeypatch):
    random.seed(0)
    x, o = menacer.AgentX(), menacer.AgentO(win_reward=3, loss_reward=-1, discount_factor=0.3)
    for _ in range(3000):
        game = menacer.playNoughtsCrosses(x, o)
        x.learnGameplay([game])
        o.learnGameplay([game])
    assert game[0][0] == "." * 9 and game[-1][1] in ("x", "o", None)
    x = pickle.loads(pickle.dumps(x))
    assert (
        x.getNextMove("xx.oo....")
        == x.getNextMove(np.array([[1, 1, 0], [-1, -1, 0], [0, 0, 0]]))
        == 2
    )
    entries = iter(["nine", *"012345678" * 5])
    monkeypatch.setattr("builtins.input", lambda prompt: next(entries))
    assert menacer.playNoughtsCrosses(x, "human")[-1][1] != "o"


def test_the_dataset():
    rows = list(csv.DictReader(io.StringIO(run("dataset", "tictactoe").stdout)))
    assert len(rows) == 627
    assert [rows[0][f"multiplicity_{s}"] for s in ("0_0", "0_1", "1_1")] == ["4", "4", "1"]
    records = run_json("dataset", "tictactoe", "--extended")["positions"]
    assert len({record["number"] for record in records}) == 4520
    for record in records:
        board = record["position"]
        assert record["value"] == value(board)
        assert [each["move"] for each in record["moves"] if each["optimal"]] == optimal(board)
    assert board_number("x...o...x") == 3**1 + 2 * 3**4 + 3**7
    top_rows = " ".join(transformed("abcdefghi", n)[:3] for n in range(8))
    assert top_rows == "abc gda ihg cfi cba adg ghi ifc"


@pytest.mark.slow
def test_the_network_generalises_and_no_mirror_image_leaks(write, tmp_path):
    study = run_json(
        "train", "tictactoe", "network", "--out", "n.npz", "--save-split", "split.json"
    )
    split, agent = (
        json.loads((tmp_path / "split.json").read_text()),
        expert.load_agent("tictactoe", "network:model=n.npz"),
    )
    seen = {
        transformed(board, n) for board in split["training"] + split["validation"] for n in range(8)
    }
    assert not seen & set(split["test"])
    right = [agent.decide(board).move in optimal(board) for board in split["test"]]
    assert sum(right) / len(right) == pytest.approx(study["test_optimal"], abs=0.005)
    assert study["test_optimal"] >= 0.93


@pytest.mark.parametrize("words", ["tictactoe network:epochs=1", "connect4 network --samples 20"])
@pytest.mark.slow
def test_a_sweep_picks_on_validation(write, tmp_path, words):
    study = run_json("train", *words.split(), "--out", "n.npz", "--sweep", "--plot", "s.png")
    assert (
        study["hidden"]
        == min(study["structures"], key=lambda each: each["validation_error"])["hidden"]
    )
    assert (tmp_path / "s.png").read_bytes()[1:4] == b"PNG"
