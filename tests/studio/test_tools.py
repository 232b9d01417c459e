import contextlib
import re
from pathlib import Path

import psutil
from support import OTHELLO

import expert
from expert.support.files import KNOWLEDGE

CLASSIC = (KNOWLEDGE / "tictactoe" / "classic.clp").read_text()


def test_results_belong_to_a_version_of_the_rules(write, start, open_tab):
    write("mine.clp", "; include: forks\n" + CLASSIC)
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
    tab.page.get_by_role("button", name="Accept").evaluate("e => { e.click(); e.click(); }")
    tab.sees("mine.clp · edited", ".file-status")
    tab.sees("Accepted", ".panels")
    tab.expect(".stale, .error-toast").to_have_count(0)
    assert tab.page.locator(".panels .code").last.inner_text().count("include: forks") == 0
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
    tab.click("Play the match")
    tab.sees("It is weaker")
    tab.expect(".notice:has-text('both sides are the same')").to_be_hidden()
    tab.type("(defrule r => (oops))")
    tab.sees("Out of date")
    tab.click("Play the match")
    tab.sees("your unsaved edit of perfect.clp", ".panels .error")


def test_a_click_on_a_turning_point_shows_the_move_that_lost(write, start, open_tab):
    write("mine.clp", CLASSIC)
    tab = open_tab(start("mine.clp"))
    tab.click("Review", "tab")
    tab.click("Review 40 games")
    tab.sees("had a turning point")
    tab.page.set_viewport_size({"width": 1280, "height": 800})
    tab.sees("column_threaten_win", ".rules")
    assert tab.page.locator(".rules").evaluate("e => e.scrollWidth <= e.clientWidth")
    blamed = tab.page.locator(".panels .heading").first.inner_text().partition(":")[0]
    point = tab.page.locator(".entry", has_text="turns a").first
    move = point.inner_text().split()[1]
    point.click()
    tab.sees(f"mine.clp would play {move}", ".advice")
    tab.expect(".why .entry .rule >> nth=0").to_have_text(blamed)
    tab.sees("The review blames", ".why")

    order = "2,22,12,01,21,11,00,20,10,0"
    tab.replace_text(
        f"(defrule corner (candidate (move ?m)) => (prefer ?m (str-index ?m {order})))"
    )
    tab.sees("edited", ".file-status")
    tab.run_tool("Review", "Review 40 games")
    tab.sees("corner: ", ".panels")
    points = tab.page.locator(".entry", has_text="turns a")
    listed = points.count()
    tab.page.locator(".panels .folded").first.click()
    tab.expect(".entry:has-text('turns a')").not_to_have_count(listed)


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


def test_a_result_names_its_unsaved_files_and_follows_the_games_file(write, start, open_tab):
    write("game.yaml", "name: small\nrows: 3\ncolumns: 3\nk: 3\n")
    write("main.clp", "; include: lib/deep/main\n")
    write("lib/deep/main.clp", "")
    server = start("main.clp", "--game", "game.yaml")
    tab = open_tab(server)
    tab.choose("File", "lib/deep/main.clp")
    tab.sees("lib/deep/main.clp · saved", ".file-status")
    tab.replace_text("(defrule r => (oops))")
    tab.sees("edited", ".file-status")
    tab.choose("File", re.compile("^main.clp"))
    tab.run_tool("Verify")
    tab.sees("your unsaved edit of lib/deep/main.clp", ".panels .error")
    tab.choose("File", "lib/deep/main.clp")
    tab.sees("(oops)", ".cm-content")  # Until it has come, typing would go to the other file.
    tab.replace_text("; include: perfect\n")
    tab.expect(".panels .error").to_have_count(0)
    tab.choose("File", re.compile("^main.clp"))
    tab.run_tool("Suggest")
    tab.sees("Save first: suggestions build on the saved lib/deep/main.clp", ".panels .error")
    tab.run_tool("Verify")
    tab.sees("Proved")
    tab.sees("This used your unsaved edit of lib/deep/main.clp.", ".panels")

    write("game.yaml", "name: small\nrows: many\n")
    tab.sees("The game's file does not load", '[aria-label="Board"] .error')
    tab.lacks("Proved")
    write("game.yaml", "name: small\nrows: 3\ncolumns: 4\nk: 3\n")
    tab.expect('[aria-label="Board"] .square').to_have_count(12)
    tab.sees("Out of date")
    tab.lacks("Proved")
    open_tab(server).expect('[aria-label="Board"] .square').to_have_count(12)


def test_a_new_file_that_hides_an_include_puts_results_out_of_date(write, start, open_tab):
    write("mine.clp", (KNOWLEDGE / "tictactoe" / "perfect.clp").read_text())
    tab = open_tab(start("mine.clp", "--game", "tictactoe"))
    tab.run_tool("Review", "Review 40 games")
    tab.sees("mine.clp won", ".verdict")
    tab.click("Match", "tab")
    tab.expect(".notice:has-text('both sides are the same')").to_be_visible()
    tab.click("Play the match")
    tab.sees("both sides are the same rules. Any difference is chance.")
    tab.run_tool("Verify")
    tab.sees("Proved")
    write("forks.clp", "; No forks are found.\n")
    tab.sees("Out of date")
    tab.lacks("Proved")
    for name, verdict in ("Review", "mine.clp won"), ("Match", "The edit won"):
        tab.click(name, "tab")
        tab.sees(verdict, ".stale")

    tab.click("Verify", "tab")
    tab.choose("File", "forks.clp")
    tab.sees("No forks are found")
    tab.type("; An edit.")
    tab.choose("File", "mine.clp")
    tab.sees("mine.clp · saved", ".file-status")
    tab.sees("Out of date")
    tab.lacks("unsaved edit", ".panels")
    tab.choose("File", "forks.clp")
    tab.click("Revert")
    tab.choose("File", "mine.clp")
    Path("forks.clp").unlink()
    tab.sees("Proved")

    Path("mine.clp").unlink()
    tab.sees("mine.clp · not on disk", ".file-status")
    tab.sees("Proved")
    tab.lacks("unsaved edit", ".panels")


