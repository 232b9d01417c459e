"""Find an advisor by its entry point or its file, and give it its options."""

import inspect
import typing
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from expert.games.game import Game
from expert.play.agent_spec import parse_stage
from expert.play.stage import Oracle, Stage
from expert.support.errors import AdvisorError, UsageError
from expert.support.python_files import PythonName, PythonObject, reporting_user_code_errors
from expert.support.text import count, listed, unknown

_FOR_ANY_GAME = "use test, arena, review or tune"


@cache
def advisors() -> dict[str, Any]:
    from importlib.metadata import entry_points

    return {point.name: point for point in entry_points(group="expert.advisors")}


def load_advisor(name: str) -> Any:
    try:
        return advisors()[name].load()
    except Exception as error:
        raise AdvisorError(f"the advisor {name} cannot be loaded: {error!r}") from error


def _options_of(factory: Any) -> list[str]:
    return list(inspect.signature(factory).parameters)[1:]


def serves(factory: Any, game: Game[Any]) -> bool:
    """An advisor serves classic games only, unless it has a static method `serves(game)`."""
    return game.is_classic or bool(getattr(factory, "serves", lambda _: False)(game))


def advisors_for(game: Game[Any]) -> list[str]:
    able = []
    for name in advisors():
        with suppress(AdvisorError):  # One that cannot be loaded serves nothing.
            able += [name] if serves(load_advisor(name), game) else []
    return able


def cannot_serve(what: str, game: Game[Any], instead: str) -> UsageError:
    hidden = "hidden information" + ("" if game.can_resample else " that it cannot resample")
    traits = {
        count(len(game.players), "player"): len(game.players) != 2,
        "chance": game.has_chance,
        "scores": game.has_scores,
        hidden: game.has_hidden_information,
    }
    has = listed(words for words, is_so in traits.items() if is_so)
    return UsageError(f"{what} does not support {game.name}, which has {has}; {instead}")


def require_classic(command: str, game: Game[Any]) -> None:
    if not game.is_classic:
        raise cannot_serve(command, game, _FOR_ANY_GAME)


def make_advisor(
    game: Game[Any], name: str, options: Mapping[str, str] = {}, folder: Path = Path()
) -> Stage:
    """Call `Advisor(game, **options)`, each option converted by its annotation."""
    python = PythonName.parse(name, folder)
    found = PythonObject(python, "MyAdvisor") if python else None
    factory = found.value if found else load_advisor(name)
    if not hasattr(factory, "advise") and found:
        raise AdvisorError(f"{name} is not an advisor: it lacks the method advise")
    known = _options_of(factory)
    if not serves(factory, game):
        able = listed([*sorted(advisors_for(game)), "a rule base"], "or")
        raise cannot_serve(name, game, f"use {able}")
    annotated = (
        inspect.getattr_static(factory, "__init__") if isinstance(factory, type) else factory
    )
    hints = typing.get_type_hints(annotated, include_extras=True)
    converted: dict[str, object] = {}
    for option, text in options.items():
        if option not in known:
            raise UsageError(f"{name}: {unknown('option', option, known)}")
        hint = hints.get(option, str)
        try:
            is_path = Path in (hint, *typing.get_args(hint))
            converted[option] = (
                folder / text if is_path else msgspec.convert(text, hint, strict=False)
            )
        except (msgspec.ValidationError, UnicodeError) as error:
            wanted = str(error).partition(", got")[0].replace(" | null", "").replace("`", "")
            raise UsageError(f"{name}: {option} cannot be {text!r}: {wanted.lower()}") from None
    return _from_python(found, game, converted) if found else factory(game, **converted)


def _from_python(found: PythonObject, game: Game[Any], options: Mapping[str, object]) -> Stage:
    with reporting_user_code_errors():
        advisor: Stage = found.factory(_from_python, game, options)(game, **options)
    return advisor


def has_heuristic(game: Game[Any]) -> bool:
    return getattr(game.heuristic, "__func__", None) is not Game.heuristic


def load_oracle(game: Game[Any], **options: str) -> Oracle:
    if not serves(load_advisor("solver"), game):
        raise cannot_serve("the solver", game, _FOR_ANY_GAME)
    oracle = make_advisor(game, "solver", {"cache": "true", **options})
    assert isinstance(oracle, Oracle)
    return oracle


def load_learner(game: Game[Any], spec: str, model: Path | None) -> Stage:
    """A learner to train: blank, unless there is a model to go on from."""
    require_classic("training", game)
    name, given = parse_stage(spec)
    options = dict(given)
    if name not in advisors() or not _learns(name):
        raise UsageError(unknown("learner", name, filter(_learns, advisors())))
    if model:
        options["model"] = str(model)
    elif "model" not in options:
        options["blank"] = "true"
    return make_advisor(game, name, options)


def _learns(name: str) -> bool:
    return "blank" in _options_of(load_advisor(name))
