"""One game at the terminal, between any mix of people and agents."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from expert.cli.boards import say_board
from expert.cli.explanations import say_explanation, say_output_and_warnings
from expert.cli.output import report, say, warn
from expert.play.agent import Agent
from expert.play.record import Record
from expert.support.errors import ExpertError, MoveError
from expert.support.watch import FileWatch

_HELP = "Type a move, or: why (the agent's last move), why not MOVE, hint, undo, quit."


class Seat:
    """An agent that follows its files, and falls back on the last rules that worked."""

    def __init__(self, load: Callable[[], Agent]) -> None:
        self._load = load
        with FileWatch() as self._watch:
            self.agent = load()

    def decide(self, state: Any) -> Record:
        if self._watch.changed():
            try:
                with FileWatch() as self._watch:
                    edited = self._load()
                record = edited.record(state)
            except ExpertError as error:
                report(error)
                warn("keeping the last rules that worked")
            else:
                self.agent.close()
                self.agent = edited
                say(("The rules were reloaded.", "dim"))
                return record
        return self.agent.record(state)


class Table:
    """`seats` holds whoever moves first, then the other. None is a person."""

    def __init__(
        self, adviser: Seat, seats: Sequence[Seat | None], state: Any, entries: Iterator[str]
    ) -> None:
        self.adviser = adviser
        self._entries = entries
        self.game = adviser.agent.game
        self.seats = seats if self.game.to_move(state) == 0 else seats[::-1]
        self.state = state
        self.history: list[tuple[Any, str]] = []
        self._records: list[Record | None] = []  # A person's move has none.
        self.game.open_moves(state)

    def play(self) -> bool:
        """Whether the game was played to its end."""
        if None in self.seats:
            say((_HELP, "dim"))
        try:
            while self.game.moves(self.state):
                if seat := self._seat(self.state):
                    self._agent_moves(seat)
                elif not self._person_moves():
                    return False
        except (KeyboardInterrupt, EOFError):
            say()
            return False
        say()
        say_board(self.game, self.state)
        say((f"Game over: {self.game.result(self.state)}.", "bold"))
        return True

    def _seat(self, state: Any) -> Seat | None:
        return self.seats[self.game.to_move(state)]

    def _make(self, move: str, record: Record | None = None) -> None:
        self.history.append((self.state, move))
        self._records.append(record)
        self.state = self.game.play(self.state, move)

    def _agent_moves(self, seat: Seat) -> None:
        if None not in self.seats:
            say()
            say_board(self.game, self.state)
        record = seat.decide(self.state)
        decision = record.decision
        say_output_and_warnings(decision)
        side = self.game.players[self.game.to_move(self.state)]
        say(f"{side} ({seat.agent.name}) plays ", (decision.move, "bold"))
        self._make(decision.move, record)

    def _person_moves(self) -> bool:
        """False if they quit."""
        state = self.state
        say()
        say_board(self.game, state)
        while self.state is state:
            side, example = self.game.players[self.game.to_move(state)], self.game.moves(state)[0]
            say((f"{side} to move", "bold"), f" (such as {example})> ", end="")
            line = next(self._entries, None)
            if line is None:
                raise EOFError
            if line.lower() in ("quit", "q", "exit"):
                return False
            try:
                self._obey(line)
            except MoveError as error:
                say((str(error), "yellow"))
        return True

    def _obey(self, entry: str) -> None:
        word = entry.lower()
        if word == "hint":
            say("Hint: ", self.adviser.decide(self.state).summary)
        elif word == "undo":
            self._undo()
        elif word == "why" or word.startswith("why not "):
            self._why(entry[len("why not ") :] or None)
        elif word in ("", "help", "?"):
            say(_HELP)
        else:
            self._make(self.game.read_move(self.state, entry))

    def _undo(self) -> None:
        own = [index for index, (state, _) in enumerate(self.history) if not self._seat(state)]
        if not own:
            raise MoveError("there is no move of yours to undo")
        self.state = self.history[own[-1]][0]
        del self.history[own[-1] :], self._records[own[-1] :]

    def _why(self, why_not: str | None) -> None:
        """Explain the agent's whole last turn, which in Quarto is two moves."""
        turn: list[Record] = []
        for record in reversed(self._records):
            if record:
                turn.insert(0, record)
            elif turn:
                break
        if not turn:
            raise MoveError("no agent has moved yet; hint says what it would play now")
        if why_not:
            turn = [each for each in turn if why_not in self.game.moves(each.state)] or turn[-1:]
        for record in turn:
            say_explanation(self.game, record.state, record.explain(why_not))
