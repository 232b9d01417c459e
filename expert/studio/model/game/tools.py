"""Verify, Review, Suggest and Match. Each result knows the version of the rules behind it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from msgspec import structs

from expert.lab.arena import tournament
from expert.lab.arena.entrants import Entrant, load_entrants
from expert.lab.arena.match import play_match, usual_opponents, varied
from expert.lab.arena.standings import Results
from expert.lab.fitting.budget import Budget
from expert.lab.review import reviewer
from expert.lab.review.report import Review
from expert.lab.suggest.suggester import Settings, Suggester
from expert.lab.suggest.suggestion import Suggestion
from expert.lab.verify.reports import Defeat, Report
from expert.lab.verify.verifier import Verifier
from expert.language.workspace import DISK
from expert.play.advisors import load_oracle
from expert.studio.model.game.history import History
from expert.studio.model.players import Player, Rules
from expert.studio.model.versions import Analysis
from expert.support.errors import ExpertError, UsageError
from expert.support.progress import Progress

MATCH = tournament.Settings(games=200, opening=2)
REVIEW = tournament.Settings(games=40, opening=2)
EDIT, SAVED = "the edit", "the saved version"
_SUGGEST_SECONDS = 60
_SEEDS_PER_TIE = 20


class Verified(NamedTuple):
    player: Player
    report: Report

    def is_about(self, rules: Rules) -> bool:
        return self.player.is_version(rules)


class Reviewed(NamedTuple):
    player: Player
    review: Review

    def is_about(self, rules: Rules) -> bool:
        return self.player.is_version(rules)


class Suggested(NamedTuple):
    player: Player
    suggestion: Suggestion
    text: str  # The rule file with the suggested rules added.
    before: int  # These are counts of optimal positions.
    after: int

    def is_about(self, rules: Rules) -> bool:
        return self.player.is_version(rules)


class Matched(NamedTuple):
    edit: Player
    saved: Player
    results: Results

    def is_about(self, rules: Rules) -> bool:
        return self.edit.is_version(rules) and self.saved.is_version(_saved(rules))


def verify(rules: Rules, progress: Progress) -> Verified:
    with _naming_version(rules):
        player = rules.load()
        with player.agent as agent:
            verifier = Verifier(rules.game, load_oracle(rules.game))
            return Verified(player, verifier.verify(agent, None, progress))


def review(rules: Rules, progress: Progress) -> Reviewed:
    with _naming_version(rules):
        player = rules.load()
    game, entrant = rules.game, Entrant(player.name, player.name, player.agent)
    opponents = load_entrants(game, usual_opponents(game), rules.options, False)
    games = play_match(game, entrant, opponents, varied(game, REVIEW), progress)
    return Reviewed(player, reviewer.review(entrant, games, REVIEW, progress))


def suggest(rules: Rules, progress: Progress) -> Suggested:
    game, path, options = rules
    with _naming_version(rules):
        player = rules.load()
    if not player.is_version(_saved(rules)):
        raise UsageError("Save first: suggestions build on the saved file.")
    oracle, out = load_oracle(game), path.resolve().with_name(".suggested.clp")
    with _naming_version(rules), player.agent as agent:
        budget = Budget(_SUGGEST_SECONDS, progress)
        found = Suggester(game, None, agent, out, options, Settings(), budget).suggest()
        text = f"{options.read(path).text.rstrip()}\n\n{found.addition}"
        before, after = (found.before or found.after).optimal, found.after.optimal
        if found.exhaustive and agent.ties == "first":
            # The search counts every tied move. Verify counts only the one that would be played.
            verifier = Verifier(game, oracle)
            with Rules(game, path, options.with_buffers({path: text})).load().agent as mended:
                before, after = (
                    verifier.verify(each, None, progress, blame=False).optimal
                    for each in (agent, mended)
                )
    return Suggested(player, found, text, before, after)


def match(rules: Rules, progress: Progress) -> Matched:
    players = []
    for version in (rules, _saved(rules)):
        with _naming_version(version):
            players.append(version.load())
    entrants = [Entrant(name, name, each.agent) for name, each in zip((EDIT, SAVED), players)]
    game, settings = rules.game, varied(rules.game, MATCH)
    if game.is_cooperative:  # Partners share a score, so each version plays the deals alone.
        edit, saved = (tournament.run_arena(game, [e], [], settings, progress) for e in entrants)
        results = structs.replace(edit, agents=edit.agents + saved.agents)
    else:
        results = tournament.run_arena(game, entrants, [], settings, progress)
    return Matched(players[0], players[1], results)


def replay(player: Player, defeat: Defeat) -> History:
    """Play out a lost game, with a record of each of the player's moves."""
    game = player.agent.game
    history = History(game, game.start())
    for move in defeat.moves:
        if game.players[game.to_move(history.state)] == defeat.seat:
            history.add(move, player.name, _deciding_on(player, history.state, move))
        else:
            history.add(move, "its opponent")
    player.retire()
    return history


def _deciding_on(player: Player, state: Any, move: str) -> Analysis | None:
    """Verify follows every tied move, so find a seed with which the player picks this one."""
    tied: Sequence[str] = player.decide(state, 0).record.decision.best
    runs = (player.decide(state, seed) for seed in range(_SEEDS_PER_TIE * len(tied)))
    return next((run for run in runs if run.record.decision.move == move), None)


def _saved(rules: Rules) -> Rules:
    return rules._replace(options=rules.options._replace(workspace=DISK))


@contextmanager
def _naming_version(rules: Rules) -> Iterator[None]:
    try:
        yield
    except ExpertError as error:
        path, options = rules.path, rules.options
        is_saved = options.workspace is DISK or (
            DISK.has(path) and DISK.read(path, options.limits).text == options.read(path).text
        )
        version = "the saved version" if is_saved else "your unsaved edit"
        raise ExpertError(f"This failed with {version} of {path.name}:\n{error}") from error
