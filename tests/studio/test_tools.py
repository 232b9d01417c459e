import re
from pathlib import Path

import expert
from expert.support.reading.files import KNOWLEDGE

CLASSIC = (KNOWLEDGE / "tictactoe" / "classic.clp").read_text()


def test_results_belong_to_a_version_of_the_rules(write, start, open_tab):
    write("mine.clp", CLASSIC)
    tab = open_tab(start("mine.clp"))
    tab.click("Verify", "tab")
    tab.click("Verify")
    tab.sees("4,409 of 4,520")
    tab.page.locator(".entry", has_text="xo.....x.").click()
    tab.sees("mine.clp would play 1,1", ".advice")
    defeat = tab.page.locator(".entry", has_text="it is beaten").first
    moves = defeat.inner_text().rpartition(": ")[2].split()
    defeat.click()
    tab.sees("Game over", ".turn")
    assert [move for _, move in tab.moves()] == moves
    tab.click("Step back")
    tab.expect('.square:has-text("★")').to_have_attribute("data-name", moves[-2])

    tab.click("Suggest", "tab")
    tab.click("Suggest")
    tab.click("Cancel")
    tab.sees("Cancelled")
    tab.click("Suggest")
    tab.sees("Without them it is optimal in 4,409.")
    promised = re.search(r"[\d,]+ of 4,520", tab.page.locator(".verdict").inner_text())[0]
    tab.type(";")
    tab.sees("Out of date")
    tab.expect(".accept").to_be_disabled()
    tab.press("z")
    tab.click("Accept")
    tab.sees("mine.clp · edited", ".file-status")
    tab.click("Verify", "tab")
    tab.sees("Out of date")
    tab.click("Verify")
    tab.sees(promised, ".verdict")

    tab.choose("File", "perfect (shipped)")
    tab.sees("Out of date")
    tab.click("Verify")
    tab.sees("Proved: it never loses")
    tab.replace_text("(defrule any (candidate (move ?move)) => (choose ?move))")
    tab.sees("Out of date")
    tab.lacks("Proved")
    tab.click("Match", "tab")
    tab.click("Play 200 games")
    tab.sees("It is weaker")
    tab.type("(defrule r => (oops))")
    tab.sees("Out of date")
    tab.click("Play 200 games")
    tab.sees("your unsaved edit of perfect.clp", ".panels .error")


def test_a_click_on_a_turning_point_shows_the_move_that_lost(write, start, open_tab):
    write("mine.clp", CLASSIC)
    tab = open_tab(start("mine.clp"))
    tab.click("Review", "tab")
    tab.click("Review 40 games")
    tab.sees("had a turning point")
    tab.sees("column_threaten_win", ".q-table")
    point = tab.page.locator(".entry", has_text="turns a").first
    move = point.inner_text().split()[1]
    point.click()
    tab.sees(f"mine.clp would play {move}", ".advice")


def test_the_learner_shows_its_own_values_and_keeps_what_it_learned(start, open_tab):
    tab = open_tab(start())
    tab.click("Learn", "tab")
    tab.expect(".values .priority").to_have_text([re.compile(r"[★☆] 0$")] * 9)
    tab.click("Play against it")
    tab.play("1,1", 2)
    tab.sees("it has not been tried here", ".last-move")
    tab.expect('[aria-label="Board"] .priority').to_have_text([re.compile(r"[★☆] 0$")] * 8)
    tab.play_to_the_end()
    tab.sees("After 1 game, menace", ".score")
    tab.sees("against a player that moves at random", ".score")

    last = max(n for n, (player, _) in enumerate(tab.moves()) if player == "you")
    tab.page.locator(".move-list button").nth(last - 1).click()
    tab.sees("x (you) to move", ".turn")
    tab.play(tab.moves()[last][1], len(tab.moves()))
    tab.click("Let it practise 200 games")
    tab.sees("After 201 games", ".score")
    tab.choose("Game", "quarto")
    tab.sees("qlearning is blank", ".score")
    tab.choose("Game", "tictactoe")
    tab.sees("After 201 games", ".score")
    tab.click("Start again")
    tab.sees("will forget 201 unsaved games")
    tab.click("Cancel")
    tab.click("Save model")
    tab.sees("It is saved as menace-tictactoe.npz")

    saved = expert.load_agent("tictactoe", f"menace:model={Path('menace-tictactoe.npz')}")
    assert saved.stages[0][1].games == 201
    tab.click("New game")
    values = saved.decide("start").chosen.values()
    assert any(values)
    tab.expect(".values .priority").to_contain_text([f"{value:.3g}" for value in values])
