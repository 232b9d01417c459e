"""Cases that give a game and its positions."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from expert.bridge.explain.record import Record
from expert.games.game import Game
from expert.games.game_spec import GameSpec
from expert.games.load_game import load_game
from expert.lab.cases.files import CASES_FILE_VERSION
from expert.lab.cases.suite import Expectation, Suite, Words, split
from expert.language.options import LoadOptions
from expert.play.load_agent import plan_agent
from expert.support.errors import ExpertError, MoveError
from expert.support.yamlfile import YamlFile


class _Case(Expectation, kw_only=True):
    position: str
    to_move: str | None = None


class _CasesFile(Struct, forbid_unknown_fields=True):
    game: str
    cases: list[_Case]
    agent: str = ""


class PositionSuite(Suite):
    def __init__(self, path: Path, options: LoadOptions, agent: str | None, seed: int) -> None:
        self.file = file = YamlFile(path, _CasesFile, CASES_FILE_VERSION, options.limits)
        self._cases = file.content.cases
        self._game = self._load_game(file.content.game, path.parent, options.trust)
        try:
            words, folder = agent or file.content.agent or None, Path() if agent else path.parent
            self._agent = plan_agent(self._game, words, options, seed, folder, is_typed=bool(agent))
        except ExpertError as error:
            raise error if error.file or agent else file.error(".agent", str(error)) from None
        self._states = [self._state(index, case) for index, case in enumerate(self._cases)]
        super().__init__(file, self._cases, [stage.program for stage in self._agent.rule_stages])

    def position_of(self, index: int) -> str:
        return self._cases[index].position

    def record(self, index: int) -> Record:
        return self._agent.record(self._states[index])

    def read_moves(self, index: int, words: Words) -> list[str]:
        state = self._states[index]
        legal = self._game.moves(state)
        try:
            moves = [words] if isinstance(words, str) and words in legal else split(words)
            return [self._game.read_move(state, move) for move in moves]
        except MoveError as error:
            if isinstance(words, list) and "," in legal[0]:
                error.message += "\n  in a YAML list, quote a move that has a comma"
            raise

    def might_play(self, record: Record, named: Sequence[str]) -> Sequence[str]:
        return record.decision.best[: 1 if self._agent.ties == "first" else None]

    def board_of(self, index: int) -> tuple[Game[Any], Any]:
        return self._game, self._states[index]

    def close(self) -> None:
        self._agent.close()

    def _load_game(self, words: str, folder: Path, trust: bool) -> Game[Any]:
        spec = GameSpec.parse(words, folder)
        if spec.python and not trust:
            message = (
                f"{spec.path or words} is Python, which can do anything; pass --trust to run it"
            )
            raise self.file.error(".game", message)
        try:
            return load_game(spec.written())
        except ExpertError as error:
            raise error if error.file else self.file.error(".game", str(error)) from None

    def _state(self, index: int, case: _Case) -> Any:
        try:
            state = self._game.read(case.position, case.to_move)
            self._game.open_moves(state)
        except ExpertError as error:
            raise self.file.error(f".cases[{index}].position", str(error)) from None
        return state
