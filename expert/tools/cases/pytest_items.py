"""Collect our `*.cases.yaml` as tests. Every pytest run loads this, so it imports lazily."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from expert.support.errors import ExpertError
from expert.support.text import printable

if TYPE_CHECKING:
    from expert.tools.cases.suite import Suite


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.name.endswith(".cases.yaml") and _is_ours(file_path):
        return CasesFile.from_parent(parent, path=file_path)
    return None


def _is_ours(path: Path) -> bool:
    """Other projects use the suffix too. This goes by the text, so that broken YAML still fails."""
    from expert.support.files import decode

    try:
        lines = decode(path.read_bytes()).split("\n")
    except OSError:
        return False
    text = "\n".join(line for line in lines if not line.lstrip().startswith("#"))
    keys = set(re.findall(r"(?<![\w-])([\w-]+)[\"']? *:", text))
    of_a_game = {"game", "position"} <= keys
    of_a_bridge = "rules" in keys and not keys.isdisjoint({"facts", "moves", "answers", "program"})
    expects = not keys.isdisjoint({"play", "never", "fires", "silent", "holds", "lacks"})
    return "cases" in keys and (of_a_game or of_a_bridge) and expects


class CasesFile(pytest.File):
    suite: "Suite | None" = None

    def collect(self) -> Iterator[pytest.Item]:
        from expert.language.options import LoadOptions
        from expert.tools.cases.suite import load_suite

        try:
            options = LoadOptions(trust=self.config.getoption("--expert-trust"), isolated=True)
            self.suite = load_suite(self.path, options)
        except ExpertError as error:
            # An error in collection would stop the project's other tests from running.
            yield LoadFailure.from_parent(self, name="load", message=printable(str(error)))
            return
        for index in range(len(self.suite.cases)):
            name = printable(self.suite.name_of(index))
            yield CaseItem.from_parent(self, name=name, suite=self.suite, index=index)

    def teardown(self) -> None:
        if self.suite:
            self.suite.close()


class _Item(pytest.Item):
    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.funcargs: dict[str, object] = {}  # pytest-lsp's plug-in fails any item without it.


class LoadFailure(_Item):
    def __init__(self, *, message: str, **rest: Any) -> None:
        super().__init__(**rest)
        self.message = message

    def runtest(self) -> None:
        pytest.fail(self.message, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


class CaseItem(_Item):
    def __init__(self, *, suite: "Suite", index: int, **rest: Any) -> None:
        super().__init__(**rest)
        self.suite = suite
        self.index = index

    def runtest(self) -> None:
        try:
            result = self.suite.run(self.index)
        except ExpertError as error:
            raise pytest.fail.Exception(printable(str(error)), pytrace=False) from None
        if result.failures:
            lines = [f"in {result.position}:", *result.failures, str(result.explanation or "")]
            pytest.fail(printable("\n".join(lines)), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.suite.file.line(f".cases[{self.index}]") - 1, self.name
