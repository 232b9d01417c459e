"""Check the types of the public functions' arguments. A name means the same in all of them."""

from collections.abc import Callable, Iterable, Mapping, Set
from numbers import Integral, Real
from os import PathLike

from expert.support.errors import wrong_type
from expert.support.limits import Limits

_Kind = tuple[str, Callable[[object], bool]]


def _of(*kinds: type) -> Callable[[object], bool]:
    return lambda value: isinstance(value, kinds)


def _are_functions(value: object) -> bool:
    return isinstance(value, Mapping) and all(
        isinstance(name, str) and callable(each) for name, each in value.items()
    )


def _are_values(value: object) -> bool:
    return isinstance(value, Mapping) and all(
        isinstance(name, str) and isinstance(each, Real) and abs(float(each)) < 1e15
        for name, each in value.items()
    )


def _all_of(*kinds: type) -> Callable[[object], bool]:
    return lambda values: isinstance(values, list | tuple | Set) and all(map(_of(*kinds), values))


_NONE = type(None)
_FLAG: _Kind = "True or False", _of(bool)
_RELATIONS: _Kind = "a list of relations' names or classes", _all_of(str, type)
_KINDS: dict[str, _Kind] = {
    "after": ("a function of a move", lambda value: value is None or callable(value)),
    "agent": ("an agent's name or path", _of(str, PathLike, _NONE)),
    "functions": ("a dict of names and functions", _are_functions),
    "games": ("a whole number", _of(Integral)),
    "input": ("a function that returns a line", lambda value: value is None or callable(value)),
    "isolated": _FLAG,
    "leave_out": ("a list of names", _all_of(str)),
    "log": ("a path", _of(str, PathLike, _NONE)),
    "limits": ("an expert.Limits, such as Limits(seconds=20)", _of(Limits)),
    "memory": _RELATIONS,
    "moves": ("a list of moves", _of(Iterable, _NONE)),
    "on_error": ("'raise' or 'fallback'", lambda value: value in ("raise", "fallback")),
    "out": ("a path", _of(str, PathLike, _NONE)),
    "play": ("a function of a bridge and a seed", callable),
    "reload": _FLAG,
    "results": _RELATIONS,
    "seconds": ("a number", _of(float, int, Real, _NONE)),
    "seed": ("a whole number", _of(int, _NONE, Integral)),
    "to_move": ("a side, such as 'x'", _of(str, _NONE)),
    "trust": _FLAG,
    "values": ("a dict of names and numbers", _are_values),
    "workers": ("a whole number", _of(Integral, _NONE)),
    "why_not": ("a move as text", _of(str, _NONE)),
}


def check_arguments(**arguments: object) -> None:
    for name, value in arguments.items():
        wanted, fits = _KINDS[name]
        if not fits(value):
            raise wrong_type(name, wanted, value)
