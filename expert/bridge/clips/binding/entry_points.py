"""Receive calls from CLIPS through clipspy's compiled entry points.

`ffi.callback` needs memory that is both writable and executable, which Apple Silicon may refuse.
So we attach to clipspy's `extern "Python"` functions, and pass on to clipspy every call that
comes from an environment which is not ours.
"""

from collections.abc import Callable
from types import TracebackType
from typing import Any
from weakref import ReferenceType

from clips import functions, routers
from clips._clips import ffi

Pointer = Any


receivers: dict[Pointer, ReferenceType[Any]] = {}  # The `native.Clips` of each environment.


def _entry_point(function: Callable[..., object]) -> None:
    ffi.def_extern(onerror=_keep_failure)(function)


def _keep_failure(kind: object, error: BaseException, traceback: TracebackType | None) -> None:
    """An exception cannot pass through C. This one is usually a Ctrl-C."""
    found = traceback and receivers.get(traceback.tb_frame.f_locals["env"])
    if not found or not (receiver := found()):
        raise error
    receiver.failure = error


@_entry_point
def python_function(env: Pointer, context: Pointer, result: Pointer) -> None:
    if (found := receivers.get(env)) is None:
        functions.python_function(env, context, result)
    elif receiver := found():
        receiver.on_call(context, result)


@_entry_point
def query_function(env: Pointer, stream: Pointer, context: Pointer) -> bool:
    if (found := receivers.get(env)) is None:
        return bool(routers.query_function(env, stream, context))
    return bool((receiver := found()) and receiver.on_query(stream))


@_entry_point
def write_function(env: Pointer, stream: Pointer, text: Pointer, context: Pointer) -> None:
    if (found := receivers.get(env)) is None:
        routers.write_function(env, stream, text, context)
    elif receiver := found():
        receiver.on_write(stream, text)
