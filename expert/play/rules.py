"""A rule base as a stage: the position goes in as facts, and priorities come back."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, Protocol

from expert.bridge.data import Outcome, Runner, Setup, Trace, Turn, Vote
from expert.bridge.isolated import open_runner
from expert.errors import RuleError
from expert.files import KNOWLEDGE
from expert.games.board import BoardGame
from expert.games.game import Game
from expert.language.facts import Fact
from expert.language.program import PRELUDE, Host, Program
from expert.language.tree import Source
from expert.limits import Loading
from expert.play.stage import Advice

_KEY_SLOTS = {"square": ("coord_x", "coord_y"), "candidate": ("move",)}


def host_of(game: Game[Any]) -> Host:
    """What a game gives to its rule bases."""
    files = [PRELUDE, KNOWLEDGE / "candidates.clp"]
    files += [each for each in game.templates if isinstance(each, Path)]
    sources = [Source.read(path) for path in files]
    if isinstance(game, BoardGame):
        return Host(sources, asserts=(), shelves=game.folders)
    from expert.language.classes import derive_template, relation_of

    classes = [each for each in game.templates if isinstance(each, type)]
    text = "\n".join(derive_template(kind, relation_of(kind), False) for kind in classes)
    return Host([*sources, Source(f"<{game.name}>", text)], shelves=game.folders)


class Encoding(Protocol):
    """How positions and moves look to one program."""

    fixed: Sequence[Fact]
    usual: Sequence[Fact]
    scored: Sequence[str]

    def turn(self, state: Any, moves: Sequence[str], seed: int) -> Turn: ...

    def complaint(self, state: Any, vote: Vote) -> str:
        """What to say of a vote for a move that is not legal."""


class GameEncoding:
    """The game's own facts, less those that no rule reads."""

    def __init__(self, game: Game[Any], program: Program, every_fact: bool = False) -> None:
        self.game = game
        relations = {*program.read, *(program.host_templates if every_fact else ())}
        self._wanted = frozenset(filter(program.takes, relations))
        self._candidates: dict[str, Fact] = {}
        self.scored: Sequence[str] = [
            name for name in _KEY_SLOTS if name in self._wanted & {*program.host_templates}
        ]
        self.fixed: Sequence[Fact] = ()
        self.usual: Sequence[Fact] = ()
        if isinstance(game, BoardGame):
            self.fixed = [each for each in game.fixed_facts() if each.relation in self._wanted]
            self.usual = [each for each in game.usual_facts() if each.relation in self._wanted]
            if "candidate" in self._wanted:
                moves = sorted({*game.squares, *game.moves(game.start())})
                self.usual = [*self.usual, *map(self._candidate, moves)]
        else:
            from expert.language.objects import Converter

            self._converter = Converter(program)

    def turn(self, state: Any, moves: Sequence[str], seed: int) -> Turn:
        game = self.game
        if isinstance(game, BoardGame):
            facts = game.facts_for(state, self._wanted)
        else:
            facts = [
                f for f in self._converter.facts(game.facts(state)) if f.relation in self._wanted
            ]
        if "candidate" in self._wanted:
            facts += map(self._candidate, moves)
        return Turn(facts, moves, game.move_names(state), _KEY_SLOTS, seed)

    def complaint(self, state: Any, vote: Vote) -> str:
        cells = self.game.cells(state) if isinstance(self.game, BoardGame) else []
        taken = any(cell.name == vote.move and cell.content != "." for cell in cells)
        return vote.ignored("an occupied square" if taken else "not a legal move")

    def _candidate(self, move: str) -> Fact:
        if move not in self._candidates:
            self._candidates[move] = Fact("candidate", ("move",), (self.game.move_value(move),))
        return self._candidates[move]


class RuleStage:
    """CLIPS is started on first use, so a stage can be sent to another process before that."""

    def __init__(
        self,
        game: Game[Any],
        program: Program,
        how: Loading,
        encoding: Encoding | None = None,
        results: Collection[str] = (),
    ) -> None:
        self.game = game
        self.program = program
        self.limits = how.limits
        self.isolated = how.isolated
        self.encoding = encoding = encoding or GameEncoding(game, program)
        self.repeatable = not program.called & {"random", "time", "local-time", "gm-time"}
        self._setup = Setup(
            program, how.limits, encoding.fixed, encoding.usual, encoding.scored, list(results)
        )
        self._runner: Runner | None = None

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_runner": None}

    def open(self) -> Runner:
        self._runner = self._runner or open_runner(self._setup, {}, self.isolated)
        return self._runner

    def close(self) -> None:
        if self._runner:
            self._runner.close()
            self._runner = None

    def run(self, state: Any, moves: Sequence[str], seed: int) -> Outcome:
        try:
            return (self._runner or self.open()).run(self.encoding.turn(state, moves, seed))
        except RuleError as error:
            error.message += f"\n  in the position {self.game.format(state)}"
            raise

    def advise(self, state: Any, moves: Sequence[str], seed: int) -> Advice:
        outcome = self.run(state, moves, seed)
        warnings: Sequence[str] = ()
        for vote in outcome.votes:
            if vote.move not in outcome.chosen:
                warnings = self.warnings(state, outcome.votes)
                break
        return Advice(outcome.keep, outcome.chosen, warnings=warnings, output=outcome.output)

    def trace(self, state: Any, moves: Sequence[str], seed: int, why_not: str | None) -> Trace:
        return self.open().trace(self.encoding.turn(state, moves, seed), why_not)

    def warnings(self, state: Any, votes: Sequence[Vote]) -> list[str]:
        legal = set(self.game.moves(state))
        stray = (vote for vote in votes if vote.move not in legal and vote.favours)
        return list(dict.fromkeys(self.encoding.complaint(state, vote) for vote in stray))
