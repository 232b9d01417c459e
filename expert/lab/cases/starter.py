"""Create a new rule base, with a cases file beside it."""

from pathlib import Path
from random import Random
from typing import Any

from expert.games.chance import deal
from expert.games.game import Game
from expert.games.load_game import load_game
from expert.lab.cases.files import cases_beside, header, quoted
from expert.play.agent_spec import StageSpec
from expert.play.load_agent import rule_bases
from expert.support.errors import UsageError
from expert.support.files import KNOWLEDGE, is_rule_file, read_text
from expert.support.text import unknown
from expert.support.writing import Output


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
