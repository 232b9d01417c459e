"""Rules with any values for their globals, and a linear model of their priorities, for any host.

Priorities are linear in the globals for the usual `(prefer ?move (* ?count ?*weight*))`. A few runs
then predict them for any values, and a fit needs no more.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from random import Random
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from msgspec import structs

from expert.language.program import Program
from expert.language.syntax.tree import Source
from expert.language.tunables import Tunable, Values, tunables_in, with_values
from expert.language.verbs import WEIGHING
from expert.support.edited_text import encode_edit
from expert.support.errors import CheckError, UsageError
from expert.support.files import failing_as, same_file
from expert.tools.fit.choices import Floats, Priorities, totals

Version = TypeVar("Version")  # The rules with some values, in the form that their host runs.
_Group = list[tuple[Tunable, set[str] | None]]  # Each global, with the rules that use it.
# What suggest writes above a rule. It was counted with the old values of all the rules.
_FIGURE = re.compile(
    r"^; (Changes the move in|Matters in|Fires in|Decides) [\d,]+ of [\d,]+ positions?\.\n",
    re.MULTILINE,
)


class TunableRules:
    def __init__(
        self, program: Program, sources: Sequence[Source], from_zero: bool = False
    ) -> None:
        """The globals are those that `sources` mark."""
        self.program = program
        self.marked: list[Source] = []
        found: dict[str, Tunable] = {}
        for source in sources:
            tunables, faults = tunables_in(source)
            if faults:
                raise CheckError.of([structs.replace(each, severity="error") for each in faults])
            found |= {each.name: each for each in tunables}
            self.marked += [source] if tunables else []
        if not found:
            message = "nothing is marked for tuning; add a line such as  ; tune: centre 0 20"
            raise UsageError(message, file=sources[-1].name)
        self.tunables = list(found.values())
        self.start: Values = {t.name: t.nearest(0) if from_zero else t.value for t in self.tunables}
        self.source = self.marked[-1]
        self._content = self.source.text.encode()
        if self.source.path and self.source.path.is_file():  # The file may be gone by the end.
            with failing_as(self.source.name, "read"):
                self._content = self.source.path.read_bytes()

    @property
    def values(self) -> Values:
        return {each.name: each.value for each in self.tunables}

    def starting_at(self, values: Values) -> list[Tunable]:
        return [each._replace(value=values[each.name]) for each in self.tunables]

    def random_values(self, rng: Random) -> Values:
        return {t.name: t.nearest(rng.uniform(t.low, t.high)) for t in self.tunables}

    def is_in(self, path: Path) -> bool:
        return bool(self.source.path and same_file(self.source.path, path))

    def tuned_copy(self, values: Values) -> bytes:
        """The copy has the encoding and the line ends of the original."""
        text = with_values(self.source, values)
        return encode_edit(self._content, text if values == self.values else _FIGURE.sub("", text))

    def reversals(self, values: Values) -> list[str]:
        """A warning for each rule that uses a global whose sign these values change."""
        warnings = []
        for each in self.tunables:
            if each.value * values[each.name] >= 0:
                continue
            change = f"{each.name} went from {each.value} to {values[each.name]}"
            cure = "Reword it, or end the range at 0."
            for rule in users_of(self.program, each):
                sentence = rule.rule.comment
                if sentence:
                    claim = f'the sentence of the rule {rule.name} may now be false: "{sentence}"'
                    warnings.append(f"{change}, so {claim} {cure}")
                else:
                    warnings.append(
                        f"{change}, so the rule {rule.name} may now do the reverse of what its "
                        "name says. Give it a sentence that is true, or end the range at 0."
                    )
        return warnings


class _Step(NamedTuple):
    """How far a probe moves one global. Without `rules`, any rule may show the change."""

    column: int
    size: float
    rules: set[str] | None


class LinearModel(Generic[Version]):
    """Probes around some values: versions of the rules in each of which a few globals are moved."""

    def __init__(
        self, tunable: TunableRules, values: Values, version_with: Callable[[Values], Version]
    ) -> None:
        self.names = [each.name for each in tunable.tunables]
        self.values = np.array([values[name] for name in self.names], float)
        self.probes: list[tuple[Version, list[_Step]]] = []
        self._rounds = "round" in tunable.program.called
        for group in _separable(tunable.program, tunable.tunables):
            far = {each.name: _far_end(each, values[each.name]) for each, _ in group}
            steps = [
                _Step(self.names.index(each.name), far[each.name] - values[each.name], rules)
                for each, rules in group
            ]
            self.probes.append((version_with({**values, **far}), steps))

    def measure(self, first: Priorities, run: Callable[[Version], Priorities]) -> Floats:
        """For each move of `first`, how its priority grows with each global."""
        slopes = np.zeros((len(first), len(self.names)))
        for version, steps in self.probes:
            moved = run(version)
            for row, move in enumerate(first):
                if move not in moved:
                    continue
                for step in steps:
                    change = _part(moved[move], step.rules) - _part(first[move], step.rules)
                    slopes[row, step.column] = change / step.size
        return slopes

    def foresees(
        self, first: Priorities, slopes: Floats, values: Values, actual: Priorities
    ) -> bool:
        """Whether the slopes lead from `first` to the priorities that these values gave."""
        if first.keys() != actual.keys():
            return False
        change = [values[name] for name in self.names] - self.values
        after = totals(actual)
        errors = slopes @ change + [before - after[move] for move, before in totals(first).items()]
        allowed = 1e-6 * np.abs(slopes) @ np.abs(change) + 1e-9
        if self._rounds:  # That costs up to half a unit of each weight.
            allowed += 2 * np.abs(slopes).sum(axis=1) + 1
        return bool((np.abs(errors) <= allowed).all())


def late_mean(tunables: Sequence[Tunable], path: Sequence[Floats]) -> Values:
    """The mean of the last third of a fit's steps, which has less noise than the last step."""
    mean = np.mean(path[-max(1, len(path) // 3) :], axis=0)
    return {each.name: each.nearest(value) for each, value in zip(tunables, mean.tolist())}


def _far_end(tunable: Tunable, value: float) -> float:
    return max(tunable.low, tunable.high, key=lambda end: abs(end - value))


def _part(parts: Mapping[str, float], rules: set[str] | None) -> float:
    return sum(parts.values() if rules is None else (parts.get(rule, 0) for rule in rules))


def users_of(program: Program, tunable: Tunable) -> dict[Any, set[str]]:
    """Each rule that uses the global, with all the words in it and in the functions it calls."""
    words = (
        (rule, {node.text for each in program.reach(rule) for node in each.node.walk()})
        for rule in program.rules
    )
    return {
        rule: rule_words for rule, rule_words in words if f"?*{tunable.global_name}*" in rule_words
    }


def _separable(program: Program, tunables: Sequence[Tunable]) -> list[_Group]:
    """Globals that no rule shares can be moved in one run, since each vote names its rule."""
    groups: list[_Group] = []
    for tunable in tunables:
        users = users_of(program, tunable)
        names = {rule.name for rule in users}
        if not users or any(
            rule.asserts or WEIGHING.isdisjoint(rule_words) for rule, rule_words in users.items()
        ):
            groups.append([(tunable, None)])  # It may reach the priorities through any rule.
            continue
        fits = (g for g in groups if all(other and other.isdisjoint(names) for _, other in g))
        if group := next(fits, None):
            group.append((tunable, names))
        else:
            groups.append([(tunable, names)])
    return groups
