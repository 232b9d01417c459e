"""Draw a picture of a position as HTML, for a notebook or a review's page."""

from collections.abc import Sequence

import htpy as h

from expert.games.picture import Picture, Square

# Notebooks drop style sheets, and may be light or dark.
_CELL = "padding: 2px; text-align: center; border: 1px solid gray"
_LABEL = "padding: 2px 4px; text-align: center; border: 0; font-weight: normal; color: gray"
_BEST = "background-color: #117733; color: white"
_OWNERS = {0: "background-color: #4488ff44", 1: "background-color: #ffaa0044"}
_MOST_MOVES = 100


def board_html(picture: Picture) -> h.Element:
    size = "width: 2em; height: 2em" if picture.spare is None else "width: 6.5em; height: 4.5em"

    def note(text: str, is_best: bool) -> h.Element:
        return h.small[f"[{text}]" if is_best else text]

    def square(each: Square) -> h.Element:
        cell, styles = each.cell, [_CELL, size]
        parts = [] if cell.content == "." else [h.div[h.b[cell.content]]]
        parts += [h.div[h.small[" ".join(cell.traits)]]] if cell.traits else []
        parts += [note(each.note, each.is_best)] if each.note else []
        styles += (
            [_BEST] if each.is_best else [_OWNERS.get(-1 if cell.owner is None else cell.owner, "")]
        )
        styles += ["outline: 2px solid; outline-offset: -3px"] if each.is_last else []
        return h.td(style="; ".join(filter(None, styles)), title=cell.name)[parts]

    def table(rows: Sequence[Sequence[Square]], is_labelled: bool = False) -> h.Element:
        lines = [list(map(square, row)) for row in rows]
        if is_labelled:
            header = [h.th(style=_LABEL)[name] for name in ("", *picture.column_names)]
            labels = (h.th(style=_LABEL)[name] for name in picture.row_names)
            lines = [header, *([label, *line] for label, line in zip(labels, lines))]
        cells = (h.tr[line] for line in lines)
        return h.table(style="border-collapse: collapse; margin: 0 0 0.5em")[cells]

    parts = [table(picture.rows, is_labelled=True) if picture.rows else h.pre[picture.text]]
    if picture.hand:
        parts += h.p["In hand"], table([[picture.hand]])
    elif spare := picture.spare:
        parts += h.p["To give"], table([spare[n : n + 8] for n in range(0, len(spare), 8)])
    listed = sorted(
        (each for each in picture.listed if each.note), key=lambda each: not each.is_best
    )
    moves = (
        h.span[f"{m.name}: ", note(m.note, m.is_best), " \u2003"] for m in listed[:_MOST_MOVES]
    )
    parts += [h.p[moves]] if listed else []
    legend = () if picture.spare is not None else picture.legend  # These cells have their traits.
    if below := "; ".join(filter(None, [picture.caption, *legend])):
        parts.append(h.p[h.small[below]])
    return h.div[parts]
