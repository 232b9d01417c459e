"""`expert explain` for a saved game."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from expert.cli.printing.explanations import record_as_json, say_record
from expert.cli.printing.output import say, say_json
from expert.games.game import Game, describe_move
from expert.lab.saved_games import GameRecord, read_record
from expert.play.agent import Agent
from expert.support.errors import UsageError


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
    steps = list(enumerate(history, 1))
    if only and only > len(steps):
        raise UsageError(f"game {number} has {len(steps)} moves, not {only}")
    if why_not and not only:
        raise UsageError("--why-not is about one move: give --move too")
    if only and game.chance_outcomes(history[only - 1][0]):
        raise UsageError(f"move {only} was made by chance, so there is nothing to explain")
    entries: list[dict[str, object]] = []
    for index, (state, move) in steps[only - 1 : only] if only else steps:
        described = describe_move(game, state, move)
        if game.chance_outcomes(state):
            entries.append({"number": index, "player": None, "played": move})
            if not json:
                say((f"{index:>3}  chance played {described}.", "dim"))
            continue
        player = record.players[game.to_move(state)]
        who = player if game.is_classic else f"{game.players[game.to_move(state)]} ({player})"
        entry: dict[str, object] = {"number": index, "player": player, "played": move}
        summary = "A random opening move."
        if index > record.opening or only:
            decided = agent_for(player).record(state, record.seed, history[: index - 1])
            entry |= record_as_json(decided, why_not, facts) if json else {}
            differs = decided.decision.move != move
            summary = ("Now it differs. " if differs else "") + decided.brief()
        entries.append(entry)
        if not json:
            say((f"{index:>3}  {who} played {described}.  ", "bold"), "" if only else summary)
            if only or ((everything or facts) and index > record.opening):
                say_record(decided, why_not, everything, facts, json)
    if json:
        whole = {"moves": entries, "winner": record.winner, "scores": record.scores}
        say_json(entries[0] if only else whole)
    elif not only:
        say(_ending(game, record))


def _ending(game: Game[Any], record: GameRecord) -> str:
    if record.scores and game.has_scores:
        return f"Scores, by seat: {', '.join(f'{score:g}' for score in record.scores)}."
    if record.winner is None and record.forfeited_by is not None:
        return f"{record.players[record.forfeited_by]} forfeited: {record.forfeit}"
    ending = "A draw" if record.winner is None else f"{record.players[record.winner]} won"
    return f"{ending} by forfeit: {record.forfeit}" if record.forfeit else f"{ending}."
