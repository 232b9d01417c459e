"""The functions built into CLIPS 6.4: their signatures, and which are not safe to run."""

from functools import cache
from pathlib import Path
from typing import NamedTuple


class Signature(NamedTuple):
    """`types` holds CLIPS's letters: for any argument first, then for each in turn."""

    least: int
    most: int | None
    types: tuple[str, ...] = ()

    def accepted(self, index: int) -> str:
        specific = self.types[index + 1] if index + 1 < len(self.types) else ""
        return specific or (self.types[0] if self.types else "") or "*"


def _each(names: str, meaning: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), meaning)


# A program that calls one of these can assert any fact.
HIDDEN_ASSERTS = {"assert-string", "str-assert", "load-facts", "bload-facts", "eval", "build"}
KEYBOARD = ("read", "readline", "read-number", "get-char")
REFUSED = {
    **_each("system", "runs a shell command"),
    **_each("exit", "ends the process"),
    **_each("set-locale", "changes the whole process"),
    **dict.fromkeys(KEYBOARD, "reads the keyboard or a file"),
    **_each(
        "open with-open-file remove rename chdir dribble-on fetch constructs-to-c load load* "
        "batch batch* save bload bsave load-facts save-facts bload-facts bsave-facts "
        "load-instances restore-instances save-instances bload-instances bsave-instances",
        "reaches files",
    ),
    **_each(
        "eval build check-syntax assert-string str-assert funcall sort call new",
        "can call any function by name",
    ),
}

# Harmless when their first argument is the literal name of a harmless function.
BY_NAME = ("funcall", "sort")

# Forms of Jess, a dialect of CLIPS, with what to write in their place.
JESS = {
    "defquery": "write a deffunction with find-all-facts",
    **_each("run-query run-query* count-query-results", "use find-all-facts"),
    "accumulate": "add up the facts in an action, with do-for-all-facts",
    "unique": "write the pattern by itself",
    **_each("defadvice undefadvice", "wrap the function in a deffunction"),
    **_each("import require require* provide", "load the file from a batch file"),
    "store": "keep the value in a defglobal",
    "run-until-halt": "use run",
}

RENAMED = {name: f"{name}$" for name in ("member", "nth", "length")}
DROPPED = {
    **{old: f"it is now {new}" for old, new in RENAMED.items()},
    **_each("mv-append", "use create$"),
    **_each("mv-delete", "use delete$"),
    **_each("mv-replace", "use replace$"),
    **_each("mv-subseq", "use subseq$"),
    **_each("str-explode", "use explode$"),
    **_each("str-implode", "use implode$"),
    **_each("subset", "use subsetp"),
    **_each("wordp", "use symbolp"),
    **_each("sequencep", "use multifieldp"),
    **_each(
        "set-incremental-reset get-incremental-reset set-static-constraint-checking "
        "get-static-constraint-checking",
        "remove the call: the setting is always on",
    ),
}


def danger_of(function: str) -> str | None:
    """Why a function is refused, also under the name that the engine gives to its guarded twin."""
    return REFUSED.get(function.removeprefix("expert-"))


@cache
def builtins() -> dict[str, Signature]:
    """The table is what CLIPS's own `get-function-restrictions` says; a test holds it to that."""
    table = {}
    for row in Path(__file__).with_name("builtins.tsv").read_text(encoding="utf-8").splitlines():
        name, restrictions = row.split("\t")
        least, most, *types = restrictions.split(";")
        table[name] = Signature(int(least), None if most == "*" else int(most), tuple(types))
    return table
