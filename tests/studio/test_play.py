import re
from pathlib import Path

import pytest
from support import EXAMPLES

import expert
from expert.support.files import KNOWLEDGE

GOMOKU = "name: gomoku\nrows: 9\ncolumns: 9\nk: 5\nagent: tactics\nlibraries: [stacks]\n"
ANY = "(defrule anything (candidate (move ?move)) => (choose ?move))\n"
# The contrast of each square's name, as WCAG defines it. A canvas turns any CSS colour to bytes.
CONTRASTS = """names => names.map((name) => {
  const canvas = document.createElement("canvas").getContext("2d");
  const light = [getComputedStyle(name).color, getComputedStyle(name.parentNode).backgroundColor]
    .map((colour) => {
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
      const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((n) => n / 255)
        .map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
      return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    });
  return Math.max(...light) / Math.min(...light);
})"""
# How far below its piece each number stands.
GAPS = """squares => squares.map((square) =>
  square.querySelector(".priority").getBoundingClientRect().top
  - square.querySelector(".piece").getBoundingClientRect().bottom)"""

TAKE = """import expert
from heap import SIZE

class Take(expert.Game):
    def start(self): return SIZE, 0
    def to_move(self, state): return state[1]
    def moves(self, state): return ["1", "2"][:state[0]]
    def play(self, state, move): return state[0] - int(move), 1 - state[1]
    def winner(self, state): return None if state[0] else 1 - state[1]
    def format(self, state): return f"{state[0]} left {state[1]}"
    def parse(self, text): return int(text.split()[0]), int(text[-1])
"""


def step_back_through(tab, opponent):
    """Check each of the opponent's moves against the board, and return the reasons given."""
    game, reasons = expert.load_game("tictactoe"), {}
    moves, states = tab.moves(), [game.start()]
    for _, move in moves:
        states.append(game.play(states[-1], move))
    for number, (player, move) in reversed(list(enumerate(moves, 1))):
        tab.expect('input[aria-label="Position"]').to_have_value(game.format(states[number]))
        assert player == ("you" if number % 2 else opponent)
        if player == opponent:
            tab.sees(f"{opponent} (o) played {move}", ".last-move")
            tab.sees(f"Move {number}: why {opponent} played {move}", ".subject")
            tab.expect('.square:has-text("★")').to_have_attribute("data-name", move)
            rule = tab.page.locator(".entry.fired .title").first.inner_text().split()
            reasons[game.format(states[number - 1])] = move, *rule
        else:
            tab.sees(f"You (x) played {move}", ".last-move")
        tab.click("Step back")
    return reasons


def test_each_step_back_names_the_move_that_was_played(write, start, open_tab):
    write("any.clp", ANY)
    tab = open_tab(start("any.clp", "--game", "tictactoe"))
    tab.click("Play")
    tab.click("New game")  # Every move ties, and this game's seed is not the default.
    tab.play_to_the_end()
    assert step_back_through(tab, "any.clp")
    tab.click("New game")
    tab.expect(".move-list button").to_have_count(0)

    tab.choose("Opponent", "classic")
    tab.play("0,0", 2)
    tab.sees("x (you) to move", ".turn")
    tab.expect(".advice").to_be_empty()
    tab.click("Advice", "switch")
    tab.sees("any.clp would play", ".advice")
    tab.click("Advice", "switch")
    tab.play_to_the_end()
    tab.sees("o has won. You lose.", ".turn")
    tab.expect(".square.winning .mark.o").to_have_count(3)
    tab.page.locator(".entry.fired").first.click()
    tab.sees("From classic.clp", ".included")
    number, text = tab.page.locator(".included .lit-line .code").all_inner_texts()
    source = (KNOWLEDGE / "tictactoe" / "classic.clp").read_text().split("\n")
    assert source[int(number) - 1] == text

    classic = expert.load_agent("tictactoe", "classic")
    for position, (move, rule, place) in step_back_through(tab, "classic").items():
        explanation = classic.explain(position)
        assert (move, place[:12]) == (explanation.move, "classic.clp:")
        assert rule == explanation.chain[0].rule


