"""Find cases files and write new ones, also for a new rule base."""

import json
import os
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

from expert.games.chance import deal
from expert.games.game import Game
from expert.games.load_game import GameSpec, load_game, shipped_games
from expert.play.agent_spec import StageSpec, agent_words, parse_agent
from expert.play.load_agent import rule_bases
from expert.support.errors import FileError, UsageError
from expert.support.files import KNOWLEDGE, exists, is_folder, is_rule_file, own_files, read_text
from expert.support.text import unknown
from expert.support.writing import Output
from expert.tools.mistakes import Mistake, by_cause, up_to_symmetry

# Version 2 adds cases that give facts in place of a position. Version 3 adds programs, sessions
# and expected facts, and version 4 the memory.
CASES_FILE_VERSION = 4
SUFFIX = ".cases.yaml"


def cases_beside(rules: Path) -> Path:
    return rules.with_name(rules.name.rpartition(".clp")[0] + SUFFIX)


def find_cases(targets: Iterable[str]) -> list[Path]:
    """Find the cases for each target: a cases file, a rule file, a folder or a shipped game."""
    found = []
    for target in targets:
        path = Path(target)
        if target in shipped_games() and not exists(path):
            path = load_game(target).folders[0]
        if not is_folder(path):
            found.append(cases_beside(path) if is_rule_file(path) else path)
        elif inside := sorted(each for each in own_files(path) if each.name.endswith(SUFFIX)):
            found += inside
        else:
            raise FileError(
                f"this folder holds no *{SUFFIX} file; expert new makes one", file=target
            )
    return found


def header(cases: Path, game: str, agent: Sequence[StageSpec]) -> str:
    """The paths in the words for the game and the agent are rewritten to start from its folder."""
    write_path = partial(_relative, cases=cases)
    game = GameSpec.parse(game).written(write_path)
    words = agent_words(stage.with_paths(write_path) for stage in agent)
    return f"version: 1\ngame: {quoted(game)}\nagent: {quoted(words)}\ncases:\n"


def write_mistakes(out: Output, game: str, agent: str, mistakes: Iterable[Mistake]) -> int:
    """Write one case for each symmetry class of mistake, and return their number."""
    cases = [
        f"  - name: {quoted(f'{mistake.blame} played {mistake.move}')}\n"
        f"    position: {quoted(mistake.position)}\n"
        f"    play: [{', '.join(map(quoted, mistake.best))}]\n"
        for _, group in by_cause(mistakes)
        for mistake in up_to_symmetry(group)
    ]
    top = header(out.path, game, parse_agent(agent))
    out.write(top + "".join(cases))
    return len(cases)


def write_turning_points(out: Output, game: str, agent: str, points: Iterable[Mistake]) -> int:
    """Write one case for each position, and return their number. An estimate bars only its move."""
    cases = {}
    for point in points:
        expected = f"play: [{', '.join(map(quoted, point.best))}]"
        cases[point.position] = (
            f"  - name: {quoted(f'game {point.game}: {point.move} by {point.blame}')}\n"
            f"    position: {quoted(point.position or 'start')}\n"
            f"    {expected if point.proved else f'never: [{quoted(point.move)}]'}\n"
        )
    top = header(out.path, game, parse_agent(agent))
    out.write(top + ("".join(cases.values()) or "  []\n"))
    return len(cases)


def quoted(text: str) -> str:
    """Quote text for YAML, which accepts any JSON string."""
    # YAML has no escape for the bytes of a name that is not UTF-8, so the write must refuse them.
    is_unicode = not any("\ud800" <= character <= "\udfff" for character in text)
    return json.dumps(text, ensure_ascii=is_unicode and not text.isprintable())


def _relative(path: Path, cases: Path) -> str:
    try:
        return Path(os.path.relpath(path, cases.parent)).as_posix()
    except ValueError:  # On Windows, no relative path leads to another drive.
        return path.absolute().as_posix()


def start_rule_base(game_spec: str, path: Path, copy_from: str | None) -> list[Path]:
    """Write both files, unless one is refused. `copy_from` names a rule base to copy."""
    game = load_game(game_spec)
    path = path if is_rule_file(path) else path.with_name(path.name + ".clp")
    bases = rule_bases(game) if copy_from else {}
    if copy_from and copy_from not in bases:
        raise UsageError(unknown("rule base", copy_from, bases))
    source = bases[copy_from] if copy_from else starter_for(game)
    # Shipped cases hold positions of the shipped game.
    fits = cases_beside(source).exists() and game.name in (source.stem, source.parent.name)
    cases = (
        read_text(cases_beside(source)).partition("\ncases:\n")[2] if fits else _first_case(game)
    )
    rules = read_text(source)
    rules_out = Output(path, "new rule base")
    cases_out = Output(cases_beside(path), "new cases file")
    cases_out.write(header(path, game_spec, [StageSpec(str(path))]) + cases)
    rules_out.write(rules)
    return [rules_out.path, cases_out.path]


def starter_for(game: Game[Any]) -> Path:
    if "grid" in game.libraries:
        return KNOWLEDGE / "starters" / "grid.clp"
    shipped = [folder.name for folder in game.folders if folder.parent == KNOWLEDGE]
    return KNOWLEDGE / "starters" / f"{shipped[0] if shipped else 'any'}.clp"


def _first_case(game: Game[Any]) -> str:
    state = deal(game, game.start(), Random(0), [])
    position = quoted(game.format(state)) if game.chance_outcomes(game.start()) else "start"
    moves = ", ".join(quoted(game.displayed_move_name(state, move)) for move in game.moves(state))
    return (
        "  # Narrow this list to the openings that you want, and add cases of your own.\n"
        f"  - name: opens with a legal move\n    position: {position}\n    play: [{moves}]\n"
    )
