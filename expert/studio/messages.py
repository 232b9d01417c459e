"""Word the framework's errors for a page that has no command line."""

import re

from expert.support.diagnostics import Diagnostic
from expert.support.errors import ExpertError

# A later clause or sentence that names a flag, up to the end of its line.
_FLAG_ADVICE = re.compile(r"[;.] (?:(?![;.] ).)*(?<= )--[a-z].*")
_EXCERPT = re.compile(r"\s*\d* \| ")


def error_text(error: ExpertError | Diagnostic | str) -> str:
    lines = str(error).split("\n")
    lines = [line if _EXCERPT.match(line) else _FLAG_ADVICE.sub("", line) for line in lines]
    if "the limit, file_kb=" in lines[0]:
        lines.append("To open it, start the studio again with a larger --limit file_kb=N.")
    return "\n".join(lines)
