import os
import tempfile

import pytest

import expert


def pytest_configure(config):
    """A developer's cache of solved positions could hide a broken search, so tests get their own.

    They also get their own state folder, for drafts and the notes of what commands wrote.
    Compiled kernels are kept between runs. Their folder is named by a checksum of their source.
    """
    if not hasattr(config, "workerinput"):  # The workers of pytest-xdist inherit these.
        cache = tempfile.TemporaryDirectory()
        config.add_cleanup(cache.cleanup)
        os.environ["EXPERT_CACHE"] = cache.name
        os.environ["XDG_STATE_HOME"] = os.path.join(cache.name, "state")
        os.environ["NUMBA_CACHE_DIR"] = str(config.rootpath / ".pytest_cache" / "kernels")


def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in getattr(item, "fixturenames", ()):
            item.add_marker("slow")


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
