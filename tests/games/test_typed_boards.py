from itertools import product
from random import Random

import pytest
from support import open_boards

import expert
from expert.errors import PositionError

GAME = expert.load_game("tictactoe")


@pytest.mark.parametrize(
    ("typed", "board"),
    [
        ("xo \n---\nx  \n---\n   ", "xo.x....."),
        ("x|o| \r\n-+-+-\r\nx| | \r\n-+-+-\r\n | | \r\n", "xo.x....."),
        (" X | 0 |\n---+---+---\n X |   |\n---+---+---\n   |   |", "xo.x....."),
        ("+-+-+-+\n|x|o| |\n+-+-+-+\n|x| | |\n+-+-+-+\n| | | |\n+-+-+-+", "xo.x....."),
        ("x,o,.,x,.,.,.,.,.", "xo.x....."),
        ("x,o,,x,,,,,", "xo.x....."),
        ("x0., x.., ...", "xo.x....."),
        ("xo-\n---\nx--", "xo....x.."),
        ("\n    ---\n    x--\n    ---\n    ", "...x....."),
        ("---\n---\nx--\n---\n---", "...x....."),
        ("---|-x-|---", "....x...."),
    ],
)
def test_a_typed_board_is_read_rightly(typed, board):
    assert GAME.format(GAME.read(typed)) == board


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("xo\n---\nx\n---", "4 rows, not 3"),
        ("xo/x..../..", "row 1 has 2 squares, not 3"),
        ("xo \n---\nx  ", "row 1 has 2 squares"),
        ("x o\n-----\n  x\n-----\n  o", "row 1 has 2 squares"),
        ("xo0x0x0ox", "both o and 0"),
        ("x,,o,.,.,.,.,.,.,.", "two commas"),
    ],
)
def test_an_unclear_board_is_refused_with_the_cause(typed, cause):
    with pytest.raises(PositionError, match=cause):
        GAME.read(typed)


def test_no_way_of_drawing_a_board_gives_another_board():
    rng, rules = Random(0), ["", "---", "-----", "-+-+-", "___", "-|-|-", "- - -", "==="]
    for empty, between, rule, trim in product(".-_ ", ["", " ", "|", " | ", ","], rules, (0, 1)):
        for board in rng.sample(open_boards()[:400], 12):
            rows = [between.join(board[n : n + 3].replace(".", empty)) for n in (0, 3, 6)]
            rows = [row.rstrip() if trim else row for row in rows]
            typed = (f"\n{rule}\n" if rule else "\n").join(rows)
            try:
                assert GAME.format(GAME.read(typed)) == board, typed
            except PositionError:
                assert empty == " " and between in ("", " "), typed


def test_quarto_takes_a_grid_in_which_0_is_a_piece():
    game = expert.load_game("quarto")
    typed = "\n-+-+-+-\n".join(["0|A| | ", " | | | ", " | | | ", " | | |1"]) + " : f"
    assert game.format(game.read(typed)) == "0a.............1:f"
