from support import OTHELLO, PAWNS

PUSH = """; include: grid
(defrule push "Go forward." (after-furthest (move ?m) (mine ?n)) => (prefer ?m ?n))
(defrule take "Take a pawn." (capture (move ?m) (square ?s)) => (prefer ?m 5))
"""


def set_position(tab, position):
    field = tab.page.locator('input[aria-label="Position"]')
    field.fill(position)
    field.press("Enter")


def test_a_piece_moves_with_two_clicks_and_a_promotion_has_buttons(write, start, open_tab):
    tab = open_tab(start(write("mine.clp", PUSH), "--game", PAWNS))
    tab.click("Play")
    tab.square("b1").click()
    tab.expect(".square.target").to_have_count(1)
    tab.play("b2", 2)
    (_, own), (_, reply) = tab.moves()
    assert own == "b1b2" and reply in ("a3b2", "c3b2")
    tab.page.locator(".entry", has_text="Take a pawn.").first.hover()
    tab.expect('.square.lit[data-name="b2"]').to_have_count(1)
    set_position(tab, ".bbb.w..w.ww:0")
    tab.expect(".move-buttons button").to_have_count(2)
    tab.page.locator('.move-buttons [data-name="b2c3K"]').click()
    tab.sees("white has won", ".turn")


def test_a_disc_is_one_click_and_a_pass_is_a_button(write, start, open_tab):
    tab = open_tab(start(write("mine.clp", PUSH), "--game", "openspiel:othello"))
    tab.click("Play")
    tab.play("d3", 2)
    assert tab.moves()[0] == ("you", "d3") and tab.moves()[1][1] in ("c3", "e3", "c5")
    tab = open_tab(start("mine.clp", "--game", OTHELLO))
    tab.click("Play")
    set_position(tab, "ox" + "." * 62 + ":x")
    tab.page.locator('.move-buttons [data-name="pass"]').click()
    tab.sees("white has won", ".turn")
