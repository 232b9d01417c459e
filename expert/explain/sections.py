"""Put the parts of an explanation in words, as sections. The printers only draw them."""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, TypeVar

from expert.engine.decision import Advice
from expert.engine.lines import ExpectedLine
from expert.engine.votes import total
from expert.explain.data import (
    Derivation,
    Event,
    FactAnswer,
    Firing,
    Miss,
    MoveAnswer,
    Statement,
    Table,
    Unfired,
    lineage,
)
from expert.explain.not_fired import NotFired
from expert.explain.wording import Wording
from expert.support.files import is_shipped
from expert.support.text import amount_text, chance_text, count, listed, priority_text, shortened

FEW_FIRINGS = 6
_MOST_NAMES = 8
_LONGEST_CHAIN = 30  # In a longer one, each rule comes once.
_Rule = TypeVar("_Rule", Miss, Unfired)
_EXACT = Wording()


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
    obstacles: int | None = None  # In the answer about a fact, the rules that kept it away,
    links: int | None = None  # and those of each chain.
    value_width: int | None = None
    hint: str = ""  # How to see the rest.

    @property
    def is_short(self) -> bool:
        return self.firings is not None


EVERYTHING = Detail(library=True, origins=True)
OWN_RULES = Detail(rivals=5, firings_of_a_rule=5, value_width=300)
ONE_SCREEN = Detail(rivals=4, rows=8, firings=FEW_FIRINGS, misses=4, value_width=100, hint="--all")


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
    line: ExpectedLine | None = None  # The line that it stands for, or at whose end it fired.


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
    is_answer: bool = False  # It answers a question about another move, or about a fact.

    @property
    def is_empty(self) -> bool:
        return not (self.sentences or self.grid or self.entries or self.note)


