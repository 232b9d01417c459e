from support import GUESS


def test_a_game_of_three_with_hidden_coins(write, start, open_tab):
    write("mine.clp", "(defrule heads (coin H) => (choose 3))\n(defrule tails => (prefer 2 1))\n")
    tab = open_tab(start("mine.clp", "--game", GUESS))
    coins = tab.page.locator('input[aria-label="Position"]').input_value()
    tab.sees(f"coin {coins[0]}, guesses none", ".drawing")
    tab.click("Click plays")
    tab.choose("You play", "east")
    tab.sees("east (you) to move", ".turn")
    guesses = ["3" if coin == "H" else "2" for coin in coins]
    tab.sees(f"coin {coins[1]}, guesses {guesses[0]}", ".drawing")
    tab.play("0", 3)
    assert tab.moves() == [("mine.clp", guesses[0]), ("you", "0"), ("mine.clp", guesses[2])]
    tab.sees("Game over: north scored", ".turn")
