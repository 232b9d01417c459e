"""Write commands and keys as the user's shell takes them."""

import re
import shlex
import sys
from collections.abc import Iterable


def command_line(words: Iterable[str]) -> str:
    return " ".join(map(_for_windows if sys.platform == "win32" else shlex.quote, words))


def end_of_input() -> str:
    return "Ctrl-Z then Enter" if sys.platform == "win32" else "Ctrl-D"


def _for_windows(word: str) -> str:
    """Both cmd and PowerShell take double quotes. `list2cmdline` would leave & and , bare."""
    if re.fullmatch(r"[\w.:/\\+-]+", word):
        return word
    # Backslashes escape only a quote, such as the closing one.
    return '"' + re.sub(r'(\\*)("|\Z)', r"\1\1\2\2", word) + '"'
