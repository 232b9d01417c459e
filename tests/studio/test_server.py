import asyncio
import http.client
import json
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from support import EXAMPLES, NIM, run

from expert.errors import ExpertError
from expert.games.load_game import load_game
from expert.language.options import LoadOptions
from expert.studio.model.checker import Checker
from expert.studio.model.documents import Documents
from expert.studio.model.game.game_session import GameSession
from expert.studio.model.learning import Training
from expert.studio.model.players import Rules
from expert.studio.model.project import open_project
from expert.studio.page.widgets import error_text
from expert.support.long_work import no_progress

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "MDEyMzQ1Njc4OWFiY2RlZg==",
}


def test_only_its_own_page_gets_in(start):
    address = urlsplit(start().address)

    def status(path, headers=None):
        connection = http.client.HTTPConnection(address.netloc)
        connection.request("GET", path, headers=headers or {})
        response = connection.getresponse()
        connection.close()
        assert not response.getheader("set-cookie")
        return response.status

    page = f"/{address.query.removeprefix('token=')}/"
    socket = "_nicegui_ws/socket.io/?EIO=4&transport=websocket"
    assert status(f"/?{address.query}") == 307
    assert (status(page), status(page + socket, UPGRADE)) == (200, 101)
    assert status("/") == status("/?token=no") == status("/no/") == 403
    assert status(f"/{socket}", UPGRADE) == 403
    for foreign in ({"Host": "example.test"}, {"Origin": "http://example.test"}):
        assert status(page, foreign) == status(page + socket, UPGRADE | foreign) == 403


@pytest.mark.parametrize("game", ["openspiel:nim", NIM])
def test_a_game_without_a_board_can_be_played(tmp_path, game):
    async def first_moves():
        table = GameSession(*open_project(tmp_path, game, LoadOptions())).table
        table.play(table.game.moves(table.history.state)[0])
        while table.is_waiting:
            await asyncio.sleep(0.01)
        return table.history.plies

    mine, answer = asyncio.run(first_moves())
    assert (mine.by, answer.analysis.record.decision.move) == ("you", answer.move)


def test_a_broken_game_file_does_not_stop_the_start(write):
    write("game.yaml", "rows: many")
    write("mine.clp", "(defrule r (hand (piece ?p)) => (choose 0,0))")
    project, game, file = open_project(Path(), None, LoadOptions())
    assert (game.spec, file.name) == ("quarto", "mine.clp")
    assert project.games["game.yaml"] == "game.yaml (has an error)"


def test_the_name_of_a_shipped_game_opens_it(write):
    _, game, file = open_project(Path("connect4"), None, LoadOptions())
    assert (game.spec, file.name) == ("connect4", "tactics.clp")


@pytest.mark.parametrize("game", ["connect4", "quarto", "tictactoe"])
def test_a_new_file_opens_with_its_game_even_without_its_cases(write, game):
    run("new", game, "mine.clp")
    assert open_project(Path("mine.clp"), None, LoadOptions())[1].spec == game
    Path("mine.cases.yaml").unlink()
    assert open_project(Path("mine.clp"), None, LoadOptions())[1].spec == game


def test_the_cases_decide_the_game_but_python_runs_only_if_asked(write):
    write("any.clp", "(defrule r (candidate (move ?move)) => (prefer ?move 1))")
    write("any.cases.yaml", "game: connect4\nagent: any.clp\ncases: []")
    assert open_project(Path("any.clp"), None, LoadOptions())[1].spec == "connect4"
    run("new", NIM, "nim.clp")
    with pytest.raises(ExpertError, match=r"pass --game .*nim\.py:Nim"):
        open_project(Path("nim.clp"), None, LoadOptions())
    assert open_project(Path("nim.clp"), None, LoadOptions(trust=True))[1].current.name == "nim"


def test_a_learner_continues_from_its_file_and_never_loses_another(tmp_path):
    game = open_project(tmp_path, "tictactoe", LoadOptions())[1].current
    first = Training(game, tmp_path)
    first.practise(no_progress)
    assert first.save() is None
    model = first.path.read_bytes()
    second = Training(game, tmp_path)
    assert (second.learner.games, second.unsaved_games) == (200, 0)
    second.start_again()
    assert second.save().read_bytes() == model


def test_save_model_keeps_a_file_that_it_did_not_continue_from(tmp_path):
    game = open_project(tmp_path, "tictactoe", LoadOptions())[1].current
    training = Training(game, tmp_path)
    path = training.path
    path.write_text("notes")
    with pytest.raises(ExpertError, match=r"the result is in .*menace-tictactoe-2\.npz"):
        training.save()
    assert training.path.read_bytes().startswith(b"PK")
    with pytest.raises(ExpertError, match="already exists"):
        Training(game, tmp_path).save()
    assert path.read_text() == "notes"


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("it is refused; pass --trust if you know the file", "it is refused"),
        ("o has more marks. If o began, pass --to-move x", "o has more marks"),
        ("    3 | (a) ; the user's --words", "    3 | (a) ; the user's --words"),
    ],
)
def test_errors_name_no_flag(message, shown):
    assert error_text(message) == shown


def test_the_editor_shows_every_construct_that_clips_refuses():
    game, path = load_game("tictactoe"), Path("mine.clp")
    text = "(defclass A (is-a NOPE))\n(defclass B (is-a NEITHER))"
    checker = Checker(lambda: None)

    async def check():
        checker.check(Rules(game, path, LoadOptions().with_buffers({path: text})), game.start())
        await checker.task.wait()

    asyncio.run(check())
    assert [(f.line, f.code) for f in checker.faults] == [(1, "refused"), (2, "refused")]


def test_buffers_are_added_to_the_earlier_ones():
    a, b = Path("a.clp"), Path("b.clp")
    first = LoadOptions().with_buffers({a: "; a", b: "; old"})
    second = first.with_buffers({b: "; new"})
    assert [second.read(a).text, second.read(b).text] == ["; a", "; new"]
    assert first.read(b).text == "; old"


@pytest.mark.parametrize(("name", "rules"), [("pig", "hold-at-20"), ("hanabi", "conventions")])
def test_a_folder_with_a_game_in_python_is_not_taken_for_another_game(name, rules):
    folder = EXAMPLES / name
    with pytest.raises(ExpertError, match=rf"pass --game .*{name}\.py:{name.title()}$"):
        open_project(folder, None, LoadOptions())
    _, loaded, file = open_project(folder, None, LoadOptions(trust=True))
    assert (loaded.current.name, file.stem) == (name, rules)


def test_a_draft_without_a_version_comes_back(write, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
    project, _, path = open_project(Path(write("a.clp", "; saved")), "tictactoe", LoadOptions())
    kept = {"path": str(path), "base": "; saved", "text": "; unsaved", "time": 1.5}
    project.drafts.folder.mkdir(parents=True)
    (project.drafts.folder / "0123.json").write_text(json.dumps(kept))
    assert Documents(project).open(path).text == "; unsaved"