class Layout:
    """Makes each kind of section, in some detail."""

    def __init__(
        self,
        detail: Detail,
        wording: Wording = _EXACT,
        comments_said: Collection[str] = (),
    ) -> None:
        """`comments_said` are those of the headline that are not to be repeated below it."""
        self._detail = detail
        self._wording = wording.in_full if detail.origins else wording
        self._comments_said = comments_said

    # The decision

    def headline(self, statements: Sequence[Statement], most_reasons: int | None) -> Section:
        """After the first few reasons, the others share a line and lose their comments."""
        in_full = statements if most_reasons is None else statements[: 1 + most_reasons]
        sentences = list(map(str, in_full))
        if rest := statements[len(in_full) :]:
            sentences.append(" ".join(f"{each.text}." for each in rest))
        return Section(sentences=sentences)

    def table(self, table: Table, with_difference: bool = False) -> Section:
        detail = self._detail
        width = len(table.moves) if detail.rivals is None else 1 + detail.rivals
        # The farthest rivals are cut off first, and those that stay go from the closest on.
        columns = sorted(range(len(table.moves))[:width], key=lambda n: -table.totals[n])
        cells = {rule: [row[n] for n in columns] for rule, row in table.rows.items()}
        rows = [(rule, row) for rule, row in cells.items() if len(set(row)) > 1]
        if detail.rows and len(rows) > detail.rows + 1 and not with_difference:
            del rows[detail.rows :]
        totals = [table.totals[n] for n in columns]
        rest = [
            total([column_total, *(-row[n] for _, row in rows)])
            for n, column_total in enumerate(totals)
        ]
        if any(round(each, 9) for each in rest):
            rows.append(("other rules", rest))
        rows.append(("total", totals))
        header = ["", *(self._name(table.moves[n]) for n in columns)]
        if table.chances:
            for place, n in enumerate(columns, 1):
                header[place] += f" ({chance_text(table.chances[n])})"
        texts = [[name, *map(amount_text, row)] for name, row in rows]
        if with_difference:
            header.append("difference")
            for text, (_, row) in zip(texts, rows):
                difference = round(row[1] - row[0], 9)
                text.append(f"{'+' if difference > 0 else ''}{amount_text(difference)}")
        return Section(grid=Grid(header, texts))

    def fired(
        self,
        fired: Sequence[Firing],
        chain: Sequence[Firing],
        *,
        has_votes: bool,
        is_weighted: bool,
        is_minor: bool,
    ) -> list[Section]:
        """The chain behind the move, and then the other firings."""
        detail = self._detail
        if detail.origins:
            return [Section("Fired", entries=self.entries(fired))]
        chain = chain[: detail.firings]
        if len(chain) > _LONGEST_CHAIN:
            chain = [firing for own in _grouped(chain) for firing in own]
        in_chain = {firing.number for firing in chain}
        fired = [firing for firing in fired if not firing.earlier]
        others = [
            f for f in fired if f.number not in in_chain and (detail.library or not f.library)
        ]
        note = ""
        if detail.firings is None:
            shown = [firing for own in _grouped(others) for firing in own]
        else:
            shown = others
            if len(others) > detail.firings - len(chain):
                shown = [] if chain or has_votes else others[: detail.firings]
            if hidden := len(fired) - len(chain) - len(shown):
                what = count(hidden, "more firing" if chain or shown else "firing")
                if not is_weighted:
                    what += _whose(others[len(shown) :], hidden)
                note = self._left_out(what, "shows them")
        title = "Also fired" if chain else "Fired"
        return [
            Section("Why", entries=self.entries(chain), is_minor=is_minor),
            Section(
                title if shown else "",
                entries=self.entries(shown),
                note=note,
                is_minor=is_minor or bool(chain),
            ),
        ]

    def advisors(self, stages: Sequence[tuple[str, Advice]]) -> Section:
        entries = [self._advisor(name, advice) for name, advice in stages if advice.note]
        return Section("Advisors", entries=entries)

    def not_fired(self, misses: NotFired) -> Section:
        """A long list details only the rules that could matter, and no others are probed."""
        detail = self._detail
        if detail.misses == 0:
            return Section()
        rules = [each for each in misses.rules if detail.library or not each.library]
        skipped = []
        if detail.misses is not None and len(rules) > detail.misses:
            skipped = [each.rule for each in rules if each.below_the_deciding_tier]
            rules = [each for each in rules if not each.below_the_deciding_tier]
        shown = _first(rules, detail.misses)
        section = self._misses("Did not fire", misses.explained(shown), rules[len(shown) :])
        notes = [section.note] if section.note else []
        if skipped:
            notes.append(
                f"Skipped, because a rule of higher salience had decided: {_names(skipped)}"
            )
        return section._replace(note="\n".join(notes), is_minor=True)

    def misses(self, title: str, misses: Sequence[Miss], most: int | None = None) -> Section:
        shown = _first(misses, most)
        return self._misses(title, shown, misses[len(shown) :])

    def _misses(self, title: str, shown: Sequence[Miss], rest: Sequence[Miss | Unfired]) -> Section:
        names = _names([each.rule for each in rest])
        entries = [_miss_entry(miss, self._wording, self._detail.origins) for miss in shown]
        note = self._left_out(f"Also {names}", "says why") if rest else ""
        return Section(title, entries=entries, note=note)

    # Answers

    def move_answer(self, answer: MoveAnswer) -> list[Section]:
        detail = self._detail
        move = self._name(answer.move)
        found = [Section(sentences=[f"Why not {move}? {answer.verdict}"], is_answer=True)]
        if answer.table:
            found.append(self.table(answer.table, with_difference=True))
        if answer.table and detail.is_short:
            found.append(Section("Why", entries=self.entries(answer.chain[: detail.firings])))
        else:
            found.append(self._voters(f"For {move}", answer.spoke_for))
            found.append(self._voters(f"Against {move}", answer.spoke_against))
        most = detail.misses and detail.misses * (1 if answer.table else 3)
        found.append(self.misses(f"Could have favoured {move}", answer.would_choose, most))
        return found

    def fact_answer(self, answer: FactAnswer) -> list[Section]:
        question = f"Why {answer.pattern}?" if answer.holds else f"Why not {answer.pattern}?"
        found = [Section(sentences=[f"{question} {answer.verdict}"], is_answer=True)]
        obstacles = answer.obstacles[: self._detail.obstacles]
        wording = self._wording.with_exact_facts
        entries = [_miss_entry(miss, wording, self._detail.origins) for miss in obstacles]
        rest = [miss.rule for miss in answer.obstacles[len(obstacles) :]]
        note = self._left_out(f"Also {_names(rest)}", "says why") if rest else ""
        found.append(Section("What kept it away", entries=entries, note=note))
        shown = {miss.firing.number for miss in obstacles if miss.firing}
        behind = _behind(obstacles, answer.behind_obstacles)
        if not self._detail.origins:
            named = {(miss.rule, miss.file) for miss in obstacles}
            behind = [each for each in behind if (each.rule, each.file) not in named]
        for title, chain in (("What led to that", behind), ("How it came about", answer.chain)):
            found.append(self.chain(title, [each for each in chain if each.number not in shown]))
        return [each for each in found if not each.is_empty]

    def chain(self, title: str, firings: Sequence[Firing]) -> Section:
        """Each rule once, with the facts that its firings matched, and where those came from."""
        groups = _grouped(firings)
        shown = groups[: self._detail.links]
        rest = [group[0].rule for group in groups[len(shown) :]]
        note = self._left_out(f"Before that, {_names(rest)}", "shows how") if rest else ""
        return Section(title, entries=[self._link(each, firings) for each in shown], note=note)

    def _link(self, firings: Sequence[Firing], chain: Sequence[Firing]) -> Entry:
        """Of a loop, only the last and the first round are shown."""
        most = self._detail.firings_of_a_rule
        shown = firings[:most]
        notes = [f"and {len(firings) - len(shown):,} more like it"] if firings[len(shown) :] else []
        if most and len(firings) > 2 and _is_loop(firings, chain):
            ends = max(firings, key=lambda f: f.number), min(firings, key=lambda f: f.number)
            shown = ends[:most]
            notes = [
                f"it fired {len(firings):,} times in this chain, from firing {ends[1].number} on"
            ]
        wording = self._wording.with_exact_facts
        rows = [_row_with_origins(each, wording, self._detail.value_width) for each in shown]
        first = firings[0]
        return Entry(first.rule, _location(first), first.comment, first, rows, notes)

    def _voters(self, title: str, firings: Sequence[Firing]) -> Section:
        if not firings:
            return Section(title, note="no rule")
        shown = firings[: self._detail.firings]
        note = self._more_firings(len(firings) - len(shown))
        return Section(title, entries=self.entries(shown), note=note)

    # Entries

    def entries(self, firings: Sequence[Firing]) -> list[Entry]:
        """Firings of one rule that follow each other share an entry."""
        entries = []
        for _, group in groupby(firings, lambda firing: (firing.rule, firing.file)):
            run = list(group)
            first = run[0]
            rows = list(map(self._row, run[: self._detail.firings_of_a_rule]))
            notes = [f"and {len(run) - len(rows):,} more like it"] if len(rows) < len(run) else []
            comment = "" if first.comment in self._comments_said else first.comment
            entries.append(Entry(first.rule, _location(first), comment, first, rows, notes))
        return entries

    def _row(self, firing: Firing) -> Row:
        detail = self._detail
        wording = self._wording
        bindings = wording.bindings(firing)
        effects = wording.effects(firing)
        if width := detail.value_width:
            effects = shortened(" ".join(effects.split()), 2 * width)
            bindings = "" if firing.library and not detail.library else shortened(bindings, width)
        notes = _origins(firing, wording) if detail.origins else []
        if not detail.origins:
            notes += (
                f"{wording.fact(f, firing)} is left from run {n}" for f, n in firing.left_from
            )
        for derivation in firing.derivations:
            notes.append(_derived(derivation, wording))
            if detail.origins:
                notes += (
                    f"  {each.rule}  {_location(each)}  {wording.after_a_move.effects(each)}"
                    for each in derivation.fired
                )
        return Row(firing, bindings, effects, notes)

    def _advisor(self, name: str, advice: Advice) -> Entry:
        notes = []
        if advice.values:
            values = (
                f"{self._name(move)}={priority_text(value)}"
                for move, value in advice.values.items()
            )
            notes.append(f"values: {'  '.join(values)}")
        if advice.line:
            notes.append(f"main line: {' '.join(self._wording.lines.get(name, advice.line))}")
        depth = f"depth {advice.depth}" if advice.depth else ""
        return Entry(name, depth, advice.note, notes=notes)

    def _name(self, move: str) -> str:
        return self._wording.move(move)

    def _more_firings(self, number: int) -> str:
        return self._left_out(count(number, "more firing"), "shows them") if number else ""

    def _left_out(self, what: str, verb: str) -> str:
        return f"{what}; {self._detail.hint} {verb}" if self._detail.hint else what


