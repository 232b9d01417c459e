from random import Random

import pytest

from expert.support.edited_text import EncodingError, encode_edit, save_edit
from expert.support.files import decode

TEXT = "; café\n(defrule a\n   =>)\n"
FORMS = [("", "utf-8"), ("", "cp1252"), ("", "utf-16-le")]
FORMS += [("\ufeff", name) for name in ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le")]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize(("mark", "encoding"), FORMS)
def test_an_edit_keeps_the_encoding_the_mark_and_the_line_ends(mark, encoding, end):
    def encoded(text):
        return (mark + text.replace("\n", end)).encode(encoding)

    for edited in (TEXT, "; naïve\n" + TEXT.replace("a\n", "b\n") + "; end"):
        assert encode_edit(encoded(TEXT), edited) == encoded(edited)


@pytest.mark.parametrize(
    ("original", "text", "saved"),
    [
        (b"a\r\nb\nc\r\n", "a\nB\nnew\nc\n", b"a\r\nB\nnew\r\nc\r\n"),
        (b"a\r\nb", "a\nb\nc", b"a\r\nb\r\nc"),
        (b"a\r\nb\r\n\x1a", "A\nb\n", b"A\r\nb\r\n\x1a"),
        (b"a\n\xef\xbb\xbfb\n", "A\nb\n", b"A\n\xef\xbb\xbfb\n"),
        (b"\x81\xe9\nb\n", "\x81é\nB\n", b"\x81\xe9\nB\n"),
        (b"", "é\n", "é\n".encode()),
    ],
)
def test_untouched_lines_keep_their_bytes(original, text, saved):
    assert encode_edit(original, text) == saved


def test_any_edit_of_mixed_line_ends_reads_back_as_typed():
    rng = Random(0)
    for _ in range(500):
        original = "".join(rng.choices(["a", "b", "\n", "\r", "\r\n"], k=12)).encode()
        text = "".join(rng.choices("ab\n\n", k=10))
        assert encode_edit(original, decode(original)) == original
        assert decode(encode_edit(original, text)) == text


@pytest.mark.parametrize("text", ["é\n→\n", "Ã©\n"])
def test_text_that_the_encoding_cannot_hold_is_not_written(tmp_path, text):
    path = tmp_path / "a.clp"
    path.write_bytes(b"\xe9\r\n")
    with pytest.raises(EncodingError, match="Windows-1252"):
        save_edit(path, text)
    assert path.read_bytes() == b"\xe9\r\n"
    save_edit(path, text, as_utf8=True)
    assert path.read_bytes() == text.replace("\n", "\r\n").encode()
