"""Save edited text with the file's own encoding, byte order mark and line ends."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from expert.support.errors import FileError
from expert.support.files import decode, detect_encoding, exists, failing_as, shown
from expert.support.writing import rewrite

_ENCODINGS = {
    "utf_8": "UTF-8",
    "cp1252": "Windows-1252",
    "latin_1": "Latin-1",
    "utf_16_le": "UTF-16",
    "utf_16_be": "UTF-16",
    "utf_32_le": "UTF-32",
    "utf_32_be": "UTF-32",
}
_LINE_END = re.compile(r"(\r{0,3}\n|\r)")  # `decode` takes extra CRs as part of the line end.
_MARK = "\ufeff"
_MOST_COMPARISONS = 2_000_000


class EncodingError(FileError):
    """The text cannot be written in the file's encoding."""


class _Line(NamedTuple):
    content: str
    end: str

    @property
    def text(self) -> str:
        """The line as `decode` gives it."""
        return self.content.replace(_MARK, "")


class _Layout(NamedTuple):
    encoding: str
    mark: bytes
    lines: Sequence[_Line]
    trailer: str  # DOS editors end a file with Ctrl-Z.


def save_edit(
    path: Path,
    text: str,
    as_utf8: bool = False,
    copy_of: Path | None = None,
    base: str | None = None,
) -> None:
    """Write text that came from `read_text` and was edited. A new file is written as UTF-8.

    `base` is the text before the edit. If it is given, the file must still hold it.
    """
    original = _content(copy_of or path)
    try:
        data = encode_edit(original, text, as_utf8)
    except EncodingError as error:
        error.file = shown(path)
        raise
    if base is not None and decode(_content(path)) != base:
        message = "was changed in the meantime, and is left as it is; run the command again"
        raise FileError(message, file=shown(path))
    rewrite(path, data)


def _content(path: Path) -> bytes:
    with failing_as(shown(path), "read"):
        return path.read_bytes() if exists(path) else b""


def encode_edit(original: bytes, text: str, as_utf8: bool = False) -> bytes:
    """Encode `text`, so that each line that `original` also has keeps its bytes.

    `as_utf8` changes the encoding, and keeps the line ends.
    """
    text = text.replace(_MARK, "")
    layout = _layout(original)
    encoding, mark = ("utf_8", b"") if as_utf8 else (layout.encoding, layout.mark)
    name = _ENCODINGS[encoding]
    try:
        text.encode(encoding)
    except UnicodeEncodeError as error:
        message = f"the file is in {name}, which has no {text[error.start]!r}"
        raise EncodingError(message, line=text.count("\n", 0, error.start) + 1) from None
    data = mark + (_merge(layout.lines, text.split("\n")) + layout.trailer).encode(encoding)
    if decode(data) != text.rstrip("\x1a\0") and not as_utf8:
        raise EncodingError(f"in {name}, this text would be read back as other characters")
    return data


def _layout(data: bytes) -> _Layout:
    encoding = detect_encoding(data)
    if encoding in ("utf_16", "utf_32"):  # These would write in the machine's byte order.
        encoding += "_le" if data.startswith(codecs.BOM_UTF16_LE) else "_be"
    marks = codecs.BOM_UTF8, _MARK.encode(encoding, "ignore")
    mark = next((each for each in marks if data.startswith(each)), b"")
    raw = data.removeprefix(mark).decode(encoding)
    body = raw.rstrip("\x1a\0")
    parts = _LINE_END.split(body)
    lines = list(map(_Line, parts[::2], [*parts[1::2], ""]))
    return _Layout(encoding, mark, lines, raw[len(body) :])


def _merge(old: Sequence[_Line], new: Sequence[str]) -> str:
    ends = Counter(line.end for line in old if line.end)
    usual = max(ends, key=ends.__getitem__, default="\n")
    lines = list(_lines(old, new))
    merged = [""]
    for content, end in lines[:-1]:
        line = content + (end or usual)
        # After a lone CR, an empty line could be read as part of the same line end.
        is_swallowed = merged[-1].endswith("\r") and _LINE_END.fullmatch("\r" + line)
        merged.append("\r" if is_swallowed else line)
    return "".join(merged) + lines[-1].content


def _lines(old: Sequence[_Line], new: Sequence[str]) -> Iterator[_Line]:
    """Yield the new lines. One that stands in an old line's place takes its line end."""
    texts = [line.text for line in old]
    changes = Counter(texts)
    changes.subtract(new)
    if sum(map(abs, changes.values())) * len(old) > _MOST_COMPARISONS:
        # Matching takes a pass for each change, so after many, lines are found by text alone.
        by_text = {line.text.strip(): line for line in reversed(old)}
        for text in new:
            line = by_text.get(text.strip(), _Line("", ""))
            yield line if line.text == text else _Line(text, line.end)
        return
    matcher = SequenceMatcher(None, texts, new)
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        replaced = iter(old[old_start:old_end])
        for text in new[new_start:new_end]:
            line = next(replaced, _Line("", ""))
            yield line if line.text == text else _Line(text, line.end)
