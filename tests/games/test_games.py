from itertools import permutations
from pathlib import Path
from random import Random

import pytest
from support import NIM, open_boards, random_states, run

import expert
from expert.errors import PositionError
from expert.games.kinarow import KInARow
from expert.games.quarto import PIECES, QuartoState
from expert.tools.fit.positions import all_positions


@pytest.mark.parametrize("game", ["tictactoe", "quarto", "connect4", NIM, KInARow(3, 11, 3, True)])
def test_each_game_conforms(game):
    assert expert.check_game(game, games=5) is None


def test_the_conformance_test_finds_a_breach():
    class Forgetful(type(expert.load_game(NIM))):
        def parse(self, text):
            return super().parse(text)._replace(turn=0)

    with pytest.raises(expert.ExpertError, match="side to move"):
        expert.check_game(Forgetful())


def test_tictactoe_has_4520_open_positions_in_627_classes():
    game = expert.load_game("tictactoe")
    states = all_positions(game)
    assert sorted(map(game.format, states)) == sorted(open_boards())
    assert len(set(map(game.key, states))) == 627
    assert game.key(game.read("......o.x")) == "x.....o.."


@pytest.mark.parametrize(
    ("game", "given", "written"),
    [
        ("tictactoe", "X-_/ .O. |--x", "x...o...x"),
        ("connect4", "4 4 5 3", "4453"),
        ("connect4", "", "start"),
        ("quarto", "A---/----/----/---1 : F", "a..............1:f"),
    ],
)
def test_input_is_forgiving(game, given, written):
    game = expert.load_game(game)
    assert game.format(game.read(given)) == written


@pytest.mark.parametrize(
    ("game", "position", "said"),
    [
        ("tictactoe", "x...o", "5 squares, not 9"),
        ("tictactoe", "x...1....", "'1' is not a mark"),
        ("tictactoe", "xx.......", "take turns"),
        ("tictactoe", "o........", "--to-move x"),
        ("tictactoe", "xxxoo....", "x has won"),
        ("tictactoe", "xxxooo...", "had ended"),
        ("connect4", "1111111", "column 1 is full"),
        ("connect4", "48", "1 to 7"),
        ("connect4", "12121212", "before move 8"),
        ("quarto", "a..............1:a", "appears twice"),
        ("quarto", "0123............", "has won"),
    ],
)
def test_a_bad_position_says_what_is_wrong(game, position, said):
    with pytest.raises(PositionError, match=said):
        expert.load_agent(game).decide(position)


@pytest.mark.parametrize(
    ("name", "sizes"), [("tictactoe", [9]), ("quarto", [16, 18]), ("connect4", [5])]
)
def test_any_text_is_a_position_or_an_expert_error(name, sizes):
    agent, rng, outcomes = expert.load_agent(name), Random(0), set()
    letters = {"tictactoe": "xo...", "quarto": "." * 60 + PIECES, "connect4": "1234567"}[name] * 9
    for _ in range(400):
        try:
            agent.decide("".join(rng.choices(letters + ":/\0\u00b2-", k=rng.choice(sizes))))
            outcomes.add("played")
        except expert.ExpertError:
            outcomes.add("refused")
    assert outcomes == {"played", "refused"}


def test_the_agent_is_always_2_whichever_side_it_plays():
    agent = expert.load_agent("tictactoe", "one-step")
    assert agent.decide("xx.oo....").move == "0,2"
    assert agent.decide("xx.oo....", to_move="o").move == "1,2"


