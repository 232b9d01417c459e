"""The explanation, as a list that can be clicked."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from nicegui import ui

from expert.bridge.explain.data import Firing, Miss
from expert.play.decision import Explanation
from expert.studio.widgets import entry, heading, icon_button
from expert.support.text import assignments

_MOST_SHOWN = 200
Pick = Callable[[Firing | Miss], object]


def draw_explanation(
    told: Explanation, everything: bool, on_pick: Pick, on_back: Callable[[], object]
) -> None:
    for warning in told.warnings:
        ui.label(f"Warning: {warning}").classes("notice")
    if asked := told.why_not:
        with ui.row().classes("bar"):
            ui.label(f"Why not {asked.move}? {asked.verdict}").classes("verdict grow")
            icon_button("close", "Close this question", on_back)
        _section(f"For {asked.move}", asked.spoke_for, on_pick)
        _section(f"Against {asked.move}", asked.spoke_against, on_pick)
        _section(f"Would have chosen {asked.move}", asked.would_choose, on_pick)
    _section("Fired, in order", [f for f in told.fired if everything or not f.library], on_pick)
    if not asked:
        _section(
            "Did not fire", [m for m in told.not_fired if everything or not m.library], on_pick
        )


def _section(title: str, rules: Sequence[Firing] | Sequence[Miss], on_pick: Pick) -> None:
    if rules:
        heading(title)
    previous = None
    for each in rules[:_MOST_SHOWN]:
        with entry(partial(on_pick, each)).classes(
            "fired" if isinstance(each, Firing) else "missed"
        ):
            if each.rule != previous:
                with ui.element("div").classes("title"):
                    ui.label(each.rule).classes("rule")
                    ui.label(f"{Path(each.file).name}:{each.line}").classes("faint")
            if isinstance(each, Miss):
                _code(each.reason_in_words)
                for fact in each.nearest[:1]:
                    _code(f"nearest: {fact}").classes("faint")
            else:
                if each.rule != previous and each.comment:
                    ui.label(each.comment)
                _code(f"{assignments(each.bindings)} \u21d2 {each.effects_in_words}".strip())
        previous = each.rule
    if len(rules) > _MOST_SHOWN:
        ui.label(f"and {len(rules) - _MOST_SHOWN} more").classes("faint")


def _code(text: str) -> ui.label:
    """A browser would break a line between ? and the variable's name."""
    return ui.label(text.replace("?", "?\N{WORD JOINER}")).classes("code")
