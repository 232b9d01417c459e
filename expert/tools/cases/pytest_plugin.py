"""The pytest plug-in. Any version of pytest loads it in any project, so it must do very little."""

from __future__ import annotations

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    description = "let rule cases run Python games, and rules that reach files and the shell"
    parser.addoption("--expert-trust", action="store_true", help=description)


def pytest_configure(config: pytest.Config) -> None:
    if hasattr(pytest, "version_tuple"):  # It came in pytest 7, with the hook that we use.
        from expert.tools.cases import pytest_items

        config.pluginmanager.register(pytest_items)
