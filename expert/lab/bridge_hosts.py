"""Find out what a bridge gives to its rules, from its log or from the user's Python."""

import runpy
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from expert.bridge.embedding.bridge import Bridge, parts_of
from expert.bridge.embedding.functions import LiveHost
from expert.bridge.embedding.interface import Interface
from expert.language.options import LoadOptions
from expert.language.syntax.tree import Source
from expert.play.decision_log import DecisionLog
from expert.support.errors import ExpertError, FileError, UsageError
from expert.support.files import read_text
from expert.support.text import unknown


class HostSide(NamedTuple):
    interface: Interface
    own: Sequence[Source]
    live: LiveHost | None = None


def from_options(bridge: str | None, log: Path | None, options: LoadOptions) -> HostSide | None:
    """The host that `--bridge` or `--log` names, if either is given."""
    side = from_python(bridge) if bridge else None
    return from_log(log, options) if log else side


def from_log(path: Path, options: LoadOptions) -> HostSide:
    log = DecisionLog(path, options)
    return HostSide(log.interface(), log.sources())


def from_python(spec: str) -> HostSide:
    """`spec` is FILE.py:NAME, where the name is a Bridge or a function that returns one."""
    file, _, name = spec.rpartition(":")
    if not file.endswith(".py"):
        raise UsageError(f"name the file and the bridge in it, as in game.py:bridge, not {spec}")
    read_text(Path(file))
    sys.path.insert(0, str(Path(file).absolute().parent))
    try:
        names = runpy.run_path(file, run_name=Path(file).stem)
        if name not in names:
            known = (
                key for key, each in names.items() if isinstance(each, Bridge) or callable(each)
            )
            raise FileError(unknown("name", name, known), file=file)
        bridge = names[name]() if callable(names[name]) else names[name]
    except ExpertError:
        raise
    except Exception as error:
        raise FileError(f"running it raised {error!r}", file=file) from error
    finally:
        sys.path.pop(0)
    if not isinstance(bridge, Bridge):
        raise FileError(f"{name} is not an expert.Bridge", file=file)
    interface, program, live = parts_of(bridge)
    return HostSide(interface, program.own, live)
