from pathlib import Path

from support import EXPLODING

A = '(defrule a "<img src=x onerror=alert(1)>" => (choose 0,0))\n'
B = "(defrule b => (choose 2,2))\n"
SENTENCE = "; take the centre first, then look for a fork"


def test_typing_saving_and_undoing_lose_nothing(write, start, open_tab):
    write("a.clp", A)
    windows = b"; caf\xe9\r\n" + b"; filler\r\n" * 80 + B.encode()
    write("b.clp", windows)
    tab = open_tab(start("a.clp"))
    tab.sees("a chose it. <img src=x", ".advice")

    tab.type("")
    for number, key in enumerate(SENTENCE):  # Some pauses are long enough for a check to begin.
        tab.page.keyboard.type(key, delay=350 if number % 10 == 0 else 60)
    tab.type("\n; include: lines", pause=30)
    tab.page.wait_for_timeout(300)  # A list of completions would be open by now.
    tab.page.keyboard.press("Enter")
    tab.press("s")
    tab.type("; after", pause=30)
    saved = f"{A}{SENTENCE}\n; include: lines\n"
    tab.sees("a.clp · edited", ".file-status")
    tab.has_text(saved + "; after")
    assert Path("a.clp").read_text() == saved

    tab.choose("File", "b.clp")
    tab.sees("b.clp · saved", ".file-status")
    tab.press("z")
    tab.save()
    assert Path("b.clp").read_bytes() == windows
    tab.type("; thé")
    scroller = tab.page.locator(".cm-scroller")
    tab.save()
    assert Path("b.clp").read_bytes() == windows + b"; th\xe9"
    assert scroller.evaluate("element => element.scrollTop") > 500

    tab.type("→")
    tab.press("s")
    tab.sees("b.clp:83: the file is in Windows-1252, which has no '→'")
    tab.click("Save as UTF-8")
    tab.sees("b.clp · saved", ".file-status")
    assert Path("b.clp").read_bytes() == (windows.decode("cp1252") + "; thé→").encode()

    tab.choose("File", "a.clp (edited)")
    tab.has_text(saved + "; after")
    tab.press("z")
    tab.lacks("; after", ".cm-content")
    tab.sees(SENTENCE, ".cm-content")


def test_two_tabs_keep_their_own_files_and_edits(write, start, open_tab):
    write("a.clp", A)
    write("b.clp", B)
    server = start()
    one, two = open_tab(server), open_tab(server)
    two.choose("File", "b.clp")
    two.sees("b.clp", ".file-status")
    for first, second in zip("; one", "; two"):
        one.type(first, pause=40)
        two.type(second, pause=40)
    one.save()
    two.save()
    assert (Path("a.clp").read_text(), Path("b.clp").read_text()) == (A + "; one", B + "; two")

    one.choose("File", "b.clp")
    one.has_text(B + "; two")
    one.type(" first")
    two.type(" second")
    one.save()
    two.sees("b.clp has changed on disk")
    two.press("s")
    two.click("Save mine as a copy")
    two.sees("my-b.clp · saved", ".file-status")
    assert Path("b.clp").read_text() == B + "; two first"
    assert Path("my-b.clp").read_text() == B + "; two second"

    write("b.clp", A)
    one.has_text(A)
    one.sees("a chose it", ".advice")
    one.type("; mine")
    write("b.clp", B)
    one.press("s")
    one.click("Overwrite it with mine")
    one.sees("b.clp · saved", ".file-status")
    assert Path("b.clp").read_text() == A + "; mine"


