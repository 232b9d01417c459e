"""A rule base as a stage: the position goes in as facts, and priorities come back."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, Protocol

from expert.bridge.data import Outcome, Runner, Setup, Trace, Turn, Vote
from expert.bridge.isolated import open_runner
from expert.games.game import Game
from expert.language.options import LoadOptions
from expert.language.program import PRELUDE, Host, Program
from expert.language.tree import Source
from expert.language.values import Fact
from expert.language.workspace import DISK
from expert.play.stage import Advice
from expert.support.errors import RuleError
from expert.support.files import KNOWLEDGE

_KEY_SLOTS = {"square": ("coord_x", "coord_y"), "candidate": ("move",)}


def host_of(game: Game[Any]) -> Host:
    """What a game gives to its rule bases."""
    files = [PRELUDE, KNOWLEDGE / "candidates.clp"]
    files += [each for each in game.templates if isinstance(each, Path)]
    sources = [DISK.read(path) for path in files]
    if classes := [each for each in game.templates if isinstance(each, type)]:
        from expert.facts.classes import derive_template, relation_of

        text = "\n".join(derive_template(kind, relation_of(kind), False) for kind in classes)
        sources.append(Source(f"<{game.name}>", text))
    return Host(sources, () if game.declares_every_fact else None, include_paths=game.folders)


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
        self.fixed: Sequence[Fact] = [f for f in game.fixed_facts() if f.relation in self._wanted]
        recurring = [*game.recurring_facts(), *map(self._candidate, game.recurring_moves())]
        self.usual: Sequence[Fact] = [f for f in recurring if f.relation in self._wanted]
        self._encode = game.fact_encoder(program, self._wanted)

    def turn(self, state: Any, moves: Sequence[str], seed: int) -> Turn:
        game, facts = self.game, self._encode(state)
        if "candidate" in self._wanted:
            facts += map(self._candidate, moves)
        return Turn(facts, moves, game.move_names(state), _KEY_SLOTS, seed)

    def complaint(self, state: Any, vote: Vote) -> str:
        return vote.ignored(self.game.why_illegal(state, vote.move))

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
        options: LoadOptions,
        encoding: Encoding | None = None,
        results: Collection[str] = (),
    ) -> None:
        self.game = game
        self.program = program
        self.limits = options.limits
        self.isolated = options.isolated
        self.encoding = encoding = encoding or GameEncoding(game, program)
        self.repeatable = not program.called & {"random", "time", "local-time", "gm-time"}
        self._setup = Setup(
            program, options.limits, encoding.fixed, encoding.usual, encoding.scored, list(results)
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
