"""Search, margin and temperature that the user tries without editing a file."""

from expert.language.settings import SETTINGS
from expert.language.tunables import parse_values
from expert.play.load_agent import plan_agent
from expert.studio.background import in_thread
from expert.studio.model.players import Player
from expert.studio.model.project import Project


class Overrides:
    """They make a variant of whichever player they are applied to."""

    def __init__(self, project: Project) -> None:
        self.typed: dict[str, str] = {}  # By setting. One that is left out is the file's.
        self._project = project
        self._made_from: object = None
        self._variant: Player | None = None

    def set(self, name: str, text: str) -> None:
        typed = self.typed | {name: text.strip()}
        self.typed = {each: typed[each] for each in SETTINGS if typed.get(each)}
        self.close()

    async def apply(self, player: Player) -> Player:
        typed = self.typed
        if not (typed and player.programs):
            return player
        if not self._variant or self._made_from != (player, typed):
            variant = await in_thread(self._load, player, typed)
            if self._variant:
                self._variant.retire()
            self._variant = variant
            self._made_from = player, typed
        return self._variant

    def close(self) -> None:
        if self._variant:
            self._variant.retire()
        self._variant = None

    def _load(self, player: Player, typed: dict[str, str]) -> Player:
        """It has the player's own texts, whatever has been edited or saved since."""
        texts = {each.path: each.text for each in player.sources.values() if each.path}
        settings = tuple(parse_values(typed, player.name).items())
        options = self._project.options.with_buffers(texts)._replace(settings=settings)
        original = player.agent
        agent = plan_agent(original.game, original.name, options, folder=self._project.folder)
        words = ",".join(f"{name}={text}" for name, text in typed.items())
        return Player(f"{player.name}:{words}", agent, inputs=player.inputs)
