"""Decide what an explanation shows, as a list of sections. The printers only draw them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from expert.bridge.explain.data import ExplanationData, Firing, Miss, Table, WhyNot
from expert.bridge.scorecard import total
from expert.language.verbs import VERBS
from expert.support.files import is_shipped
from expert.support.text import amount_text, assignments, count, shortened

_MOST_NAMES = 8
_FEW_FIRINGS = 6

OTHER_RULES = "other rules"


class Detail(NamedTuple):
    """How much to show. None sets no limit."""

    library: bool = False  # Whether to list the library's rules, besides those behind the move.
    origins: bool = False  # Whether to list the facts of each firing.
    reasons: int | None = None  # How many of them get their comments.
    rivals: int | None = None
    rows: int | None = None
    firings: int | None = None
    firings_of_a_rule: int | None = None
    misses: int | None = None
    value_width: int | None = None
    hint: str = ""  # How to see the rest.


EVERYTHING = Detail(library=True, origins=True)
OWN_RULES = Detail(rivals=5, firings_of_a_rule=5, value_width=300)
ONE_SCREEN = Detail(rivals=4, rows=8, firings=_FEW_FIRINGS, misses=4, value_width=100, hint="--all")


class Row(NamedTuple):
    """One firing."""

    firing: Firing
    bindings: str
    effects: str
    notes: Sequence[str]


class Entry(NamedTuple):
    """A rule or an advisor. `source` is what a click on it picks."""

    name: str
    location: str
    text: str
    source: Firing | Miss | None = None
    rows: Sequence[Row] = ()
    notes: Sequence[str] = ()


class Grid(NamedTuple):
    """A table as text. Each row starts with its name, and the last has the totals."""

    header: list[str]
    rows: list[list[str]]


class Section(NamedTuple):
    title: str = ""
    sentences: Sequence[str] = ()  # The first states the point, and the others support it.
    grid: Grid | None = None
    entries: Sequence[Entry] = ()
    note: str = ""  # What was left out.
    is_minor: bool = False  # A printer that can fold a section starts with this one folded.
    is_answer: bool = False  # It answers a question about another move.


def sections(explanation: ExplanationData, detail: Detail) -> list[Section]:
    found = _Layout(explanation, detail).sections()
    return [each for each in found if each.sentences or each.grid or each.entries or each.note]


def about_a_fact(answer: WhyNot, detail: Detail) -> list[Section]:
    question = f"Why{'' if answer.holds else ' not'} {answer.move}? {answer.verdict}"
    most = detail.firings and 3 * detail.firings
    chain, rest = answer.spoke_for[:most], len(answer.spoke_for[most:]) if most else 0
    note = f"{count(rest, 'more firing')}; {detail.hint} shows them" if rest else ""
    entries = [
        Entry(miss.rule, location(miss), miss.reason_in_words, miss, (), _notes_on(miss))
        for miss in answer.would_choose
    ]
    found = [
        Section(sentences=[question], is_answer=True),
        Section("What kept it away", entries=entries),
        Section("How it came about", entries=chain_entries(chain), note=note),
    ]
    return [each for each in found if each.sentences or each.entries]


def chain_entries(firings: Sequence[Firing]) -> list[Entry]:
    """Each firing with the facts that it matched, and where those came from."""
    entries = []
    for each in firings:
        effects = shortened(" ".join(each.effects_in_words.split()), 300)
        row = Row(each, "", effects, _origins(each))
        entries.append(Entry(each.rule, location(each), each.comment, each, [row]))
    return entries


def _origins(firing: Firing) -> list[str]:
    pairs = zip(firing.facts, firing.made_by)
    return [f"{fact}  {f'from firing {source}' if source else 'given'}" for fact, source in pairs]


def _notes_on(miss: Miss) -> list[str]:
    nearest = [f"nearest: {fact}" for fact in miss.unnamed_nearest[:1]]
    return [*filter(None, [miss.needed_for]), *nearest, *miss.lines_about_later]


def is_weighted(explanation: ExplanationData) -> bool:
    """Whether many votes added up to the decision, and no `choose` made it."""
    deciding = (explanation.fired[number - 1] for number in explanation.deciding)
    if any(vote.chooses for firing in deciding for vote in firing.votes) and not explanation.table:
        return False
    votes = sum(bool(firing.votes) for firing in explanation.fired)
    return len(explanation.scorecard) > 1 or votes > _FEW_FIRINGS


def location(rule: Firing | Miss) -> str:
    """Return `file:line`. A shipped file is shown by name, and the JSON has its full path."""
    path = Path(rule.file)
    return f"{path.name if is_shipped(path) else rule.file}:{rule.line}"


class _Layout:
    def __init__(self, explanation: ExplanationData, detail: Detail) -> None:
        self._explanation = explanation
        self._detail = detail

    def sections(self) -> Iterator[Section]:
        explanation, detail = self._explanation, self._detail
        asked = explanation.why_not
        is_only_a_question = asked is not None and detail.firings is not None
        yield Section(sentences=self._headline(0 if is_only_a_question else detail.reasons))
        if asked:
            yield from about_a_fact(asked, detail) if asked.is_fact else self._why_not(asked)
        if is_only_a_question:
            return
        if explanation.table and len(explanation.scorecard) > 1:
            yield Section(grid=self._grid(explanation.table))
        yield Section("Fired too early", entries=list(map(self._miss, explanation.too_early)))
        yield from self._fired(is_minor=bool(asked))
        yield Section("Advisors", entries=list(self._advisors()))
        yield self._not_fired()

    def _name(self, move: str) -> str:
        return self._explanation.move_names.get(move, move)

    def _with_names(self, text: str) -> str:
        """Name the move in each vote, and in each mention of the position after a move."""
        if not self._explanation.move_names:
            return text
        return self._mention.sub(lambda found: f"{found[1]} {self._name(found[2])}", text)

    @cached_property
    def _mention(self) -> re.Pattern[str]:
        moves = map(re.escape, sorted(self._explanation.move_names, key=len, reverse=True))
        return re.compile(rf"\b({'|'.join(VERBS)}|chosen of|after) ({'|'.join(moves)})(?!\w)")

    def _headline(self, most: int | None) -> list[str]:
        """After the first few reasons, the others share a line and lose their comments."""
        statements = self._explanation.headline
        in_full = statements[: None if most is None else 1 + most]
        rest = " ".join(f"{each.text}." for each in statements[len(in_full) :])
        return [*map(str, in_full), *([rest] if rest else [])]

    def _grid(self, table: Table, with_difference: bool = False) -> Grid:
        detail = self._detail
        width = len(table.moves) if detail.rivals is None else 1 + detail.rivals
        # The farthest rivals are cut off first, and those that stay go from the closest on.
        columns = sorted(range(len(table.moves))[:width], key=lambda n: -table.totals[n])
        cells = {rule: [row[n] for n in columns] for rule, row in table.rows.items()}
        rows = [(rule, row) for rule, row in cells.items() if len(set(row)) > 1]
        if detail.rows and len(rows) > detail.rows + 1 and not with_difference:
            del rows[detail.rows :]
        totals = [table.totals[n] for n in columns]
        rest = [total([own, *(-row[n] for _, row in rows)]) for n, own in enumerate(totals)]
        if any(round(each, 9) for each in rest):
            rows.append((OTHER_RULES, rest))
        rows.append(("total", totals))
        header = ["", *(self._name(table.moves[n]) for n in columns)]
        texts = [[name, *map(amount_text, row)] for name, row in rows]
        if with_difference:
            header.append("difference")
            for text, (_, row) in zip(texts, rows):
                difference = round(row[1] - row[0], 9)
                text.append(f"{'+' if difference > 0 else ''}{amount_text(difference)}")
        return Grid(header, texts)

    def _why_not(self, asked: WhyNot) -> Iterator[Section]:
        detail, move = self._detail, self._name(asked.move)
        yield Section(sentences=[f"Why not {move}? {asked.verdict}"], is_answer=True)
        is_short = detail.firings is not None
        if asked.table:
            yield Section(grid=self._grid(asked.table, with_difference=True))
        if asked.table and is_short:
            chain = self._explanation.behind(asked.deciding)[: detail.firings]
            yield Section("Why", entries=self._entries(chain))
        else:
            for title, firings in (("For", asked.spoke_for), ("Against", asked.spoke_against)):
                shown = firings[: detail.firings]
                note = self._more(count(len(firings) - len(shown), "more firing"), "shows them")
                note = "no rule" if not firings else note if len(shown) < len(firings) else ""
                yield Section(f"{title} {move}", entries=self._entries(shown), note=note)
        title = f"Could have favoured {move}"
        most = detail.misses and detail.misses * (1 if asked.table else 3)
        yield self._misses(title, asked.would_choose, most)

    def _fired(self, is_minor: bool) -> Iterator[Section]:
        explanation, detail = self._explanation, self._detail
        if detail.origins:
            yield Section("Fired", entries=self._entries(explanation.fired))
            return
        fired = [firing for firing in explanation.fired if not firing.earlier]
        chain = explanation.chain[: detail.firings]
        numbers = {firing.number for firing in chain}
        others = [f for f in fired if f.number not in numbers and (detail.library or not f.library)]
        shown = others
        if detail.firings is not None and len(others) > detail.firings - len(chain):
            shown = [] if chain or explanation.scorecard else others[: detail.firings]
        note = ""
        if (hidden := len(fired) - len(chain) - len(shown)) and detail.firings is not None:
            rules = Counter(firing.rule for firing in others[len(shown) :])
            names = _names([f"{rule} ({n})" if n > 1 else rule for rule, n in rules.items()])
            whose = f": {names}" if names else " of library rules"
            if names and (library := hidden - rules.total()):
                whose += f", and {library:,} of library rules"
            more = count(hidden, "more firing" if chain or shown else "firing")
            note = self._more(more if is_weighted(explanation) else more + whose, "shows them")
        yield Section("Why", entries=self._entries(chain), is_minor=is_minor)
        if detail.firings is None:
            shown = _by_rule(shown)
        title = ("Also fired" if chain else "Fired") if shown else ""
        yield Section(title, (), None, self._entries(shown), note, is_minor or bool(chain))

    def _entries(self, firings: Sequence[Firing]) -> list[Entry]:
        """Firings of one rule that follow each other share an entry."""
        runs: list[list[Firing]] = []
        for firing in firings:
            if runs and (runs[-1][0].rule, runs[-1][0].file) == (firing.rule, firing.file):
                runs[-1].append(firing)
            else:
                runs.append([firing])
        entries, explanation = [], self._explanation
        is_tight = self._detail.reasons is not None and is_weighted(explanation)
        said = [each.comment for each in explanation.headline[:2]] if is_tight else []
        for run in runs:
            first, rows = run[0], list(map(self._row, run[: self._detail.firings_of_a_rule]))
            notes = [f"and {len(run) - len(rows):,} more like it"] if len(rows) < len(run) else []
            comment = "" if first.comment in said else first.comment
            entries.append(Entry(first.rule, location(first), comment, first, rows, notes))
        return entries

    def _row(self, firing: Firing) -> Row:
        detail, notes = self._detail, list[str]()
        bindings, effects = assignments(firing.bindings | firing.objects), firing.effects_in_words
        if width := detail.value_width:
            effects = shortened(" ".join(effects.split()), 2 * width)
            bindings = "" if firing.library and not detail.library else shortened(bindings, width)
        notes += _origins(firing) if detail.origins else ()
        for derivation in firing.derivations:
            notes.append(str(derivation))
            for each in derivation.fired if detail.origins else ():
                notes.append(f"  {each.rule}  {location(each)}  {each.effects_in_words}")
        return Row(firing, bindings, self._with_names(effects), list(map(self._with_names, notes)))

    def _advisors(self) -> Iterator[Entry]:
        for name, advice in self._explanation.stages:
            if advice.note:
                values = "  ".join(
                    f"{self._name(move)}={value:.3g}" for move, value in advice.values.items()
                )
                notes = [f"values: {values}"] if values else []
                notes += (
                    [f"main line: {' '.join([self._name(advice.line[0]), *advice.line[1:]])}"]
                    if advice.line
                    else []
                )
                yield Entry(
                    name, f"depth {advice.depth}" if advice.depth else "", advice.note, notes=notes
                )

    def _not_fired(self) -> Section:
        """A long list details only the rules that could matter."""
        detail = self._detail
        missed = [
            each for each in self._explanation.not_fired if detail.library or not each.library
        ]
        if detail.misses == 0:
            return Section()
        is_long = detail.misses is not None and len(missed) > detail.misses
        skipped = [each.rule for each in missed if is_long and each.below_the_deciding_tier]
        missed = [each for each in missed if not (is_long and each.below_the_deciding_tier)]
        section = self._misses("Did not fire", missed, detail.misses)
        notes = [section.note]
        if skipped:
            notes.append(
                f"Skipped, because a rule of higher salience had decided: {_names(skipped)}"
            )
        return section._replace(note="\n".join(filter(None, notes)), is_minor=True)

    def _misses(self, title: str, missed: Sequence[Miss], most: int | None) -> Section:
        shown = missed if most is None or len(missed) <= most + 1 else missed[:most]
        rest = [miss.rule for miss in missed[len(shown) :]]
        note = self._more(f"Also {_names(rest)}", "says why") if rest else ""
        return Section(title, entries=list(map(self._miss, shown)), note=note)

    def _miss(self, miss: Miss) -> Entry:
        facts = miss.nearest if self._detail.origins else miss.unnamed_nearest[:1]
        notes = [
            *(f"nearest: {fact}" for fact in facts),
            *map(self._with_names, miss.lines_about_later),
        ]
        return Entry(miss.rule, location(miss), miss.reason_in_words, miss, (), notes)

    def _more(self, what: str, verb: str) -> str:
        return f"{what}; {self._detail.hint} {verb}" if self._detail.hint else what


def _by_rule(firings: Sequence[Firing]) -> list[Firing]:
    first = {(f.file, f.rule): f.number for f in reversed(firings)}
    return sorted(firings, key=lambda firing: first[firing.file, firing.rule])


def _names(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more
