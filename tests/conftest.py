import pytest

import expert


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file in a fresh working folder, and returns its name."""
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write


@pytest.fixture
def rules(write):
    """Loads an agent from the text of a rule base."""
    return lambda text, game="tictactoe", **options: expert.load_agent(
        game, write("r.clp", text), **options
    )
