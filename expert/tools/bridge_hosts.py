"""Find out what a bridge gives to its rules, from its log or from the user's Python."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from expert.bridge.bridge import Bridge, parts_of
from expert.engine.callables import Callables
from expert.language.host import Host
from expert.language.options import LoadOptions
from expert.language.syntax.tree import Source
from expert.log.reader import DecisionLog
from expert.support.errors import FileError, UsageError
from expert.support.python_files import PythonName, PythonObject, reporting_user_code_errors


class FoundHost(NamedTuple):
    """A host that a command has looked up, and what it learned on the way."""

    host: Host | None = None
    user_sources: Sequence[Source] = ()  # The rule files that it loads as one program.
    callables: Callables | None = None
    game: str = ""  # The words that `load_game` takes, if it is a game.
    needs_trust: bool = False  # The game is Python, so a bare bridge stands in for it.


def named_host(bridge: str | None, log: Path | None, options: LoadOptions) -> FoundHost:
    """The host that `--bridge` or `--log` names, if either is given."""
    if log:
        return host_in_log(log, options)
    return host_in_python(bridge) if bridge else FoundHost()


def host_in_log(path: Path, options: LoadOptions) -> FoundHost:
    log = DecisionLog(path, options)
    return FoundHost(log.host(), log.sources())


def host_in_python(spec: str, folder: Path = Path()) -> FoundHost:
    """`words` is FILE.py:NAME, where the name is a Bridge or a function that returns one."""
    if not (name := PythonName.parse(spec, folder)):
        raise UsageError(f"name the file and the bridge in it, as in game.py:bridge, not {spec}")
    bridge = PythonObject(name, "bridge").value
    if callable(bridge):
        with reporting_user_code_errors():
            bridge = bridge()
    if not isinstance(bridge, Bridge):
        raise FileError(f"{name.name} is not an expert.Bridge", file=name.place)
    program, callables = parts_of(bridge)
    return FoundHost(program.host, program.user_sources, callables)
