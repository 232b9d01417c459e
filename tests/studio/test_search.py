import re

import pytest
from support import DATA

KALAH = f"{DATA / 'tuning' / 'kalah.py'}:Kalah"

LURED = """; search: 3
(defrule corner "This corner is best." (candidate (move 2,2)) => (prefer 2,2 5))
(defrule answer "A square beside their corner." (board (theirs $? 2,2 $?)) (candidate (move 2,1))
   => (prefer 2,1 9))
(defrule lure "They are beside my corner." (board (mine $? 2,2 $?) (theirs $? 2,1 $?))
   (candidate (move ?m)) => (prefer ?m -50))
"""


def test_the_why_tab_shows_the_lines_and_the_firing_at_the_end_of_one(write, start, open_tab):
    tab = open_tab(start(write("mine.clp", LURED), "--game", "tictactoe"))
    tab.click("Play")
    tab.play("0,0", 2)
    tab.sees("Not 2,2, which looks better at first (5 against 0): the opponent would answer 2,1")
    tab.sees("2,2[2,1]0,1(-50)", ".expected >> nth=1")
    tab.expect(".expected").to_have_count(8)
    tab.sees("Why, at the end of 2,2 2,1 0,1")
    entry = tab.page.locator(".entry.fired", has_text="prefer 0,1 by -50")
    entry.click()
    tab.sees("mine.clp expects 2,2 2,1", ".last-move")
    tab.sees("(defrule lure", ".lit-line")


def test_stepping_along_a_line_shows_its_positions_and_its_last_votes(write, start, open_tab):
    tab = open_tab(start(write("mine.clp", LURED), "--game", "tictactoe"))
    tab.click("Play")
    tab.play("0,0", 2)
    played = tab.moves()[1][1]
    line = tab.page.locator(".expected", has_text="[2,1]")
    line.get_by_role("button", name="2,2").click()
    tab.sees("Move 1 of 3 in the line", ".turn")
    tab.has_squares("filled", ["0,0", "2,2"])
    tab.expect(".board .priority").to_have_count(0)
    tab.square("1,1").click(force=True)
    tab.sees("only an expected line", ".refusal")
    tab.click("Step forward")
    tab.sees("[2,1]", ".expected [aria-current]")
    tab.click("Step forward")
    tab.sees("Move 3 of 3 in the line, which is worth -50", ".turn")
    tab.has_squares("filled", ["0,0", "2,2", "2,1", "0,1"])
    tab.sees("★ -50", '[data-name="0,1"]')
    tab.sees("They add up to -50.", ".why")
    tab.page.locator(".line-end .entry", has_text="lure").hover()
    tab.sees("-50", '[data-name="0,1"]')
    tab.click("Back to the game")
    tab.has_squares("filled", ["0,0", played])
    assert len(tab.moves()) == 2
    tab.page.locator(".scorecard tr", has_text="lure").hover()
    tab.sees("-50", '[data-name="2,2"]')


def test_a_line_that_ends_the_game_on_a_phone(write, start, open_tab):
    tab = open_tab(start(write("mine.clp", "; search: 200\n"), "--game", "tictactoe"), True)
    tab.set_position("xo..x...o")
    tab.sees("(wins)", ".expected >> nth=0")
    tab.page.locator(".expected").first.locator("button").last.tap()
    tab.sees("Move 3 of 3 in the line, which wins", ".turn")
    tab.expect(".square.winning").to_have_count(3)
    tab.expect(".board").to_be_in_viewport(ratio=0.95)
    tab.click("Back to Why")
    tab.expect(".panels .subject").to_be_in_viewport()


def test_settings_are_tried_for_the_opponent_and_for_advice(write, start, open_tab):
    plain = LURED.partition("\n")[2]
    tab = open_tab(start(write("mine.clp", plain), "--game", "tictactoe"))
    tab.click("Play")
    tab.play("0,0", 2)
    assert tab.moves()[1] == ("mine.clp", "2,2")
    tab.override("opponent", "search", "3")
    tab.click("New game")
    tab.play("0,0", 2)
    name, move = tab.moves()[1]
    assert name == "mine.clp:search=3" and move != "2,2"
    tab.sees("Expected lines", ".why")

    tab.override("advice", "margin", "9")
    tab.sees("mine.clp:margin=9 would play", ".advice")
    tab.expect(".board .priority:has-text('☆')").to_have_count(6)
    tab.lacks("Expected lines", ".why")
    tab.override("advice", "temperature", "hot")
    tab.sees("temperature takes a number, not 'hot'", '[aria-label="Board"] .error')
    tab.override("advice", "temperature", "2")
    tab.sees("mine.clp:margin=9,temperature=2 would play", ".advice")
    tab.sees("mine.clp · saved", ".file-status")

    tab.replace_text("(defrule broken")
    tab.sees("The last version that worked")
    tab.override("advice", "temperature", "")
    tab.sees("mine.clp:margin=9 would play", ".advice")
    tab.override("opponent", "search", "0")
    tab.sees("search takes a whole number of positions", '[aria-label="Board"] .error')
    tab.choose("Opponent", "classic")
    tab.override("opponent", "search", "3")
    tab.page.locator(".legal").first.click()
    tab.sees("4. classic:search=3", ".move-list")
    tab.choose("Opponent", "random")
    tab.expect(".for-opponent [aria-label=margin]").to_be_disabled()


# The studio runs a game's file, so this one can cap the games, and spare the test the clock.
CAPPED_KALAH = f"""import expert
from expert.tools.fit import self_play

self_play._MOST_GAMES_A_ROUND = 10

def Kalah():
    return expert.load_game({KALAH!r})
"""


@pytest.mark.slow
def test_a_suggested_search_is_accepted_matched_and_played(write, start, open_tab):
    write("game.py", CAPPED_KALAH)
    tab = open_tab(start(write("mine.clp", ""), "--game", "game.py:Kalah"))
    tab.run_tool("Suggest")
    tab.sees("; search: 60", ".panels .code")
    tab.click("Accept")
    tab.sees("Accepted", ".panels")
    tab.expect(".cm-line:has-text('search:')").to_have_text(["; search: 60"])
    tab.click("Match", "tab")
    tab.page.get_by_label("Games").fill("4")
    tab.click("Play the match")
    tab.sees("The edit won", ".verdict")
    assert sum(map(int, re.findall(r"\d+", tab.page.locator(".verdict").inner_text()))) == 4
    tab.click("Why", "tab")
    tab.click("Play")
    tab.click("Let it move")
    tab.sees("Move 1: why mine.clp", ".caption")
    tab.expect(".for-opponent [aria-label=search]").to_have_attribute("placeholder", "60")
