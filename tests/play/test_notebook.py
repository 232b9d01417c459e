import pickle
from xml.etree import ElementTree

import pytest
from IPython.core.formatters import DisplayFormatter
from support import NIM

import expert

HOSTILE = "<img src=x onerror=alert(1)> & co"


def displayed(value):
    """What Jupyter is sent. As XML, it must be well formed."""
    return ElementTree.fromstring(DisplayFormatter().format(value)[0]["text/html"])


def text_of(element):
    return "".join(element.itertext())


def test_an_explanation_is_a_board_and_its_rules():
    explanation = expert.load_agent("tictactoe").explain("xx..o....", why_not="2,2")
    page = displayed(explanation)
    board = [[text_of(cell) for cell in row] for row in page.find(".//table")]
    assert board[:3] == [["", "0", "1", "2"], ["0", "x", "x", "[100]"], ["1", "0", "o", "0"]]
    sections = {text_of(each[0]).partition(" (")[0]: each for each in page.iter("details")}
    assert [b.text for b in sections["Why"].iter("b")][:2] == ["block", "find-win"]
    assert "nothing matches (win (side me)" in text_of(sections["Did not fire"])
    assert "Why not 2,2? block chose 0,2." in text_of(page)
    copy = pickle.loads(pickle.dumps(explanation))
    assert copy == explanation
    assert text_of(displayed(copy)).startswith("xx..o....Plays 0,2")


@pytest.mark.parametrize(("game", "cells"), [("connect4", 42), ("quarto", 32), (NIM, 0)])
def test_every_kind_of_game_displays(game, cells):
    explanation = expert.load_agent(game, "random").explain("start")
    page = displayed(explanation)
    assert len(page[0].findall(".//td")) == cells
    assert explanation.summary in text_of(page)


def test_users_text_stays_text(rules):
    text = f'(defrule <b> "{HOSTILE}" => (choose 1,1))'
    for explanation in (rules(text).explain("start"), expert.Bridge(text).explain([], ["1,1"])):
        page = displayed(explanation)
        assert page.find(".//img") is None
        assert HOSTILE in text_of(page.find(".//details"))
