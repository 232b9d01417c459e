"""The sentences that say what happened on the board, and who did it."""

from expert.games.names import describe_move, move_name
from expert.games.picture import board_view
from expert.language.options import LoadOptions
from expert.studio.model.game.history import Ply
from expert.studio.model.game.table import LEARNER, NOBODY, THESE_RULES, USER, Table
from expert.studio.model.versions import Analysis
from expert.support.text import listed


def last_move(table: Table) -> str:
    """The last move and its reason. After a person's move, the answer to it if there is one."""
    history = table.history
    plies = [ply for ply in (history.last, history.explained) if ply]
    if plies and plies[0] is plies[-1]:
        del plies[1:]
    return " ".join(("" if ply is history.last else "Next, ") + _ply(table, ply) for ply in plies)


def turn(table: Table) -> str:
    game, state = table.game, table.history.state
    if table.is_busy:
        return f"{opponent_name(table)} is {table.activity}…"
    if table.history.is_over:
        winner = game.winner(state)
        has_played = any(ply.by == USER for ply in table.history.plies)
        verdict = " You win." if winner == table.user_side else " You lose."
        return f"Game over: {game.result(state)}.{verdict * (has_played and winner is not None)}"
    side, view = game.to_move(state), board_view(game, state)
    task = "to move"
    if view and view.spare is not None:
        task = "to place the piece in hand" if view.hand else "to give a piece"
    return f"{game.players[side]}{' (you)' * (side == table.user_side)} {task}."


def advice(table: Table, options: LoadOptions) -> str:
    shown = table.shown
    if not (table.shows_advice and shown):
        return ""
    return f"{_version(shown, options)} would play {_reason(shown)}"


def subject(table: Table, options: LoadOptions) -> str:
    """Name the decision that is on show."""
    shown, ply = table.shown, table.history.explained
    if not shown:
        return ""
    name = _version(shown, options)
    if table.shows_advice or not ply:
        return f"What {name} would play now"
    number = next(n for n, each in enumerate(table.history.plies, 1) if each is ply)
    move = "it" if table.conceals(ply) else move_name(table.game, ply.before, ply.move)
    return f"Move {number}: why {name} played {move}"


def opponent_name(table: Table) -> str:
    if table.opponent == LEARNER and table.training:
        return table.training.name
    if table.opponent in (THESE_RULES, NOBODY) and table.checker.player:
        return table.checker.player.name
    return table.opponent


def _version(analysis: Analysis, options: LoadOptions) -> str:
    player = analysis.player
    return player.name if player.matches(options) else f"another version of {player.name}"


def _ply(table: Table, ply: Ply) -> str:
    game = table.game
    view, verb = board_view(game, ply.before), "played"
    if view and view.spare is not None:
        verb = "placed the piece on" if view.hand else "gave piece"
    who = f"{'You' if ply.by == USER else ply.by} ({game.players[game.to_move(ply.before)]})"
    if table.conceals(ply):
        return f"{who} has moved."
    what = f"{describe_move(game, ply.before, ply.move)}."
    if ply.analysis and not (table.playing and game.has_hidden_information):
        what = _reason(ply.analysis)  # In a game, a reason could show the other hand.
    if ply.dealt and not game.has_hidden_information:
        what += f" Then chance played {listed(describe_move(game, *each) for each in ply.dealt)}."
    return f"{who} {verb} {what}"


def _reason(analysis: Analysis) -> str:
    return analysis.record.brief.removeprefix("Plays ")
