"""Everything that one browser tab shows of our games."""

import asyncio
from collections.abc import Iterable
from pathlib import Path

from expert.language.editor.index import OpenFile
from expert.play.advisors import advisors_for
from expert.play.load_agent import rule_bases
from expert.play.rule_stage import host_of
from expert.studio.background import in_thread
from expert.studio.model.checker import Checker
from expert.studio.model.documents import Document
from expert.studio.model.editing_session import EditingSession
from expert.studio.model.game.table import NOBODY, THESE_RULES, Table
from expert.studio.model.learning import LEARNER
from expert.studio.model.players import Player, Rules
from expert.studio.model.project import LoadedGame, Project, default_rules
from expert.studio.model.versions import Analysis
from expert.support.errors import ExpertError, FileError
from expert.support.files import is_shipped
from expert.tools.mistakes import Mistake


class GameSession(EditingSession):
    """It keeps a table and an open file for each game that the user has chosen."""

    def __init__(self, project: Project, game: LoadedGame, file: Path) -> None:
        super().__init__(project)
        self.numbers: bool | None = None  # None shows them unless the board is large.
        self.amounts: dict[str, int] = {}  # The seconds or games that the user gave each tool.
        self.table = Table(project, game, self.changed)
        self._reloading = asyncio.Lock()
        self._tables = {game.spec: self.table}
        self._rule_bases = rule_bases(game.current)
        try:
            document = self.documents.open(file)
        except FileError:  # It has been moved since the command began.
            document = self.documents.open(default_rules(game.current))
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
    def mistake(self) -> Mistake | None:
        return self.table.mistake

    @property
    def rules(self) -> Rules:
        path = self.document.path
        options = self.documents.options(self.document)
        return Rules(self.table.game, path, options, self.project.short_name(path))

    @property
    def games(self) -> dict[str, str]:
        visited = {spec: table.game.name for spec, table in self._tables.items()}
        return visited | self.project.games

    @property
    def opponents(self) -> list[str]:
        user_files = map(self.project.name_of, self.project.rule_files())
        shipped = (name for name, path in self._rule_bases.items() if is_shipped(path))
        game = self.table.game
        fixed = [THESE_RULES, NOBODY, *([LEARNER] if game.is_classic else [])]
        names = [*fixed, *user_files, *shipped, *advisors_for(game), self.table.opponent]
        return list(dict.fromkeys(names))

    def scope(self) -> OpenFile:
        game, path, options, _ = self.rules
        return OpenFile(options.read(path), host_of(game), options)

    def ask(self, move: str | None) -> None:
        self.table.ask(move)

    def close(self) -> None:
        for table in self._tables.values():
            table.close("the page was closed")

    async def choose_game(self, spec: str) -> None:
        if not (table := self._tables.get(spec)):
            loaded = await in_thread(LoadedGame, spec)
            self._open[spec] = self.documents.open(default_rules(loaded.current))
            table = self._tables[spec] = Table(self.project, loaded, self.changed)
        bases = await in_thread(rule_bases, table.game)
        if not table.game.has_hidden_information:
            table.set_mode(self.table.playing, self.table.wants_advice)
        self.table = table
        self._rule_bases = bases
        self._show(self._open[spec])
        await self.follow_game_file()

    async def look_at_disk(self) -> None:
        await self.follow_game_file()
        await super().look_at_disk()

    async def follow_game_file(self) -> None:
        """Load the game again if its files have changed."""
        async with self._reloading:
            table = self.table
            if not table.loaded.is_stale():
                return
            try:
                await in_thread(table.loaded.reload)
                table.use_reloaded_game()
            except ExpertError as error:
                table.game_error = str(error)
            self._rule_bases = await in_thread(rule_bases, self.table.game)
            self._list_files()
            self._check()

    def _check(self, pause: float = 0) -> None:
        self.table.checker.check(self.rules, self.table.trial_state, pause)
        self.changed()

    def _show(self, document: Document) -> None:
        self._open[self.table.spec] = document
        super()._show(document)

    def _paths(self) -> Iterable[Path]:
        return dict.fromkeys([*self.project.rule_files(), *self._rule_bases.values()])
