"""`expert explain` for the log of a Bridge, and for a saved game."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from expert.cli.printing.explanations import print_record, record_as_json
from expert.cli.printing.output import print_faults, print_json, print_line, progress, warn
from expert.games.game import Game, describe_move
from expert.log.reader import ChangedDecision, DecisionLog, changed_decisions
from expert.log.search import find
from expert.play.agent import Agent
from expert.support.errors import UsageError
from expert.support.text import count, listed, on_one_line, shortened
from expert.tools.saved_games import GameRecord, move_numbers, read_record

_MAX_LISTED = 30
_LONGEST_DIFFERENCE = 300


def explain_logged(
    log: DecisionLog,
    number: int,
    edited: Path | None,
    unit: str | None,
    why_not: str | None,
    everything: bool,
    facts: bool,
    json: bool,
) -> None:
    decision = log.decision(number)
    entry = decision.entry
    rules = log.rules(entry.rules, edited)
    if edited:
        print_faults(rules.program.warnings)
    if entry.error:
        warn(f"this decision failed: {entry.error}")
    record = log.record(decision, edited)
    played = entry.played
    hint = " --unit explains one unit." if record.units else ""
    if unit is not None:
        record = record.of_unit(unit)
        played = record.own_moves(played)
        hint = ""
    before = listed(played) if played else "no move"
    if not json:
        print_line((f"Decision {number} of {len(log)}.{hint}", "dim"))
    if edited and (logged := log.consultation(decision)):
        if not logged.failure and (change := ChangedDecision.by_edit(number, logged, record)):
            warn(f"now it differs: {shortened(change.difference, _LONGEST_DIFFERENCE)}")
    elif set(record.played) != set(played) and not entry.error:
        warn(f"now it differs; the log has {before}")
    print_record(record, why_not, everything, facts, json)


def print_found(log: DecisionLog, text: str, everything: bool, json: bool) -> None:
    with progress("Searching") as advance:
        numbers, remark = find(log, text, advance)
        shown = numbers if everything or json else numbers[:_MAX_LISTED]
        log.replay(shown, advance)
    outcomes = {number: log.outcome(number) for number in shown}
    if remark:
        warn(remark)
    if json:
        found = [{"number": number, "outcome": outcome} for number, outcome in outcomes.items()]
        print_json({"decisions": len(log), "found": found})
        return
    for number, outcome in outcomes.items():
        print_line((f"{number:>6}  ", "bold"), shortened(on_one_line(outcome), 200))
    if len(shown) < len(numbers):
        print_line((f"  and {len(numbers) - len(shown):,} more; --all lists them", "dim"))
    print_line(f"Found {len(numbers):,} of {count(len(log), 'decision')}.")
    if numbers:
        print_line(("Give --number N to explain one.", "dim"))


def print_changes(log: DecisionLog, edited: Path, everything: bool, json: bool) -> None:
    with progress("Replaying") as advance:
        changes = changed_decisions(log, edited, advance)
    if json:
        print_json({"decisions": len(log), "changes": changes})
        return
    shown = changes if everything else changes[:_MAX_LISTED]
    for each in shown:
        cause = f": {on_one_line(each.error)}" if each.error else ""
        difference = each.difference
        if not everything:
            difference = shortened(difference, _LONGEST_DIFFERENCE)
        print_line((f"{each.number:>6}  ", "bold"), difference + cause)
    if len(shown) < len(changes):
        print_line((f"  and {len(changes) - len(shown):,} more; --all lists them", "dim"))
    print_line(f"{edited} changes {len(changes):,} of {count(len(log), 'decision')}.")
    if changes:
        print_line(("Add --number N to explain one.", "dim"))


def explain_saved(
    game: Game[Any],
    path: Path,
    number: int,
    only: int | None,
    open_agent: Callable[[str], Agent],
    why_not: str | None,
    everything: bool,
    facts: bool,
    json: bool,
) -> None:
    """Print one line for each move of a saved game, or fully explain move number `only`."""
    record = read_record(path, number, game)
    agent_for = cache(open_agent)
    history = list(record.replay(game))
    numbers = move_numbers(game, history)
    if only and only not in numbers:
        moves = count(sum(map(bool, numbers)), "move")
        raise UsageError(f"game {number} has {moves}, not {only}")
    if why_not and not only:
        raise UsageError("--why-not is about one move: give --move too")
    entries: list[dict[str, object]] = []
    for index in [numbers.index(only)] if only else range(len(history)):
        state, move = history[index]
        described = describe_move(game, state, move)
        if game.chance_outcomes(state):
            entries.append({"number": None, "player": None, "played": move})
            if not json:
                print_line((f"     chance played {described}.", "dim"))
            continue
        player = record.players[game.to_move(state)]
        who = player if game.is_classic else f"{game.players[game.to_move(state)]} ({player})"
        entry: dict[str, object] = {"number": numbers[index], "player": player, "played": move}
        summary = "A random opening move."
        if index >= record.opening or only:
            decided = agent_for(player).record(state, record.seed, history[:index])
            entry |= record_as_json(decided, why_not, facts) if json else {}
            differs = decided.decision.move != move
            summary = ("Now it differs. " if differs else "") + decided.brief()
        entries.append(entry)
        if not json:
            print_line(
                (f"{numbers[index]:>3}  {who} played {described}.  ", "bold"),
                "" if only else summary,
            )
            if only or ((everything or facts) and index >= record.opening):
                print_record(decided, why_not, everything, facts, json)
    if json:
        whole = {"moves": entries, "winner": record.winner, "scores": record.scores}
        print_json(entries[0] if only else whole)
    elif not only:
        print_line(_ending(game, record))


def _ending(game: Game[Any], record: GameRecord) -> str:
    if record.scores and game.has_scores:
        return f"Scores, by seat: {', '.join(f'{score:g}' for score in record.scores)}."
    if record.winner is None and record.forfeited_by is not None:
        return f"{record.players[record.forfeited_by]} forfeited: {record.forfeit}"
    ending = "A draw" if record.winner is None else f"{record.players[record.winner]} won"
    return f"{ending} by forfeit: {record.forfeit}" if record.forfeit else f"{ending}."
