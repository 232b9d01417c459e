"""The parts of an explanation. They are plain data, and hold facts and votes as values."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct, structs

from expert.engine.outcome import Step, Vote
from expert.facts.moves import by_key
from expert.language.syntax.values import Fact, Instance, Text, plain, written


class Event(Struct, frozen=True):
    """What one rule did, or did not do."""

    rule: str
    file: str
    line: int
    comment: str
    library: bool


class FactChange(NamedTuple):
    before: Fact | None
    after: Fact | None

    def __str__(self) -> str:
        return self.in_words(str)

    def is_vote(self, scored: Sequence[str]) -> bool:
        before, after = self
        if not (before and after and after.relation in scored):
            return False
        return [slot for slot in after.slots or () if before.get(slot) != after.get(slot)] == [
            "chosen"
        ]

    def in_words(self, text_of: Callable[[Fact], str]) -> str:
        before, after = (text_of(each) if each else "" for each in self)
        if before and after:
            return f"modify {before} to {after}"
        if after:
            return f"{'make' if type(self.after) is Instance else 'assert'} {after}"
        return f"{'delete' if type(self.before) is Instance else 'retract'} {before}"


class Firing(Event, frozen=True, gc=False):
    number: int
    step: Step  # It has the numbers of its own run, which other stages' runs may come before.
    scored: Sequence[str]  # The templates whose `chosen` slot is a vote.
    keys: Mapping[str, str]  # The slot that identifies the objects of a template.
    halted: bool
    earlier: bool  # It belongs to an earlier run of a session, or an earlier move of a whole game.
    derivations: tuple[Derivation, ...]  # Of the `after-` facts that it matched.
    move_numbers: dict[str, int]  # For a move that is a letter, the number that the rule saw.
    left_from: tuple[tuple[Fact, int], ...] = ()  # The facts from earlier runs, with their numbers.

    def __repr__(self) -> str:
        return f"<Firing {self.number} of {self.rule}: {'; '.join(self.effects)}>"

    @property
    def bindings(self) -> dict[str, object]:
        return plain(self.step.bindings)

    @property
    def objects(self) -> dict[str, str]:
        """Some bindings, as template and key."""
        facts = ((name, v) for name, v in self.step.bindings.items() if isinstance(v, Fact))
        return {name: by_key(f, self.keys) for name, f in facts if f.relation in self.keys}

    @property
    def matched(self) -> tuple[Fact, ...]:
        return tuple([record.fact for record in self.step.facts])

    @property
    def made_by(self) -> tuple[int | None, ...]:
        """For each matched fact, the firing that made it, if one did."""
        before = self.number - self.step.number
        return tuple([record.made_by and before + record.made_by for record in self.step.facts])

    @property
    def votes(self) -> tuple[Vote, ...]:
        return tuple(self.step.votes)

    @property
    def output(self) -> str:
        return self.step.output

    @property
    def changes(self) -> tuple[FactChange, ...]:
        """A change to a `chosen` slot alone is left out, because it shows as a vote."""
        changes = (
            FactChange(before.fact if before else None, after.fact if after else None)
            for before, after in self.step.changes
        )
        return tuple(each for each in changes if not each.is_vote(self.scored))

    @property
    def facts(self) -> tuple[str, ...]:
        """The matched facts, as CLIPS would write them."""
        return tuple(map(str, self.matched))

    @property
    def effects(self) -> tuple[str, ...]:
        return self.effects_with({}, str)

    def effects_with(
        self, move_names: Mapping[str, str], text_of: Callable[[Fact], str]
    ) -> tuple[str, ...]:
        """What it did, with these words for moves and facts."""
        effects = []
        # What a firing does with an answer comes after the question and that answer.
        for prompt, answer in zip(self.step.prompts, self.step.answers):
            if prompt.strip():
                effects.append(f"print {prompt.strip()}")
            effects.append(f"read the answer {written(Text(answer))}")
        for vote in self.votes:
            move = move_names.get(vote.move, vote.move)
            if vote.move in self.move_numbers:
                move += f" ({self.move_numbers[vote.move]})"
            effects.append(str(structs.replace(vote, move=move)))
        effects += (change.in_words(text_of) for change in self.changes)
        for name, value in self.step.globals_set:
            text = f"({written(value)})" if type(value) is tuple else written(value)
            effects.append(f"set {name} to {text}")
        effects += self.step.commands
        if rest := self.output[sum(map(len, self.step.prompts)) :].strip():
            effects.append(f"print {rest}")
        if self.halted:
            effects.append("halt")
        return tuple(effects)

    def renumbered(self, firings_before: int) -> Firing:
        """The same firing, numbered to follow so many others."""
        return structs.replace(self, number=self.number + firings_before)

    def with_only(self, command: str) -> Firing:
        """The same match, with this in place of all that it did."""
        step = self.step
        bare = Step(step.number, step.rule, step.bindings, step.facts, commands=[command])
        return structs.replace(self, step=bare, halted=False)


class Derivation(Struct, frozen=True):
    """How a fact came to hold after a move. The firing that made it comes first."""

    move: str
    fact: Fact
    fired: tuple[Firing, ...]  # They are numbered within the later position.


class Miss(Event, frozen=True):
    """Why a rule did not fire. `line` is that of the condition that failed."""

    reason: str
    below_the_deciding_tier: bool = False
    condition: str = ""
    bindings: dict[str, object] = {}
    nearest_facts: tuple[Fact, ...] = ()
    names_nearest: bool = False  # Whether the reason names the first of those already.
    derivations: tuple[Derivation, ...] = ()  # Of the `after-` facts among them.
    after: str = ""  # If an `after-` fact was missing: the move, and
    missing_after: tuple[Miss, ...] = ()  # why the rules did not derive the fact there.
    needed_for: str = ""  # In the answer about a fact: which rule waited for this one, and why.
    firing: Firing | None = None  # If the rule did fire, and that is the trouble.
    caused_by: tuple[int, ...] = ()  # In the answer about a fact, the firings behind the reason.

    @property
    def nearest(self) -> tuple[str, ...]:
        """The nearest facts, as CLIPS would write them."""
        return tuple(map(str, self.nearest_facts))


class Unfired(NamedTuple):
    """A rule that did not fire, before anybody has asked why."""

    rule: str
    library: bool
    below_the_deciding_tier: bool
    place: int  # In the list of them all.


class Statement(Struct, frozen=True):
    """One sentence of a headline, and the comment of the rule that it names."""

    text: str
    comment: str = ""

    def __str__(self) -> str:
        comment = " ".join(self.comment.split())
        end = "" if not comment or comment.endswith((".", "!", "?")) else "."
        return f"{self.text.rstrip('.')}. {comment}{end}".rstrip()


class Table(Struct, frozen=True):
    """Some columns of a scorecard, the played move's first, with the rows in which they differ."""

    moves: tuple[str, ...]
    rows: dict[str, tuple[float, ...]]  # By rule. The reasons come first.
    totals: tuple[float, ...]
    chances: tuple[float, ...] = ()  # Where moves of different priorities could be drawn.


