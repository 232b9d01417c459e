"""Open a cases file of either kind."""

from pathlib import Path
from typing import Any

from expert.bridge.callables import Callables
from expert.lab.cases.files import CASES_FILE_VERSION
from expert.lab.cases.position_suite import PositionSuite
from expert.lab.cases.suite import Suite
from expert.language.options import LoadOptions
from expert.support.yamlfile import YamlFile


def load_suite(
    path: Path,
    options: LoadOptions,
    agent: str | None = None,
    seed: int = 0,
    host: Callables | None = None,
) -> Suite:
    """`agent` takes the place of the file's own agent or rules."""
    keys = YamlFile(path, dict[str, Any], CASES_FILE_VERSION, options.limits).content
    if "rules" in keys and "game" not in keys:
        from expert.lab.cases.turn_suite import TurnSuite

        return TurnSuite(path, options, agent, host)
    return PositionSuite(path, options, agent, seed)
