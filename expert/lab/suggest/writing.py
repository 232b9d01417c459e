"""Write suggested rules in the style of the shipped rule files."""

from collections.abc import Mapping, Sequence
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
    weight: float | None = None  # With a weight it prefers its moves. Otherwise it chooses them.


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
) -> list[Rule]:
    rules, taken = (
        [],
        {each.name for each in program.rules}
        | {w.strip("?*") for w in program.words if w.startswith("?*")},
    )
    for (conditions, weight), salience in zip(zip_longest(conjunctions, weights), saliences):
        ordered = sorted(conditions, key=lambda each: (not each[1], not each[0].move_slot))
        is_bad = weight is not None and weight < 0
        names = list(names_for(ordered, program, is_bad))
        numbered = (f"{names[0]}-{number}" for number in numbers_from(2))
        taken.add(name := next(each for each in chain(names, numbered) if each not in taken))
        # Where a weight is added, the rule must fire once for a move, however many facts match.
        present = "{}" if weight is None else "(exists {})"
        patterns = [(present if holds else "(not {})").format(f.pattern()) for f, holds in ordered]
        verb = "Play" if weight is None else "Think less of" if is_bad else "Favour"
        sentence = sentence_for(ordered, program.templates, verb)
        rules.append(Rule(name, sentence, salience, [binder, *patterns], weight))
    return rules


def as_source(header: str, rules: Sequence[Rule], decided: Mapping[str, int], out_of: int) -> str:
    blocks = [header]
    for rule in rules:
        share = f"{decided.get(rule.name, 0):,} of {count(out_of, 'position')}"
        top, action = f"; Decides {share}.\n", "(choose ?move))"
        if rule.weight is not None:
            weight = float(f"{rule.weight:.2g}")
            weight = round(weight) if abs(weight) >= 10 else weight
            low, high = sorted((0, 4 * weight))
            top = f"; tune: {rule.name} {low} {high}\n(defglobal ?*{rule.name}* = {weight})\n\n"
            top, action = f"{top}; Fires in {share}.\n", f"(prefer ?move ?*{rule.name}*))"
        lines = [f"(declare (salience {rule.salience}))", *rule.patterns, "=>", action]
        blocks.append(
            f"{top}(defrule {rule.name} {written(Text(rule.sentence))}\n"
            + "".join(f"   {line}\n" for line in lines)
        )
    return "\n".join(blocks)
