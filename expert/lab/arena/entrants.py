"""Load many agents at once, such as a folder of submissions, some of which may be broken."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from expert.games.game import Game
from expert.language.options import LoadOptions
from expert.play.agent import Agent
from expert.play.agent_spec import StageSpec, agent_words, parse_agent
from expert.play.agentfile import read_agent_file
from expert.play.load_agent import plan_agent
from expert.support.errors import CheckError, ExpertError, FileError, RuleError
from expert.support.files import exists, is_folder, is_yaml, rule_files_in
from expert.support.text import on_one_line


class Entrant(NamedTuple):
    name: str
    words: str
    agent: Agent | None
    error: str | None = None


def load_entrants(
    game: Game[Any], specs: Iterable[str], options: LoadOptions, keep_broken: bool, seed: int = 0
) -> list[Entrant]:
    """Load the agents. A broken file in a folder becomes an entrant with an error.

    With `keep_broken`, so does a broken file that was named directly.
    """
    entrants = []
    for given in specs:
        for name, spec in expand_folder(given).items():
            try:
                entrants.append(Entrant(name, spec, plan_agent(game, spec, options, seed)))
            except (RuleError, FileError) as error:
                is_from_folder = spec != given
                if not (is_from_folder or (keep_broken and _is_broken_file(name, error))):
                    raise
                entrants.append(Entrant(name, spec, None, error_line(error)))
    return entrants


def _is_broken_file(name: str, error: ExpertError) -> bool:
    """Return whether the entrant's file is broken, rather than misspelt on the command line."""
    file = error.file or ""
    return exists(file) and (isinstance(error, RuleError) or name.startswith(file))


def expand_folder(spec: str) -> dict[str, str]:
    """Map each agent's name to its spec. A folder gives one agent for each rule file in it."""
    (name, options), *rest = parse_agent(spec)
    folder = Path(name)
    if is_yaml(name):
        own = "".join(read_agent_file(Path(name)).content.rule_files[-1:])
        folder = Path(options.get("rules") or (Path(name).parent / own if own else name))
    if not is_folder(folder):
        return {spec: spec}
    return {
        agent_words([StageSpec(file), *rest]): agent_words(
            [StageSpec(name, {"rules": file}) if is_yaml(name) else StageSpec(file), *rest]
        )
        for file in map(str, rule_files_in(folder))
    }


def error_line(error: ExpertError) -> str:
    whole = ExpertError.__str__(error) if isinstance(error, CheckError) else str(error)
    return on_one_line(whole)
