"""What the studio is showing. Its slow methods run off the event loop."""

from collections.abc import Sequence
from pathlib import Path
from threading import RLock
from typing import Any

from expert.games.game import Game
from expert.games.loading import load_game, shipped_games
from expert.lab.cases.starter import starter_for
from expert.lab.train.reinforcement import Trainer
from expert.language.options import LoadOptions
from expert.play.advisors import load_learner
from expert.play.agent import Agent
from expert.play.decision import Explanation
from expert.play.learner import Episode, Learner
from expert.play.loading import plan_agent, rule_bases
from expert.process.pool import start_spare
from expert.studio.workspace import Document, Workspace
from expert.support.diagnostics import Diagnostic
from expert.support.errors import CheckError, ExpertError
from expert.support.files import shown
from expert.support.seeds import derive_seed

THESE_RULES, NOBODY, PUPIL = "these rules", "nobody", "menace, learning"


class Session:
    game: Game[Any]
    document: Document

    def __init__(
        self, workspace: Workspace, options: LoadOptions, game: str, file: Path | None
    ) -> None:
        self.workspace = workspace
        self.options = options
        self.games = list(
            dict.fromkeys([*shipped_games(), *map(shown, workspace.game_files()), game])
        )
        self.agent: Agent | None = None  # the last rules that worked
        self.explanation: Explanation | None = None
        self.faults: Sequence[Diagnostic] = ()
        self.problem = ""
        self._lock = RLock()
        self._edits = self._games_begun = 0
        self.choose_game(game, file)

    @property
    def state(self) -> Any:
        return self.states[self.cursor]

    def files(self) -> dict[Path, str]:
        own = {
            p: p.relative_to(self.workspace.folder).as_posix() for p in self.workspace.rule_files()
        }
        shipped = {path: f"{name} (shipped)" for name, path in rule_bases(self.game).items()}
        return {self.document.path: self.document.path.name} | shipped | own

    def source_of(self, name: str) -> list[tuple[int, str]]:
        """The numbered lines of one of the rules in use."""
        rules = self.agent.rule_stages[0].program.rules if self.agent else []
        return [
            numbered
            for node in (rule.node for rule in rules if rule.name == name)
            for numbered in enumerate(
                node.source.text[node.start : node.end].split("\n"), node.line
            )
        ]

    def choose_game(self, words: str, file: Path | None = None) -> None:
        with self._lock:
            self.game, self.game_words = load_game(words), words
            self.opponent = THESE_RULES
            self._opponent_agent: Agent | None = None
            self.trainer: Trainer | None = None
            self.agent = None
            self.set_position("start")
            usual = rule_bases(self.game).get(self.game.default_agent)
            self.open(file or usual or starter_for(self.game))

    def open(self, path: Path, afresh: bool = False) -> None:
        self.document = self.workspace.open(path, afresh)
        self.apply_edit()

    def planned(self, text: str | None = None) -> Agent:
        """A new agent from the editor's text, for work that has a thread of its own."""
        path = self.document.path
        unsaved = {path.resolve(): self.document.text if text is None else text}
        return plan_agent(self.game, path, self.options.with_buffers(unsaved))

    def apply_edit(self) -> None:
        """Try the editor's text. A runaway holds no lock, so a later edit can overtake it."""
        self._edits += 1
        edit, state, agent = self._edits, self.state, None
        try:
            agent = self.planned().open()
            told = agent.explain_state(state) if self.game.moves(state) else None
        except ExpertError as error:
            if agent:
                agent.close()
            if edit == self._edits:
                self._fail(error)
            return
        finally:
            if self.options.isolated:
                start_spare()  # for the next edit
        with self._lock:
            if edit != self._edits:
                agent.close()
                return
            if self.agent:
                self.agent.close()
            self.agent, self.explanation = agent, told
            self.faults, self.problem = agent.warnings, ""
            if state is not self.state:
                self.explain()

    def explain(self, why_not: str | None = None) -> None:
        with self._lock:
            self.explanation = None
            try:
                if self.agent and self.game.moves(self.state):
                    self.explanation = self.agent.explain_state(self.state, why_not)
            except ExpertError as error:
                self._fail(error)

    def _fail(self, error: ExpertError) -> None:
        kept = " The last rules that worked are still in use." if self.agent else ""
        self.problem = f"These rules do not work.{kept}"
        self.faults = (
            error.diagnostics
            if isinstance(error, CheckError)
            else [Diagnostic(error.file or "", error.line or 1, 1, "run", "error", error.message)]
        )

    # The game on the board

    def set_position(self, position: str, why_not: str | None = None) -> None:
        with self._lock:
            self.states, self.moves, self.cursor = [self.game.read(position)], list[str](), 0
            self._games_begun += 1
            self.explain(why_not)

    def replay(self, moves: Sequence[str]) -> None:
        with self._lock:
            self.set_position("start")
            for move in moves:
                self._make(move)
            self.step(-len(moves))

    def step(self, by: int) -> None:
        with self._lock:
            self.cursor = max(0, min(len(self.moves), self.cursor + by))
            self.explain()

    def choose_opponent(self, words: str) -> None:
        with self._lock:
            agent = None
            if words == PUPIL:
                agent = Agent(self.game, "menace", [("menace", self.pupil().learner)])
            elif words not in (THESE_RULES, NOBODY):
                agent = plan_agent(
                    self.game, words, self.options, folder=self.workspace.folder
                ).open()
            self.opponent, self._opponent_agent = words, agent

    def pupil(self) -> Trainer:
        if not self.trainer:
            learner = load_learner(self.game, "menace", None)
            assert isinstance(learner, Learner)
            self.trainer = Trainer(self.game, learner)
            self.trainer.measure()
        return self.trainer

    def play(self, move: str | None) -> None:
        """A person's move and the opponent's answer; with no move, the opponent's turn."""
        with self._lock:
            game, side = self.game, self.game.to_move(self.state)
            game.open_moves(self.state)
            if move:
                self._make(game.read_move(self.state, move))
            player = self._opponent_agent or self.agent
            theirs = 1 - side if move else side
            try:
                while player and game.moves(self.state) and game.to_move(self.state) == theirs:
                    if move and self.opponent == NOBODY:
                        break
                    self._make(player.pick(self.state, derive_seed(0, self._games_begun)))
                if self.opponent == PUPIL and not game.moves(self.state):
                    history = list(zip(self.states, self.moves))
                    self.pupil().learner.learn(Episode.of(game, history, self.state))
                    self.pupil().measure()
            finally:
                self.explain()

    def _make(self, move: str) -> None:
        self.states[self.cursor + 1 :] = [self.game.play(self.state, move)]
        self.moves[self.cursor :] = [move]
        self.cursor += 1
