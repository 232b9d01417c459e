"""`expert explain` for the log of a Bridge."""

from pathlib import Path

from expert.cli.printing.explanations import say_record
from expert.cli.printing.output import progress, say, say_faults, say_json, warn
from expert.lab.changes import changed_decisions
from expert.play.decision_log import DecisionLog
from expert.support.text import count, listed, on_one_line, shortened

_MAX_LISTED = 30


def explain_logged(
    log: DecisionLog,
    number: int,
    edited: Path | None,
    why_not: str | None,
    everything: bool,
    facts: bool,
    json: bool,
) -> None:
    decision = log.decision(number)
    entry = decision.entry
    rules = log.rules(entry.rules, edited)
    if edited:
        say_faults(rules.program.warnings)
    if entry.error:
        warn(f"this decision failed: {entry.error}")
    record = log.record(decision, edited)
    before = listed(entry.played) if entry.played else "no move"
    if not json:
        say((f"Decision {number} of {len(log)}.", "dim"))
    if set(record.played) != set(entry.played) and not entry.error:
        warn(f"now it differs; the log has {before}")
    say_record(record, why_not, everything, facts, json)


def say_found(log: DecisionLog, text: str, everything: bool, json: bool) -> None:
    numbers = log.find(text)
    if json:
        found = [{"number": number, "outcome": log.outcome(number)} for number in numbers]
        say_json({"decisions": len(log), "found": found})
        return
    shown = numbers if everything else numbers[:_MAX_LISTED]
    for number in shown:
        say((f"{number:>6}  ", "bold"), shortened(on_one_line(log.outcome(number)), 200))
    if len(shown) < len(numbers):
        say((f"  and {len(numbers) - len(shown):,} more; --all lists them", "dim"))
    say(f"Found {len(numbers):,} of {count(len(log), 'decision')}.")
    if numbers:
        say(("Give --number N to explain one.", "dim"))


def say_changes(log: DecisionLog, edited: Path, everything: bool, json: bool) -> None:
    with progress("Replaying") as advance:
        changes = changed_decisions(log, edited, advance)
    if json:
        say_json({"decisions": len(log), "changes": changes})
        return
    shown = changes if everything else changes[:_MAX_LISTED]
    for each in shown:
        cause = f": {on_one_line(each.error)}" if each.error else ""
        say((f"{each.number:>6}  ", "bold"), each.difference + cause)
    if len(shown) < len(changes):
        say((f"  and {len(changes) - len(shown):,} more; --all lists them", "dim"))
    say(f"{edited} changes {len(changes):,} of {count(len(log), 'decision')}.")
    if changes:
        say(("Add --number N to explain one.", "dim"))
