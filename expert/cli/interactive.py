"""One game at the terminal, between any mix of people and agents."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from expert.cli.printing.boards import print_board
from expert.cli.printing.explanations import print_explanation, print_output_and_warnings
from expert.cli.printing.output import print_line, report, warn
from expert.explain.record import Record
from expert.games.chance import deal, dice
from expert.games.game import History, describe_move
from expert.play.agent import Agent
from expert.support.errors import ExpertError, MoveError
from expert.support.file_changes import Reloadable

_HELP = "Type a move, or: why (the agent's last move), why not MOVE, hint, undo, quit."


class Seat:
    """An agent that follows its files, and falls back on the last rules that worked."""

    def __init__(self, load: Callable[[], Agent]) -> None:
        self._agent = Reloadable(load)

    @property
    def agent(self) -> Agent:
        return self._agent.current

    def decide(self, state: Any, history: History) -> Record:
        records: list[Record] = []
        if self._agent.is_stale():
            try:
                self._agent.reload(
                    lambda new: records.append(new.record(state, None, history))
                ).close()
                print_line(("The rules were reloaded.", "dim"))
            except ExpertError as error:
                report(error)
                warn("keeping the last rules that worked")
        return records[0] if records else self.agent.record(state, None, history)


class TerminalGame:
    """`seats` holds whoever moves first, then the next seats. None is a person."""

    def __init__(
        self, adviser: Seat, seats: Sequence[Seat | None], state: Any, entries: Iterator[str]
    ) -> None:
        self.adviser = adviser
        self._entries = entries
        self.game = adviser.agent.game
        self.state = state
        self.history: list[tuple[Any, str]] = []
        self._records: list[Record | None] = []  # A person's move has none, nor has chance's.
        self._seed = adviser.agent.seed
        self._deal()
        self.game.open_moves(self.state)
        first = self.game.to_move(self.state)
        self.seats = [seats[(seat - first) % len(seats)] for seat in range(len(seats))]

    def play(self) -> bool:
        """Whether the game was played to its end."""
        if None in self.seats:
            print_line((_HELP, "dim"))
        try:
            while self.game.moves(self.state):
                if seat := self._seat(self.state):
                    self._agent_moves(seat)
                elif not self._person_moves():
                    return False
        except (KeyboardInterrupt, EOFError):
            print_line()
            return False
        print_line()
        print_board(self.game, self.state, last=self._last())
        print_line((f"Game over: {self.game.result(self.state)}.", "bold"))
        return True

    def _last(self) -> tuple[Any, str] | None:
        return self.history[-1] if self.history else None

    def _seat(self, state: Any) -> Seat | None:
        return self.seats[self.game.to_move(state)]

    def _deal(self) -> None:
        made = len(self.history)
        self.state = deal(self.game, self.state, dice(self._seed, made), self.history)
        for state, move in self.history[made:]:
            self._records.append(None)
            if phrase := self.game.narrate(state, move):
                print_line((phrase, "dim"))
            elif not self.game.has_hidden_information:
                print_line((f"chance plays {describe_move(self.game, state, move)}", "dim"))

    def _make(self, move: str, record: Record | None = None) -> None:
        self.history.append((self.state, move))
        self._records.append(record)
        self.state = self.game.play(self.state, move)
        self._deal()

    def _agent_moves(self, seat: Seat) -> None:
        if None not in self.seats:
            print_line()
            print_board(self.game, self.state, last=self._last())
        record = seat.decide(self.state, self.history)
        decision = record.decision
        print_output_and_warnings(decision)
        game = self.game
        who = f"{game.players[game.to_move(self.state)]} ({seat.agent.name})"
        if None in self.seats and game.has_hidden_information and not game.moves_are_public:
            print_line(f"{who} has moved")
        else:
            print_line(f"{who} plays ", (describe_move(game, self.state, decision.move), "bold"))
        self._make(decision.move, record)

    def _person_moves(self) -> bool:
        """False if they quit."""
        state = self.state
        made = len(self.history)
        print_line()
        print_board(self.game, state, last=self._last())
        while len(self.history) == made:
            side = self.game.players[self.game.to_move(state)]
            example = self.game.displayed_move_name(state, self.game.moves(state)[0])
            print_line((f"{side} to move", "bold"), f" (such as {example})> ", end="")
            line = next(self._entries, None)
            if line is None:
                raise EOFError
            if line.lower() in ("quit", "q", "exit"):
                return False
            try:
                self._obey(line)
            except MoveError as error:
                print_line((str(error), "yellow"))
        return True

    def _obey(self, entry: str) -> None:
        word = entry.lower()
        if word == "hint":
            print_line("Hint: ", self.adviser.decide(self.state, self.history).brief())
        elif word == "undo":
            self._undo()
        elif word == "why" or word.startswith("why not "):
            self._why(entry[len("why not ") :] or None)
        elif word in ("", "help", "?"):
            print_line(_HELP)
        else:
            self._make(self.game.read_move(self.state, entry))

    def _turns(self) -> list[int]:
        """The indexes of the moves that players made."""
        states = enumerate(state for state, _ in self.history)
        return [index for index, state in states if not self.game.chance_outcomes(state)]

    def _undo(self) -> None:
        by_people = [index for index in self._turns() if not self._records[index]]
        if not by_people:
            raise MoveError("there is no move of yours to undo")
        self.state = self.history[by_people[-1]][0]
        del self.history[by_people[-1] :], self._records[by_people[-1] :]

    def _why(self, why_not: str | None) -> None:
        """Explain the agent's whole last turn, which in Quarto is two moves."""
        turn: list[Record] = []
        for index in reversed(self._turns()):
            if record := self._records[index]:
                turn.insert(0, record)
            elif turn:
                break
        if not turn:
            raise MoveError("no agent has moved yet; hint says what it would play now")
        if why_not:
            turn = [each for each in turn if why_not in self.game.moves(each.state)] or turn[-1:]
        for record in turn:
            print_explanation(self.game, record.state, record.explain(why_not))
