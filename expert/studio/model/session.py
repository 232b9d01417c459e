"""Everything that one browser tab shows. It outlives a reload of the page."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from expert.games.loading import load_game
from expert.play.advisors import advisors
from expert.play.loading import rule_bases
from expert.studio.background import in_thread
from expert.studio.model.documents import Document, Documents
from expert.studio.model.players import Rules
from expert.studio.model.project import LoadedGame, Project, default_rules
from expert.studio.model.table import LEARNER, NOBODY, THESE_RULES, Table
from expert.support.errors import FileError
from expert.support.files import is_shipped

_TYPING_PAUSE = 0.3


class Session:
    """It keeps a table and an open file for each game that the user has chosen."""

    def __init__(self, project: Project, game: LoadedGame, file: Path) -> None:
        self.project = project
        self.documents = Documents(project)
        self.on_change: Callable[[], None] | None = None  # The connected page draws itself.
        self.dark: bool | None = None  # None follows the system.
        self.tool = "Why"
        self.numbers: bool | None = None  # None shows them unless the board is large.
        self.library_rules = False
        self.files: dict[str, str] = {}  # The choices of rule file, each with its label.
        self.table = Table(project, game, self.changed)
        self._tables = {game.spec: self.table}
        self._listing = project.listing
        self._rule_bases = rule_bases(game.game)
        try:
            document = self.documents.open(file)
        except FileError:  # It has been moved since the command began.
            document = self.documents.open(default_rules(game.game))
        self._open = {game.spec: document}
        self._show(document)

    @property
    def document(self) -> Document:
        return self._open[self.table.spec]

    @property
    def rules(self) -> Rules:
        """The rules as they stand in the editor."""
        return Rules(self.table.game, self.document.path, self.documents.options(self.document))

    @property
    def games(self) -> dict[str, str]:
        visited = {spec: table.game.name for spec, table in self._tables.items()}
        return visited | self.project.games

    @property
    def opponents(self) -> list[str]:
        own = map(self.project.name_of, self.project.rule_files())
        shipped = (name for name, path in self._rule_bases.items() if is_shipped(path))
        names = [THESE_RULES, NOBODY, LEARNER, *own, *shipped, *advisors(), self.table.opponent]
        return list(dict.fromkeys(names))

    def connect(self, on_change: Callable[[], None]) -> None:
        self.on_change = on_change
        self.project.drafts.in_use |= self.documents.by_id.keys()
        self.changed()

    def disconnect(self, on_change: Callable[[], None]) -> None:
        """Other tabs may now take up this one's drafts, unless a reloaded page has connected."""
        if self.on_change == on_change:
            self.on_change = None
            self.project.drafts.in_use -= self.documents.by_id.keys()

    def close(self) -> None:
        """Stop the jobs and the workers. A page can still connect later."""
        for table in self._tables.values():
            table.close()

    async def choose_game(self, spec: str) -> None:
        game = await in_thread(load_game, spec)
        bases = await in_thread(rule_bases, game)
        table = self._tables.get(spec)
        if not table or table.game.model_identity() != game.model_identity():
            self._open[spec] = self._open.get(spec) or self.documents.open(default_rules(game))
            table = self._tables[spec] = Table(self.project, LoadedGame(spec, game), self.changed)
        table.set_mode(self.table.playing, self.table.wants_advice)
        self.table, self._rule_bases = table, bases
        self._show(self.document)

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
        if self._listing != self.project.listing:
            self._listing = self.project.listing
            self._check()
        self._list_files()
        self.changed()

    def _show(self, document: Document) -> None:
        self._open[self.table.spec] = document
        document.read_disk()
        self._list_files()
        self._check()

    def _check(self, pause: float = 0) -> None:
        self.table.checker.check(self.rules, self.table.history.state, pause)
        self.changed()

    def _list_files(self) -> None:
        name_of, files = self.project.name_of, {}
        for path in dict.fromkeys([*self.project.rule_files(), *self._rule_bases.values()]):
            files[str(path)] = name_of(path)
        for each in self.documents.by_id.values():
            is_listed = files.pop(str(each.path), None)
            if is_listed or each.edited or each is self.document:
                files[each.id] = name_of(each.path) + " (edited)" * each.edited
        for draft in self.documents.drafts():
            when = datetime.fromtimestamp(draft.time)
            files[draft.id] = f"{name_of(draft.path)} (draft of {when:%d %b %H:%M})"
        self.files = dict(sorted(files.items(), key=lambda pair: ("(shipped)" in pair[1], pair[1])))

    def changed(self) -> None:
        if self.on_change:
            self.on_change()
