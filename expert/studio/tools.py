"""The tabs that judge the rules in the editor: verify, suggest and a quick match."""

from collections.abc import Callable
from functools import partial

from nicegui import ui

from expert.lab.arena import tournament
from expert.lab.arena.entrants import Entrant
from expert.lab.arena.standings import Results
from expert.lab.suggest.suggester import Settings, Suggester
from expert.lab.suggest.suggestion import Suggestion
from expert.lab.verify.reports import Report
from expert.lab.verify.verifier import Verifier
from expert.play.advisors import load_oracle
from expert.studio.job import Job
from expert.studio.session import Session
from expert.studio.widgets import Act, button, entry, heading
from expert.support.errors import UsageError
from expert.support.progress import Progress
from expert.support.text import count

_MATCH = tournament.Settings(games=200, opening=2)
_SUGGEST = Settings(seconds=60)
_MOST_LISTED = 40


def verify_tab(session: Session, act: Act) -> Job:
    def work(progress: Progress) -> Report:
        with session.planned() as agent:
            return Verifier(agent.game, load_oracle(agent.game)).verify(agent, None, progress)

    def draw(report: Report) -> None:
        first, *others = report.sentences("It")
        ui.label(first).classes("verdict")
        for sentence in others:
            ui.label(sentence)
        for warning in report.warnings:
            ui.label(f"Warning: {warning}").classes("notice")
        for defeat in report.defeats:
            with entry(partial(act, session.replay, defeat.moves)):
                ui.label(str(defeat))
        for blame, mistakes, distinct in report.groups():
            heading(f"{blame}: {count(len(mistakes), 'mistake')}")
            for mistake in distinct[:_MOST_LISTED]:
                with entry(partial(act, session.set_position, mistake.position, mistake.best[0])):
                    ui.label(mistake.position).classes("code")
                    ui.label(mistake.harm)

    ui.label("Hold these rules against the solver. A click loads a mistake.").classes("faint")
    return Job("Verify", work, draw)


def suggest_tab(session: Session, act: Act, append: Callable[[str], None]) -> Job:
    def work(progress: Progress) -> Suggestion:
        document = session.document
        is_found = (
            session.workspace.owns(document.path) or document.path.parent in session.game.folders
        )
        if document.edited or not is_found:
            raise UsageError("Save first: suggestions build on the saved file.")
        game, out = session.game, session.workspace.folder / ".suggested.clp"
        with session.planned() as agent:
            oracle = load_oracle(game)
            return Suggester(
                game, oracle, agent, out, session.options, _SUGGEST, progress
            ).suggest()

    def draw(found: Suggestion) -> None:
        def accept() -> None:
            append(found.addition)
            offer.disable()

        was, now = found.before or found.after, found.after
        more = f"With {count(len(found.rules), 'more rule')}" if found.rules else "No rule helps:"
        ui.label(
            f"{more} it is optimal in {now.optimal:,} of {now.positions:,} positions."
        ).classes("verdict")
        if found.rules:
            ui.label(f"Without them it is in {was.optimal:,}, if every tied move counts.")
            offer = button("Accept", accept).classes("my-2")
            ui.label(found.addition).classes("code")
        if twins := found.twins:
            ui.label("The facts cannot tell these two moves apart, so a concept is missing:")
            with entry(partial(act, session.set_position, twins.position, twins.good)):
                ui.label(str(twins)).classes("code")

    ui.label("Search for rules that mend these rules' mistakes.").classes("faint")
    return Job("Suggest", work, draw)


def match_tab(session: Session) -> Job:
    def work(progress: Progress) -> Results:
        texts = {"the edit": session.document.text, "the saved version": session.document.saved}
        entrants = [Entrant(name, name, session.planned(text)) for name, text in texts.items()]
        return tournament.run_arena(session.game, entrants, [], _MATCH, progress)

    def draw(results: Results) -> None:
        edit = results.agents[0]
        ui.label(f"The edit {results.pairings[0]}.").classes("verdict")
        if (edit.elo_low or 0) > 0:
            ui.label("It is stronger.")
        else:
            ui.label("It is weaker." if (edit.elo_high or 0) < 0 else "That could be chance.")
        for each in results.agents:
            if each.error:
                ui.label(f"{each.name} forfeited: {each.error}").classes("notice")

    ui.label("The edit against the saved version, from random openings.").classes("faint")
    return Job(f"Play {_MATCH.games} games", work, draw)
