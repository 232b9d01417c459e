"""Small helpers for messages that people read, and for the commands that they show."""

import re
import shlex
import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

# Control codes, the marks that reverse text, and the lone surrogates of undecodable names.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_MOST_NAMES_COMPARED = 1000
VALUE_NAMES = {1: "a win", 0: "a draw", -1: "a loss"}


def printable(text: str) -> str:
    """Escape the characters that a terminal would treat as commands."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def nearest(word: str, known: Iterable[str]) -> str | None:
    """The known word that `word` is most likely a misspelling of."""
    from difflib import get_close_matches

    by_lower = {name.lower(): name for name in islice(known, _MOST_NAMES_COMPARED)}
    found = get_close_matches(word.lower()[:100], by_lower, n=1)
    return by_lower[found[0]] if found else None


def did_you_mean(word: str, known: Iterable[str]) -> str:
    found = nearest(word, known)
    return f"did you mean {found}?" if found else ""


def unknown(kind: str, word: str, known: Iterable[str]) -> str:
    """Write the message for an unknown name, with a guess and the valid choices."""
    names = list(known)
    guess = did_you_mean(word, names)
    choices = f"Choose from {', '.join(names)}." if names else "There are none."
    return f"unknown {kind} {word!r}{'; ' + guess if guess else '.'} {choices}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def amount_text(amount: float) -> str:
    """A priority, with enough digits to tell close ones apart and none from rounding."""
    return str(amount) if isinstance(amount, int) else f"{amount + 0:.6g}"


def priority_text(priority: float) -> str:
    """A priority in few digits, for a board or a list of moves."""
    if isinstance(priority, int):
        return str(priority)
    return f"{priority:.0f}" if 100 <= abs(priority) < 1e15 else f"{priority + 0:.3g}"


def chance_text(chance: float) -> str:
    """A percentage that is 0% or 100% only if that is so."""
    if 0 < chance < 0.001 or 0.999 < chance < 1:
        return "under 0.1%" if chance < 0.5 else "over 99.9%"
    return f"{chance:.1%}" if 0 < chance < 0.01 or 0.99 < chance < 1 else f"{chance:.0%}"


def shares_text(shares: Mapping[str, float], most: int = 3) -> str:
    """A remark on how several rules share the blame, or nothing if one has it all."""
    shares = {name: share for name, share in shares.items() if share >= 0.005}
    parts = [f"{name} {share:.0%}" for name, share in islice(shares.items(), most)]
    return (
        f" ({', '.join(parts)}{', ...' if len(shares) > most else ''})" if len(shares) > 1 else ""
    )


def listed(words: Iterable[str], conjunction: str = "and") -> str:
    *rest, last = words
    return f"{', '.join(rest)} {conjunction} {last}" if rest else last


def moves_text(moves: Sequence[str]) -> str:
    """Some alternatives. Commas cannot part moves that hold commas."""
    if len(moves) > 2 and any("," in move for move in moves):
        return f"{'; '.join(moves[:-1])} or {moves[-1]}"
    return listed(moves, "or")


def line_text(moves: Sequence[str]) -> str:
    """Moves that follow each other. Spaces cannot part moves that hold spaces."""
    return ("; " if any(" " in move for move in moves) else " ").join(moves)


def on_one_line(text: str) -> str:
    return "; ".join(part.strip() for part in text.split("\n"))


def shortened(text: str, width: int = 60) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def assignments(bindings: Mapping[str, object]) -> str:
    return ", ".join(
        f"{name} = ({' '.join(map(str, value))})"
        if isinstance(value, list)
        else f"{name} = {value}"
        for name, value in bindings.items()
    )


def other_version(found: object, known: int) -> str:
    return f"this is version {found} of the format, and this expert reads version {known}"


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