def _first(misses: Sequence[_Rule], most: int | None) -> Sequence[_Rule]:
    """One more takes no more room than the note that would name it."""
    return misses if most is None or len(misses) <= most + 1 else misses[:most]


def _behind(obstacles: Sequence[Miss], firings: Sequence[Firing]) -> list[Firing]:
    """Those of the firings that led to these obstacles, the closest first."""
    by_number = {each.number: each for each in firings}
    first = (number for miss in obstacles for number in miss.caused_by)
    numbers = lineage(first, lambda n: by_number[n].made_by if n in by_number else ())
    return [by_number[number] for number in numbers if number in by_number]


def _is_loop(firings: Sequence[Firing], chain: Sequence[Firing]) -> bool:
    """Whether the last of a rule's firings came of most of the others."""
    makers = {each.number: each.made_by for each in chain}
    numbers = {each.number for each in firings}
    behind = lineage([max(numbers)], lambda number: makers.get(number, ()))
    return 2 * len(numbers.intersection(behind)) > len(numbers)


def _row_with_origins(firing: Firing, wording: Wording, width: int | None) -> Row:
    effects = " ".join(wording.effects(firing).split())
    return Row(
        firing, "", shortened(effects, 2 * width) if width else effects, _origins(firing, wording)
    )


def _miss_entry(miss: Miss, wording: Wording, every_fact: bool = False) -> Entry:
    notes = [miss.needed_for] if miss.needed_for else []
    if every_fact:
        notes += (f"nearest: {wording.fact(fact, miss)}" for fact in miss.nearest_facts)
    elif miss.nearest_facts and not miss.names_nearest:
        notes.append(f"nearest: {wording.fact(miss.nearest_facts[0], miss)}")
    if miss.missing_after:
        move = wording.move(miss.after)
        later = wording.after_a_move
        notes += (f"after {move}: {m.rule}: {later.reason(m)}" for m in miss.missing_after)
    elif miss.derivations:
        notes.append(_derived(miss.derivations[0], wording))
    if miss.firing and miss.firing.matched:
        origins = _origins(miss.firing, wording)
        notes += (f"firing {miss.firing.number} matched {each}" for each in origins)
    return Entry(miss.rule, _location(miss), wording.reason(miss), miss, notes=notes)