def test_why_not_facts_and_contrast_on_a_phone(start, open_tab):
    tab = open_tab(start())
    tab.page.set_viewport_size({"width": 375, "height": 667})
    tab.page.get_by_label("Position").fill("oo.x.....")
    tab.page.keyboard.press("Enter")
    tab.sees("o has more marks", ".error")
    tab.lacks("--", ".error")
    tab.page.get_by_label("Position").fill("xx..o....")
    tab.page.keyboard.press("Enter")
    tab.sees("perfect.clp would play 0,2: block chose it", ".advice")
    tab.square("2,2").press("Enter")
    tab.sees("Why not 2,2? block chose 0,2", ".answer")
    tab.expect(".answer").to_be_in_viewport()
    tab.page.locator(".entry.fired", has_text="block").first.click()
    tab.sees("(defrule block", ".lit-line")
    tab.expect(".square.lit").to_have_attribute("data-name", "0,2")
    for width in (1366, 1010, 375):
        tab.page.set_viewport_size({"width": width, "height": 667})
        for part in tab.page.locator("html, .pane, .q-tabs__content").all():
            assert part.evaluate("element => element.scrollWidth <= element.clientWidth"), width

    for theme in ("light", "dark"):
        tab.expect(f"body.body--{theme}").to_have_count(1)
        assert min(tab.page.locator(".square .name").evaluate_all(CONTRASTS)) >= 4.5
        tab.click("Light or dark")

    tab.click("Facts", "tab")
    tab.page.get_by_text("win (1)").click()
    tab.sees("(win (side them) (square 0,2))made by find-win", ".facts")
    tab.page.get_by_label("Only facts with").fill("(coord_x 1) (coord_y 1)")
    tab.expect(".facts .entry").to_have_text([re.compile(r"\(square .*\(type 2\).*given")])


def test_other_games(write, start, open_tab):
    write("game.yaml", GOMOKU)
    write("any.clp", ANY)
    write("broken/game.yaml", "rows: many")
    tab = open_tab(start("game.yaml"))
    tab.sees("tactics.clp would play 4,4", ".advice")
    tab.choose("File", "any.clp")
    tab.sees("and 79 more like it", ".why")
    tab.expect(".why .entry.fired").to_have_count(2)
    tab.expect(".priority").to_have_text(["★"])
    tab.click("Numbers", "switch")
    tab.expect(".priority").to_have_count(81)
    tab.choose("Opponent", "tactics")
    tab.click("Play")
    tab.play("4,4", 2)

    tab.choose("Game", "broken/game.yaml (has an error)")
    tab.sees("rows", ".error-toast")
    tab.click("Close")
    tab.choose("Game", "quarto")
    tab.sees("first (you) to give a piece", ".turn")
    tab.play("a", 3)
    tab.sees("first (you) to place the piece in hand", ".turn")
    tab.sees("master.clp (second) gave piece", ".last-move")
    tab.save()
    assert Path("my-master.clp").read_text() == (KNOWLEDGE / "quarto" / "master.clp").read_text()

    write("small/game.yaml", "name: tiny\nrows: 2\ncolumns: 2\nk: 2\n")
    tab.choose("Game", "tiny")
    tab.expect(".square").to_have_count(4)
    tab.choose("Game", "gomoku")
    tab.sees("any.clp", ".file-status")
    tab.expect(".move-list button").to_have_count(2)


def test_a_slow_opponent_holds_up_nothing_and_queues_no_click(write, start, open_tab):
    wait = '(while (not (open gate gate "r")) (loop-for-count 20000)) (close gate)'
    write("first.clp", ANY)
    write("slow.clp", f"(defrule wait => {wait} (choose 1))")
    tab = open_tab(start("first.clp", "--game", "connect4", "--trust", "--limit", "seconds=100"))
    tab.choose("Opponent", "slow.clp")
    tab.click("Play")
    tab.expect('[data-name="0,3"]').to_have_attribute("aria-disabled", "false")
    tab.square("0,3").click()
    tab.sees("slow.clp is thinking", ".turn")
    tab.expect('[data-name="5,3"] .mark.x').to_be_visible()
    tab.square("0,5").click(force=True)
    write("gate", "")
    tab.sees("x (you) to move", ".turn")
    tab.play("2,6", 4)
    assert [move for _, move in tab.moves()] == ["4", "1", "7", "1"]

    tab.click("Learn", "tab")
    tab.sees("qlearning is blank")
    tab.click("Play against it")
    tab.play("0,2", 6)
    assert tab.moves()[-1][0] == "the learner"


