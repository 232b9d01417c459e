"""The agents that a tool judges. Some may be broken, and a broken submission stops no other."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from expert.engine.isolated import cause_of_death
from expert.games.game import Game, raised_in_a_game
from expert.language.options import LoadOptions
from expert.play.agent import Agent
from expert.play.agent_spec import StageSpec, agent_words, parse_agent, read_agent_file
from expert.play.load_agent import plan_agent
from expert.process.workers import WorkerDied
from expert.support.diagnostics import Diagnostic
from expert.support.errors import (
    CheckError,
    ExpertError,
    FileError,
    GameError,
    RuleError,
    described,
)
from expert.support.files import exists, is_folder, is_yaml, rule_files_in
from expert.support.long_work import Progress
from expert.support.python_files import user_code_error
from expert.support.text import on_one_line

Result = TypeVar("Result")


class Entrant(NamedTuple):
    """`spec` is what `--agent` takes to load it. One that does not load has only an `error`."""

    name: str
    spec: str
    agent: Agent | None
    error: str | None = None


def load_entrants(
    game: Game[Any], specs: Iterable[str], options: LoadOptions, keep_broken: bool, seed: int = 0
) -> list[Entrant]:
    """Load the agents. A broken file in a folder becomes an entrant with an error.

    With `keep_broken`, so does a broken file that was named directly.
    """
    entrants = []
    for spec in specs:
        if submissions := _submissions_in(spec):
            entrants += _load_folder(game, submissions, options, seed)
            continue
        try:
            entrants.append(Entrant(spec, spec, plan_agent(game, spec, options, seed)))
        except (RuleError, FileError) as error:
            if not (keep_broken and _is_broken_file(spec, error)):
                raise
            entrants.append(Entrant(spec, spec, None, error_line(error)))
    return entrants


def _is_broken_file(spec: str, error: ExpertError) -> bool:
    """Return whether the entrant's file is broken, rather than misspelt on the command line."""
    file = error.file or ""
    return exists(file) and (isinstance(error, RuleError) or spec.startswith(file))


def _load_folder(
    game: Game[Any], specs: dict[str, str], options: LoadOptions, seed: int
) -> list[Entrant]:
    entrants = []
    suspect = None  # An error that may lie in what all the specs share, such as a later stage.
    for name, spec in specs.items():
        try:
            entrants.append(Entrant(name, spec, plan_agent(game, spec, options, seed)))
        except Exception as error:
            if is_game_error(error):
                raise
            entrants.append(Entrant(name, spec, None, error_line(error)))
            if not isinstance(error, RuleError | FileError):
                suspect = error
    if suspect and not any(each.agent for each in entrants):
        raise suspect
    return entrants


def names_a_folder(spec: str) -> bool:
    return bool(_submissions_in(spec))


def _submissions_in(spec: str) -> dict[str, str]:
    """If the spec names a folder, map the name of each rule file's agent to its spec."""
    (name, options), *rest = parse_agent(spec)
    folder = Path(name)
    if is_yaml(name):
        main_file = "".join(read_agent_file(Path(name)).content.rule_files[-1:])
        folder = Path(
            options.get("rules") or (Path(name).parent / main_file if main_file else name)
        )
    if not is_folder(folder):
        return {}
    specs = {}
    for file in map(str, rule_files_in(folder)):
        first = StageSpec(name, {"rules": file}) if is_yaml(name) else StageSpec(file)
        specs[agent_words([StageSpec(file), *rest])] = agent_words([first, *rest])
    return specs


@dataclass
class Submission(Generic[Result]):
    """One file of a folder, with what a tool found, or else the error that it failed with."""

    entrant: Entrant
    result: Result | None = None
    error: str | None = None
    # In the review of a class, once its page is written:
    page: str | None = None
    diagnostics: list[Diagnostic] = field(default_factory=list)


def mark_each(
    submissions: Sequence[Submission[Result]],
    mark: Callable[[Submission[Result], Progress], None],
    progress: Progress,
) -> Iterator[Submission[Result]]:
    """Call `mark` on each submission, and yield it. Whatever `mark` raises is that one's error.

    Only a fault of the game, a file that cannot be written or a cancellation ends the work.
    Progress is counted in submissions.
    """
    marked = 0
    is_cancelled = False

    def tick(*_: object) -> None:
        nonlocal is_cancelled
        try:
            progress(marked, len(submissions))
        except Exception:
            is_cancelled = True
            raise

    for submission in submissions:
        tick()
        submission.error = submission.error or submission.entrant.error
        try:
            mark(submission, tick)
        except Exception as error:
            if is_cancelled or is_game_error(error) or isinstance(error, FileError):
                raise
            submission.error = submission.error or error_line(error)
        marked += 1
        yield submission


def is_game_error(error: Exception) -> bool:
    """Whether the game's own code failed, for which no agent is to blame."""
    is_in_a_game_file = raised_in_a_game(error) and user_code_error(error) is not None
    return isinstance(error, GameError) or is_in_a_game_file


def error_line(error: Exception) -> str:
    whole = ExpertError.__str__(error) if isinstance(error, CheckError) else described(error)
    return on_one_line(whole)


def error_of_death(death: WorkerDied, agent: Agent, seconds: float, memory_mb: int) -> ExpertError:
    """What to tell of an agent that killed its worker during a move with these limits."""
    if not agent.has_advisors:
        stage = agent.rule_stages[0]
        return cause_of_death(death, stage.program, stage.limits, seconds)
    messages = {
        "time": f"it took more than {seconds:g} seconds for a move",
        "memory": f"it grew past the limit, memory_mb={memory_mb}",
        "crash": "it ended or crashed the process that ran it",
    }
    return ExpertError(messages[death.cause])