def _origins(firing: Firing, wording: Wording) -> list[str]:
    runs = dict(firing.left_from)
    notes = []
    for fact, maker in zip(firing.matched, firing.made_by):
        origin = f"from firing {maker}" if maker else "given"
        run = f", in run {runs[fact]}" if fact in runs else ""
        notes.append(f"{wording.fact(fact, firing)}  {origin}{run}")
    return notes


def _derived(derivation: Derivation, wording: Wording) -> str:
    rules = list(dict.fromkeys(each.rule for each in derivation.fired))
    origin = f"from {rules[0]}" if rules else "is given"
    if len(rules) > 1:
        origin += f", which built on {shortened(listed(rules[1:]), 100)}"
    return f"after {wording.move(derivation.move)}: {wording.fact(derivation.fact)} {origin}"


def _location(event: Event) -> str:
    """Return `file:line`. A shipped file is shown by name, and the JSON has its full path."""
    return f"{_file_name(event.file)}:{event.line}"


@lru_cache(100)
def _file_name(file: str) -> str:
    return Path(file).name if is_shipped(Path(file)) else file


def _whose(user_firings: Sequence[Firing], hidden: int) -> str:
    """The rules of some hidden firings, of which all but `user_firings` are the library's."""
    if not user_firings:
        return " of library rules"
    rules = Counter(firing.rule for firing in user_firings)
    words = ": " + _names([f"{rule} ({n})" if n > 1 else rule for rule, n in rules.items()])
    if hidden > len(user_firings):
        words += f", and {hidden - len(user_firings):,} of library rules"
    return words


def _grouped(firings: Sequence[Firing]) -> list[list[Firing]]:
    """By rule, in the order in which the rules first come."""
    by_rule: dict[tuple[str, str], list[Firing]] = {}
    for firing in firings:
        by_rule.setdefault((firing.rule, firing.file), []).append(firing)
    return list(by_rule.values())


def _names(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more