def test_pointing_at_a_rule_shows_its_votes_and_its_squares(write, start, open_tab):
    tab = open_tab(start(write("m.clp", "; include: master\n"), "--game", "connect4"))
    tab.page.get_by_label("Position").fill("445")
    tab.page.keyboard.press("Enter")
    tab.sees("allow-no-double-threat counts against these moves", ".why")
    row = tab.page.locator(".scorecard tr", has_text="extend-lines")
    assert row.inner_text().split()[:3] == ["extend-lines", "20", "0"]
    row.hover()
    tab.sees("+20", '.square[data-name="5,2"]')
    tab.expect(".square.lit").to_have_count(2)  # The two squares that the new line lacks.
    tab.page.locator(".brand").hover()
    tab.expect(".square.lit").to_have_count(0)
    tab.page.get_by_role("button", name="allow-no-double-threat", exact=True).focus()
    tab.sees("-2000", '.square[data-name="3,3"]')


def test_stepping_back_keeps_the_seat_and_the_old_line(write, start, open_tab):
    wait = '(while (not (open gate gate "r")) (loop-for-count 20000)) (close gate)'
    write("first.clp", f"; ties: first\n(defrule wait (square (type 1)) => {wait} (halt))")
    write("gate", "")
    tab = open_tab(start("first.clp", "--game", "tictactoe", "--trust", "--limit", "seconds=100"))
    tab.click("Play")
    tab.play("1,1", 2)
    Path("gate").unlink()
    tab.square("0,2").click()
    tab.sees("is thinking", ".turn")
    tab.click("Step back")
    tab.sees("x (you) to move", ".turn")
    tab.click("Step forward")
    write("gate", "")
    tab.expect(".move-list button").to_have_count(4)
    line = tab.moves()

    tab.click("Step back")
    tab.sees("o to move. Step to a turn of your own", ".turn")
    tab.square("2,2").click(force=True)
    tab.click("Step back")
    tab.sees("x (you) to move", ".turn")
    assert tab.moves() == line
    tab.square("2,2").click()
    tab.sees("3. you 2,2", ".move-list")
    tab.page.get_by_text("Back to the line with 3. you 0,2").click()
    tab.sees("3. you 0,2", ".move-list")
    assert tab.moves() == line
    tab.sees("3. you 2,2", ".other-lines")

    tab.play("2,0", 5)
    tab.sees("x has won. You win.", ".turn")
    tab.choose("You play", "o")
    tab.sees("o", ".choice.narrow")
    tab.sees("x has won. You win.", ".turn")


def test_quarto_shows_the_whole_of_the_opponents_turn(start, open_tab):
    tab = open_tab(start("quarto"))
    tab.click("Play")
    tab.play("a", 3)
    placed = tab.moves()[1][1]
    tab.sees(f"master.clp (second) placed the piece on {placed}", ".last-move")
    tab.has_squares("last", [placed])
    tab.square("b").click(force=True)
    tab.sees("First place the piece in hand.", ".refusal")
    tab.page.locator(".board .legal").first.click()
    tab.sees("to give a piece", ".turn")
    tab.page.locator(".tray .legal").first.click()
    tab.expect(".move-list button").to_have_count(7)
    placed, given = (move for _, move in tab.moves()[5:])
    whole_turn = f"placed the piece on {placed}.*(favours|counts).*gave piece {given}"
    tab.sees(re.compile(whole_turn), ".last-move")
    tab.expect(".turn-moves .entry").to_contain_text([f"on {placed}", f"gave piece {given}"])
    tab.sees(f"Plays {placed}", ".why")
    for name in (placed, given):
        tab.expect(f'[data-name="{name}"] .priority').to_contain_text("★")
    for width in (375, 1366):
        tab.page.set_viewport_size({"width": width, "height": 800})
        gaps = tab.page.locator(".square:has(.piece):has(.priority)").evaluate_all(GAPS)
        assert len(gaps) == 14 and min(gaps) >= 0

    tab.page.locator(".turn-moves .entry").last.click()
    tab.sees(f"Move 7: why master.clp gave piece {given}", ".subject")
    tab.click("Inspect")
    for part in (".board", ".tray"):
        square = tab.page.locator(f"{part} .square[aria-disabled=false]:not(:has-text('★'))").last
        square.click()
        tab.sees(f"Why not {square.get_attribute('data-name')}?", ".answer")


@pytest.mark.parametrize("game", ["openspiel:othello", f"{EXAMPLES / 'pig' / 'pig.py'}:Pig"])
def test_it_opens_a_game_as_the_commands_name_it(start, open_tab, game):
    open_tab(start(game)).sees("to move", ".turn")


def test_it_follows_a_module_that_the_game_imports(write, start, open_tab):
    write("heap.py", "SIZE = 7")
    write("take.py", TAKE)
    tab = open_tab(start("take.py:Take"))
    tab.sees("7 left")
    write("heap.py", "SIZE = 12")
    tab.sees("12 left")
