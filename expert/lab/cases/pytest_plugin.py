"""Make pytest collect `*.cases.yaml`. Every pytest run loads this, so it imports lazily."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from expert.support.errors import ExpertError
from expert.support.text import printable

if TYPE_CHECKING:
    from expert.lab.cases.suite import Suite


def pytest_addoption(parser: pytest.Parser) -> None:
    description = "let rule cases run Python games, and rules that reach files and the shell"
    parser.addoption("--expert-trust", action="store_true", help=description)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.name.endswith(".cases.yaml"):
        return CasesFile.from_parent(parent, path=file_path)
    return None


class CasesFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        from expert.lab.cases.suite import Suite
        from expert.language.options import LoadOptions

        try:
            options = LoadOptions(trust=self.config.getoption("--expert-trust"), isolated=True)
            self.suite = Suite(self.path, options)
        except ExpertError as error:
            raise self.CollectError(printable(str(error))) from None
        for index in range(len(self.suite.cases)):
            name = printable(self.suite.name_of(index))
            yield CaseItem.from_parent(self, name=name, suite=self.suite, index=index)

    def teardown(self) -> None:
        self.suite.agent.close()


class CaseItem(pytest.Item):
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
