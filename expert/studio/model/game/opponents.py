"""An opponent that is named as on the command line."""

from collections.abc import Callable
from typing import Any

from expert.games.game import Game
from expert.play.load_agent import plan_agent
from expert.studio.background import in_thread
from expert.studio.model.players import Player
from expert.studio.model.project import Project
from expert.studio.model.versions import Inputs
from expert.support.errors import ExpertError


class NamedOpponent:
    """It plays its files as they are saved, and is loaded again when they change."""

    def __init__(self, project: Project, game: Game[Any], name: str) -> None:
        self._project = project
        self._game = game
        self._name = name
        self.player: Player | None = None

    async def load(self, report: Callable[[str], None]) -> Player:
        """`report` is called with a word for the step that is under way."""
        name = self._name
        options = self._project.options
        try:
            if not (self.player and self.player.matches(options)):
                report("loading")
                player = await in_thread(self._read)
                self.retire()
                self.player = player
            if not self.player.is_open:
                report("compiling" if self.player.agent.has_advisors else "loading")
                await in_thread(self.player.open)
        except ExpertError as error:
            version = ", as it is saved," if error.file else ""
            raise ExpertError(f"{name}{version} cannot be loaded:\n{error}") from error
        return self.player

    def _read(self) -> Player:
        inputs = Inputs()
        with inputs.recording(self._project.options) as options:
            agent = plan_agent(self._game, self._name, options, folder=self._project.folder)
        return Player(self._name, agent, inputs=inputs)

    def retire(self) -> None:
        if self.player:
            self.player.retire()

    def close(self) -> None:
        if self.player:
            self.player.close()
