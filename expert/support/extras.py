"""Optional dependencies."""

from importlib.util import find_spec

from expert.support.errors import UsageError


def require(module: str, extra: str) -> None:
    if find_spec(module) is None:
        raise UsageError(f'this needs {module}: pip install "expert-games[{extra}]"')
