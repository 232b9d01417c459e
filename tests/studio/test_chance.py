import re
from pathlib import Path

from support import EXAMPLES, GUESS

HANABI, PIG = f"{EXAMPLES / 'hanabi' / 'hanabi.py'}:Hanabi", f"{EXAMPLES / 'pig' / 'pig.py'}:Pig"
# This partner's priorities and bindings depend on my cards, but its move does not.
PARTNER = """(defrule look (card (holder next) (slot 5) (identity ?seen))
   => (prefer discard,5 (str-index (sub-string 1 1 ?seen) rygwb)))"""


def move(tab, name):
    tab.page.locator(f'.move-buttons [data-name="{name}"][aria-disabled=false]').click()


def all_that_shows(tab):
    """The text, and every label, value and style, less the ids that differ between tabs."""
    tab.page.mouse.move(0, 0)
    tab.page.wait_for_timeout(400)
    html = tab.page.locator('[aria-label="Board"], .panels, .faults').evaluate_all(
        "parts => parts.map((part) => part.outerHTML).join()"
    )
    position = tab.page.get_by_label("Position").input_value()
    return re.sub(r'"f_[\w-]+"|"ng-\d+"', "", html), position


def test_a_game_of_three_with_hidden_coins(write, start, open_tab):
    write("mine.clp", "(defrule heads (coin H) => (choose 3))\n(defrule tails => (prefer 2 1))\n")
    tab = open_tab(start("mine.clp", "--game", GUESS))
    tab.click("Inspect")
    tab.click("Inspect anyway")
    tab.expect('input[aria-label="Position"]').not_to_have_value("")
    coins = tab.page.locator('input[aria-label="Position"]').input_value()
    tab.sees(f"coin {coins[0]}, guesses none", ".drawing")
    tab.click("Play")
    tab.choose("You play", "east")
    tab.click("Switch anyway")
    tab.sees("east (you) to move", ".turn")
    guesses = ["3" if coin == "H" else "2" for coin in coins]
    tab.sees(f"coin {coins[1]}, guesses {guesses[0]}", ".drawing")
    tab.play("0", 3)
    assert tab.moves() == [("mine.clp", guesses[0]), ("you", "0"), ("mine.clp", guesses[2])]
    tab.sees("Game over: north scored", ".turn")


def test_in_play_two_deals_that_look_the_same_give_the_same_page(write, start, open_tab):
    write("partner.clp", PARTNER)
    server, seen = start("partner.clp", "--game", HANABI), []
    # The same cards in another order leave the same deck, so the partner draws the same card.
    for mine in ("24,15,5,10,0", "0,5,10,15,24"):
        tab, pages = open_tab(server), []
        tab.page.set_viewport_size({"width": 1280, "height": 800})
        tab.set_position(f"{mine},4,2,22,18,12")
        tab.sees("g3   w4   b3   r3   r5", ".drawing")
        move(tab, "clue,next,red")
        tab.sees("discarded r5 from slot 5", ".last-move")
        pages.append(all_that_shows(tab))
        for action in (("Facts", "tab"), ("Why", "tab"), ("Advice", "switch"), ("Step back",)):
            tab.click(*action)
            if action[0] == "Advice":
                tab.sees("would play", ".advice")
                tab.sees("look", ".why")
            pages.append(all_that_shows(tab))
        seen.append(pages)
    assert seen[0] == seen[1]
    tab.expect(".move-buttons button").to_have_count(0)
    drawing = tab.page.locator(".drawing")
    lines = drawing.evaluate("e => e.offsetHeight / parseFloat(getComputedStyle(e).lineHeight)")
    assert round(lines) == len(drawing.inner_text().splitlines())

    tab.click("Show their reasons")
    tab.sees("shows your cards", ".q-dialog")
    tab.click("Cancel")
    tab.sees("Play", "[aria-pressed=true]")
    tab.click("Show their reasons")
    tab.click("Inspect anyway")
    tab.sees("seen = r1", ".why")


def test_a_game_of_hanabi_is_told_in_words_to_its_end(write, start, open_tab):
    write("rash.clp", "(defrule rash => (choose play,1))")
    tab = open_tab(start("rash.clp", "--game", HANABI))
    tab.set_position("8,23,17,13,7,4,2,22,18,12")
    tab.sees("g3   w4", ".drawing")
    tab.sees("clue next red", ".move-buttons")
    move(tab, "play,1")
    tab.sees("You (first) misplayed y3 from slot 1, and lost a life.", ".last-move")
    tab.sees("2. rash.clp misplayed g3", ".move-list")
    move(tab, "play,2")
    tab.sees("Game over: the team scored 0.", ".turn")
    tab.sees("lives 0", ".drawing")
    tab.sees("first     w2   w3   b4   y4", ".drawing")
    tab.click("Step back")
    tab.lacks("first     ", ".drawing")

    tab.run_tool("Verify")
    tab.sees("Verify cannot judge hanabi", ".panels .error")
    tab.lacks("saved version", ".panels .error")
    tab.run_tool("Review", "Review 40 games")
    worst = tab.page.locator(".entry", has_text="its last move was").first
    worst.click()
    tab.sees("1. rash.clp", ".move-list")
    tab.sees(f"Move {worst.inner_text().split()[-1]}: why rash.clp", ".caption")
    tab.page.locator(".move-list button").first.click()
    tab.sees("Move 1: why rash.clp played play,1", ".caption")


