"""Read a board as people type it: on one line, in rows, or drawn as a grid."""

import re

from expert.support.text import count

_EMPTY = str.maketrans("-_", "..")
_SEPARATORS = re.compile(r"[\s|,]+")
_RULE_CHARACTERS = frozenset("-_=+|: \t")


def read_cells(text: str, rows: int, columns: int) -> str:
    """Return the squares in row order, in lower case, with . for an empty one.

    The caller checks the marks and their number. A layout that is unclear raises ValueError.
    """
    lines = re.split(r"\r\n|[\r\n/]", text.lower().strip("\r\n"))
    packed = [cells for line in lines if (cells := _SEPARATORS.sub("", line))]
    cells = "".join(packed)
    size = rows * columns
    if len(lines) == 1:
        cells = _split_cells(lines[0], size) or _without_gaps(text, cells)
    elif len(cells) != size or {"+", "="} & set(cells) or not _are_whole_rows(packed, columns):
        cells = _read_grid(lines, rows, columns)
    return cells.translate(_EMPTY)


def _are_whole_rows(packed: list[str], columns: int) -> bool:
    widths = set(map(len, packed))
    return widths == {1} or not any(width % columns for width in widths)


def _without_gaps(text: str, cells: str) -> str:
    if re.search(r",\s*,", text):
        raise ValueError("two commas have nothing between them. Write . for an empty square")
    return cells


def _read_grid(lines: list[str], rows: int, columns: int) -> str:
    lines = [line for line in lines if not _is_rule(line, columns)]
    # --- is also a row of empty squares, so it is a rule only if one stands between all rows.
    if len(lines) == 2 * rows - 1 and all(map(_is_dashes, lines[1::2])):
        lines = lines[::2]
    elif len(lines) == 2 * rows + 1 and all(map(_is_dashes, lines[::2])):
        lines = lines[1::2]
    if len(lines) > rows:
        lines = [line for line in lines if line.strip()]
    if len(lines) != rows:
        raise ValueError(
            f"it has {count(len(lines), 'row')}, not {rows}. Write . for each empty square"
        )
    if _spaces_are_squares(lines, columns):
        return "".join(lines).replace(" ", ".")
    return "".join(_read_row(number, line, columns) for number, line in enumerate(lines, 1))


def _spaces_are_squares(lines: list[str], columns: int) -> bool:
    if any(len(line) != columns or set(line) & set(".-_|,") for line in lines):
        return False
    # If every second column is blank, `x o` may be two squares with a space between them.
    used = {column for line in lines for column, cell in enumerate(line) if cell != " "}
    return used <= {0} or any(column % 2 for column in used)


def _read_row(number: int, line: str, columns: int) -> str:
    cells = _split_cells(line, columns) or _SEPARATORS.sub("", line)
    if len(cells) != columns:
        found = count(len(cells), "square")
        raise ValueError(f"row {number} has {found}, not {columns}. Write . for each empty square")
    return cells


def _split_cells(line: str, size: int) -> str | None:
    """Read squares that are divided by bars or commas, between which a blank is an empty one."""
    cells = [cell.strip() for cell in re.split("[|,]", line)]
    if len(cells) == size + 2 and not cells[0] and not cells[-1] and "," not in line:  # a border
        cells = cells[1:-1]
    if len(cells) != size or any(len(cell) > 1 for cell in cells):
        return None
    return "".join(cell or "." for cell in cells)


def _is_rule(line: str, columns: int) -> bool:
    """Return whether the line can only be a divider, such as -+-+- or -----."""
    too_long = line.count("-") + line.count("_") > columns
    return set(line) <= _RULE_CHARACTERS and (too_long or "+" in line or "=" in line)


def _is_dashes(line: str) -> bool:
    return set(_SEPARATORS.sub("", line)) in ({"-"}, {"_"})
