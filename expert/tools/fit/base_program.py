"""The program that suggested rules extend: the game's libraries and the user's rule base."""

import os
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from expert.engine.checking import load
from expert.games.game import Game
from expert.language.lookahead import PREFIX, plan
from expert.language.options import LoadOptions
from expert.language.program import Program
from expert.language.syntax.tree import Source
from expert.language.verbs import WEIGHING
from expert.play.agent import Agent
from expert.play.load_agent import plan_agent
from expert.play.rule_stage import GameEncoding, RuleStage, host_of
from expert.support.errors import UsageError

REACHED = "expert-reached"
_TOP = 100
_STEP = 10


def includes(names: Iterable[str]) -> str:
    return "".join(f"; include: {name}\n" for name in names)


class BaseProgram:
    def __init__(
        self,
        game: Game[Any],
        agent: Agent | None,
        out: Path,
        options: LoadOptions,
        more_libraries: Sequence[str] = (),
    ) -> None:
        self.game = game
        self.out = out
        self.options = options
        self.libraries = [*game.libraries, *more_libraries]
        self.header = f"; Written by expert suggest.\n{includes(self.libraries)}"
        if agent:
            self.header += includes([self._include_name(agent)])
            self.header += "; ties: first\n" if agent.ties == "first" else ""
            for name in ("margin", "temperature"):  # They do not count in an included file.
                if value := getattr(agent.rule_stages[0].program, name):
                    self.header += f"; {name}: {value}\n"
            if (positions := agent.rule_stages[0].program.search) > 1:
                self.header += f"; search: {positions}\n"
        self.program = self._load("")
        rules = [(each, each.rule.salience or 0) for each in self.program.rules if each.rule]
        self._tiers = sorted({s for each, s in rules if self.program.can_vote(each)})
        self._deriving = [(each, s) for each, s in rules if not self.program.can_vote(each)]

    @property
    def has_choices(self) -> bool:
        return bool(self._tiers)

    @property
    def gives_priorities(self) -> bool:
        return bool(self.program.called & WEIGHING) or self.program.sets_chosen

    @property
    def has_phases(self) -> bool:
        return "by-phase" in self.program.routines

    @property
    def taken_names(self) -> set[str]:
        globals_ = {word.strip("?*") for word in self.program.words if word.startswith("?*")}
        return {each.name for each in self.program.rules} | globals_

    def relations_to_weigh(self) -> list[str]:
        """The `after-` relations that describe a position, and not the moves that it offers."""
        program = self.program
        names = self.relations_ahead()
        described = () if self.game.for_rules.lists_squares else program.host_templates
        names += (PREFIX + name for name in (*described, "side-to-move") if name != "candidate")
        templates = {name: program.templates.get(name.removeprefix(PREFIX)) for name in names}
        return [
            name
            for name, template in templates.items()
            if template and "move" not in template.slots and name != "after-phase"
        ]

    def relations_ahead(self) -> list[str]:
        """The `after-` names of the derived facts that do not themselves need look-ahead."""
        program = self.program
        derived = dict.fromkeys(use.relation for each in program.rules for use in each.asserts)
        known = program.look_ahead.relations if program.look_ahead else {}
        return [
            name
            for relation in derived
            if (name := PREFIX + relation) in known or name not in program.owners
            if not relation.startswith(PREFIX)
            if all(
                rule.relations.isdisjoint(known)
                for rule in plan(program, {name: relation}).deriving
            )
        ]

    def gaps(self, rules: int) -> list[list[int]]:
        """List the free ranges of saliences that could hold this many new rules, lowest first."""
        lowest_library = min((salience for _, salience in self._deriving), default=_TOP)
        if not self._tiers:
            top = min(lowest_library, _STEP * (rules + 1))
            return [[max(-10_000, top - _STEP * n) for n in range(1, rules + 1)]]
        edges = [self._tiers[0] - _STEP * (rules + 1), *self._tiers]
        edges.append(min(10_001, self._tiers[-1] + _STEP * (rules + 1)))
        found = [
            [high - step * n for n in range(1, rules + 1)]
            for low, high in pairwise(edges)
            if low >= -10_000 and (step := min(_STEP, (high - low) // (rules + 1)))
        ]
        if not found:
            raise UsageError(f"the saliences of the rule base leave no room for {rules} rules")
        return found

    def too_late(self, salience: int) -> list[str]:
        """Return the rules that derive their facts only after rules of this salience fire."""
        return [
            each.name
            for each, deriving_salience in self._deriving
            if deriving_salience <= salience and each.asserts
        ]

    def salience_probe(self, saliences: Iterable[int]) -> RuleStage:
        """Return a stage whose results say which of these saliences each run reaches."""
        rules = (
            f"(defrule MAIN::{REACHED}-{n} (declare (salience {s})) => (assert ({REACHED} {s})))"
            for n, s in enumerate(saliences)
        )
        return self._stage(self._load("\n".join(rules)), [REACHED])

    def snapshot(self, salience: int, ahead: Sequence[str]) -> RuleStage:
        """Return a stage whose results are the facts that a rule of this salience would see."""
        program = self._load(
            f"(defrule MAIN::{REACHED} (declare (salience {salience})) (candidate)"
            f" => (assert ({REACHED})) (halt)){self._asking_for(ahead)}"
        )
        relations = [use.relation for each in program.constructs for use in each.asserts]
        relations += ahead
        # A board's own facts would let a rule list squares, which explains nothing.
        is_board = self.game.for_rules.lists_squares
        relations += ["candidate"] if is_board else program.host_templates
        return self._stage(program, list(dict.fromkeys(relations)), every_fact=not is_board)

    def snapshot_ahead(self, ahead: Sequence[str]) -> RuleStage:
        """Return a stage whose results are these facts, and the phase if there is one."""
        program = self._load(self._asking_for(ahead))
        results = [*ahead, "phase"] if self.has_phases else ahead
        return RuleStage(self.game, program, self.options, results=results)

    def _asking_for(self, ahead: Sequence[str]) -> str:
        """A rule that cannot fire. It only makes the look-ahead derive these facts."""
        templates = self.program.templates
        wanted = " ".join(
            f"(not ({name}))" if name.removeprefix(PREFIX) in templates else f"(not ({name} $?))"
            for name in ahead
        )
        return f"(defrule MAIN::{REACHED}-ahead (candidate (move expert-none)) {wanted} =>)"

    def agent_for(self, text: str) -> Agent:
        out = self.out.resolve()
        return plan_agent(self.game, out, self.options.with_buffers({out: text}))

    def _load(self, rules: str) -> Program:
        source = Source(str(self.out), self.header + rules, self.out.absolute())
        return load([source], host_of(self.game), self.options)

    def _stage(
        self, program: Program, results: Sequence[str], every_fact: bool = False
    ) -> RuleStage:
        encoding = GameEncoding(self.game, program, every_fact)
        return RuleStage(self.game, program, self.options, encoding, results)

    def _include_name(self, agent: Agent) -> str:
        stage = agent.rule_stages[0] if len(agent.stages) == len(agent.rule_stages) == 1 else None
        if not stage or not isinstance(stage.encoding, GameEncoding):
            raise UsageError("suggest builds on one rule base, with no advisor and no mapping")
        path = stage.program.user_sources[-1].path
        out = self.out.resolve()
        assert path
        if out in [source.path.resolve() for source in stage.program.sources if source.path]:
            raise UsageError(f"{self.out} is part of the rule base, which suggest never changes")
        if path.resolve().is_relative_to(out.parent):
            return Path(os.path.relpath(path.resolve(), out.parent)).as_posix()
        if path.parent in self.game.folders:
            shadow = out.parent / path.name
            if shadow.exists() and shadow != out:
                raise UsageError(f"{shadow} would be included in place of {agent.name}")
            return path.stem
        raise UsageError(
            f"the new file includes {agent.name}, so --out must lie in its folder or above"
        )
