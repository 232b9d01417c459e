"""The Suggest tab's model. The games are capped, so that no result depends on the clock."""

from pathlib import Path

import psutil
import pytest
from support import NIM, OTHELLO, run_json

import expert
from expert.errors import ExpertError
from expert.language.options import LoadOptions
from expert.studio.model.game.suggesting import merged, suggest
from expert.studio.model.players import Rules
from expert.support.long_work import no_progress
from expert.tools.suggest import SuggestedRule, Suggestion, SuggestOptions

AMPLE = SuggestOptions(seconds=3000, games=4, workers=1)


def saved(game, name):
    return Rules(expert.load_game(game), Path(name).absolute(), LoadOptions())


def test_it_finds_what_the_command_finds(write):
    result = suggest(saved(NIM, write("mine.clp", "")), no_progress)
    told = run_json("suggest", NIM, "--agent", "mine.clp", "--out", "s.clp")
    assert result.suggestion.text == told["text"]
    assert result.sentences() == [
        "With 1 more rule, mine.clp is optimal in 230 of 230 positions.",
        f"Without them it is optimal in {told['before']['optimal']}.",
    ]
    assert run_json("verify", NIM, "--agent", write("mine.clp", result.text))["perfect"]


def test_a_library_that_the_file_includes_is_not_added_again(write):
    result = suggest(saved(NIM, write("mine.clp", "; include: sums\n")), no_progress)
    assert result.text.count("; include: sums") == 1 and "(defrule" in result.addition


@pytest.mark.slow
def test_an_empty_othello_file_learns_by_self_play(write, monkeypatch):
    monkeypatch.setattr("expert.tools.fit.self_play._MOST_GAMES_A_ROUND", 3)
    monkeypatch.setattr("expert.tools.fit.searching_explorer._POSITIONS", 1)
    result = suggest(saved(OTHELLO, write("mine.clp", "")), no_progress, AMPLE)
    verdict, match, search, _ = result.sentences()
    assert search.startswith("With a search of 10 positions it scored")
    assert verdict.startswith("mine.clp learned") and "21 games against itself" in verdict
    assert match.startswith("Against the saved version it won")
    accepted = expert.load_agent(OTHELLO, write("mine.clp", result.text))
    assert "(prefer ?move" in result.text and not accepted.warnings


RULE = "(defrule r => (prefer 1 1))\n"


@pytest.mark.parametrize(
    ("original", "header", "body", "text"),
    [
        ("", "; search: 30\n", RULE, f"; search: 30\n{RULE}"),
        ("", "", f"; search: 30\n{RULE}", f"; search: 30\n{RULE}"),
        ("; search: 5\n; mine\n", "; search: 30\n", RULE, f"; search: 30\n; mine\n\n{RULE}"),
        (";; margin: 5.0\n", "; margin: 5\n", RULE, f";; margin: 5.0\n\n{RULE}"),
        (RULE, "; search: 30\n", "", f"{RULE}\n; search: 30\n"),
        (RULE, "", "", RULE),
    ],
)
def test_a_suggested_setting_replaces_that_of_the_file(original, header, body, text):
    rules = [SuggestedRule("r", "", 1)] if body else []
    found = Suggestion(method="self-play", text=header + body, body=body, rules=rules)
    addition, accepted = merged(original, found, ())
    assert accepted == text
    assert ("search" in addition, bool(addition)) == ("30" in text, text != original)


def test_cancelling_ends_the_workers(write):
    earlier = set(psutil.Process().children())
    workers = set()

    def cancel_once_a_worker_plays(done, total):
        workers.update(set(psutil.Process().children()) - earlier)
        if workers:
            raise ExpertError("Cancelled.")

    with pytest.raises(ExpertError, match="Cancelled"):
        suggest(saved(OTHELLO, write("mine.clp", "")), cancel_once_a_worker_plays, AMPLE)
    assert workers and not any(each.is_running() for each in workers)