def test_results_follow_the_games_libraries_and_the_opponents_name(write, start, open_tab):
    write("game.yaml", "rows: 2\ncolumns: 3\nk: 3\nlibraries: [extra]\n")
    write("extra.clp", "; include: lines\n")
    write("mine.clp", "(defrule corner => (prefer 0,0 1))\n")
    tab = open_tab(start("mine.clp", "--game", "game.yaml"))
    tab.run_tool("Suggest")
    tab.sees("is optimal in", ".verdict")
    tab.lacks("Out of date")
    write("extra.clp", "; include: threats\n")
    tab.sees("Out of date")
    tab.run_tool("Review", "Review 40 games")
    tab.sees("against alphabeta", ".verdict")
    tab.lacks("Out of date")
    write("alphabeta.clp", "")
    tab.sees("Out of date")


def test_an_opponent_follows_its_agent_file(write, start, open_tab):
    write("a.clp", "(defrule a => (choose 0,0))")
    write("b.clp", "(defrule b => (choose 2,2))")
    write("agent.yaml", "rules: a.clp")
    tab = open_tab(start("a.clp", "--game", "tictactoe"))
    tab.click("Play")
    tab.page.get_by_label("Opponent").first.click()
    tab.page.keyboard.press("ControlOrMeta+a")
    tab.page.keyboard.type("agent.yaml\n")
    tab.page.locator(".brand").click()
    tab.expect(".q-menu").to_have_count(0)
    tab.play("1,1", 2)
    assert tab.moves()[1] == ("agent.yaml", "0,0")
    write("agent.yaml", "rules: b.clp\nties: first")
    tab.play("1,0", 4)
    tab.sees("2,2: b chose it", ".last-move")


def test_a_job_that_the_games_file_overtakes_says_so(write, start, open_tab):
    write("game.yaml", "rows: 6\ncolumns: 6\nk: 5\n")
    tab = open_tab(start(write("mine.clp", ""), "--game", "game.yaml"))
    tab.run_tool("Verify")
    tab.expect(".panels .q-linear-progress").to_be_visible()
    write("game.yaml", "rows: 3\ncolumns: 3\nk: 3\n")
    tab.sees("Stopped, because the game's file has changed.", ".panels")
    tab.click("Verify")
    tab.sees("of 4,520", ".verdict")
    tab.lacks("Stopped")


def test_an_error_goes_when_the_game_changes(write, start, open_tab):
    write("broken/game.yaml", "rows: many")
    tab = open_tab(start("tictactoe"))
    tab.sees("would play", ".advice")
    tab.click("Facts", "tab")
    tab.page.get_by_label("Only facts with").fill("(win (sid me))")
    tab.click("Why, or why not?")
    tab.sees("sid", ".panels .error")
    tab.choose("Game", "broken/game.yaml (has an error)")
    tab.sees("rows", ".error-toast")
    tab.choose("Game", "quarto")
    tab.expect(".error, .error-toast").to_have_count(0)


def test_library_rules_that_did_not_fire_have_their_reasons(start, open_tab):
    tab = open_tab(start("tictactoe"))
    tab.sees("Did not fire", ".why")
    tab.click("Show library rules", "switch")
    tab.sees("nothing matches", ".entry.missed:has(.rule:text-is('find-win'))")


def test_suggest_keeps_to_the_users_time_and_cancel_ends_its_workers(write, start, open_tab):
    server = start(write("mine.clp", ""), "--game", OTHELLO)
    tab = open_tab(server)
    tab.sees("would play", ".advice")
    tab.click("Suggest", "tab")
    tab.page.get_by_label("Seconds").fill("soon")
    tab.click("Suggest")
    tab.sees("1 to 100,000", ".panels")
    tab.page.get_by_label("Seconds").fill("3000")
    studio = psutil.Process(server.process.pid)
    earlier = set(studio.children())
    tab.click("Suggest")
    tab.sees(re.compile(r"[1-9]\d* of 3,000 seconds"), ".panels .progress")

    def processor_times():
        times = {}
        for each in studio.children():
            with contextlib.suppress(psutil.NoSuchProcess):  # A worker may end at any moment.
                times[each] = each.cpu_times().user
        return times

    def at_work():
        """A worker that waits for the next edit may be taken, so the busy ones count too."""
        before = processor_times()
        tab.page.wait_for_timeout(500)
        return {each for each, used in processor_times().items() if used > before.get(each, 0)}

    while not (workers := at_work()) - earlier:
        tab.lacks("Cancelled")
    tab.click("Cancel")
    tab.sees("Cancelled.", ".panels")
    _, alive = psutil.wait_procs(workers - earlier, timeout=60)
    assert not alive and not at_work()
