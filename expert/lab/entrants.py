"""Many agents at once, such as a folder of submissions, of which some may be broken."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from expert.errors import CheckError, ExpertError, FileError, RuleError
from expert.files import exists
from expert.games.game import Game
from expert.play.agent import Agent
from expert.play.finding import Loading, plan_agent, spread
from expert.wording import on_one_line


class Entrant(NamedTuple):
    name: str
    words: str
    agent: Agent | None
    error: str | None = None


def gather(
    game: Game[Any], all_words: Iterable[str], how: Loading, forgiving: bool, seed: int = 0
) -> list[Entrant]:
    """A folder's broken file is an entrant with an error; so is any, where `forgiving`."""
    entrants = []
    for given in all_words:
        for name, words in spread(given).items():
            try:
                entrants.append(Entrant(name, words, plan_agent(game, words, how, seed)))
            except (RuleError, FileError) as error:
                is_rule_fault = isinstance(error, RuleError) or name.startswith(str(error.file))
                if words == given and not (
                    forgiving and is_rule_fault and exists(Path(str(error.file)))
                ):
                    raise
                entrants.append(Entrant(name, words, None, one_line(error)))
    return entrants


def one_line(error: ExpertError) -> str:
    whole = ExpertError.__str__(error) if isinstance(error, CheckError) else str(error)
    return on_one_line(whole)
