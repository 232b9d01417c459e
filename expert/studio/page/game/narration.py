"""The sentences that say what happened on the board, and who did it."""

from collections.abc import Sequence
from typing import Any

from expert.explain.line_sections import worth_of
from expert.language.options import LoadOptions
from expert.studio.model.game.foresight import Foresight
from expert.studio.model.game.history import Ply
from expert.studio.model.game.table import NOBODY, THESE_RULES, USER, Table
from expert.studio.model.versions import Analysis
from expert.support.text import line_text

_MOST_TOLD = 3  # Of the moves since the user's own. The move list has them all.
_PLAIN_VERB = "played"


def last_move(table: Table) -> str:
    """What has happened since the user's last move, and the reason for the last of it."""
    history = table.history
    sentences = list[str]()
    plies = history.plies[: history.cursor]
    last_by_user = max((n for n, ply in enumerate(plies) if ply.by == USER), default=None)
    since = history.last_turn if last_by_user is None else plies[last_by_user + 1 :]
    if last_by_user is not None and (
        not since or plies[last_by_user].dealt or _narrated(table, plies[last_by_user])
    ):
        sentences.append(_sentence(table, plies[last_by_user]))
    if since[:-_MOST_TOLD]:
        sentences.append("…")
    reasoned = history.last_turn if table.gives_pieces else history.last_turn[-1:]
    for ply in since[-_MOST_TOLD:]:
        sentences.append(_sentence(table, ply, any(ply is each for each in reasoned)))
    if (following := history.explained) and following is not history.last:
        sentences.append(f"Next, {_sentence(table, following, with_reason=True)}")
    return " ".join(sentences)


def listed_move(table: Table, ply: Ply) -> str:
    """A move as the move list has it. A plain one needs no verb."""
    return f"{ply.by} {_deed(table, ply, is_terse=True)}"


def chance(table: Table, dealt: Sequence[tuple[Any, str]]) -> str:
    """Chance moves in words. While the user plays, a deal is told only as the game tells it."""
    game = table.game
    told = list[str]()
    for state, move in dealt:
        phrase = game.narrate(state, move)
        if phrase is None:
            phrase = (
                "chance dealt"
                if table.keeps_secrets
                else f"chance played {game.displayed_move_label(state, move)}"
            )
        if phrase and phrase not in told[-1:]:
            told.append(phrase)
    return ", ".join(told)


def turn(table: Table) -> str:
    game = table.game
    history = table.history
    if table.is_busy:
        return f"{opponent_name(table)} is {table.activity}…"
    if history.is_over:
        winner = game.winner(history.state)
        verdict = ""
        played = {history.seat_of(ply) for ply in history.plies if ply.by == USER}
        if winner is not None and len(played) == 1:
            verdict = " You win." if winner in played else " You lose."
        return f"Game over: {game.result(history.state)}.{verdict}"
    side, view = game.to_move(history.state), game.board_view(history.state)
    task = "to move"
    if view and view.spare is not None:
        task = "to place the piece in hand" if view.hand else "to give a piece"
    if table.playing and not table.may_move:
        return f"{game.players[side]} {task}. Step to a turn of your own, or let it move."
    return f"{game.players[side]}{' (you)' if side == table.user_side else ''} {task}."


def advice(table: Table, options: LoadOptions) -> str:
    shown = table.shown
    if not (table.shows_advice and shown):
        return ""
    return shown.record.brief(f"{_version(shown, options)} would play")


def subject(table: Table, options: LoadOptions) -> str:
    """Name the decision that is on show."""
    shown = table.shown
    ply = table.shown_ply
    if not shown:
        return ""
    name = _version(shown, options)
    if not ply:
        return f"What {name} would play now"
    move = table.game.displayed_move_label(ply.before, ply.move)
    return f"Move {table.history.number_of(ply)}: why {name} {_verb(table, ply)} {move}"


