"""The limits on the size, time and memory of a rule base."""

from numbers import Real
from typing import Annotated

from msgspec import Meta, Struct

from expert.support.errors import wrong_type

_Positive = Annotated[int, Meta(gt=0)]


class Limits(Struct, frozen=True, forbid_unknown_fields=True):
    """`file_kb` and `nesting` apply to each file, and the others to each decision."""

    file_kb: _Positive = 2048
    nesting: _Positive = 100
    firings: _Positive = 200_000
    seconds: Annotated[float, Meta(gt=0)] = 5.0
    stack_kb: _Positive = 1024
    memory_mb: _Positive = 1024

    def __post_init__(self) -> None:
        for name in self.__struct_fields__:
            if not isinstance(value := getattr(self, name), Real):
                raise wrong_type(name, "a number", value)


DEFAULT_LIMITS = Limits()
# Somebody runs a program on purpose, and it may well take longer than a move.
PROGRAM_LIMITS = Limits(firings=5_000_000, seconds=300, stack_kb=65_536, memory_mb=4096)
