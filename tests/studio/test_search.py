LURED = """; search: 2
(defrule corner "This corner is best." (candidate (move 2,2)) => (prefer 2,2 5))
(defrule lure "A square beside their corner." (board (theirs $? 2,2 $?)) (candidate (move 2,1))
   => (prefer 2,1 50))
"""


def test_the_why_tab_shows_the_lines_and_the_firing_at_the_end_of_one(write, start, open_tab):
    tab = open_tab(start(write("mine.clp", LURED), "--game", "tictactoe"))
    tab.click("Play")
    tab.play("0,0", 2)
    tab.sees("Not 2,2, which looks better at first (5 against 0): the opponent would answer 2,1")
    tab.sees("2,2 2,1", ".entry.given >> nth=1")
    tab.sees("Why, for the opponent's 2,1 after 2,2")
    entry = tab.page.locator(".entry.fired", has_text="prefer 2,1 by 50")
    entry.hover()
    entry.click()
