"""Write the tuned copy of a rule file."""

from pathlib import Path

from expert.language.directives.tunables import Values, tunables_in, with_values
from expert.language.syntax.tree import Source
from expert.support.errors import UsageError
from expert.support.reading.files import exists, failing_as, is_rule_file, read_text
from expert.support.saving.editing import encode_edit
from expert.support.saving.overwriting import check_new, check_writable
from expert.support.saving.writing import rewrite


def check_replaceable(out: Path, source: Source) -> None:
    """A file may be replaced only if it differs from the source in nothing but tuned numbers."""
    if not is_rule_file(out):
        raise UsageError(f"--out is a .clp file, and {out} is not")
    old = Source(str(out), read_text(out) if exists(out) else "")
    names = {each.name for each in tunables_in(old)[0]}
    values = {t.name: t.value for t in tunables_in(source)[0] if t.name in names}
    (check_writable if with_values(old, values) in ("", source.text) else check_new)(out)


def write_tuned(out: Path, source: Source, values: Values) -> None:
    """The copy has the encoding and the line ends of the original."""
    assert source.path
    with failing_as(source.name, "read"):
        original = source.path.read_bytes()
    rewrite(out, encode_edit(original, with_values(source, values)))
