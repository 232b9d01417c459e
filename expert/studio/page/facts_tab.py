"""The facts at the end of a decision, by template, each with the rule that made it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from nicegui import ui

from expert.explain.data import FinalFact
from expert.explain.fact_filter import FactFilter
from expert.explain.question import read_pattern
from expert.explain.record import Record
from expert.studio.page.why_tab import Pick
from expert.studio.page.widgets import (
    Region,
    button,
    code,
    entry,
    error_box,
    folded,
    icon_button,
    reveal,
)
from expert.support.errors import UsageError

_MOST_LISTED = 200


class FactsTab:
    def __init__(self, on_pick: Pick, on_ask: Callable[[str], object]) -> None:
        self._on_pick = on_pick
        self._on_ask = on_ask
        self._record: Record | None = None
        self._open: dict[str, bool] = {}  # A template stays open from move to move.
        self._filter = ui.input("Only facts with", on_change=lambda: self.draw(self._record))
        self._filter.props("dense outlined clearable debounce=200").classes("mono")
        self._error = Region("result").props("role=alert")
        self._list = Region("result facts")

    def draw(self, record: Record | None) -> None:
        self._record = record
        words = self._filter.value or ""
        self._error.show((record, words), lambda: None)  # An error goes with its question.
        self._list.show((record, words), lambda: self._build(record, words) if record else None)

    def _build(self, record: Record, words: str) -> None:
        by_template = defaultdict(list)
        matching = _matching(record, words) if words.lstrip().startswith("(") else ()
        for each in record.facts():
            if words in each.fact or each.fact in matching:
                by_template[each.relation].append(each)
        if not by_template:
            reason = "No fact matches." if words else "No rules took part in this decision."
            ui.label(reason).classes("faint")
        if words.lstrip().startswith("(") and words.count("(") == words.count(")"):
            button("Why, or why not?", partial(self._ask_about, record, words))
        for name, facts in sorted(by_template.items()):
            is_open = bool(words) or self._open.get(name, False)
            group = folded(f"{name} ({len(facts):,})", partial(self._rows, record, facts), is_open)
            group.on_value_change(partial(self._remember, name, group))

    def _ask_about(self, record: Record, pattern: str) -> None:
        try:
            read_pattern(pattern, [each.program for each in record.traces if each])
        except UsageError as error:
            with self._error.clear():
                error_box(error)
            reveal(self._error)
        else:
            self._on_ask(pattern)

    def _remember(self, name: str, group: ui.expansion) -> None:
        self._open[name] = bool(group.value)

    def _rows(self, record: Record, facts: Sequence[FinalFact]) -> None:
        for each in facts[:_MOST_LISTED]:
            if each.made_by:
                row = entry(partial(self._on_pick, record.fired[each.made_by - 1])).classes("fired")
            else:
                row = ui.element("div").classes("entry given")
            with row:
                code(each.fact)
                ui.label(f"made by {each.rule}" if each.rule else "given").classes("faint")
            if each.made_by and each.relation != "object":
                why = partial(self._ask_about, record, each.fact)
                icon_button("help_outline", f"Why {each.fact}?", why).classes("why-fact")
        if len(facts) > _MOST_LISTED:
            ui.label(f"and {len(facts) - _MOST_LISTED:,} more").classes("faint")


def _matching(record: Record, pattern: str) -> set[str]:
    """The facts that match, as text. A half-typed pattern may match none."""
    facts = []
    for trace in filter(None, record.traces):
        facts += [each.fact for found in trace.history.values() for each in found]
        facts += record.position.all_facts(trace) if record.position else ()
    with suppress(UsageError), FactFilter(pattern) as wanted:
        return {str(fact) for fact in facts if wanted.matches(fact)}
    return set()
