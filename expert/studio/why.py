"""The explanation, as a list that can be clicked. Labels take text, never markup."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from nicegui import ui

from expert.bridge.data import Firing, Miss
from expert.play.decision import Explanation
from expert.wording import assignments

_MOST_SHOWN = 200
Pick = Callable[[Firing | Miss], object]


def draw_explanation(told: Explanation, everything: bool, on_pick: Pick) -> None:
    for warning in told.warnings:
        ui.label(f"Warning: {warning}").classes("notice")
    if asked := told.why_not:
        ui.label(f"Why not {asked.move}? {asked.verdict}").classes("verdict")
        _section(f"For {asked.move}", asked.spoke_for, on_pick)
        _section(f"Against {asked.move}", asked.spoke_against, on_pick)
        _section(f"Would have chosen {asked.move}", asked.would_choose, on_pick)
    _section("Fired, in order", [f for f in told.fired if everything or not f.library], on_pick)
    if not asked:
        _section(
            "Did not fire", [m for m in told.not_fired if everything or not m.library], on_pick
        )


def _section(heading: str, entries: Sequence[Firing] | Sequence[Miss], on_pick: Pick) -> None:
    if entries:
        ui.label(heading).classes("heading").props("role=heading aria-level=2")
    previous = None
    for entry in entries[:_MOST_SHOWN]:
        kind = "fired" if isinstance(entry, Firing) else "missed"
        with ui.element("button").classes(f"entry {kind}").on("click", partial(on_pick, entry)):
            if entry.rule != previous:
                with ui.element("div").classes("title"):
                    ui.label(entry.rule).classes("rule")
                    ui.label(f"{Path(entry.file).name}:{entry.line}").classes("faint")
            if isinstance(entry, Miss):
                ui.label(entry.reason_in_words).classes("code")
                for fact in entry.nearest[:1]:
                    ui.label(f"nearest: {fact}").classes("code faint")
            else:
                if entry.rule != previous and entry.comment:
                    ui.label(entry.comment)
                effects = entry.effects_in_words
                ui.label(f"{assignments(entry.bindings)} \u21d2 {effects}").classes("code")
        previous = entry.rule
    if len(entries) > _MOST_SHOWN:
        ui.label(f"and {len(entries) - _MOST_SHOWN} more").classes("faint")
