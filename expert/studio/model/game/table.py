"""One game in one tab: the board, the opponent, and the decision that is being explained."""

from collections.abc import Callable
from copy import copy
from secrets import randbits
from typing import Any

from expert.games.python_games import require_playable
from expert.play.stage import Episode
from expert.studio.background import BackgroundJob, LatestTask, in_thread
from expert.studio.model.checker import Checker
from expert.studio.model.game import tools
from expert.studio.model.game.foresight import Foresight
from expert.studio.model.game.history import History, Ply
from expert.studio.model.game.opponents import NamedOpponent
from expert.studio.model.game.overrides import Overrides
from expert.studio.model.game.suggesting import Suggested
from expert.studio.model.learning import LEARNER, Training
from expert.studio.model.players import Player, without_position
from expert.studio.model.project import LoadedGame, Project
from expert.studio.model.versions import Analysis
from expert.support.errors import ExpertError, UsageError
from expert.support.python_files import reporting_user_code_errors
from expert.tools.mistakes import Mistake

THESE_RULES = "these rules"
NOBODY = "nobody"
USER = "you"


class SecretError(ExpertError):
    """Its message names nothing that is hidden from the user's seat. `in_full` may."""

    def __init__(self, message: str, in_full: str) -> None:
        super().__init__(message)
        self.in_full = in_full


