"""The sections that a search adds to an explanation."""

from collections.abc import Sequence
from itertools import pairwise

from msgspec import Struct

from expert.engine.lines import LOSS, WIN, ExpectedLine
from expert.explain.data import Firing
from expert.explain.sections import Detail, Entry, Layout, Section
from expert.explain.wording import Wording
from expert.support.text import amount_text, count, line_text

RESULTS = {WIN: "wins", 0: "draws", LOSS: "loses"}
ABOUT_THE_TABLE = "Votes on the last move of each line."


class ChainAtTheEnd(Struct, frozen=True):
    """The firings behind a rule's votes on the last move of a line. They have their own numbers."""

    line: ExpectedLine
    firings: tuple[Firing, ...]
    wording: Wording  # That of the position in which they fired.


def worth_of(line: ExpectedLine) -> str:
    return amount_text(line.priority) if line.result is None else RESULTS[line.result]


def lines_section(lines: Sequence[ExpectedLine], positions: int, detail: Detail) -> Section:
    """The opponent's moves are marked if the players do not alternate, or share a move's name."""
    lines = lines[: None if detail.rivals is None else 1 + detail.rivals]
    is_marked = any(a == b for line in lines for a, b in pairwise(line.is_own))
    is_marked |= any(len(set(line.names)) < len(line.names) for line in lines)
    entries = []
    for line in lines:
        names = [
            f"[{name}]" if is_marked and not is_own else name
            for name, is_own in zip(line.names, line.is_own)
        ]
        entries.append(Entry(line_text(names), "", f"({worth_of(line)})", line=line))
    note = f"The search opened {count(positions, 'position')}."
    if is_marked and not all(all(line.is_own) for line in lines):
        note += " The opponent's moves are in brackets."
    return Section("Expected lines", entries=entries, note=note)


def chain_section(chain: ChainAtTheEnd, detail: Detail) -> Section:
    entries = Layout(detail, chain.wording).entries(chain.firings[: detail.firings])
    entries = [each._replace(line=chain.line) for each in entries]
    return Section(f"Why, at the end of {line_text(chain.line.names)}", entries=entries)
