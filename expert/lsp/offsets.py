"""Convert between offsets in a text and the protocol's lines and columns.

pygls can do this too, but it also ends a line at a form feed or U+2028, which no editor does.
"""

from lsprotocol import types as lsp

from expert.language.syntax.tree import Source

# For each encoding that a client may choose, the codec and the bytes in one unit.
_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class PositionCodec:
    def __init__(self, text: str, encoding: str) -> None:
        """`text` has plain line ends."""
        self._source = Source("", text)
        self._codec, self._unit = _UNITS[encoding]

    def offset(self, position: lsp.Position) -> int:
        """A position past the end of its line or of the text counts as that end."""
        if position.line >= len(self._source.lines):
            return len(self._source.text)
        data = self._encoded(self._source.lines[position.line])[: position.character * self._unit]
        column = len(data.decode(self._codec, "ignore"))
        return self._source.offset(position.line + 1, column + 1)

    def range(self, start: int, end: int) -> lsp.Range:
        return lsp.Range(self._position(start), self._position(end))

    def _position(self, offset: int) -> lsp.Position:
        line, column = self._source.locate(min(offset, len(self._source.text)))
        text = self._source.lines[line - 1]
        if text.isascii():
            return lsp.Position(line - 1, column - 1)
        return lsp.Position(line - 1, len(self._encoded(text[: column - 1])) // self._unit)

    def _encoded(self, text: str) -> bytes:
        return text.encode(self._codec, "replace")
