"""What every browser tab has: open files, a check of their rules, and a decision on show."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import Path
from typing import Any

from expert.language.editor.index import OpenFile
from expert.studio.background import in_thread
from expert.studio.model.checker import Checkable, Checker
from expert.studio.model.documents import Document, Documents
from expert.studio.model.drafts import Draft
from expert.studio.model.project import Project
from expert.studio.model.versions import Analysis
from expert.tools.mistakes import Mistake

_TYPING_PAUSE = 0.3


class EditingSession(ABC):
    """It outlives a reload of the page."""

    document: Document  # The one in the editor.

    def __init__(self, project: Project) -> None:
        self.project = project
        self.documents = Documents(project)
        self.on_change: Callable[[], None] | None = None  # The connected page draws itself.
        self.dark: bool | None = None  # None follows the system.
        self.tool = "Why"
        self.library_rules = False
        self.files: dict[str, str] = {}  # The choices of rule file, each with its label.

    @property
    @abstractmethod
    def checker(self) -> Checker[Any]: ...

    @property
    @abstractmethod
    def rules(self) -> Checkable[Any]:
        """The rules as they stand in the editor."""

    @property
    @abstractmethod
    def shown(self) -> Analysis | None:
        """The decision that Why and Facts are about."""

    @property
    @abstractmethod
    def why_not(self) -> str | None: ...

    @property
    def mistake(self) -> Mistake | None:
        """If a review found one here, Why first shows the rule that it blames."""
        return None

    @abstractmethod
    def ask(self, move: str | None) -> None: ...

    @abstractmethod
    def close(self) -> None:
        """Stop the jobs and the workers. A page can still connect later."""

    @abstractmethod
    def scope(self) -> OpenFile:
        """The file in the editor, and all that is loaded with it."""

    @abstractmethod
    def _check(self, pause: float = 0) -> None: ...

    @abstractmethod
    def _paths(self) -> Iterable[Path]:
        """The files that the user may open."""

    def _drafts(self) -> list[Draft]:
        return self.documents.drafts()

    def connect(self, on_change: Callable[[], None]) -> None:
        self.on_change = on_change
        self.project.drafts.in_use |= self.documents.by_id.keys()
        self.changed()

    def disconnect(self, on_change: Callable[[], None]) -> None:
        """Other tabs may now take up this one's drafts, unless a reloaded page has connected."""
        if self.on_change == on_change:
            self.on_change = None
            self.project.drafts.in_use -= self.documents.by_id.keys()

    def choose_file(self, choice: str) -> None:
        """Open one of `files`, which is an open document, a draft or a path."""
        drafts = {draft.id: draft for draft in self.documents.drafts()}
        if choice in drafts:
            self._show(self.documents.restore(drafts[choice]))
        else:
            self._show(self.documents.by_id.get(choice) or self.documents.open(Path(choice)))

    def edit(self, document: Document, text: str) -> None:
        was_edited = document.edited
        try:
            document.edit(text)
        finally:
            if document.edited != was_edited:
                self._list_files()
            self._check(_TYPING_PAUSE)

    def saved(self) -> None:
        self._list_files()
        self._check()

    async def look_at_disk(self) -> None:
        """Notice the files that other programs and other tabs have written."""
        await in_thread(self.project.scan)
        self.document.read_disk()
        for document in self.documents.by_id.values():
            document.renew_draft()
        if self.checker.is_behind(self.rules.options):
            self._check()
        self._list_files()
        self.changed()

    def _show(self, document: Document) -> None:
        self.document = document
        document.read_disk()
        self._list_files()
        self._check()

    def _list_files(self) -> None:
        name_of = self.project.name_of
        files = {}
        for path in self._paths():
            files[str(path)] = name_of(path)
        for each in self.documents.by_id.values():
            is_listed = files.pop(str(each.path), None)
            if is_listed or each.edited or each is self.document:
                files[each.id] = name_of(each.path) + (" (edited)" if each.edited else "")
        for draft in self._drafts():
            when = datetime.fromtimestamp(draft.time)
            files[draft.id] = f"{name_of(draft.path)} (draft of {when:%d %b %H:%M})"
        self.files = dict(sorted(files.items(), key=lambda pair: ("(shipped)" in pair[1], pair[1])))

    def changed(self) -> None:
        if self.on_change:
            self.on_change()
