"""The list of a log's decisions, which is filtered and shown a page at a time."""

from bisect import bisect_left
from collections.abc import Callable, Sequence

from expert.lab.changes import ChangedDecision, changed_decisions
from expert.play.decision_log import DecisionLog
from expert.studio.background import Job
from expert.studio.model.log.replay import EditedRules
from expert.support.long_work import Progress

PAGE = 50


class DecisionList:
    def __init__(self, log: DecisionLog, on_change: Callable[[], None]) -> None:
        self.log = log
        self.text = ""
        self.only_changed = False
        self.search = Job[list[int]](on_change)
        self.changes = Job[dict[int, ChangedDecision]](on_change)
        self._start = 0
        self._on_change = on_change

    @property
    def numbers(self) -> Sequence[int]:
        """The decisions that pass the filters."""
        found = (self.search.result or []) if self.text else range(1, len(self.log) + 1)
        changed = self.changes.result or {}
        return [number for number in found if number in changed] if self.only_changed else found

    @property
    def start(self) -> int:
        """The place in `numbers` of the page's first row."""
        return max(0, min(self._start, len(self.numbers) - 1)) // PAGE * PAGE

    def filter(self, text: str) -> None:
        self.text, self._start = text.strip(), 0
        self.search.start(lambda progress: self.log.find(text, progress))

    def show_only_changed(self, on: bool) -> None:
        self.only_changed, self._start = on, 0
        self._on_change()

    def turn_page(self, pages: int) -> None:
        self._start = self.start + pages * PAGE
        self._on_change()

    def turn_to(self, number: int) -> None:
        self._start = bisect_left(self.numbers, number)

    def compare(self, edit: EditedRules) -> None:
        def work(progress: Progress) -> dict[int, ChangedDecision]:
            with self.log.with_options(edit.options) as log:
                if _is_unchanged(log, edit):
                    return {}
                return {each.number: each for each in changed_decisions(log, edit.paths, progress)}

        self.changes.start(work)


def _is_unchanged(log: DecisionLog, edit: EditedRules) -> bool:
    """Whether these very rules made every decision, so that none needs to be replayed."""
    if len(log.versions) > 1:
        return False
    logged, edited = (log.rules(log.last_version, paths).program for paths in (None, edit.paths))
    return [each.text for each in logged.sources] == [each.text for each in edited.sources]
