"""Verify, Review and Match. Each result knows the version of the rules behind it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from expert.language.options import DISK
from expert.play.advisors import load_oracle
from expert.play.stage import Oracle
from expert.studio.model.game.history import History
from expert.studio.model.players import Player, Rules
from expert.studio.model.versions import Analysis
from expert.support.errors import ExpertError, FileError, RuleError, UsageError
from expert.support.long_work import Progress
from expert.support.text import listed
from expert.tools import arena
from expert.tools.entrants import Entrant, load_entrants
from expert.tools.match import MatchSettings, usual_opponents, without_needless_opening
from expert.tools.review import run as run_review
from expert.tools.review_report import Review
from expert.tools.standings import Standings
from expert.tools.verify import AnswerKey, Report
from expert.tools.verify import run as run_verify

MATCH = MatchSettings(games=200, opening=2)
REVIEW = MatchSettings(games=40, opening=2)
EDIT = "the edit"
SAVED = "the saved version"
_SEEDS_PER_TIE = 20


class PlayedGame(NamedTuple):
    moves: Sequence[str]  # Those of chance are among them.
    seats: Sequence[int]  # Those of the rules in question.
    seed: int = 0
    opening: int = 0  # So many of the first moves were picked at random.


class Verified(NamedTuple):
    player: Player
    report: Report

    def is_about(self, rules: Rules) -> bool:
        return self.player.is_version(rules)


class Reviewed(NamedTuple):
    player: Player
    review: Review
    games: dict[int, PlayedGame]  # By number.

    def is_about(self, rules: Rules) -> bool:
        return self.player.is_version(rules)


class Matched(NamedTuple):
    player: Player  # The edit.
    saved: Player
    results: Standings
    is_same: bool  # There was no unsaved edit.

    def is_about(self, rules: Rules) -> bool:
        return self.player.is_version(rules) and self.saved.is_version(as_saved(rules))


def verify(rules: Rules, progress: Progress) -> Verified:
    key = AnswerKey(rules.game, require_solver(rules, "Verify"), progress=progress)
    with naming_version(rules):
        player = rules.load()
        with player.agent as agent:
            return Verified(player, run_verify(agent, key, progress=progress))


def review(rules: Rules, progress: Progress) -> Reviewed:
    with naming_version(rules):
        player = rules.load()
    game = rules.game
    entrant = Entrant(player.name, player.name, player.agent)
    with player.inputs.recording(rules.options) as options:
        opponents = load_entrants(game, usual_opponents(game), options, keep_broken=False)
    settings = without_needless_opening(game, REVIEW)
    found = run_review(entrant, settings, opponents=opponents, progress=progress)
    played = {
        each.number: PlayedGame(
            each.record.moves, each.seats, each.record.seed, each.record.opening
        )
        for each in found.played
    }
    return Reviewed(player, found, played)


def match(rules: Rules, progress: Progress, games: int = MATCH.games) -> Matched:
    is_same = not rules.unsaved()
    players = []
    for version in (rules, as_saved(rules)):
        with naming_version(version):
            players.append(version.load())
    entrants = [Entrant(name, name, each.agent) for name, each in zip((EDIT, SAVED), players)]
    game = rules.game
    settings = without_needless_opening(game, structs.replace(MATCH, games=games))
    if game.is_cooperative:  # Partners share a score, so each version plays the deals alone.
        edit, saved = (arena.run(game, [e], settings, progress=progress) for e in entrants)
        results = structs.replace(edit, agents=edit.agents + saved.agents)
    else:
        results = arena.run(game, entrants, settings, progress=progress)
    return Matched(players[0], players[1], results, is_same)


def replay(player: Player, played: PlayedGame) -> History:
    """Play a game out again, with a record of each of the player's moves."""
    game = player.agent.game
    moves = iter(played.moves)
    history = History(game, game.start(), played.seed, moves)
    for move in moves:
        if len(history.moves) < played.opening:
            history.add(move, "the opening", None, moves)
        elif game.to_move(history.state) in played.seats:
            history.add(move, player.name, _deciding_on(player, history, move), moves)
        else:
            history.add(move, "its opponent", None, moves)
    player.retire()
    return history


def file_names(rules: Rules, paths: Sequence[Path]) -> str:
    """Each file is named from the folder of the one in the editor."""
    return listed(Path(os.path.relpath(path, rules.path.parent)).as_posix() for path in paths)


def _deciding_on(player: Player, history: History, move: str) -> Analysis | None:
    """Verify follows every tied move, so it may take another seed to pick this one."""
    first = player.decide(history.state, history.seed, history.moves)
    tied = first.record.decision.best
    seeds = range(_SEEDS_PER_TIE * len(tied) if move in tied else 0)
    runs = chain([first], (player.decide(history.state, seed, history.moves) for seed in seeds))
    return next((run for run in runs if run.record.decision.move == move), None)


def require_solver(rules: Rules, tool: str) -> Oracle:
    if not rules.game.is_classic:
        raise UsageError(
            f"{tool} cannot judge {rules.game.name}. It needs a game that two players win, draw or "
            "lose, with no chance and nothing hidden. Review and Match work for any game."
        )
    return load_oracle(rules.game)


def as_saved(rules: Rules) -> Rules:
    return rules._replace(options=rules.options._replace(workspace=DISK))


@contextmanager
def naming_version(rules: Rules) -> Iterator[None]:
    try:
        yield
    except (RuleError, FileError) as error:
        version = f"the saved version of {rules.name or rules.path.name}"
        if rules.unsaved():
            version = f"your unsaved edit of {file_names(rules, rules.unsaved())}"
        raise ExpertError(f"This failed with {version}:\n{error}") from error
