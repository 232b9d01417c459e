"""What the board marks, and what it says of a click that does nothing."""

from random import Random

from support import OTHELLO, PAWNS

import expert


def test_the_legal_moves_are_marked_and_a_refused_click_is_explained(start, open_tab):
    game = expert.load_game(OTHELLO)
    tab = open_tab(start(OTHELLO))
    tab.square("a1").click(force=True)
    tab.sees("a1 was not a legal move in this decision", ".refusal")
    tab.click("Play")
    tab.play("c4", 2)
    state = game.play(game.play(game.start(), "c4"), tab.moves()[1][1])
    tab.has_squares("legal", game.moves(state))
    assert [tab.heat(name) for name in ("c3", "c5", "e3")] == [0, 0, 0]
    for name, reason in ("a1", "a1 is not a legal move"), ("d4", "d4 is taken"):
        tab.square(name).click(force=True)
        tab.sees(reason, ".refusal")
    tab.click("Step back")
    tab.expect(".refusal, .legal").to_have_count(0)
    tab.square("c3").click(force=True)
    tab.sees("It is not your turn.", ".refusal")


def test_a_piece_that_cannot_go_there(start, open_tab):
    tab = open_tab(start(PAWNS))
    tab.click("Play")
    tab.expect('.legal[data-name="b1"]').to_have_count(1)
    tab.square("b2").click(force=True)
    tab.sees("b2 is not marked as a piece to move", ".refusal")
    tab.square("b1").click()
    tab.expect(".refusal").to_have_count(0)
    tab.square("c2").click(force=True)
    tab.sees("The piece on b1 cannot move to c2.", ".refusal")


def test_crowning_changes_only_the_piece_that_is_crowned(start, open_tab):
    game, rng = expert.load_game("openspiel:checkers"), Random(0)
    after = game.start()
    while not any("king" in cell.words for cell in game.board_view(after).cells):
        state, move = after, rng.choice(game.moves(after))
        after = game.play(state, move)
    (slide,) = (each for each in game.board_view(state).slides if each.move == move)
    tab = open_tab(start("openspiel:checkers"))
    tab.choose("Opponent", "nobody")
    tab.click("Play")
    tab.set_position(game.format(state))
    tab.expect(f'.legal.filled[data-name="{slide.source}"]').to_have_count(1)
    tab.square(slide.source).click()
    tab.play(slide.target, 1)
    tab.expect(".mark.letter").to_have_count(1)
    tab.expect(f'.last[data-name="{slide.target}"] .letter').to_have_text("k", ignore_case=True)
    assert tab.page.locator(".square.last").count() in (2, 3)


def test_shading_follows_the_priorities_and_the_columns_keep_their_numbers(write, start, open_tab):
    votes = "(prefer 1 10) (prefer 2 5) (prefer 3 -990) (prefer 4 -991) (prefer 5 -992) (avoid 6)"
    write("m.clp", f"(defrule r => {votes} (prefer 7 -1000))")
    tab = open_tab(start("m.clp", "--game", "connect4"))
    tab.sees("m.clp would play 1", ".advice")
    best, second, *losing = (tab.heat(f"5,{column}") for column in range(7))
    assert best == 1 and 0.5 < second < 0.8 and max(losing) < 0.05
    tab.click("Play")
    tab.set_position("444444")
    tab.expect(".filled").to_have_count(6)
    tab.square("0,3").click(force=True)
    tab.sees("Column 4 is full.", ".refusal")
    tab.set_position("232323")
    tab.expect('.filled[data-name="5,1"]').to_have_count(1)
    tab.play("0,1", 1)
    tab.sees("Game over", ".turn")
    tab.expect(".column-name").to_have_text(list("1234567"))


def test_another_board_does_not_open_the_rules_of_tictactoe(write, start, open_tab):
    tab = open_tab(start(write("game.yaml", "rows: 9\ncolumns: 9\nk: 5\n")))
    tab.sees("tactics.clp would play 4,4", ".advice")
    same = expert.load_game(write("same/game.yaml", "rows: 3\ncolumns: 3\nk: 3\n"))
    assert same.default_agent == "perfect"


def test_on_a_phone_a_tap_on_a_rule_shows_its_squares_first(start, open_tab):
    tab = open_tab(start("tictactoe"), on_a_phone=True)
    tab.set_position("xx..o....")
    tab.page.locator(".entry.fired", has_text="The opponent has two").first.tap()
    tab.sees("(defrule block", ".lit-line")
    tab.page.wait_for_timeout(500)
    tab.expect('.square.lit[data-name="0,2"]').to_be_in_viewport(ratio=0.95)
    tab.click("Show block")
    tab.expect(".lit-line").to_be_in_viewport()
