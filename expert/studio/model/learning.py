"""A learner that suits the game, which learns from practice and from games on the board."""

import re
from contextlib import suppress
from pathlib import Path
from threading import Lock
from time import sleep
from typing import Any

from expert.games.game import Game
from expert.play.advisors import load_learner
from expert.play.agent import Agent
from expert.play.stage import Episode, Learner
from expert.studio.model.players import Player
from expert.support.errors import FileError, UsageError
from expert.support.long_work import Progress
from expert.support.writing import Output
from expert.tools.train import MODEL, Trainer, TrainOptions, run, save_model

LEARNER = "the learner"
PRACTICE_GAMES = 200
_MANY_MOVES = 20  # With more first moves than this, a test game takes a good part of a second.


class Training:
    """It continues from the model file in the folder, if there is one."""

    def __init__(self, game: Game[Any], folder: Path) -> None:
        self.game = game
        self.name = _suitable_learner(game)
        self.path = folder / re.sub(r"[^\w.]+", "-", f"{self.name}-{game.name}.npz")
        self.test_games = 10 if len(game.moves(game.start())) > _MANY_MOVES else 100
        self._options = TrainOptions(games=PRACTICE_GAMES, test_games=self.test_games, points=4)
        self.problem = ""
        self._lock = Lock()
        self._saved_games = 0
        self._continues_file = False
        self._out: Output | None = None
        try:
            self._begin(self.path if self.path.exists() else None)
            with suppress(FileError):  # A read-only model still plays, and Save reports it.
                self._out = Output(self.path, MODEL, is_edit=True)
        except FileError as error:
            self.problem = f"It starts blank, because the saved model cannot be used.\n{error}"
            self._begin(None)

    @property
    def unsaved_games(self) -> int:
        return self.learner.games - self._saved_games

    def start_again(self) -> None:
        with self._lock:
            self._begin(None)

    def practise(self, progress: Progress) -> None:
        def between_games(done: int, total: int | None) -> None:
            progress(done, total)
            sleep(0.001)  # A lock is not fair, and the board may be waiting for its values.

        run(self.game, self.learner, self._options, between_games, lock=self._lock)

    def learn(self, episode: Episode) -> None:
        with self._lock:
            if not self.learner.curve:
                self._trainer.measure()
            self.learner.learn(episode)
            self._trainer.measure()

    def save(self) -> Path | None:
        """Write the model. If that replaces another model, return the path of its backup."""
        with self._lock:
            self._out = self._out or Output(self.path, MODEL)
            backup = None if self._continues_file else self._out.back_up()
            try:
                save_model(self.learner, self._out)
            finally:
                self.path = self._out.path  # It is another if the file was changed meanwhile.
            self._saved_games = self.learner.games
            self._continues_file = True
            self.problem = ""
            return backup

    def _begin(self, model: Path | None) -> None:
        learner = load_learner(self.game, self.name, model)
        assert isinstance(learner, Learner)
        self.learner = learner
        agent = Agent(self.game, self.name, [(self.name, learner)])
        self.player = Player(LEARNER, agent, self._lock)
        self._trainer = Trainer(self.game, learner, self._options)
        self._saved_games = learner.games
        self._continues_file = model is not None


def _suitable_learner(game: Game[Any]) -> str:
    if game.fits_value_table():
        with suppress(UsageError):  # Menace refuses a game that has too many positions.
            load_learner(game, "menace", None)
            return "menace"
    return "qlearning"
