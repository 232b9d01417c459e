"""One game in one tab: the board, the opponent, and the decision that is being explained."""

from collections.abc import Callable

from expert.lab.verify.reports import Defeat
from expert.play.learner import Episode
from expert.studio.background import Latest, in_thread
from expert.studio.jobs import Job
from expert.studio.model.checker import Checker
from expert.studio.model.game import tools
from expert.studio.model.game.history import History, Ply
from expert.studio.model.game.opponents import NamedOpponent
from expert.studio.model.learning import Training
from expert.studio.model.players import Player
from expert.studio.model.project import LoadedGame, Project
from expert.studio.model.versions import Analysis
from expert.support.errors import ExpertError, UsageError

THESE_RULES, NOBODY, LEARNER = "these rules", "nobody", "the learner"
USER = "you"


class Table:
    def __init__(self, project: Project, loaded: LoadedGame, on_change: Callable[[], None]) -> None:
        self.project = project
        self.spec, self.game = loaded
        self.history = History(self.game, self.game.start())
        self.checker = Checker[Player](self.analyse)
        self.opponent = THESE_RULES
        self.user_side = self.game.to_move(self.history.state)
        self.playing = False  # A click plays a move. Otherwise it asks why not.
        self.wants_advice = False
        self.why_not: str | None = None
        self.activity = "loading"  # What the opponent is doing while it is busy.
        self.error = ""
        self.training: Training | None = None
        self.verify = Job[tools.Verified](on_change)
        self.review = Job[tools.Reviewed](on_change)
        self.suggest = Job[tools.Suggested](on_change)
        self.match = Job[tools.Matched](on_change)
        self.practice = Job[None](self._practised)
        self._on_change = on_change
        self._advice: tuple[object, Analysis] | None = None
        self._other: NamedOpponent | None = None
        self._replying = Latest(self.analyse)
        self._analysing = Latest(on_change)
        self._preparing = Latest(self.analyse)
        self._learning = Latest(self.analyse)

    # What is shown

    @property
    def is_waiting(self) -> bool:
        return self._replying.running

    @property
    def is_busy(self) -> bool:
        return self._replying.running or self._preparing.running

    @property
    def needs_advice(self) -> bool:
        """A click that asks why not must have some decision to ask about."""
        return not self.playing and not self.history.explained

    @property
    def shows_advice(self) -> bool:
        is_wanted = self.wants_advice or self.needs_advice
        return is_wanted and not self.history.is_over and not self.is_waiting

    @property
    def viewer(self) -> int:
        """The seat whose view the board shows: the user's in a game, or else the one to move."""
        return self.user_side if self.playing else self.game.to_move(self.history.state)

    def conceals(self, ply: Ply) -> bool:
        """Whether the user is playing, and may not know this move."""
        game = self.game
        is_secret = game.has_hidden_information and not game.moves_are_public
        return is_secret and self.playing and ply.by != USER and not self.history.is_over

    @property
    def adviser(self) -> Player | None:
        if self.opponent == LEARNER:
            return self.training.player if self.training else None
        return self.checker.player

    @property
    def shown(self) -> Analysis | None:
        """The decision that the board's numbers, Why and Facts are about."""
        if self.shows_advice:
            is_fresh = self._advice and self._advice[0] == self._question()
            return self._advice[1] if self._advice and is_fresh else None
        return self.history.explained.analysis if self.history.explained else None

    def analyse(self) -> None:
        """Show what is known now, and then work out what is missing."""
        self._analysing.start(self._analyse())
        self._on_change()

    async def _analyse(self) -> None:
        history, adviser = self.history, self.adviser
        try:
            if self.shows_advice and adviser and not self.shown:
                question = self._question()
                self._advice = question, await self._decision_of(adviser, history)
                self._on_change()
            shown, why_not = self.shown, self.why_not
            if shown and why_not not in shown.explanations:
                shown.explanations[why_not] = await in_thread(shown.explain, why_not)
        except ExpertError as error:
            self.error = str(error)

    def _question(self) -> object:
        """Advice is used again for as long as this stays the same."""
        games = self.training.learner.games if self.training and self.opponent == LEARNER else 0
        return self.adviser, self.history, [move for _, move in self.history.moves], games

    def _practised(self) -> None:
        if self._analysing.running and self.practice.running:
            self._on_change()
        else:
            self.analyse()

    # What the user does

    def ask(self, move: str | None) -> None:
        self.why_not = move
        self.analyse()

    def set_mode(self, playing: bool, wants_advice: bool) -> None:
        self.playing, self.wants_advice = playing, wants_advice
        self.ask(None)

    def play(self, move: str) -> None:
        """Show the user's move at once. The opponent's answer follows."""
        history = self.history
        if not self.is_waiting and move in self.game.moves(history.state):
            self.user_side = self.game.to_move(history.state)
            history.add(move, USER)
            self._moved(reply=True)

    def let_it_move(self) -> None:
        if not self.history.is_over:
            self.user_side = (self.game.to_move(self.history.state) + 1) % len(self.game.players)
            self._moved(reply=True, even_alone=True)

    def choose_side(self, side: int) -> None:
        self.user_side = side
        self._moved(reply=self._is_live)

    def choose_opponent(self, name: str) -> None:
        if self._other:
            self._other.retire()
        is_named = name not in (THESE_RULES, NOBODY, LEARNER)
        self.opponent = name
        self._other = NamedOpponent(self.project, self.game, name) if is_named else None
        self._preparing.cancel()
        self._moved(reply=self._is_live)
        if not self.is_waiting and (is_named or name == LEARNER):
            self.activity = "loading"
            self._preparing.start(self._prepare_opponent())

    def go_to(self, cursor: int) -> None:
        self.history.go_to(cursor)
        self._moved()

    def new_game(self) -> None:
        self.history = History(self.game, self.game.start(), self.history.seed + 1)
        self.checker.try_again(self.history.state)
        self._moved(reply=self.playing)

    def set_position(self, position: str, why_not: str | None = None, seed: int = 0) -> None:
        """Show the advice for a position, and why it is not some other move."""
        try:
            state = self.game.read(position)
        except ExpertError as error:
            self.error = str(error)
            return self._on_change()
        self.history = History(self.game, state, seed)
        self.user_side = self.game.to_move(self.history.state)
        self.checker.try_again(self.history.state)
        if why_not:
            self.playing = False
            self.opponent = THESE_RULES if self.opponent == LEARNER else self.opponent
        self._moved()
        return self.ask(why_not)

    async def replay(self, player: Player, defeat: Defeat) -> None:
        history = await in_thread(tools.replay, player, defeat)
        self.history, self.user_side = history, 1 - self.game.players.index(defeat.seat)
        self._moved()

    async def load_training(self) -> Training:
        if not self.training:
            self.training = await in_thread(self.project.training, self.game)
            self.analyse()
        return self.training

    def close(self) -> None:
        """Stop the jobs and the workers. The table can still be used."""
        for job in (self.verify, self.review, self.suggest, self.match, self.practice):
            job.cancel()
        for player in (self.checker.player, self._other):
            if player:
                player.close()

    # The opponent

    @property
    def _is_live(self) -> bool:
        return self.playing and self.history.cursor == len(self.history.plies)

    def _moved(self, reply: bool = False, even_alone: bool = False) -> None:
        self._replying.cancel()
        self.why_not, self.error = None, ""
        if even_alone or (reply and self._is_their_turn and self.opponent != NOBODY):
            if not self._preparing.running:
                self.activity = "thinking"
            self._replying.start(self._reply())
        elif reply:
            self._learn_if_over()
        self.analyse()

    @property
    def _is_their_turn(self) -> bool:
        return not self.history.is_over and self.game.to_move(self.history.state) != self.user_side

    async def _reply(self) -> None:
        await self._preparing.wait()
        try:
            player = await self._load_opponent()
            while True:
                self._doing("thinking")
                analysis = await self._decision_of(player, self.history)
                self.history.add(analysis.record.decision.move, player.name, analysis)
                if not self._is_their_turn:  # A player may move twice, and there may be several.
                    break
            self._learn_if_over()
        except ExpertError as error:
            self.error = f"{error}\nThe opponent has not moved. “Let it move” tries again."

    async def _prepare_opponent(self) -> None:
        try:
            await self._load_opponent()
        except ExpertError as error:
            self.error = str(error)

    async def _load_opponent(self) -> Player:
        if self._other:
            return await self._other.load(self._doing)
        if self.opponent == LEARNER:
            return (await self.load_training()).player
        await self.checker.task.wait()
        if not self.checker.player:
            raise UsageError("The rules in the editor do not work yet.")
        return self.checker.player

    async def _decision_of(self, player: Player, history: History) -> Analysis:
        try:
            return await in_thread(player.decide, history.state, history.seed, history.moves)
        except ExpertError as error:
            version = ", as it is saved," if player.sources else ""
            if not player.matches(self.project.options):
                version = ", with edits that are not saved,"
            raise ExpertError(f"{player.name}{version} failed:\n{error}") from error

    def _doing(self, activity: str) -> None:
        self.activity = activity
        self._on_change()

    def _learn_if_over(self) -> None:
        """A game counts once, even if its ending is played again."""
        history, training = self.history, self.training
        if training and self.opponent == LEARNER and history.is_over and not history.learned_from:
            history.learned_from = True
            episode = Episode.of(self.game, history.moves, history.state)
            self._learning.start(in_thread(training.learn, episode))
