"""What the commands tune and suggest share: saving a result, and reporting its closing test."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import structs

from expert.cli.outputs import back_up_after_ctrl_c, open_rule_output, optional_output
from expert.cli.printing.output import print_line
from expert.support.text import count

if TYPE_CHECKING:
    from expert.language.tunables import Values
    from expert.tools.fit.trial import FitReport
    from expert.tools.fit.tunable_rules import TunableRules

NO_LEEWAY = (
    "the fit and its test play the best moves, without the margin or the temperature; "
    "a directive stays in the file that is written"
)


class FitOutputs:
    """The rule file and the plot. Make it before the work, so that a refusal costs nothing."""

    def __init__(
        self, command: str, out: Path, kind: str, plot: Path | None, is_edit: bool = False
    ) -> None:
        from expert.tools.outputs import check_plot

        check_plot(plot)
        self._rules = open_rule_output(out, kind, is_edit)
        self._plot = optional_output(plot, f"plot from {command}")
        self._is_edit = is_edit
        self.is_written = False

    @property
    def path(self) -> Path:
        return self._rules.path

    def write_rules(self, report: "FitReport", rules: str | bytes) -> None:
        """A run without a result leaves earlier files as they are."""
        self.is_written = report.has_result or self._rules.is_empty
        if self.is_written:
            if report.is_partial and not self._is_edit:
                back_up_after_ctrl_c(self._rules)
            self._rules.write(rules)

    def write_plot(self, report: "FitReport") -> None:
        if self._plot and (report.has_result or self._plot.is_empty):
            report.write_plot(self._plot)

    def as_json(self, report: "FitReport") -> dict[str, Any]:
        return structs.asdict(report) | {"out": str(self.path), "written": self.is_written}


def print_match(report: "FitReport") -> None:
    for line in match_lines(report):
        print_line(line)


def match_lines(report: "FitReport") -> Iterator[tuple[str, str]]:
    """Each has a style."""
    match = report.match
    if not match:
        return
    has_scores = report.has_scores
    if match.before and match.after and match.gain:
        against = f" against {report.against}" if report.against else ""
        yield f"In {count(match.games, 'test game')}{against}, with 95% intervals, it scored:", ""
        before = match.before.text(has_scores)
        if match.is_against_original:
            before = "50%, since that opponent is the original"
        yield f"  before  {before}", ""
        yield f"  after   {match.after.text(has_scores)}", ""
        if match.gain.low > 0:
            verdict = "The gain is"
        else:
            verdict = "It got worse:" if match.gain.high < 0 else "These games show no gain:"
        yield f"{verdict} {match.gain.text(has_scores, '+')}.", "bold"
    elif match.after:
        yield match.sentence(report.against), ""
    elif not report.interrupted:
        yield "No time was left to test the result in games; give it more seconds.", "yellow"


def range_advice(tunable: "TunableRules", values: "Values") -> Iterator[str]:
    """A bound of 0 keeps a sentence true, so it is no reason for a wider range."""
    moved = (t for t in tunable.tunables if values[t.name] not in (t.value, 0))
    if stopped := [t.name for t in moved if values[t.name] in (t.low, t.high)]:
        yield f"At the end of its range: {', '.join(stopped)}. A wider range may do better."
