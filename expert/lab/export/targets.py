"""Read the rules to export, for a game, for a bridge, or for a host of which nothing is known."""

from collections.abc import Sequence
from typing import Any

from expert.bridge.checking import load
from expert.bridge.embedding.interface import Interface
from expert.bridge.embedding.turns import MoveEncoding
from expert.games.encoding import facts_of
from expert.games.game import Game
from expert.lab.export.plain import Target
from expert.language import loading
from expert.language.options import LoadOptions
from expert.language.syntax.tree import Source
from expert.language.syntax.values import is_symbol
from expert.play.rule_stage.rules import KEY_SLOTS, GameEncoding, host_of


def for_game(own: Sequence[Source], game: Game[Any], options: LoadOptions) -> Target:
    program = load(own, host_of(game), options)
    encoding = GameEncoding(game, program)
    aliases = facts_of(game).aliases_in_clips(program.read)
    return Target(program, encoding.scored, encoding.fixed, KEY_SLOTS, aliases, is_game=True)


def for_bridge(own: Sequence[Source], interface: Interface | None, options: LoadOptions) -> Target:
    """Without an interface, each function that the rules lack is taken to be the host's."""
    if not interface:
        draft = loading.read(own, Interface(has_after=True).host(), options, ())[0]
        unknown = (name for name in draft.called if not draft.is_function(name))
        names = [name for name in unknown if is_symbol(name) and not name.startswith("expert-")]
        interface = Interface(functions=sorted(names), has_after=True)
    program = load(own, interface.host(), options, interface.leave_out)
    scored = interface.setup(program, options.limits).scored
    return Target(program, scored, as_one_field=MoveEncoding(program).as_one_field)
