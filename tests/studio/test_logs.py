"""The studio on the log of a Bridge."""

import runpy
from pathlib import Path

import pytest
from support import EXAMPLES, run

from expert import Bridge, ExpertError
from expert.language.options import DEFAULT_OPTIONS
from expert.log.reader import DecisionLog
from expert.studio.model.log_session import open_log_project

RULES = """; include: helpers
(defrule run-away "<b>Hurt</b>: get out." (hurt) => (choose flee))
(defrule attack (health ?h) => (prefer fight (might ?h)))"""
HELPERS = "(defrule wounded (health ?h&:(< ?h 20)) => (assert (hurt)))"
ROWS = ".decisions .entry"


def log_games(write, folder="."):
    """Decision N has N points of health."""
    write(f"{folder}/helpers.clp", HELPERS)
    write(f"{folder}/bot.clp", RULES)
    with Bridge(f"{folder}/bot.clp", functions={"might": lambda h: h}, log="bot.jsonl") as bot:
        for health in range(1, 141):
            bot.decide({"health": health, "game": health // 10}, ["fight", "flee"])


def enter(tab, label, text):
    field = tab.page.get_by_label(label, exact=True)
    field.fill(text)
    field.press("Enter")


def test_a_decision_is_found_explained_and_tried_with_an_edit(write, start, open_tab):
    log_games(write, "rules")
    tab = open_tab(start("bot.jsonl"))
    tab.sees("bot.clp · saved", ".file-status")
    tab.sees("<b>Hurt</b>: get out.", ".why")
    tab.sees("change 0 of 140 decisions", ".changes")
    tab.expect(ROWS).to_have_count(50)
    tab.expect(".with-edit").to_have_count(0)

    enter(tab, "Number", "141")
    tab.sees("1 to 140", '[aria-label="Decisions"]')
    enter(tab, "Number", "137")
    tab.sees("137", ".decisions [aria-current]")
    tab.sees("Plays fight", ".why")
    tab.choose("Why not", "flee")
    tab.sees("Could have favoured flee", ".why")
    tab.page.locator(".why .entry", has_text="run-away").first.click()
    tab.sees("defrule run-away", ".cm-line.lit-line")

    enter(tab, "Move, or (fact)", "flee")
    tab.expect(ROWS).to_have_count(19)
    enter(tab, "Move, or (fact)", "(game 13)")
    tab.expect(ROWS).to_have_count(10)

    tab.type("\n")
    tab.page.keyboard.insert_text("(defrule rest (health 137) => (choose flee))")
    tab.sees("The editor's rules differ. Plays flee", ".with-edit")
    tab.sees("change 1 of 140 decisions", ".changes")
    tab.sees("Decision 137, as it was decided")
    tab.lacks("rest", ".why")
    tab.click("Only changed", "switch")
    tab.expect(ROWS).to_have_text(["137fightedited: flee in place of fight"])
    tab.click("Explain the edit", "switch")
    tab.sees("This is not what happened")
    tab.sees("Plays flee", ".why")
    tab.click("Facts", "tab")
    tab.sees("health (1)", ".facts")
    tab.save()
    assert "defrule rest" in Path("rules/bot.clp").read_text()

    tab.page.keyboard.insert_text("(defrule typo (health ?h) => (prefer flee (mihgt ?h)))")
    tab.sees("did you mean might?", '[aria-label="Editor"] .faults')
    tab.sees("The last rules that worked differ", ".with-edit")
    tab.replace_text(RULES.replace("(might ?h)", "(might 0)"))
    tab.sees("no recorded result", ".outcomes")


def test_a_log_is_opened_without_its_files(write, start, open_tab):
    log_games(write)
    for name in ("bot.clp", "helpers.clp"):
        Path(name).unlink()
    tab = open_tab(start("bot.jsonl"))
    tab.sees("These rules come from the log")
    tab.has_text(RULES)
    tab.sees("change 0 of 140 decisions", ".changes")
    tab.save()
    assert Path("bot.clp").read_text() == RULES
    tab.choose("File", "helpers.clp")
    tab.has_text(HELPERS)
    tab.replace_text(HELPERS.replace("20", "25"))
    tab.sees("change 5 of 140 decisions", ".changes")
    tab.type("(defrule b => (mig")
    tab.sees("might", ".cm-tooltip-autocomplete")


def test_older_rules_and_failures_are_shown_as_they_were(write, start, open_tab):
    with Bridge("(defrule old (unit ?u) => (choose ?u wait))", log="bot.jsonl") as bot:
        bot.decide([("unit", 1), ("unit", 2)], each=True)
    rules = "(defrule new (unit ?u) => (choose ?u (div 6 ?u)))"
    with (
        Bridge(rules, functions={"spare": int}, log="bot.jsonl") as bot,
        pytest.raises(ExpertError),
    ):
        bot.decide([("unit", 0)], each=True)
    tab = open_tab(start("bot.jsonl"))
    tab.has_text(rules)
    tab.sees("Gives a move to 2 units", ".why")
    tab.sees("The editor's rules differ", ".with-edit")
    tab.choose("Unit", "2")
    tab.sees("Plays 2 wait: old chose it", ".why")
    tab.lacks("1 wait", ".why")
    tab.choose("Unit", "all units")
    tab.page.locator(".why .entry", has_text="old").click()
    tab.sees("(defrule old", ".included")
    tab.page.locator(ROWS, has_text="an error").click()
    tab.sees("in rule new", ".outcomes .error")
    tab.sees("change 1 of 2 decisions", ".changes")


def test_a_log_names_no_file_to_open_but_a_rule_file(write):
    write("notes.txt", "(defrule idle =>)")
    with Bridge("notes.txt", log="bot.jsonl") as bot:
        bot.decide([])
    log = DecisionLog(Path("bot.jsonl"), DEFAULT_OPTIONS)
    project, paths = open_log_project(log, Path("bot.jsonl"), DEFAULT_OPTIONS)
    assert paths == [project.folder / "my-bot.clp"]


def test_a_file_that_is_no_log_is_refused_before_the_page_opens(write):
    write("bot.jsonl", "[1]\n")
    assert "not a line of a decision log" in run("studio", "bot.jsonl", status=2).stderr
    assert "leave out --game" in run("studio", "bot.jsonl", "--game", "quarto", status=2).stderr


def test_a_click_on_a_fact_of_a_consultation_says_why(write, start, open_tab):
    write("b.clp", (EXAMPLES / "repair" / "bicycle.clp").read_text())
    run("run", "b.clp", "--log", "v.jsonl", stdin="yes\nno\n")
    tab = open_tab(start("v.jsonl"))
    tab.sees("Concludes (fix patch)", ".why")
    tab.click("Facts", role="tab")
    tab.page.get_by_label("Only facts with").fill("(fault puncture)")
    tab.click("Why (fault puncture)?")
    tab.sees("find-puncture asserted (fault puncture)", ".why")
    tab.sees("(holds-air no)  from firing 2", ".why")
    asked = tab.page.locator(".entry", has_text="ask-about-pumping").first
    assert asked.locator(".firing-number").inner_text() == "2"
    assert '(yes/no); read the answer "no"; assert (holds-air no)' in asked.inner_text()
    tab.click("Facts", role="tab")
    tab.page.get_by_label("Only facts with").fill("(fix pump)")
    tab.lacks("fault", ".facts")
    tab.click("Why, or why not?")
    tab.sees("pump-more-often could have", ".why")


def test_an_edit_that_takes_one_units_move_away_says_which(write, start, open_tab):
    write("bot.clp", "(defrule r (unit ?u) => (choose ?u wait))")
    with Bridge("bot.clp", log="bot.jsonl") as bot:
        bot.decide([("unit", 1), ("unit", 2)], each=True)
    tab = open_tab(start("bot.jsonl"))
    tab.replace_text("(defrule r (unit ?u&1) => (choose ?u wait))")
    tab.sees("edited: no longer 2 wait", ROWS)
    tab.sees("differ: no longer 2 wait", ".with-edit")


def test_the_real_function_answers_a_new_call_and_kept_facts_are_found(write, start, open_tab):
    write("bot.clp", "(defrule r (unit (id ?u)) => (prefer ?u (far 1)))")
    write(
        "game.py",
        "import dataclasses, expert\nUnit = dataclasses.make_dataclass('Unit', ['id'])\n"
        "bot = expert.Bridge('bot.clp', templates=[Unit], functions={'far': abs}, log='l.jsonl')",
    )
    game = runpy.run_path("game.py")
    for unit in (1, 7):
        game["bot"].update(game["Unit"](unit))
        game["bot"].decide([])
    tab = open_tab(start("l.jsonl", "--bridge", "game.py:bot"))
    enter(tab, "Move, or (fact)", "(id 7)")
    tab.expect(ROWS).to_have_count(1)
    tab.replace_text("(defrule r (unit (id ?u)) => (prefer ?u (far 9)) (prefer rest 10))")
    tab.sees("edited: rest in place of", ROWS)


def test_the_replay_follows_an_include_that_another_file_hides(write, start, open_tab):
    log_games(write)
    Path("helpers.clp").rename("helpers")  # The name of an include may be that of its file.
    tab = open_tab(start("bot.jsonl"))
    tab.sees("change 0 of 140 decisions", ".changes")
    write("helpers.clp", HELPERS.replace("20", "25"))
    tab.sees("change 5 of 140 decisions", ".changes")
    Path("helpers.clp").unlink()
    write("helpers", HELPERS.replace("20", "22"))
    tab.sees("change 2 of 140 decisions", ".changes")
    Path("helpers").unlink()
    tab.sees("The last rules that worked", ".changes")
    write("helpers", HELPERS)
    tab.sees("The editor's rules change 0 of 140 decisions", ".changes")


def test_consultations_are_listed_found_and_compared_by_their_conclusions(write, start, open_tab):
    rules = (EXAMPLES / "repair" / "bicycle.clp").read_text()
    write("b.clp", rules)
    for answers in ("yes\nno\n", "yes\nyes\n", "no\nyes\n"):
        run("run", "b.clp", "--log", "v.jsonl", stdin=answers)
    tab = open_tab(start("v.jsonl"))
    tab.expect(ROWS).to_have_text(["1(fix patch)", "2(fix pump)", "3(fix new-chain)"])
    enter(tab, "Move, or (fact)", "(holds-air ?)")
    tab.expect(ROWS).to_have_text(["1(fix patch)", "2(fix pump)"])
    enter(tab, "Move, or (fact)", "(holds-iar ?)")
    tab.sees("did you mean holds-air?", ".remark")
    enter(tab, "Move, or (fact)", "(fix ~?x)")
    tab.sees("CLIPS refuses", ".remark")
    enter(tab, "Move, or (fact)", "")
    tab.expect(ROWS).to_have_count(3)

    tab.replace_text(rules.replace("(fix patch)", "(fix new-tube)"))
    tab.sees("change 1 of 3 decisions", ".changes")
    tab.sees("edited: (fix new-tube) in place of (fix patch)", ".decisions")
    tab.sees("differ: (fix new-tube) in place of (fix patch).", ".with-edit")
    enter(tab, "Number", "2")
    tab.sees("would do the same. Concludes (fix pump)", ".with-edit")

    tab.click("Facts", role="tab")
    tab.page.get_by_label("Only facts with").fill("(fix pump|patch)")
    tab.expect(".facts .entry").to_have_count(1)
    tab.sees("made by pump-more-often", ".facts")


def test_the_filter_takes_patterns_for_moves_and_for_facts(write, start, open_tab):
    rules = """(deftemplate monster (slot id) (slot hp))
        (defrule r (monster (id ?m)) => (choose ?m away))"""
    with Bridge(rules, log="bot.jsonl") as bot:
        for unit, hp in ((17, 3), (7, 30)):
            bot.decide({"monster": {"id": unit, "hp": hp}}, each=True)
    tab = open_tab(start("bot.jsonl"))
    enter(tab, "Move, or (fact)", "7 away")
    tab.expect(ROWS).to_have_text(["27 away"])
    enter(tab, "Move, or (fact)", "(monster (hp 3))")
    tab.expect(ROWS).to_have_text(["117 away"])
    enter(tab, "Move, or (fact)", "(monster))")
    tab.sees("is not one fact", '[aria-label="Decisions"] .faults')
