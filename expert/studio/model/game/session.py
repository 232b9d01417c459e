"""Everything that one browser tab shows of our games."""

from collections.abc import Iterable
from pathlib import Path

from expert.games.loading import load_game
from expert.language.editor.index import Scope
from expert.play.advisors import advisors_for
from expert.play.loading import rule_bases
from expert.play.rule_stage.rules import host_of
from expert.studio.background import in_thread
from expert.studio.model.checker import Checker
from expert.studio.model.documents import Document
from expert.studio.model.editing import EditingSession
from expert.studio.model.game.table import LEARNER, NOBODY, THESE_RULES, Table
from expert.studio.model.players import Player, Rules
from expert.studio.model.project import LoadedGame, Project, default_rules
from expert.studio.model.versions import Analysis
from expert.support.errors import FileError
from expert.support.reading.files import is_shipped


class Session(EditingSession):
    """It keeps a table and an open file for each game that the user has chosen."""

    def __init__(self, project: Project, game: LoadedGame, file: Path) -> None:
        super().__init__(project)
        self.numbers: bool | None = None  # None shows them unless the board is large.
        self.table = Table(project, game, self.changed)
        self._tables = {game.spec: self.table}
        self._rule_bases = rule_bases(game.game)
        try:
            document = self.documents.open(file)
        except FileError:  # It has been moved since the command began.
            document = self.documents.open(default_rules(game.game))
        self._open = {game.spec: document}
        self._show(document)

    @property
    def checker(self) -> Checker[Player]:
        return self.table.checker

    @property
    def shown(self) -> Analysis | None:
        return self.table.shown

    @property
    def why_not(self) -> str | None:
        return self.table.why_not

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
        game = self.table.game
        fixed = [THESE_RULES, NOBODY, *[LEARNER] * game.is_classic]
        names = [*fixed, *own, *shipped, *advisors_for(game), self.table.opponent]
        return list(dict.fromkeys(names))

    def scope(self) -> Scope:
        game, path, options = self.rules
        return Scope(options.read(path), host_of(game), options)

    def ask(self, move: str | None) -> None:
        self.table.ask(move)

    def close(self) -> None:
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
        self._show(self._open[spec])

    def _check(self, pause: float = 0) -> None:
        self.table.checker.check(self.rules, self.table.history.state, pause)
        self.changed()

    def _show(self, document: Document) -> None:
        self._open[self.table.spec] = document
        super()._show(document)

    def _paths(self) -> Iterable[Path]:
        return dict.fromkeys([*self.project.rule_files(), *self._rule_bases.values()])
