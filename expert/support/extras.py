"""Optional dependencies."""

import sys
from importlib.util import find_spec

from expert.support.errors import UsageError
from expert.support.text import command_line


def require(module: str, extra: str) -> None:
    if find_spec(module) is None:
        from importlib.metadata import requires

        # The packages are named themselves, since no index has expert-games.
        parts = (each.partition(";") for each in requires("expert-games") or ())
        packages = [package.strip() for package, _, marker in parts if extra in marker]
        command = command_line([sys.executable, "-m", "pip", "install", *packages])
        raise UsageError(
            f"this needs {module}, from the {extra} extra. To install it, run:\n  {command}"
        )
