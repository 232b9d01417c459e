"""Write suggested rules in the style of the shipped rule files."""

from collections.abc import Container, Mapping, Sequence
from itertools import chain, zip_longest
from itertools import count as numbers_from
from pathlib import Path
from typing import NamedTuple

from expert.lab.suggest.wording import Condition, names_for, sentence_for
from expert.language.program import Program
from expert.language.syntax.values import Text, written
from expert.support.errors import UsageError
from expert.support.reading.files import exists, is_rule_file, read_text
from expert.support.saving.overwriting import check_new, check_writable
from expert.support.text import count

FIRST_LINE = "; Written by expert suggest, which will replace any file that begins with this line."


class Rule(NamedTuple):
    name: str
    sentence: str
    salience: int
    patterns: list[str]
    weights: Sequence[float] = ()  # If there are two, the weight slides from one to the other.
    factor: str = ""  # The variable by which the weight is multiplied.
    verb: str = "choose"


def check_replaceable(out: Path) -> None:
    """Raise an error unless the file is new, empty or an earlier suggestion."""
    if not is_rule_file(out):
        raise UsageError(f"--out is a .clp file, and {out} is not")
    old = read_text(out) if exists(out) else ""
    (check_new if old and not old.startswith(FIRST_LINE) else check_writable)(out)


def make_rules(
    conjunctions: Sequence[Sequence[Condition]],
    weights: Sequence[float],
    saliences: Sequence[int],
    binder: str,
    program: Program,
    taken: set[str],
) -> list[Rule]:
    rules = []
    for (conditions, weight), salience in zip(zip_longest(conjunctions, weights), saliences):
        ordered = sorted(conditions, key=lambda each: (not each[1], not each[0].move_slot))
        is_bad = weight is not None and weight < 0
        taken.add(name := unused_name(list(names_for(ordered, program, is_bad)), taken))
        # Where a weight is added, the rule must fire once for a move, however many facts match.
        present = "{}" if weight is None else "(exists {})"
        patterns = [
            ("{}" if f.factor else present if holds else "(not {})").format(f.pattern())
            for f, holds in ordered
        ]
        verb = "Play" if weight is None else "Think less of" if is_bad else "Favour"
        rule = Rule(
            name, sentence_for(ordered, program.templates, verb), salience, [binder, *patterns]
        )
        factor = "".join(feature.factor for feature, _ in ordered)
        rules.append(
            rule
            if weight is None
            else rule._replace(weights=[weight], factor=factor, verb="prefer")
        )
    return rules


def unused_name(names: Sequence[str], taken: Container[str]) -> str:
    numbered = (f"{names[0]}-{number}" for number in numbers_from(2))
    return next(each for each in chain(names, numbered) if each not in taken)


def as_source(
    header: str, rules: Sequence[Rule], decided: Mapping[str, int], out_of: int, measure: str = ""
) -> str:
    """`measure` says what `decided` counts."""
    blocks = [header]
    for rule in rules:
        share = f"{decided.get(rule.name, 0):,} of {count(out_of, 'position')}"
        top = f"; {measure or ('Fires in' if rule.weights else 'Decides')} {share}.\n"
        amount = ""
        if rule.weights:
            top, amount = f"{_marked_global(rule)}\n{top}", f"?*{rule.name}*"
            amount = f"(by-phase {amount})" if len(rule.weights) > 1 else amount
            amount = f" (* {rule.factor} {amount})" if rule.factor else f" {amount}"
        lines = [f"(declare (salience {rule.salience}))", *rule.patterns, "=>"]
        blocks.append(
            f"{top}(defrule {rule.name} {written(Text(rule.sentence))}\n"
            + "".join(f"   {line}\n" for line in [*lines, f"({rule.verb} ?move{amount}))"])
        )
    return "\n".join(blocks)


def _marked_global(rule: Rule) -> str:
    weights = [float(f"{each:.2g}") for each in rule.weights]
    if max(map(abs, weights)) >= 8:
        weights = list(map(round, weights))
    low, high = 4 * min(0, *weights), 4 * max(0, *weights)
    value = f"(create$ {weights[0]} {weights[1]})" if len(weights) > 1 else weights[0]
    return f"; tune: {rule.name} {low} {high}\n(defglobal ?*{rule.name}* = {value})\n"
