"""The files that one tab has open. The browser owns their text, and these are copies."""

from contextlib import suppress
from pathlib import Path
from secrets import token_hex

from expert.language.options import LoadOptions
from expert.studio.model.drafts import Draft
from expert.studio.model.project import Project
from expert.support.edited_text import save_edit
from expert.support.errors import FileError
from expert.support.files import exists, read_text, shown
from expert.support.writing import check_writable


class ChangedOnDisk(FileError):
    pass


class Document:
    def __init__(self, project: Project, path: Path, draft: Draft | None = None) -> None:
        self.project = project
        self.id = token_hex(8)
        self.path = path
        self.restored = draft is not None
        self.edited = draft is not None  # It stays so, with a draft, until the text is on disk.
        self.text = draft.text if draft else self._first_text()
        self.base = draft.base if draft else self.text  # The file's text when the edit began.
        self.disk: str | None = None  # The file's text now, if it can be read.
        self.read_error = ""  # Why a file that exists cannot be read.
        # By its hash, each text that gave way to an outside change, with the base that it had.
        self._replaced: dict[int, str] = {}
        self.read_disk()

    @property
    def is_from_log(self) -> bool:
        return self.disk is None and self.base == self.project.logged.get(self.path)

    @property
    def changed_on_disk(self) -> bool:
        return self.disk not in (None, self.base) or bool(self.read_error)

    @property
    def is_read_only(self) -> bool:
        try:
            check_writable(self.path)
        except FileError:
            return exists(self.path) or not self.project.owns(self.path)
        return not self.project.owns(self.path)

    def edit(self, text: str) -> None:
        """Take a copy of the browser's text, and keep a draft while it is unsaved."""
        if self.edited and text == self.disk:
            self._look_at_file()  # It may have been overwritten since the last look.
        if text == (self.project.logged.get(self.path) if self.disk is None else self.disk):
            if self.base != text != self.text:
                self._replaced[hash(self.text)] = self.base
            self.base = text
            self.edited = self.restored = False
        elif text != self.text:
            # An undo may have taken an outside change out again.
            self.base = self._replaced.get(hash(text), self.base)
            self.edited = True
        self.text = text
        if self.edited:
            self.project.drafts.keep(self.id, self.path, self.base, text)
        else:
            self.project.drafts.drop(self.id)

    def renew_draft(self) -> None:
        """Another tab may have taken the draft over while this one was not connected."""
        if self.edited and not self.project.drafts.has(self.id):
            with suppress(FileError):  # An edit reports it.
                self.edit(self.text)

    def read_disk(self) -> None:
        self._look_at_file()
        if self.edited and self.text == self.disk:
            self.edit(self.text)

    def save(self, overwrite: bool = False, as_copy: bool = False, as_utf8: bool = False) -> None:
        """A file that may not be written is saved as a copy, and the document follows it."""
        self.read_disk()
        path = self.path
        if as_copy or self.is_read_only:
            path = self.project.unused_name(path)
        elif self.changed_on_disk and not overwrite:
            raise ChangedOnDisk("it has changed on disk since you began to edit", file=path.name)
        save_edit(path, self.text, as_utf8, path if self.read_error else self.path)
        self.path, self.disk, self.read_error = path, self.text, ""
        self.edited = False
        self._replaced.clear()
        self.edit(self.text)

    def _look_at_file(self) -> None:
        try:
            self.disk = read_text(self.path, self.project.options.limits)
            self.read_error = ""
        except FileError as error:
            self.disk, self.read_error = None, error.message if exists(self.path) else ""

    def _first_text(self) -> str:
        if self.path in self.project.logged and not exists(self.path):
            return self.project.logged[self.path]
        return read_text(self.path, self.project.options.limits)


class Documents:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.by_id: dict[str, Document] = {}

    def open(self, path: Path) -> Document:
        """Return the file as this tab has it, or else its newest draft, or else as it is saved."""
        for document in self.by_id.values():
            if document.path == path:
                return document
        for draft in self.drafts():
            if draft.path == path and not draft.is_borrowed:
                return self.restore(draft)
        return self._add(Document(self.project, path))

    def drafts(self) -> list[Draft]:
        return [draft for draft in self.project.drafts.left_behind() if draft.id not in self.by_id]

    def restore(self, draft: Draft) -> Document:
        """The draft gets a new id, since the tab that wrote it may still come back."""
        document = self._add(Document(self.project, draft.path, draft))
        document.edit(draft.text)
        self.project.drafts.take_over(draft)
        return document

    def options(self, current: Document) -> LoadOptions:
        """Load options that read this tab's unsaved text in place of the files."""
        edited = (each for each in self.by_id.values() if each.edited)
        unsaved = {each.path: each.text for each in edited if self.project.owns(each.path)}
        logged = {path: text for path, text in self.project.logged.items() if not exists(path)}
        return self.project.options.with_buffers(logged | unsaved | {current.path: current.text})

    def describe(self, file: str) -> str:
        """Say which version of a file, named as in a diagnostic, the loader was given."""
        edited = any(each.edited and shown(each.path) == file for each in self.by_id.values())
        name = self.project.short_name(Path(file))
        if edited:
            return f"Your unsaved edit of {name}"
        is_logged = any(shown(path) == file and not exists(path) for path in self.project.logged)
        return f"The {'logged' if is_logged else 'saved'} version of {name}"

    def _add(self, document: Document) -> Document:
        self.by_id[document.id] = document
        self.project.drafts.in_use.add(document.id)
        return document
