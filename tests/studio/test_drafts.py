from pathlib import Path

import pytest

from expert.language.options import DEFAULT_OPTIONS
from expert.studio.model.documents import Documents
from expert.studio.model.project import Project


@pytest.fixture
def reopen(write, monkeypatch, tmp_path_factory):
    """Opens a.clp as a new studio would."""
    state = tmp_path_factory.mktemp("state")
    monkeypatch.setattr("expert.studio.model.drafts.user_state_path", lambda *_, **__: state)
    write("a.clp", "; first")
    return lambda: Documents(Project(Path(), DEFAULT_OPTIONS)).open(Path("a.clp").resolve())


@pytest.mark.parametrize("is_noticed", [True, False])
def test_an_undo_to_text_that_was_overwritten_keeps_the_draft(write, reopen, is_noticed):
    document = reopen()
    document.edit("; edited")
    write("a.clp", "; outside")
    if is_noticed:
        document.read_disk()
    document.edit("; first")
    assert reopen().text == "; first"


def test_a_draft_goes_once_its_text_is_on_disk(write, reopen):
    reopen().edit("; edited")
    write("a.clp", "; edited")
    document = reopen()
    assert not document.edited and not document.project.drafts.left_behind()
    write("a.clp", "; outside")
    assert reopen().text == "; outside"
