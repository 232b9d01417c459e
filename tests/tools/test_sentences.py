"""The sentences of suggested rules, from the comments of libraries and of a game."""

from pathlib import Path

import pytest
from support import EXAMPLES

import expert
from expert.language.options import LoadOptions
from expert.tools.fit.base_program import BaseProgram
from expert.tools.fit.features import Feature
from expert.tools.fit.sentences import sentence_for

OTHELLO = f"{EXAMPLES / 'othello' / 'othello.py'}:Othello"
NIM = f"{EXAMPLES / 'nim' / 'nim.py'}:Nim"


def after(relation, number="", **constants):
    return Feature(
        f"after-{relation}",
        "move",
        tuple(constants.items()),
        is_ahead=True,
        number=number,
        is_count=not number,
    )


def at(relation, slot, extreme="", number="", **constants):
    return Feature(
        relation,
        slot,
        tuple(constants.items()),
        in_multislot=slot == "free",
        number=number,
        extreme=extreme,
    )


SENTENCES = {
    OTHELLO: {
        "Aim for more kings than they have.": (after("army", "lead", kind="king"), 3),
        "Allow them fewer men.": (after("army", "theirs", kind="man"), -3),
        "Aim for more pieces of the kind K.": (after("army", "mine", kind="K"), 3),
        "Favour a move after which it is my turn.": (after("side-to-move", side="me"), 3),
        "Think less of a move after which the opponent can win at once.": (
            after("can-win", side="them"),
            -3,
        ),
        "Allow them fewer moves to choose from, above all late in the game.": (
            after("mobility", "theirs"),
            -13,
            -49,
        ),
        "Favour a move after which there is a line of 3 of my pieces that can grow at one end, "
        "once for each.": (after("open-line", side="me", length=3, ends="one"), 3),
        "Play a move when they have no pieces in the corners.": (at("corners", "", theirs=0),),
    },
    "quarto": {
        "Play a move when it is on a line with 1 piece.": (at("line", "free", pieces=1),),
        "Play a move when it leaves the fewest safe pieces.": (
            at("outlook", "square", "<", "count"),
        ),
        "Favour a move after which some square leaves an odd number of safe pieces, "
        "once for each.": (after("odd-safe"), 3),
    },
    "connect4": {
        "Play a move where I would complete a line.": (at("win", "square", side="me"),),
        "Play a move when it is the reply of a threat for me.": (at("threat", "reply", side="me"),),
        "Play a move when it is on a row with 2 of theirs.": (
            at("line", "free", kind="row", theirs=2),
        ),
        "Allow them less of each column.": (after("line", "theirs", kind="column"), -1),
    },
    NIM: {
        "Aim for a lower heap size.": (after("heap", "size"), -1),
        "Play a move when there is a heap, where the size is 5.": (at("heap", "", size=5),),
    },
}


@pytest.mark.parametrize("game", SENTENCES, ids=["othello", "quarto", "connect4", "nim"])
def test_a_sentence_is_one_that_a_player_would_say(game):
    base = BaseProgram(expert.load_game(game), None, Path("new.clp"), LoadOptions(), ["turns"])
    for sentence, (feature, *weights) in SENTENCES[game].items():
        assert sentence_for([(feature, True)], weights, base.program.templates) == sentence
