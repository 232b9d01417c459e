"""The explanation of a decision, as a list that can be clicked."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from nicegui import ui

from expert.bridge.explain.data import Firing, Miss
from expert.bridge.explain.text import chain
from expert.studio.model.versions import Analysis
from expert.studio.page.widgets import code, entry, folded, heading, icon_button
from expert.support.text import assignments, count

Pick = Callable[[Firing | Miss], object]
_MOST_UNFOLDED = 3
_MOST_LISTED = 200


def draw_why(
    analysis: Analysis,
    why_not: str | None,
    library_rules: bool,
    on_pick: Pick,
    on_close: Callable[[], object],
) -> ui.element | None:
    """Draw as much as is known so far. Return the answer to "why not", if there is one."""
    record, explanation, answer = analysis.record, analysis.explanations.get(why_not), None
    for warning in record.decision.warnings:
        ui.label(f"Warning: {warning}").classes("notice")
    if explanation and (asked := explanation.why_not):
        with ui.row().classes("bar answer") as answer:
            ui.label(f"Why not {asked.move}? {asked.verdict}").classes("verdict grow")
            icon_button("close", "Close this question", on_close)
        _firings(f"For {asked.move}", asked.spoke_for, on_pick)
        _firings(f"Against {asked.move}", asked.spoke_against, on_pick)
        _misses(f"Would have chosen {asked.move}", asked.would_choose, on_pick)
    numbers = {f.number: f for move in record.played for f in chain(record.fired, move)}
    led_to_move = list(numbers.values())
    others = [
        f for f in record.fired if f.number not in numbers and (library_rules or not f.library)
    ]
    moves = record.decision.move if len(record.played) == 1 else count(len(record.played), "move")
    _firings(f"Led to {moves}", led_to_move, on_pick)
    _firings("Also fired" if led_to_move else "Fired", others, on_pick)
    for (name, advice), trace in zip(record.decision.stages, record.traces):
        if not trace:
            heading(name)
            ui.label(
                f"It kept {count(len(advice.keep), 'move')}{advice.note and ': '}{advice.note}."
            )
    if explanation and not why_not:
        missed = [each for each in explanation.not_fired if library_rules or not each.library]
        _misses("Did not fire", missed, on_pick)
    return answer


def _firings(title: str, firings: Sequence[Firing], on_pick: Pick) -> None:
    """The firings of one rule are listed together, and folded if they are many."""
    by_rule = defaultdict(list)
    for firing in firings:
        by_rule[firing.file, firing.rule].append(firing)
    if by_rule:
        heading(title)
    for group in list(by_rule.values())[:_MOST_LISTED]:
        first, is_many = group[0], len(group) > _MOST_UNFOLDED
        with entry(partial(on_pick, first)).classes("fired"):
            _title(first)
            if first.comment:
                ui.label(first.comment)
            _effects(first)
        if is_many:
            folded(f"and {len(group) - 1:,} more like it", partial(_rows, group[1:], on_pick))
        else:
            _rows(group[1:], on_pick)
    _rest(len(by_rule))


def _rows(firings: Sequence[Firing], on_pick: Pick) -> None:
    for firing in firings[:_MOST_LISTED]:
        with entry(partial(on_pick, firing)).classes("fired"):
            _effects(firing)
    _rest(len(firings))


def _misses(title: str, misses: Sequence[Miss], on_pick: Pick) -> None:
    if misses:
        heading(title)
    for miss in misses[:_MOST_LISTED]:
        with entry(partial(on_pick, miss)).classes("missed"):
            _title(miss)
            _code(miss.reason_in_words)
            for fact in miss.unnamed_nearest[:1]:
                _code(f"nearest: {fact}").classes("faint")
            for line in miss.lines_about_later:
                _code(line).classes("faint")
    _rest(len(misses))


def _title(each: Firing | Miss) -> None:
    with ui.element("div").classes("title"):
        ui.label(each.rule).classes("rule")
        ui.label(f"{Path(each.file).name}:{each.line}").classes("faint")


def _effects(firing: Firing) -> None:
    _code(f"{assignments(firing.bindings)} ⇒ {firing.effects_in_words}".strip())
    for derivation in firing.derivations:
        _code(str(derivation)).classes("faint")


def _rest(total: int) -> None:
    if total > _MOST_LISTED:
        ui.label(f"and {total - _MOST_LISTED:,} more").classes("faint")


def _code(text: str) -> ui.label:
    """A browser would break a line between ? and the variable's name."""
    return code(text.replace("?", "?\N{WORD JOINER}"))
