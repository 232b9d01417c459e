from expert.language.directives import Includes
from expert.language.syntax.tree import Source
from expert.support.file_changes import FileWatch


def test_a_watch_notices_a_new_file_that_would_hide_an_include(write, tmp_path):
    with FileWatch() as watch:
        Includes([]).add(Source("mine.clp", "; include: turns\n", tmp_path / "mine.clp"))
    write("other.clp", "")
    assert not watch.changed()
    write("turns.clp", "")
    assert watch.changed()
