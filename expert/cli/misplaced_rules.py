"""Say what to type, when `expert explain` gets a rule file in place of a game or a position."""

from pathlib import Path

from expert.cli.options import names_a_log
from expert.language.load_program import check
from expert.language.options import LoadOptions
from expert.language.syntax.tree import Source
from expert.play.rule_stage import host_of
from expert.studio.model.project import open_project
from expert.support.errors import ExpertError, UsageError
from expert.support.text import command_line


def for_rule_file(file: str, position: str | None, options: LoadOptions) -> UsageError:
    source = options.read(Path(file))
    program, _ = check([source], None, options)
    if not any(map(program.needs_game, program.constructs)) and "chosen" not in program.slots_named:
        return UsageError(
            f"{file} plays no game by itself. To run it and ask about a fact, type\n"
            f"  {command_line(['expert', 'run', file, '--why', '(FACT)'])}"
        )
    game = _game_that_fits(source, Path(file), options)
    message = str(with_agent(game or "GAME", position, file))
    if not game:
        logged = command_line(["expert", "explain", "LOG.jsonl", "--number", "1", "--agent", file])
        message += f"\nIf the rules are those of a Bridge, give its log:\n  {logged}"
    return UsageError(message)


def _game_that_fits(source: Source, path: Path, options: LoadOptions) -> str:
    """The game that the studio would open. One in Python is not run for the sake of a hint."""
    try:
        _, game, _ = open_project(path, None, options._replace(trust=False))
    except ExpertError:
        return ""
    _, faults = check([source], host_of(game.current), options)
    return "" if any(fault.severity == "error" for fault in faults) else game.spec


def with_agent(game: str, position: str | None, file: str) -> UsageError:
    where = [game] if names_a_log(game) else [game, position or "start"]
    command = command_line(["expert", "explain", *where, "--agent", file])
    return UsageError(f"a rule file goes after --agent. Type\n  {command}")