class Table:
    def __init__(self, project: Project, loaded: LoadedGame, on_change: Callable[[], None]) -> None:
        self.project = project
        self.loaded = copy(loaded)  # Each tab follows the game's files for itself.
        self.spec = loaded.spec
        self.game = loaded.current
        self.game_error = ""  # Why the game's file, as it is now, does not load.
        self.history = self._begin(0)
        self.checker = Checker[Player](self.analyse)
        self.opponent = THESE_RULES
        self.user_side = self.game.to_move(self.history.state)
        # The user either plays a seat or inspects, and then a click asks why not.
        self.playing = self.game.has_hidden_information
        self.mistake: Mistake | None = None  # What a review says of the decision on show.
        self.wants_advice = False
        self.why_not: str | None = None
        self.for_opponent = Overrides(project)
        self.for_advice = Overrides(project)
        self._picked_ply: Ply | None = None
        self._foresight: Foresight | None = None
        self.activity = "loading"  # What the opponent is doing while it is busy.
        self._error: ExpertError | None = None
        self.training: Training | None = None
        self.verify = BackgroundJob[tools.Verified](on_change)
        self.review = BackgroundJob[tools.Reviewed](on_change)
        self.suggest = BackgroundJob[Suggested](on_change)
        self.match = BackgroundJob[tools.Matched](on_change)
        self.practice = BackgroundJob[None](self._practised)
        self._on_change = on_change
        self._advice: tuple[object, Analysis] | None = None
        self._other: NamedOpponent | None = None
        self._replying = LatestTask(self.analyse)
        self._analysing = LatestTask(on_change)
        self._preparing = LatestTask(self.analyse)
        self._learning = LatestTask(self.analyse)

    # What is shown

    @property
    def error(self) -> str:
        if isinstance(self._error, SecretError) and not self.keeps_secrets:
            return self._error.in_full
        return str(self._error or "")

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
        is_secret = self.keeps_secrets and self._is_their_turn
        return is_wanted and not (self.history.is_over or self.is_waiting or is_secret)

    @property
    def keeps_secrets(self) -> bool:
        """Whether the page must show nothing that the user's seat cannot see."""
        return self.playing and self.game.has_hidden_information

    @property
    def must_ask(self) -> bool:
        """Whether another seat's view would spoil a game that can still be played on."""
        return self.keeps_secrets and not self.history.is_finished

    def hides_reasons_for(self, ply: Ply) -> bool:
        return self.keeps_secrets and self.history.seat_of(ply) != self.user_side

    @property
    def viewer(self) -> int | None:
        """The seat whose view the board shows. None is the one to move, or all at the end."""
        return self.user_side if self.playing and not self.history.is_finished else None

    @property
    def may_move(self) -> bool:
        """Whether a click plays a move now. Without an opponent, the user plays every seat."""
        return not self.is_waiting and (self.opponent == NOBODY or not self._is_their_turn)

    @property
    def trial_state(self) -> Any:
        """A position in which to try edited rules, if there is one whose faults may be shown."""
        return None if self.keeps_secrets and self._is_their_turn else self.history.state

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
        return ply.analysis if (ply := self.shown_ply) else None

    @property
    def turn(self) -> list[Ply]:
        """The moves of the turn that is being explained. Advice has none."""
        plies = [] if self.shows_advice else self.history.explained_turn
        return [ply for ply in plies if not self.hides_reasons_for(ply)]

    @property
    def shown_ply(self) -> Ply | None:
        """Of a turn, it is the move that the user picked, or else the placement, or the last."""
        if not (turn := self.turn):
            return None
        usual = turn[0] if self.gives_pieces else turn[-1]
        return next((ply for ply in turn if ply is self._picked_ply), usual)

    @property
    def gives_pieces(self) -> bool:
        """Whether a turn is to place a piece, and then to give one."""
        view = self.game.board_view(self.history.start)
        return view is not None and view.spare is not None

    @property
    def foresight(self) -> Foresight | None:
        found = self._foresight
        return found if found and found.analysis is self.shown else None

    @property
    def opposing(self) -> Player | None:
        """The opponent as far as it is loaded, without the overrides."""
        if self._other:
            return self._other.player
        return None if self.opponent == LEARNER else self.checker.player

    def analyse(self) -> None:
        """Show what is known now, and then work out what is missing."""
        self._analysing.start(self._analyse())
        self._on_change()

    async def _analyse(self) -> None:
        history = self.history
        adviser = self.adviser
        try:
            if self.shows_advice and adviser and not self.shown:
                question = self._question()
                adviser = await self.for_advice.apply(adviser)
                self._advice = question, await self._decision_of(adviser, history)
                self._on_change()
            shown = self.shown
            why_not = self.why_not
            if shown and (ahead := self.foresight) and ahead.first not in shown.line_ends:
                shown.line_ends[ahead.first] = await in_thread(shown.end_of_line, ahead.first)
                self._on_change()
            if shown and why_not not in shown.explanations:
                shown.explanations[why_not] = await in_thread(shown.explain, why_not)
        except ExpertError as error:
            self._error = error

    def _question(self) -> object:
        """Advice is used again for as long as this stays the same."""
        games = self.training.learner.games if self.training and self.opponent == LEARNER else 0
        moves = [move for _, move in self.history.moves]
        return self.adviser, self.for_advice.typed, self.history, moves, games

    def _practised(self) -> None:
        if self._analysing.running and self.practice.running:
            self._on_change()
        else:
            self.analyse()

    # What the user does

    def ask(self, move: str | None) -> None:
        """A move that belongs to another part of the turn is asked of that part."""
        if self.shown and move not in self.game.moves(self.shown.record.state):
            others = (ply for ply in self.turn if move in self.game.moves(ply.before))
            self._picked_ply = next(others, self._picked_ply)
        self.why_not = move
        self._foresight = None
        self.analyse()

    def explain(self, ply: Ply) -> None:
        self._picked_ply = ply
        self.ask(None)

    def foresee(self, first: str | None, steps: int = 0) -> None:
        """Show so many moves of the line that is expected after `first`. With none, the game."""
        shown = self.shown
        self._foresight = None
        if shown and first in shown.record.lines and steps > 0:
            steps = min(steps, len(shown.record.lines[first].moves))
            self._foresight = Foresight(shown, first, steps)
        self.analyse()

    def step(self, by: int) -> None:
        if ahead := self.foresight:
            self.foresee(ahead.first, ahead.steps + by)
        else:
            self.go_to(self.history.cursor + by)

    def override(self, overrides: Overrides, name: str, text: str) -> None:
        """An opponent that is thinking, or that failed, tries again with the new value."""
        if text.strip() == overrides.typed.get(name, ""):
            return
        overrides.set(name, text)
        if overrides is self.for_opponent:
            self._moved(reply=self._is_live)
            if not self.is_busy and self.opponent != NOBODY:
                self.activity = "loading"
                self._preparing.start(self._prepare_opponent())
        else:
            self._error = None
            self.wants_advice |= bool(overrides.typed)
            self.ask(None)

    def set_mode(self, playing: bool, wants_advice: bool) -> None:
        begins = playing and not self.playing
        self.playing = playing
        self.wants_advice = wants_advice
        if begins and not self.is_waiting:
            self._moved(reply=self._is_live)
        else:
            self.ask(None)

    def play(self, move: str) -> None:
        """Show the user's move at once. The opponent's answer follows."""
        history = self.history
        if not (self.may_move and move in self.game.moves(history.state)):
            return
        try:
            with reporting_user_code_errors():
                history.add(move, USER)
        except ExpertError as error:
            self._error = error
            self._on_change()
        else:
            self._moved(reply=True)

    def let_it_move(self) -> None:
        """On the user's own turn it takes over that seat, unless that would show another hand."""
        if self.history.is_over:
            return
        if not (self._is_their_turn or self.keeps_secrets):
            self.user_side = (self.user_side + 1) % len(self.game.players)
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
        self._moved(reply=self._is_live)

    def follow(self, line: list[Ply]) -> None:
        self.history.follow(line)
        self._moved(reply=self._is_live)

    def use_reloaded_game(self) -> None:
        """The moves on the board stay, as far as they are still legal."""
        self.close("the game's file has changed")
        old = self.history
        self.game = self.loaded.current
        self.game_error = ""
        self.history = History(self.game, self.game.start(), old.seed)
        self.training = None
        is_from_start = old.game.format(old.start) == old.game.format(
            History(old.game, old.game.start(), old.seed).start
        )
        if is_from_start:
            for ply in old.plies:
                if ply.move not in self.game.moves(self.history.state):
                    break
                self.history.add(ply.move, ply.by)
        self.user_side %= len(self.game.players)
        if self.game.has_hidden_information and not old.game.has_hidden_information:
            self.playing = True
            self.opponent = THESE_RULES if self.opponent in (NOBODY, LEARNER) else self.opponent
        self.checker.forget()
        self.choose_opponent(self.opponent)

    def new_game(self, side: int | None = None) -> None:
        """A user who agreed to see the cards of one game has not agreed for the next."""
        self.playing |= self.game.has_hidden_information
        self.user_side = self.user_side if side is None else side
        self.history = self._begin(self.history.seed + 1)
        self.checker.try_again(self.trial_state)
        self._moved(reply=self.playing)

    def _begin(self, seed: int) -> History:
        """Cards and dice are drawn afresh, or another tab could show what is to come."""
        game = self.game
        seed = randbits(31) if game.has_hidden_information or game.has_chance else seed
        return History(game, game.start(), seed)

    def set_position(self, position: str, why_not: str | None = None, seed: int = 0) -> None:
        """Show the advice for a position, and why it is not some other move."""
        try:
            with reporting_user_code_errors():
                state = self.game.read(position)
                require_playable(self.game, state, position)
                history = History(self.game, state, seed)
        except ExpertError as error:
            self._error = error
            return self._on_change()
        self.history = history
        if not self.keeps_secrets:  # Else the seat to move would show the user's cards.
            self.user_side = self.game.to_move(self.history.state)
        self.checker.try_again(self.trial_state)
        if why_not:
            self.playing = False
            self.opponent = THESE_RULES if self.opponent == LEARNER else self.opponent
        self._moved(reply=self.keeps_secrets)
        return self.ask(why_not)

    async def replay(self, player: Player, played: tools.PlayedGame) -> None:
        """Put a whole game on the board, to be inspected."""
        if player.agent.game is not self.game:
            raise UsageError("The game has changed since this was played.")
        self.history = await in_thread(tools.replay, player, played)
        others = (seat for seat in range(len(self.game.players)) if seat not in played.seats)
        self.user_side = next(others, 0)
        self.playing = False
        self._moved()

    def show_mistake(self, point: Mistake) -> None:
        self.set_position(point.position or "start", point.best[0], point.seed)
        self.mistake = point
        self._on_change()

    async def load_training(self) -> Training:
        if not self.training:
            self.training = await in_thread(self.project.training, self.game)
            self.analyse()
        return self.training

    def close(self, reason: str) -> None:
        """Stop the jobs and the workers. The table can still be used."""
        for job in (self.verify, self.review, self.suggest, self.match, self.practice):
            job.cancel(reason)
        for player in (self.checker.player, self._other, self.for_opponent, self.for_advice):
            if player:
                player.close()

    # The opponent

    @property
    def _is_live(self) -> bool:
        return self.playing and self.history.cursor == len(self.history.plies)

    def _moved(self, reply: bool = False, even_alone: bool = False) -> None:
        self._replying.cancel()
        self.why_not = None
        self._picked_ply = None
        self._foresight = None
        self._error = None
        self.mistake = None
        if self.opponent == NOBODY and not (even_alone or self.history.is_over):
            self.user_side = self.game.to_move(self.history.state)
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
            advice = "\nThe opponent has not moved. “Let it move” tries again."
            in_full = error.in_full if isinstance(error, SecretError) else str(error)
            self._error = SecretError(f"{error}{advice}", in_full + advice)

    async def _prepare_opponent(self) -> None:
        try:
            await self._load_opponent()
        except ExpertError as error:
            self._error = error

    async def _load_opponent(self) -> Player:
        return await self.for_opponent.apply(await self._load_original_opponent())

    async def _load_original_opponent(self) -> Player:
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
            cause = str(without_position(error))
            if self._is_their_turn:
                cause = "The error may name what you cannot see. Inspect to read it."
            failed = f"{player.name}{version} failed:\n"
            raise SecretError(failed + cause, f"{failed}{error}") from error

    def _doing(self, activity: str) -> None:
        self.activity = activity
        self._on_change()

    def _learn_if_over(self) -> None:
        """A game counts once, even if its ending is played again."""
        history = self.history
        training = self.training
        if training and self.opponent == LEARNER and history.is_over and not history.learned_from:
            history.learned_from = True
            episode = Episode.of(self.game, history.moves, history.state)
            self._learning.start(in_thread(training.learn, episode))
