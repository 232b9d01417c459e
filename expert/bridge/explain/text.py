"""Write sentences about a move from the firings of a trace."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from expert.bridge.explain.data import Firing, Miss, WhyNot
from expert.support.text import count, listed, printable

_MOST_NAMED = 3


def summary(move: str, tied: int, ties: str, reason: str) -> str:
    how = "the first of" if ties == "first" else "picked at random from"
    tie = f", {how} {count(tied, 'equal move')}" if tied > 1 else ""
    return f"Plays {move}{tie}: {reason.rstrip('.')}."


def because(fired: Sequence[Firing], move: str) -> str:
    """Why the rules kept this move; empty if they said nothing that bears on it."""
    for firing in fired:
        if any(vote.verb == "choose" and vote.move == move for vote in firing.votes):
            return f"{firing.rule} chose it. {firing.comment}".strip()
    if favouring := {firing.rule: firing for firing in _strongest_first(fired, move)}:
        first, names = next(iter(favouring.values())), list(favouring)
        if len(names) > _MOST_NAMED + 1:
            names[_MOST_NAMED:] = [f"{len(names) - _MOST_NAMED} more rules"]
        return f"{listed(names)} gave it the highest priority. {first.comment}".strip()
    against = {f.rule: f for f in fired if any(not vote.favours for vote in f.votes)}
    if against:
        first = next(iter(against.values()))
        return f"{listed(against)} voted against other moves. {first.comment}".strip()
    return ""


def _strongest_first(fired: Sequence[Firing], move: str) -> list[Firing]:
    """The firings that favoured a move, by how far their rules lifted it above the average."""
    favouring = [firing for firing in fired if firing.favours(move)]
    if len({firing.rule for firing in favouring}) < 2:
        return favouring
    votes = [(firing.rule, vote) for firing in fired for vote in firing.votes]
    share = 1 / len({vote.move for _, vote in votes})
    lift: dict[str, float] = defaultdict(float)
    for rule, vote in votes:
        lift[rule] += vote.amount * ((vote.move == move) - share)
    return sorted(favouring, key=lambda firing: -round(lift[firing.rule], 6))


def chain(fired: Sequence[Firing], move: str) -> list[Firing]:
    """The firings that led to a move: those that decided, then those that made their facts."""
    chose = [f for f in fired if any(v.verb == "choose" and v.move == move for v in f.votes)]
    against = [f for f in fired if any(not vote.favours for vote in f.votes)]
    found = chose[:1] or _strongest_first(fired, move) or against
    seen = {firing.number for firing in found}
    for firing in found:
        for number in filter(None, firing.made_by):
            if number not in seen and not fired[number - 1].earlier:
                seen.add(number)
                found.append(fired[number - 1])
    return found


def why_not(
    move: str, played: str, dropped: str, fired: Sequence[Firing], would_choose: Sequence[Miss]
) -> WhyNot:
    """`dropped` is the `verdict` on the move, or empty if it was still there at the end."""
    tied = f"It tied with {played}." if played else "No rule voted for it."
    return WhyNot(
        move,
        "It is the move played." if move == played else dropped or tied,
        tuple(firing for firing in fired if firing.favours(move)),
        tuple(f for f in fired if any(v.move == move and not v.favours for v in f.votes)),
        tuple(would_choose),
    )


def as_text(
    summary: str, fired: Sequence[Firing], not_fired: Sequence[Miss], asked: WhyNot | None
) -> str:
    """A plain explanation, for a log or a failed test."""
    lines = [summary]
    for each in fired:
        if not (each.library or each.earlier):
            lines.append(f"  fired {each.rule} ({each.file}:{each.line}): {each.effects_in_words}")
            lines += (f"    {derivation}" for derivation in each.derivations)
    if asked:
        lines.append(f"Why not {asked.move}? {asked.verdict}")
    for miss in asked.would_choose if asked else not_fired:
        if not miss.library:
            lines.append(f"  not {miss.rule} ({miss.file}:{miss.line}): {miss.reason_in_words}")
            lines += (f"    nearest: {fact}" for fact in miss.unnamed_nearest[:1])
            lines += (f"    {line}" for line in miss.lines_about_later)
    return printable("\n".join(lines))


def verdict(
    stage: str, move: str, kept: str, values: Mapping[str, float], fired: Sequence[Firing]
) -> str:
    """Why a stage dropped `move` and kept `kept`."""
    votes = [vote for firing in fired for vote in firing.votes]
    for verb, subject, words in (("avoid", move, "avoided it"), ("choose", kept, f"chose {kept}")):
        rules = [v.rule or stage for v in votes if (v.verb, v.move) == (verb, subject)]
        both_chosen = verb == "choose" and any((v.verb, v.move) == (verb, move) for v in votes)
        if rules and not both_chosen:
            return f"{listed(dict.fromkeys(rules))} {words}."
    if move in values and kept in values:
        return f"{stage} rates it at {values[move]:g}, and rates {kept} at {values[kept]:g}."
    return f"{stage} kept {kept}, but not this move."
