"""Verify a folder of rule bases, with one row for each, including the broken ones."""

from collections.abc import Iterable, Iterator

from msgspec import Struct, structs

from expert.lab.arena.entrants import error_line, load_entrants
from expert.lab.outputs import write_csv
from expert.lab.verify.reports import Report
from expert.lab.verify.verifier import Verifier
from expert.language.options import LoadOptions
from expert.support.errors import AdvisorError, MoveError, RuleError
from expert.support.long_work import Progress
from expert.support.writing import Output


class Grade(Struct, frozen=True):
    agent: str
    positions: int | None = None
    optimal: int | None = None
    mistakes: int | None = None
    exhaustive: bool | None = None
    never_loses: bool | None = None
    error: str | None = None
    estimated: int | None = None

    @classmethod
    def of(cls, name: str, report: Report) -> "Grade":
        counts = report.positions, report.optimal, len(report.mistakes)
        return cls(name, *counts, report.exhaustive, report.never_loses, None, report.estimated)


def grade_all(
    verifier: Verifier, folder: str, options: LoadOptions, progress: Progress
) -> Iterator[Grade]:
    entrants = load_entrants(verifier.game, [folder], options, keep_broken=True, seed=verifier.seed)
    for number, entrant in enumerate(entrants):
        progress(number, len(entrants))
        if not entrant.agent:
            yield Grade(entrant.name, error=entrant.error)
            continue
        try:
            with entrant.agent:
                yield Grade.of(entrant.name, verifier.verify(entrant.agent, blame=False))
        except (RuleError, MoveError, AdvisorError) as error:
            yield Grade(entrant.name, error=error_line(error))


def write_grades(out: Output, grades: Iterable[Grade]) -> None:
    write_csv(out, Grade.__struct_fields__, map(structs.astuple, grades))