def test_edits_outlive_a_reload_a_rename_and_the_command(write, start, open_tab):
    write("a.clp", A)
    server = start()
    tab = open_tab(server)
    tab.click("Play")
    tab.click("Light or dark")
    tab.expect("body.body--dark").to_have_count(1)
    tab.type("; draft")
    tab.page.reload()
    tab.has_text(A + "; draft")
    tab.expect("body.body--dark").to_have_count(1)
    tab.sees("Play", "[aria-pressed=true]")

    Path("a.clp").rename("c.clp")
    tab.sees("a.clp · not on disk", ".file-status")
    tab.choose("File", "c.clp")
    tab.has_text(A)
    tab.type("; other")
    tab.choose("File", "a.clp (edited)")
    tab.has_text(A + "; draft")

    server.stop()
    tab.sees("server is gone", ".gone")
    tab.type(" late")
    with tab.page.expect_download() as download:
        tab.click("Download this text")
    assert download.value.path().read_text() == A + "; draft late"

    tab = open_tab(start())
    tab.sees("restored from a draft")
    tab.has_text(A + "; other")
    tab.click("Revert")
    tab.has_text(A)
    tab.choose("File", "a.clp (draft")
    tab.has_text(A + "; draft")
    tab.save()
    assert (Path("a.clp").read_text(), Path("c.clp").read_text()) == (A + "; draft", A)


def test_a_broken_edit_is_reported_and_the_last_rules_stay(write, start, open_tab):
    write("b.clp", B)
    tab = open_tab(start("b.clp", "--limit", "memory_mb=200,seconds=1"))
    tab.sees("would play 2,2", ".advice")
    for text, error in [
        ("(defrule r (square (tpye 0)) =>)", "did you mean type"),
        ("(defrule r => (while TRUE))", "seconds=1"),
        (EXPLODING, "in rule wide"),
        ('(defrule r => (system "true"))', "refuses to load"),
    ]:
        tab.replace_text(text)
        tab.sees(error, ".faults")
        tab.sees("Your unsaved edit of b.clp does not work", ".faults")
        tab.sees("another version of b.clp would play 2,2", ".advice")
    tab.lacks("--", ".faults")
    tab.sees("system", ".fault-mark")
    font = tab.page.locator(".error").evaluate("element => getComputedStyle(element).fontFamily")
    assert "monospace" in font
    tab.replace_text(A)
    tab.sees("would play 0,0", ".advice")
    tab.expect(".error").to_have_count(0)


def test_completion_and_formatting(write, start, open_tab):
    write("a.clp", "; include: threats\n")
    tab = open_tab(start("a.clp", "--game", "tictactoe"))
    keyboard, chosen = tab.page.keyboard, ".cm-tooltip-autocomplete [aria-selected]"

    def take(typed, offered, *keys):
        keyboard.type(typed)
        tab.sees(offered, chosen)
        tab.page.wait_for_timeout(150)  # CodeMirror ignores keys in a list that has just opened.
        for key in keys:
            keyboard.press(key)

    tab.type('(defrule a "😀" ')
    take("(threa", "would make a threat here", "Tab")
    take(" (si", "side", "Tab")
    keyboard.type(" ")
    keyboard.press("Control+Space")
    take("", "me", "ArrowDown", "Enter")
    take(") (square ?square)) => (cho", "choose", "Tab")
    take(" ?s", "?square", "Enter")
    typed = (
        '; include: threats\n(defrule a "😀" (threat (side them) (square ?square)) => (choose ?s\n'
    )
    tab.has_text(typed)
    tab.click("Format")
    tab.sees("line 2 has a syntax error")

    tab.press("End")
    keyboard.press("Backspace")
    keyboard.type("quare))")
    keyboard.press("ArrowLeft")
    keyboard.press("Shift+Alt+F")
    tab.expect(".cm-line").to_have_count(6)
    keyboard.type(" (halt)")
    tab.save()
    assert Path("a.clp").read_text() == (
        '; include: threats\n(defrule a "😀"\n   (threat (side them) (square ?square))\n   =>\n'
        "   (choose ?square) (halt))\n"
    )
    tab.replace_text("(defrule a (square (type 0)) =>)")
    for _ in range(len("pe 0)) =>)")):
        keyboard.press("ArrowLeft")
    keyboard.press("Control+Space")
    take("", "type", "Tab")
    keyboard.type("!")
    tab.has_text("(defrule a (square (type! 0)) =>)")


