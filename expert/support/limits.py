"""The limits on the size, time and memory of a rule base."""

from typing import Annotated

from msgspec import Meta, Struct

_Positive = Annotated[int, Meta(gt=0)]


class Limits(Struct, frozen=True, forbid_unknown_fields=True):
    """`file_kb` and `nesting` apply to each file, and the others to each decision."""

    file_kb: _Positive = 2048
    nesting: _Positive = 100
    firings: _Positive = 200_000
    seconds: Annotated[float, Meta(gt=0)] = 5.0
    stack_kb: _Positive = 1024
    memory_mb: _Positive = 1024


DEFAULT_LIMITS = Limits()
