"""Optional dependencies."""

import sys
from collections.abc import Iterator
from importlib.util import find_spec

from expert.support.errors import UsageError
from expert.support.text import command_line

_DISTRIBUTION = "expert-games"


class MissingExtraError(UsageError):
    """The message ends with the command that installs the extra."""


def is_installed(module: str) -> bool:
    return find_spec(module) is not None


def require(module: str, extra: str, what: str = "this") -> None:
    if not is_installed(module):
        command = install_command(extra)
        raise MissingExtraError(
            f"{what} needs {module}, from the {extra} extra. To install it, run:\n  {command}"
        )


def install_command(extra: str) -> str:
    return command_line([sys.executable, "-m", "pip", "install", *_packages(extra)])


def _packages(extra: str) -> Iterator[str]:
    """Name an extra's packages for this platform, since no index has our own."""
    from importlib.metadata import requires

    from packaging.requirements import Requirement

    for each in map(Requirement, requires(_DISTRIBUTION) or ()):
        if not (each.marker and each.marker.evaluate({"extra": extra})):
            continue
        if each.name == _DISTRIBUTION:
            for included in sorted(each.extras):
                yield from _packages(included)
        else:
            each.marker = None
            yield str(each)
