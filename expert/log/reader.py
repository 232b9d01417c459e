"""Read the log of a Bridge, and find what an edit would change. A log is untrusted."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from expert.engine.callables import Callables
from expert.engine.rulebase import RuleBase
from expert.engine.turn import Turn
from expert.engine.votes import names_by_key, played_moves
from expert.explain.record import Record, has_moves
from expert.explain.trace import Trace
from expert.language.host import Host
from expert.language.options import LoadOptions
from expert.language.syntax.tree import Source
from expert.language.syntax.values import Fact
from expert.log.consultation import Consultation
from expert.log.format import (
    LOG_VERSION,
    LoggedFile,
    LogLine,
    StoredTurn,
    read_calls,
    read_facts,
    read_value,
    read_values,
)
from expert.log.replay import completed, record_turn, rules_for_replay, with_edit, without_copies
from expert.support.errors import CheckError, ExpertError, FileError, RuleError, UsageError
from expert.support.files import KNOWLEDGE, json_lines, shown
from expert.support.long_work import Progress, no_progress
from expert.support.text import count, on_one_line, other_version

_MOST_OPEN = 4  # Versions of the rules, each of which has a worker.
# A line may follow one that another writer left unfinished. Inside a line, no key is `version`.
_START = re.compile(r'(?=\{"version":)')

# One file takes the place of the logged one with its name. A tuple is the whole program.
Edit = Path | tuple[Path, ...]


class LoggedDecision(NamedTuple):
    number: int
    line: int
    entry: LogLine
    kept: dict[Hashable, Fact]  # The log's own, and valid until the next decision is read.


def is_log(path: Path) -> bool:
    """Saved games are JSON Lines too, but their first line has players and no rules."""
    first = next((line for line in json_lines(path) if line.strip()), "")
    return '"rules"' in first[:100]


class DecisionLog:
    def __init__(
        self, path: Path, options: LoadOptions, callables: Callables | None = None
    ) -> None:
        """`callables` answer the calls that the log cannot."""
        self.name = shown(path)
        self.warnings: list[str] = []
        self._options = options
        self._callables = callables
        self._versions: dict[str, tuple[int, LogLine]] = {}
        self._hosts: dict[str, Host] = {}
        self._decisions: list[tuple[int, LogLine]] = []
        self._opened: dict[tuple[str, Edit | None], RuleBase] = {}
        # The copies for other threads share these three.
        self._consultations: dict[int, Consultation] = {}
        self._unloadable: dict[str, Consultation] = {}  # By version, the failure of all its runs.
        self._voting: set[str] = set()  # The versions whose rules are known to name moves.
        self.edited_values: dict[str, float] = {}  # For edited rules, over those of the host.
        self._orphans: list[tuple[int, LogLine]] = []  # Decisions whose beginning is not here.
        self._broken: set[str] = set()  # Their streams and sessions.
        for number, line in enumerate(json_lines(path), 1):
            for text in filter(str.strip, _START.split(line)):
                self._read(number, text)
        if self._orphans:
            missing = "the rules of this decision are not in the log above it"
            if not self._versions:
                raise self._error(self._orphans[0][0], missing)
            skipped = count(len(self._orphans), "decision")
            self.warnings.append(f"{self.name}:{self._orphans[0][0]}: {missing}; skipped {skipped}")
        if not self._versions:
            raise FileError("this is not a decision log, or nothing was decided", file=self.name)

    def __len__(self) -> int:
        return len(self._decisions)

    def __enter__(self) -> "DecisionLog":
        return self

    def __exit__(self, *raised: object) -> None:
        for rules in self._opened.values():
            rules.close()

    def __iter__(self) -> Iterator[LoggedDecision]:
        streams: dict[str, dict[Hashable, Fact]] = {}
        for number, (line, entry) in enumerate(self._decisions, 1):
            kept = streams.setdefault(entry.stream, {})
            try:
                for key, fact in entry.kept:
                    if fact is None:
                        kept.pop(read_value(key), None)
                    else:
                        (kept[read_value(key)],) = read_facts([fact])
            except ValueError as error:
                raise self._error(line, str(error)) from None
            yield LoggedDecision(number, line, entry, kept)

    def with_options(self, options: LoadOptions) -> "DecisionLog":
        """The same decisions with workers of their own, as another thread needs."""
        other = copy(self)
        other._options = options
        other._opened = {}
        return other

    @property
    def versions(self) -> list[str]:
        return list(self._versions)

    @property
    def last_version(self) -> str:
        return self._decisions[-1][1].rules if self._decisions else next(iter(self._versions))

    def decision(self, number: int) -> LoggedDecision:
        if not 1 <= number <= len(self):
            raise UsageError(f"{self.name} holds {count(len(self), 'decision')}, not {number}")
        return next(each for each in self if each.number == number)

    def outcome(self, number: int) -> str:
        return "; ".join(self.outcome_parts(number))

    def outcome_parts(self, number: int) -> Sequence[str]:
        """The moves played, or what a consultation concluded, or why there is neither."""
        entry = self._decisions[number - 1][1]
        if entry.error:
            return [f"an error: {entry.error}"]
        if self.needs_replay(number):
            self.replay([number])
        if consultation := self._replayed(number):
            if consultation.failure:
                return ["a run that cannot be replayed"]
            return consultation.concluded or ["no conclusion"]
        names: dict[str, str] = {}
        if entry.moves and (keys := self.host(entry.rules).keys):
            with suppress(ValueError, RecursionError):  # A replay reports it.
                names = names_by_key(Turn((), offered=read_values(entry.moves)), {}, keys)
        return [names.get(move, move) for move in entry.played] or ["no move"]

    def needs_replay(self, number: int) -> bool:
        """Whether it may be a consultation, whose conclusion is not known yet."""
        entry = self._decisions[number - 1][1]
        return not (_has_outcome(entry) or entry.rules in self._voting or self._replayed(number))

    def replay(self, numbers: Iterable[int], progress: Progress = no_progress) -> None:
        """Find the conclusions of these decisions in one pass, so that `outcome` need not."""
        wanted = set(filter(self.needs_replay, numbers))
        decisions = (d for d in islice(self, max(wanted, default=0)) if d.number in wanted)
        for done, decision in enumerate(decisions):
            progress(done, len(wanted))
            self.consultation(decision)

    def consultation(self, decision: LoggedDecision) -> Consultation | None:
        """None if the decision failed or is about moves. Otherwise it is replayed, once."""
        version = decision.entry.rules
        if self.needs_replay(decision.number):
            try:
                rules = self.rules(version)
                trace = Trace(rules, completed(rules, self.turn(decision)))
            except CheckError as error:
                self._unloadable[version] = Consultation(failure=str(error))
            except RuleError as error:
                self._consultations[decision.number] = Consultation(failure=str(error))
            else:
                if has_moves(trace):
                    self._voting.add(version)
                else:
                    self._consultations[decision.number] = Consultation.of(trace)
        return self._replayed(decision.number)

    def _replayed(self, number: int) -> Consultation | None:
        entry = self._decisions[number - 1][1]
        if _has_outcome(entry):
            return None
        return self._consultations.get(number) or self._unloadable.get(entry.rules)

    def given_facts(self, decision: LoggedDecision) -> Sequence[Fact]:
        return self._one_turn(decision.line, decision.entry, decision.kept).all_facts()

    def turn(self, decision: LoggedDecision) -> Turn:
        """In a session it comes with the earlier turns, less those that failed."""
        number, line, entry, kept = decision
        if entry.partial:
            cause = on_one_line(entry.error)
            raise FileError(
                f"decision {number} ended before all its facts were read, so the log does not "
                f"have them: {cause}",
                file=self.name,
                line=line,
            )
        earlier: list[Turn] = []
        if entry.session:
            for at, each in self._decisions[:number]:
                if each.session == entry.session:
                    earlier = [self._one_turn(at, run, {}) for run in each.earlier] or earlier
                    if each is not entry and not each.error:
                        earlier.append(self._one_turn(at, each, {}))
        turn = self._one_turn(line, entry, dict(kept))
        turn = msgspec.structs.replace(turn, session=entry.session, earlier=earlier)
        return without_copies(turn) if entry.version < 3 else turn

    def record(self, decision: LoggedDecision, edited: Edit | None = None) -> Record:
        """Run a decision again, with the rules that made it or with an edit of them."""
        rules = self.rules(decision.entry.rules, edited)
        return record_turn(rules, self.turn(decision), f"decision {decision.number}")

    def _one_turn(self, line: int, stored: StoredTurn, kept: dict[Hashable, Fact]) -> Turn:
        try:
            return stored.turn(kept)
        except (ValueError, RecursionError, msgspec.DecodeError) as error:
            raise self._error(line, str(error)) from None

    def host(self, version: str | None = None) -> Host:
        """The host of one version of the rules. The default is the last."""
        host = self._hosts[version or self.last_version]
        return self._callables.added_to(host) if self._callables else host

    def files(self, version: str | None = None) -> list[LoggedFile]:
        return self._version(version).files

    def rules(self, version: str, edited: Edit | None = None) -> RuleBase:
        if (version, edited) not in self._opened:
            while len(self._opened) >= _MOST_OPEN:
                self._opened.pop(next(iter(self._opened))).close()
            line, entry = self._versions[version]
            if isinstance(edited, tuple):
                user_sources = list(map(self._options.read, edited))
            else:
                user_sources = self.sources(version, self._options.read(edited) if edited else None)
            try:
                calls = read_calls(entry.calls or ())
                host = self.host(version)
                if edited:
                    host = host.replace(values=host.values | self.edited_values)
                # Before version 3, a search, a margin or a temperature was only a comment.
                options = self._options._replace(reads_settings=bool(edited) or entry.version >= 3)
                self._opened[version, edited] = rules_for_replay(
                    user_sources, host, options, calls, self._callables
                )
            except (ValueError, UsageError) as error:
                raise self._error(line, str(error)) from None
        return self._opened[version, edited]

    def sources(self, version: str | None = None, edited: Source | None = None) -> list[Source]:
        user_sources: list[Source] = []
        included: list[Source] = []
        loads: dict[str, Source] = {}
        for file in self.files(version):
            if len(file.text) > self._options.limits.file_kb * 1024:
                raise FileError(
                    f"its {file.name} is larger than the limit, file_kb", file=self.name
                )
            source = Source(file.name, file.text) if file.own else _included(file)
            if file.own:
                source.includes = included
                source.loads = loads
                included = []
                user_sources.append(source)
            elif file.loaded_as:
                loads[file.loaded_as] = Source(file.name, file.text)
            else:
                included.append(source)
        return with_edit(user_sources, edited) if edited else user_sources

    def _version(self, version: str | None) -> LogLine:
        return self._versions[version or self.last_version][1]

    def _read(self, number: int, text: str) -> None:
        try:
            self._add(number, msgspec.json.decode(text, type=LogLine))
        except (msgspec.ValidationError, RecursionError) as error:
            if '"players"' in text:
                message = "this holds saved games; give the game before it"
                raise FileError(message, file=self.name) from None
            raise self._error(number, f"this is not a line of a decision log: {error}") from None
        except (msgspec.DecodeError, UnicodeError) as error:
            is_whole = isinstance(error, UnicodeError) and text.endswith("}")
            fault = "is not UTF-8" if is_whole else "is cut short"
            self.warnings.append(f"{self.name}:{number}: this line {fault}, and is skipped")

    def _add(self, number: int, entry: LogLine) -> None:
        if not 1 <= entry.version <= LOG_VERSION:
            raise self._error(number, other_version(entry.version, LOG_VERSION))
        if entry.interface is not None and any(file.own for file in entry.files):
            self._hosts[entry.rules] = Host.from_stored(entry.interface)
            self._versions[entry.rules] = number, entry
        elif entry.rules not in self._versions or (
            not self._broken.isdisjoint((entry.stream, entry.session)) and not entry.earlier
        ):
            self._orphans.append((number, entry))
            self._broken.update(filter(None, (entry.stream, entry.session)))
        else:
            self._broken.discard(entry.session)
            self._decisions.append((number, entry))

    def _error(self, line: int, message: str) -> ExpertError:
        return FileError(message, file=self.name, line=line)


def _has_outcome(entry: LogLine) -> bool:
    """Whether the line itself says what came of the decision, if only that no move was played."""
    return bool(entry.played or entry.error or entry.moves is not None)


def _included(file: LoggedFile) -> Source:
    """A file counts as one of our libraries only if it has the very text of one."""
    for path in KNOWLEDGE.rglob("*.clp"):
        if path.name == Path(file.name).name and path.read_text(encoding="utf-8") == file.text:
            return Source(shown(path), file.text, path)
    return Source(file.name, file.text)


class ChangedDecision(Struct, frozen=True):
    """`before` and `after` are the moves played, or the conclusions, less those that both have."""

    number: int
    before: list[str]
    after: list[str]
    error: str = ""  # Why the edited rules gave no answer.

    @classmethod
    def between(cls, number: int, before: Sequence[str], after: Sequence[str]) -> "ChangedDecision":
        same = set(after) & set(before)
        return cls(
            number, [m for m in before if m not in same], [m for m in after if m not in same]
        )

    @classmethod
    def by_edit(
        cls, number: int, logged: Consultation | Sequence[str], edited: Record
    ) -> "ChangedDecision | None":
        """`logged` is a consultation or the moves played. The result is None if nothing changes."""
        before = logged.concluded if isinstance(logged, Consultation) else logged
        after = edited.played
        if isinstance(logged, Consultation) and not after and (trace := edited.traces[0]):
            before, after = logged.compared_with(Consultation.of(trace))
        return None if set(before) == set(after) else cls.between(number, before, after)

    @property
    def difference(self) -> str:
        """What the edit does, in words that also fit a decision for many units."""
        before, after = "; ".join(self.before), "; ".join(self.after)
        if self.error:
            return "an error"
        if before and after:
            return f"{after} in place of {before}"
        return f"no longer {before}" if before else f"now {after}" if after else "no error"


def changed_decisions(
    log: DecisionLog, edited: Edit, progress: Progress = no_progress
) -> list[ChangedDecision]:
    """Each decision has the memory that it had, whatever the edit would have made of that."""
    changes = []
    for decision in log:
        progress(decision.number, len(log))
        if decision.entry.partial:
            continue
        consultation = log.consultation(decision)
        if consultation and consultation.failure:
            raise FileError(
                f"decision {decision.number} cannot be replayed with its own rules, so nothing "
                f"can be compared with it: {consultation.failure}",
                file=log.name,
            )
        rules = log.rules(decision.entry.rules, edited)
        before = consultation.concluded if consultation else decision.entry.played
        rules.open()  # Rules that CLIPS refuses are one error, not one for each decision.
        try:
            change = _change(log, decision, edited, consultation)
        except RuleError as error:
            if isinstance(error, CheckError):
                raise
            if not decision.entry.error:
                changes.append(ChangedDecision(decision.number, list(before), [], str(error)))
            continue
        if change:
            changes.append(change)
    return changes


def _change(
    log: DecisionLog, decision: LoggedDecision, edited: Edit, consultation: Consultation | None
) -> ChangedDecision | None:
    if consultation:
        return ChangedDecision.by_edit(decision.number, consultation, log.record(decision, edited))
    rules = log.rules(decision.entry.rules, edited)  # Moves need no trace, which costs more.
    before = decision.entry.played
    after = played_moves(rules.run(completed(rules, log.turn(decision))), rules.program.ties)
    if set(after) == set(before) and not decision.entry.error:
        return None
    return ChangedDecision.between(decision.number, before, after)