def test_an_outside_change_keeps_the_cursor_and_is_not_overwritten_unasked(write, start, open_tab):
    lines = [f"; line {number}" for number in range(200)]
    write("a.clp", "\n".join(lines))
    tab = open_tab(start("a.clp"))
    tab.press("Home")
    for _ in range(5):
        tab.page.keyboard.press("ArrowDown")
    outside = "\n".join(["; new", *lines[:150], "; changed", *lines[151:]])
    write("a.clp", outside)
    tab.sees("; new", ".cm-content")
    tab.page.keyboard.type(";!")
    tab.sees(";!; line 5", ".cm-content")

    write("a.clp", B)
    tab.sees("has changed on disk")
    tab.click("Revert")
    tab.has_text(B)
    tab.press("z")
    tab.sees(";!; line 5", ".cm-content")
    tab.page.keyboard.press("ControlOrMeta+s")
    tab.page.keyboard.press("ControlOrMeta+s")
    tab.sees("Nothing has been saved yet")
    tab.page.wait_for_timeout(200)
    tab.expect(".q-dialog").to_have_count(1)
    tab.click("Cancel")
    assert Path("a.clp").read_text() == B


def test_there_is_a_way_out_of_each_file_that_cannot_be_saved(write, start, open_tab):
    windows = b"; caf\xe9\r\n" + B.encode().replace(b"\n", b"\r\n")
    Path(write("a.clp", windows)).chmod(0o444)
    write("big.clp", ";" * 30_000)
    tab = open_tab(start("a.clp", "--limit", "file_kb=20"))
    tab.sees("read-only: Save makes a copy", ".file-status")
    tab.type("; é")
    tab.save()
    assert Path("my-a.clp").read_bytes() == windows + b"; \xe9"

    tab.page.keyboard.insert_text(";" * 30_000)
    tab.sees("larger than the limit of 20 kB")
    with tab.page.expect_download() as download:
        tab.click("Download this text")
    assert len(download.value.path().read_text("utf-8")) > 30_000
    tab.press("z")
    tab.lacks("larger than the limit")
    write("my-a.clp", ";" * 30_000)
    tab.sees("my-a.clp on disk is larger than the limit")
    tab.press("s")
    tab.click("Cancel")
    assert len(Path("my-a.clp").read_text()) == 30_000
    tab.choose("File", "big.clp")
    tab.sees("larger --limit file_kb=N", ".error-toast")


def test_a_draft_belongs_to_its_file_and_to_its_tab(write, start, open_tab):
    write("sub/a.clp", A)
    below = start("sub/a.clp")
    one = open_tab(below)
    one.type("; mine")
    one.sees("a.clp (edited)", "header")
    above = start(".")
    two = open_tab(above)
    two.choose("File", "sub/a.clp (draft")
    two.has_text(A + "; mine")
    two.click("Revert")
    two.has_text(A)
    two.lacks("edited", "header")
    below.stop()
    open_tab(above).has_text(A + "; mine")


def test_text_that_an_undo_brings_back_outlives_the_command(write, start, open_tab):
    write("a.clp", A)
    server = start("a.clp")
    tab = open_tab(server)
    tab.type("; only copy")
    tab.save()
    write("a.clp", B)
    tab.has_text(B)
    tab.press("z")
    tab.sees("a.clp (edited)", "header")
    for _ in range(2):  # Restoring a draft must not use it up.
        server.stop()
        server = start("a.clp")
        tab = open_tab(server)
        tab.sees("a.clp (edited)", "header")
        tab.has_text(A + "; only copy")
    tab.press("s")
    tab.click("Overwrite it with mine")
    tab.sees("a.clp · saved", ".file-status")
    assert Path("a.clp").read_text() == A + "; only copy"


def test_undoing_every_edit_keeps_the_text_of_a_file_that_has_gone(write, start, open_tab):
    write("a.clp", A)
    write("b.clp", B)
    server = start("a.clp")
    tab = open_tab(server)
    tab.type(";")
    Path("a.clp").unlink()
    tab.sees("a.clp · not on disk", ".file-status")
    tab.press("z")
    tab.has_text(A)
    tab.choose("File", "b.clp")
    tab.sees("b.clp · saved", ".file-status")
    server.stop()
    tab = open_tab(start("b.clp"))
    tab.choose("File", "a.clp (draft")
    tab.has_text(A)