def test_pig_has_a_picture_and_reports_each_die(write, start, open_tab):
    write("bold.clp", "(defrule bold => (choose roll))")
    tab = open_tab(start("bold.clp", "--game", PIG))
    tab.set_position("20,41,12,7,0")
    tab.sees("cannot be played", ".error")
    tab.sees("pig.py:", ".error")
    tab.set_position("20,41,12,0,0")
    tab.sees("first 20 banked, and 12 in the pot", ".drawing")
    tab.click("Play")
    for _ in range(6):
        tab.sees("(you) to move", ".turn")
        played = len(tab.moves())
        move(tab, "hold" if "hold" in tab.page.locator(".move-buttons").inner_text() else "roll")
        tab.expect(".move-list button").not_to_have_count(played)
        tab.lacks("…", ".turn")
        if len(tab.moves()) > 12:
            break
    tab.sees("1. you held, and banked 12", ".move-list")
    tab.sees("a bust that loses the pot", ".move-list")
    tab.expect(".move-list [aria-current]").to_be_in_viewport()


DEAL = "24,15,5,10,0,4,2,22,18,12"
THEIR_HAND, MY_HAND = "g3   w4   b3   r3   r5", "r1   g1   y1   w1   b5"


def test_another_seat_is_shown_only_after_asking(write, start, open_tab):
    write("partner.clp", PARTNER)
    tab = open_tab(start("partner.clp", "--game", HANABI))
    tab.set_position(DEAL)
    tab.sees(THEIR_HAND, ".drawing")
    for picker, choice in ("You play", "second"), ("Opponent", "nobody"):
        tab.choose(picker, choice)
        tab.sees("shows your cards", ".q-dialog")
        tab.lacks(MY_HAND)
        tab.click("Cancel")
        tab.page.reload()
        tab.sees("first (you) to move", ".turn")
        tab.sees(THEIR_HAND, ".drawing")
    move(tab, "clue,next,red")
    tab.sees("discarded r5", ".last-move")
    tab.click("Step back")
    tab.click("Learn", "tab")
    tab.sees("hanabi", ".panels .error")
    tab.lacks(MY_HAND)

    tab.choose("You play", "second")
    tab.click("Switch anyway")
    tab.sees(MY_HAND, ".drawing")
    tab.set_position(DEAL)
    tab.sees("second (you) to move", ".turn")
    tab.lacks(THEIR_HAND)

    tab.choose("You play", "first")
    tab.click("Start a new game")
    tab.sees("first (you) to move", ".turn")
    tab.expect(".move-list button").to_have_count(0)


def test_a_finished_game_does_not_give_another_away(write, start, open_tab):
    write("mine.clp", "(defrule any => (choose 2))")
    tab = open_tab(start("mine.clp", "--game", GUESS))
    tab.play("0", 3)
    tab.click("Inspect")
    tab.expect('input[aria-label="Position"]').not_to_have_value("")
    tab.click("New game")
    tab.expect(".move-list button").to_have_count(0)
    tab.expect('input[aria-label="Position"]').to_have_value("")
    tab.sees("Play", "[aria-pressed=true]")


def test_two_tabs_are_not_dealt_the_same_cards(write, start, open_tab):
    write("partner.clp", PARTNER)
    server = start("partner.clp", "--game", HANABI)
    assert len({open_tab(server).page.locator(".drawing").inner_text() for _ in range(3)}) > 1


def test_a_button_keeps_its_priority_apart_and_shows_none_of_the_opponents(write, start, open_tab):
    write("bold.clp", "(defrule bold => (prefer roll 7))")
    tab = open_tab(start("bold.clp", "--game", PIG))
    roll = tab.page.locator('.move-buttons [data-name="roll"]')
    tab.sees("★ 7", '[data-name="roll"] small')
    assert roll.inner_text().split("\n") == ["roll", "★ 7"]
    tab.click("Play")
    tab.click("Let it move")
    tab.sees("second (you) to move", ".turn")
    tab.sees("The whole turn" if len(tab.moves()) > 1 else "Plays roll", ".panels")
    assert roll.inner_text() == "roll"


def test_a_worst_game_of_pig_numbers_its_moves_as_the_list_does(write, start, open_tab):
    tab = open_tab(start(write("m.clp", "(defrule bold => (choose roll))"), "--game", f"{PIG}:20"))
    tab.run_tool("Review", "Review 40 games")
    worst = tab.page.locator(".entry", has_text="its last move was").first
    worst.click()
    tab.sees("Game over", ".turn")
    last = tab.page.locator(".move-list button", has_text="m.clp").last.inner_text()
    assert last.partition(".")[0] == worst.inner_text().split()[-1]


def test_a_game_that_begins_to_hide_things_is_not_inspected(write, start, open_tab):
    text = Path(GUESS.rpartition(":")[0]).read_text()
    write("guess.py", text.replace("observed_by", "unused").replace("resample", "spare"))
    write("mine.clp", "(defrule any => (choose 2))")
    tab = open_tab(start("mine.clp", "--game", "guess.py:Guess"))
    tab.sees("Inspect", "[aria-pressed=true]")
    write("guess.py", text)
    tab.sees("guesses none", ".drawing")
    tab.expect('input[aria-label="Position"]').to_have_value("")


def test_an_error_names_no_hidden_card_until_the_user_inspects(write, start, open_tab):
    write("mine.clp", "(defrule fails (coin ?c) => (prefer 1 ?c))")
    write("fine.clp", "")
    tab, board = open_tab(start("fine.clp", "--game", GUESS)), '[aria-label="Board"] .error'
    tab.set_position("HTT")
    tab.sees("coin H", ".drawing")
    tab.replace_text("(defrule fails (coin ?c) => (prefer 1 ?c))")
    tab.sees("must be a number, not H", ".faults")
    tab.lacks("HTT")
    tab.choose("Opponent", "mine.clp")
    tab.play("0", 1)
    tab.sees("Inspect to read it", board)
    tab.lacks("not T")
    tab.click("Inspect")
    tab.click("Inspect anyway")
    tab.sees("must be a number, not T", board)