def test_quarto_keys_ignore_all_symmetries_and_nothing_else():
    game, rng = expert.load_game("quarto"), Random(0)
    assert len(set(game.symmetries)) == 32
    for state in random_states(game, 30, 11):
        image, flip, order = (
            rng.choice(game.symmetries),
            rng.randrange(16),
            rng.choice(list(permutations(range(4)))),
        )
        names = "".join(
            PIECES[sum((n >> b & 1) << i for i, b in enumerate(order)) ^ flip] for n in range(16)
        )
        moved = "".join(state.cells[n] for n in image)
        twin = QuartoState(
            *(text.translate(str.maketrans(PIECES, names)) for text in (moved, state.hand))
        )
        assert game.key(twin) == game.key(state)
    level, counts = [game.play(game.start(), "0")], []
    for _ in range(2):
        boards = [game.play(state, move) for state in level for move in game.moves(state)]
        level = list(
            {
                game.key(s): s for b in boards for s in (game.play(b, p) for p in game.moves(b))
            }.values()
        )
        counts.append(len(level))
    assert counts == [8, 148]


@pytest.mark.parametrize("agent", [None, "tactics", "classic", "alphabeta:depth=1", "shortest-win"])
def test_a_users_own_game_works_like_a_shipped_one(write, agent):
    game = write("gomoku/game.yaml", "rows: 9\ncolumns: 9\nk: 5")
    assert expert.load_agent(game, agent).decide("xxxx....." + "oooo....." + "." * 63).move == "0,4"


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("return state.turn\n", "return state.turn + 1\n", "to_move must be 0 or 1, not 2"),
        ("else 1 - state.turn\n", "else 'a'\n", "winner is 0, 1 or None"),
        ("[take.move for", "[take.heap for", "moves must be lines of text"),
        (
            "self._takes(state)]\n\n    def play",
            "self._takes(state)] or None\n\n    def play",
            "a list",
        ),
        ("def winner(self, state: Position)", "def winner(self)", "TypeError"),
        ("return [*(Heap", "return [1 / 0, *(Heap", "nim.py:65: ZeroDivisionError"),
    ],
)
def test_a_fault_in_a_game_is_blamed_on_the_game(write, old, new, said):
    game = write("nim.py", Path(NIM[:-4]).read_text().replace(old, new)) + ":Nim"
    rules = write("r.clp", "(defrule r (heap) =>)")
    assert said in run("verify", game, "--agent", rules, status=2).stderr
    assert said in run("arena", game, rules, "random", status=2).stderr


def test_a_users_game_can_declare_its_board(write):
    view = """
    def board_view(self, state):
        from expert.games.board_view import BoardView, Cell

        return BoardView(2, [Cell(name, name, None) for name in "abcd"])

    def winner("""
    source = Path(NIM[:-4]).read_text().replace("\n    def winner(", view)
    shown = run("explain", write("nim.py", source) + ":Nim", "start", "--agent", "random").stdout
    assert shown.split()[:8] == ["0", "1", "0", "a", "b", "1", "c", "d"]


@pytest.mark.parametrize(
    ("game", "identity"),
    [("connect4", "KInARow(6, 7, 4, gravity=True)"), ("quarto", "Quarto()"), (NIM, "nim")],
)
def test_the_identity_in_stored_models_is_stable(game, identity):
    assert expert.load_game(game).model_identity() == identity


@pytest.mark.parametrize("agent", ["shortest-win", "openspiel-mcts"])
def test_a_k_in_a_row_advisor_refuses_other_games(agent):
    with pytest.raises(expert.ExpertError, match="k-in-a-row games, and quarto is not one"):
        expert.load_agent("quarto", agent)


def test_a_games_own_helpers_do_not_replace_what_expert_asks_of_it(write):
    names = "grid board move_name move_label move_names describe_move search_depth fixed_facts"
    helpers = "".join(f"\n    {name} = 1" for name in names.split())
    source = Path(NIM[:-4]).read_text().replace("\n    def winner(", f"{helpers}\n    def winner(")
    arguments = "start", "--agent", write("r.clp", "(defrule r (heap) =>)") + "+alphabeta"
    moved = run("move", write("nim.py", source) + ":Nim", *arguments)
    assert moved.stdout == run("move", NIM, *arguments).stdout