class MoveAnswer(Struct, frozen=True, kw_only=True):
    """Why a move was not played."""

    move: str
    verdict: str
    spoke_for: tuple[Firing, ...]
    spoke_against: tuple[Firing, ...]
    would_choose: tuple[Miss, ...]  # The rules that could have favoured it.
    table: Table | None = None  # This move beside the played one, if their priorities decided.
    chain: tuple[Firing, ...] = ()  # The firings behind the main reason that it lost.


class FactAnswer(Struct, frozen=True, kw_only=True):
    """Why a fact that fits a pattern holds, or why none does."""

    pattern: str
    holds: bool
    verdict: str
    chain: tuple[Firing, ...]  # The firings that made it, even if it did not last.
    obstacles: tuple[Miss, ...]  # The rules that removed it, or that could have asserted it.
    behind_obstacles: tuple[Firing, ...] = ()  # The firings that led to those.


class FinalFact(Struct, frozen=True):
    """A fact at the end of a decision. `made_by` is the number of the firing that made it."""

    relation: str
    fact: str
    made_by: int | None = None
    rule: str | None = None


def lineage(numbers: Iterable[int], makers: Callable[[int], Iterable[int | None]]) -> list[int]:
    """These firings, then those that made their facts, and so on back to the start."""
    found = list(dict.fromkeys(numbers))
    seen = set(found)
    for number in found:
        for maker in makers(number):
            if maker and maker not in seen:
                seen.add(maker)
                found.append(maker)
    return found


def chain_behind(
    numbers: Iterable[int], fired: Sequence[Firing], *, into_earlier_moves: bool = False
) -> tuple[Firing, ...]:
    """The lineage of some of the firings of a decision. `fired` has all that it needs."""
    by_number = {firing.number: firing for firing in fired}

    def makers(number: int) -> Iterable[int]:
        made_by = filter(None, by_number[number].made_by)
        return (each for each in made_by if into_earlier_moves or not by_number[each].earlier)

    return tuple(by_number[number] for number in lineage(numbers, makers))
