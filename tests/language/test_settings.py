"""`; search:`, `; margin:` and `; temperature:` as text, and the values that override them."""

from pathlib import Path

import pytest

from expert import Bridge, load_agent
from expert.errors import CheckError, UsageError
from expert.games.load_game import load_game
from expert.language.editor.formatting import formatted
from expert.language.load_program import check
from expert.language.options import DEFAULT_OPTIONS
from expert.language.syntax.tree import Source
from expert.play.rule_stage import host_of
from expert.tools.export import exported, for_game
from expert.tools.fit.tunable_agent import TunableAgent

RULE = "(defrule any (candidate (move ?m)) => (prefer ?m 1))\n"
ALL = "; search: 30\n;; Margin : 2.5 ; about a piece\n; temperature: 1e-3\n"
TUNABLE = "; tune: margin 0 9\n(defglobal ?*margin* = 1)\n" + RULE.replace("1", "?*margin*")


def checked(text, **values):
    host = host_of(load_game("tictactoe")).replace(values=values)
    return check([Source("mine.clp", text)], host)


def settings(program):
    return program.search, program.margin, program.temperature


def test_the_directives_are_read_and_survive_formatting():
    for text in (ALL + RULE, formatted(Source("mine.clp", ALL + RULE))):
        program, faults = checked(text)
        assert (settings(program), faults) == ((30, 2.5, 0.001), [])


@pytest.mark.parametrize(
    "text",
    [
        "; temperature: in Celsius\n" + RULE,
        "; search: depth first\n; margin:\n" + RULE,
        "; search 3 plies deep\n; margin: 2 would be too wide\n" + RULE,
        RULE.strip() + " ; temperature: 20\n",
        RULE.replace("=>", "\n  ; margin: 5\n  =>"),
    ],
)
def test_prose_stays_a_comment(text):
    program, faults = checked(text)
    assert (settings(program), faults) == ((1, 0, 0), [])


def test_a_program_that_plays_no_moves_has_no_settings():
    text = "; temperature: -5\n; search: 3\n(defrule hot (heat ?t) => (assert (hot ?t)))"
    with Bridge(text, results=["hot"]) as bridge:
        assert bridge.decide([("heat", 3)]).facts == {"hot": [(3,)]}
        assert not bridge.warnings


@pytest.mark.parametrize("line", ["search: 0", "search: 2.5", "margin: -1", "temperature: 1e999"])
def test_a_bad_number_is_an_error_at_its_line(line):
    with pytest.raises(CheckError, match=rf"(?s):2:.*{line.replace(':', ' cannot be')}"):
        Bridge(f"{RULE}; {line}\n")


@pytest.mark.parametrize("line", ["search 30", "margin = 5", "temperature: 20 degrees"])
def test_a_near_miss_is_a_comment_with_a_warning(line):
    program, faults = checked(f"; {line}\n{RULE}")
    assert settings(program) == (1, 0, 0)
    assert [(f.severity, f.message) for f in faults] == [("warning", "this is only a comment")]


def test_values_override_the_directives_unless_a_tunable_global_has_the_name():
    assert settings(checked(ALL + RULE, search=1, temperature=2)[0]) == (1, 2.5, 2)
    program, _ = checked(ALL + TUNABLE, margin=7)
    assert program.margin == 2.5
    assert "?*margin* = 7" in program.user_sources[0].text
    with pytest.raises(UsageError, match="search takes a whole number of positions"):
        checked(RULE, search=0.5)


def test_shipped_rules_agent_files_and_tuned_copies_take_the_values(tmp_path: Path):
    (tmp_path / "mine.clp").write_text(TUNABLE)
    (tmp_path / "mine.yaml").write_text("version: 2\nrules: mine.clp\n")
    for name in ("classic", tmp_path / "mine.clp", tmp_path / "mine.yaml"):
        assert load_agent("tictactoe", f"{name}:temperature=2").rule_stages[0].program.temperature
    spec = f"{tmp_path}/mine.clp:margin=3,search=2,temperature=2"
    copy = TunableAgent(load_game("tictactoe"), spec, DEFAULT_OPTIONS).with_values({"margin": 4})
    assert settings(copy.rule_stages[0].program) == (1, 0, 0)  # A fit plays its best move at once.
    searching = TunableAgent(load_game("tictactoe"), spec, DEFAULT_OPTIONS, keeps_search=True)
    assert settings(searching.with_values({"margin": 4}).rule_stages[0].program) == (2, 0, 0)
    assert set(map(abs, copy.decide("start").chosen.values())) == {4}


def test_a_bridge_and_export_refuse_to_search():
    with pytest.raises(UsageError, match="search 30 positions, but a Bridge") as raised:
        Bridge(ALL + RULE)
    assert raised.value.line == 1
    assert Bridge(ALL + RULE, values={"search": 1}).decide([], ["a"]).move == "a"
    with pytest.raises(UsageError, match="only expert can search"):
        exported(for_game(checked(RULE, search=2)[0], load_game("tictactoe")))