def part_of_turn(table: Table, ply: Ply) -> str:
    assert ply.analysis
    return f"{table.history.number_of(ply)}. {ply.analysis.record.brief(f'It {_verb(table, ply)}')}"


def foreseen(ahead: Foresight) -> str:
    line = ahead.line
    moves = line_text(line.names[: ahead.steps])
    return f"{ahead.analysis.player.name} expects {moves}. This has not been played."


def place_in_line(ahead: Foresight) -> str:
    line = ahead.line
    place = f"Move {ahead.steps} of {len(line.moves)} in the line"
    if not ahead.is_at_end:
        return f"{place}."
    if line.result is not None:
        return f"{place}, which {worth_of(line)}."
    return f"{place}, which is worth {worth_of(line)}."


def votes_at_the_end(ahead: Foresight) -> str:
    return f"The votes for {ahead.line.names[-1]}, at the end of the line"


def refusal(table: Table, name: str, held: str | None) -> str:
    """Why a click on a square, a piece or a button did nothing."""
    history = table.history
    if table.foresight:
        return "This is only an expected line. Go back to the game first."
    if not table.playing:
        if not table.shown:
            return "There is no decision to ask about."
        return f"{name} was not a legal move in this decision. To make a move, choose Play."
    if history.is_over:
        return "The game is over."
    if not table.may_move:
        return "It is not your turn."
    if held:
        return f"The piece on {held} cannot move to {name}."
    view = table.game.board_view(history.state)
    if not view:
        return f"{name} is not a legal move."
    places = {cell.name: place for place, cell in enumerate(view.cells)}
    is_taken = name in places and view.cells[places[name]].content != "."
    if view.spare is not None and not view.hand:
        return "Give one of the pieces below the board."
    if name not in places:
        return "First place the piece in hand."
    if view.gravity:
        return f"Column {places[name] % view.columns + 1} is full."
    if view.slides:
        return f"{name} is not marked as a piece to move. Click one that is, and then its target."
    reason = "is taken" if is_taken else "is not a legal move"
    if any(cell.move for cell in view.cells):
        return f"{name} {reason}. Your moves are marked."
    return f"{name} {reason}. Your moves are the buttons."


def opponent_name(table: Table) -> str:
    if table.opponent in (THESE_RULES, NOBODY) and table.checker.player:
        return table.checker.player.name
    return table.opponent


def _version(analysis: Analysis, options: LoadOptions) -> str:
    player = analysis.player
    return player.name if player.matches(options) else f"another version of {player.name}"


def _sentence(table: Table, ply: Ply, with_reason: bool = False) -> str:
    game = table.game
    who = f"{'You' if ply.by == USER else ply.by} ({game.players[table.history.seat_of(ply)]})"
    text = f"{who} {_deed(table, ply)}."
    if with_reason and ply.analysis and not table.hides_reasons_for(ply):
        record = ply.analysis.record
        if _narrated(table, ply):
            text += " " + record.brief("It played")
        else:
            text = record.brief(f"{who} {_verb(table, ply)}")
    luck = chance(table, ply.dealt)
    return f"{text} Then {luck}." if luck else text


def _narrated(table: Table, ply: Ply) -> str | None:
    return table.game.narrate(ply.before, ply.move)


def _deed(table: Table, ply: Ply, is_terse: bool = False) -> str:
    """What a player did, as the rest of a sentence that begins with their name."""
    if phrase := _narrated(table, ply):
        return phrase
    if table.hides_reasons_for(ply) and not table.game.moves_are_public:
        return "has moved"
    verb = _verb(table, ply)
    move = table.game.displayed_move_label(ply.before, ply.move)
    return move if is_terse and verb == _PLAIN_VERB else f"{verb} {move}"


def _verb(table: Table, ply: Ply) -> str:
    view = table.game.board_view(ply.before)
    if view and view.spare is not None:
        return "placed the piece on" if view.hand else "gave piece"
    return _PLAIN_VERB
