"""The page's small parts, which look the same everywhere. Labels take text, never markup."""

from collections.abc import Awaitable, Callable
from typing import Any, Literal

from nicegui import ui

Act = Callable[..., Awaitable[None]]  # runs a slow function, and then draws the page again


def button(
    label: str,
    on_click: Callable[[], Any],
    look: Literal["unelevated", "outline", "flat"] = "unelevated",
) -> ui.button:
    return ui.button(label, on_click=lambda: on_click()).props(f"{look} no-caps")


def icon_button(icon: str, label: str, on_click: Callable[[], Any]) -> None:
    made = ui.button(icon=icon, on_click=on_click).props("flat round dense").tooltip(label)
    made.props["aria-label"] = label


def entry(on_click: Callable[[], Any]) -> ui.element:
    """One item of a list."""
    return ui.element("button").classes("entry").on("click", on_click)


def heading(text: str) -> None:
    ui.label(text).classes("heading").props("role=heading aria-level=2")


def pane(name: str) -> ui.element:
    return ui.element("section").classes("pane").props(f'aria-label="{name}"')
