"""The page's small parts, which look the same everywhere."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeVar

from nicegui import Client, ui

from expert.studio.background import BackgroundJob
from expert.support.diagnostics import Diagnostic
from expert.support.errors import ExpertError

Item = TypeVar("Item")
_A_FOLD = 100
PHONE = "(max-width: 1000px)"  # As in style.css: the panes are stacked.
# A later clause or sentence that names a flag, up to the end of its line.
_FLAG_ADVICE = re.compile(r"[;.] (?:(?![;.] ).)*(?<= )--[a-z].*")
_EXCERPT = re.compile(r"\s*\d* \| ")


class Region(ui.element):
    """A part of the page that is built again only when what it shows has changed."""

    def __init__(self, classes: str = "") -> None:
        super().__init__("div")
        self.classes(classes)
        self._key: object = object()

    def show(self, key: object, build: Callable[[], object]) -> None:
        if key != self._key:
            self._key = key
            with self.clear():
                build()


class Picker(ui.select):
    """A select that reports the user's choices, and not the values that the page gives it."""

    def __init__(self, label: str, on_choose: Callable[[str], Any], typed: bool = False) -> None:
        super().__init__(
            [],
            label=label,
            on_change=lambda event: on_choose(event.value) if self._is_new(event.value) else None,
            new_value_mode="add-unique" if typed else None,
        )
        self.props("dense outlined options-dense transition-duration=0").classes("choice")
        self._shown: tuple[object, str | None] = None, None

    def show(self, options: Mapping[str, str] | Sequence[str], value: str | None) -> None:
        if (options, value) != self._shown:
            self._shown = options, value
            copy = dict(options) if isinstance(options, Mapping) else list(options)
            self.set_options(copy, value=value)

    def undo_choice(self) -> None:
        self.value = self._shown[1]

    def _is_new(self, value: str | None) -> bool:
        return bool(value) and value != self._shown[1]


def button(
    label: str,
    on_click: Callable[[], Any],
    look: Literal["unelevated", "outline", "flat"] = "unelevated",
) -> ui.button:
    return ui.button(label, on_click=lambda: on_click()).props(f"{look} no-caps")


def icon_button(icon: str, label: str, on_click: Callable[[], Any] | None) -> ui.button:
    made = ui.button(icon=icon, on_click=on_click).props("flat round dense")
    made.props["aria-label"] = made.props["title"] = label
    return made


def switch(label: str, on_change: Callable[[bool], Any]) -> ui.switch:
    """Only the user's own changes are reported."""
    made = ui.switch(label).props("dense")
    return made.on("update:model-value", lambda event: on_change(event.args), [None])


def entry(on_click: Callable[[], Any]) -> ui.element:
    """One item of a list."""
    return ui.element("button").classes("entry").on("click", lambda: on_click())


def folded(title: str, build: Callable[[], object], is_open: bool = False) -> ui.expansion:
    """A group whose content is built when it is first opened."""
    group = ui.expansion(title, value=is_open).props("dense duration=0").classes("folded")
    with group:
        content = Region()
    group.on_value_change(lambda: content.show(True, build))
    if is_open:
        content.show(True, build)
    return group


def listing(items: Sequence[Item], build: Callable[[Item], object], most: int) -> None:
    """The first items, and then a fold with the next ones."""
    for item in items[:most]:
        build(item)
    if rest := items[most:]:
        folded(f"and {len(rest):,} more", lambda: listing(rest, build, max(most, _A_FOLD)))


def notice(text: str) -> None:
    ui.label(text).classes("notice")


def cell(tag: str, text: str) -> None:
    with ui.element(tag):
        ui.label(text)


def heading(text: str) -> None:
    ui.label(text).classes("heading").props("role=heading aria-level=2")


def code(text: str) -> ui.label:
    return ui.label(text).classes("code")


def error_box(error: ExpertError | Diagnostic | str) -> None:
    if error:
        ui.label(error_text(error)).classes("error")


def pane(name: str) -> ui.element:
    return ui.element("section").classes("pane").props(f'aria-label="{name}"')


def reveal(
    element: ui.element, only_on_a_phone: bool = False, not_on_a_phone: bool = False
) -> None:
    """Scroll an answer into view. On a phone it is often far from the click."""
    is_a_phone = f"matchMedia('{PHONE}').matches"
    when = is_a_phone if only_on_a_phone else f"!{is_a_phone}" if not_on_a_phone else "true"
    scroll = f"getHtmlElement({element.id})?.scrollIntoView({{block: 'nearest'}})"
    element.client.run_javascript(f"requestAnimationFrame(() => {when} && {scroll})")


async def ask(question: str, *answers: str) -> str | None:
    """Return the answer that the user picks, or None for Cancel."""
    with ui.context.client.content, ui.dialog().props("transition-duration=0") as dialog, ui.card():
        ui.label(question)
        with ui.row():
            button("Cancel", dialog.close, "flat").props("autofocus")
            for answer in answers:
                button(answer, lambda answer=answer: dialog.submit(answer), "outline")  # type: ignore[misc]
    picked: str | None = await dialog
    dialog.delete()
    return picked


def report(error: ExpertError) -> None:
    """Show an error that belongs to no part of the page, until it is closed or dismissed."""
    text = error_text(error)
    ui.notification(text, multi_line=True, close_button=True, timeout=None, classes="error-toast")


def dismiss_reports(client: Client) -> None:
    for element in list(client.elements.values()):
        if isinstance(element, ui.notification):
            element.dismiss()


def error_text(error: ExpertError | Diagnostic | str) -> str:
    lines = str(error).split("\n")
    lines = [line if _EXCERPT.match(line) else _FLAG_ADVICE.sub("", line) for line in lines]
    if "the limit, file_kb=" in lines[0]:
        lines.append("To open it, start the studio again with a larger --limit file_kb=N.")
    return "\n".join(lines)


class JobControls:
    def __init__(
        self,
        label: str,
        job: Callable[[], BackgroundJob[Any]],
        start: Callable[[], object],
        unit: str = "",
    ) -> None:
        """`job` gives the job of the game that is on show. `unit` is what its progress counts."""
        self._job = job
        self._unit = unit
        with ui.row().classes("bar") as self.row:
            self._start = button(label, start)
            self._cancel = button("Cancel", lambda: job().cancel(), "flat")
        with ui.row().classes("bar") as self._progress:
            self._bar = ui.linear_progress(show_value=False).classes("grow")
            self._done = ui.label().classes("faint progress")
        self._error = Region("result").props("role=alert")

    def draw(self, subject: object = None) -> None:
        """An error is shown for as long as the job's subject is this one."""
        job = self._job()
        error = job.stopped or (job.error if job.subject == subject else "")
        self._start.enabled = not job.running
        self._cancel.visible = self._progress.visible = job.running
        is_counted = self._unit and job.total
        self._done.text = f"{job.done:,} of {job.total:,} {self._unit}" if is_counted else ""
        self._bar.value = job.share
        self._error.show(error, lambda: error_box(error))
