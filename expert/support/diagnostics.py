"""An error or a warning about a place in a file."""

from typing import Literal

from msgspec import Struct, structs

from expert.support.text import printable

Severity = Literal["error", "warning"]
_WIDEST_EXCERPT = 100


class Fix(Struct, frozen=True):
    """Text that mends a fault if it replaces the characters from `start` to `end` of the file."""

    start: int
    end: int
    text: str


class Diagnostic(Struct, frozen=True):
    file: str
    line: int
    column: int
    code: str
    severity: Severity
    message: str
    hint: str = ""
    rule: str | None = None
    excerpt: str = ""
    width: int = 1
    fix: Fix | None = None

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}:{self.column}"
        lines = [f"{place}: {self.severity}[{self.code}] {self.message}", *self._caret()]
        if self.hint:
            lines.append(f"  hint: {self.hint}")
        return printable("\n".join(lines))

    def as_warning(self) -> "Diagnostic":
        return structs.replace(self, severity="warning")

    def with_fix(self, fix: Fix) -> "Diagnostic":
        return structs.replace(self, fix=fix)

    def _caret(self) -> list[str]:
        if not self.excerpt.strip():
            return []
        first = max(0, self.column - _WIDEST_EXCERPT * 3 // 4)
        shown = self.excerpt[first : first + _WIDEST_EXCERPT].replace("\t", " ")
        before = shown[: self.column - 1 - first]
        marked = shown[len(before) :][: self.width]
        caret = " " * len(printable(before)) + "^" * max(1, len(printable(marked)))
        gutter = f"{self.line:>5} | "
        return [gutter + shown, "| ".rjust(len(gutter)) + caret]
