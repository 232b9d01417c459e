"""Resample card games by dealing again the cards that a player has not seen.

In Euchre and Oh Hell, OpenSpiel's own resampling keeps the undealt cards out of play, and so gives
away which they are. In gin rummy it leaves the real deal in the state's history.
"""

import re
from random import Random
from typing import Any

_BEFORE_THE_DEAL = {"euchre": 1, "oh_hell": 2}  # The number of chance moves before the cards.
REDEALT = frozenset([*_BEFORE_THE_DEAL, "gin_rummy"])
_ATTEMPTS = 10


def redeal(state: Any, player: int, rng: Random) -> Any:
    """Prefer a deal in which everybody followed suit. If none turns up, the last one serves."""
    is_rummy = state.get_game().get_type().short_name == "gin_rummy"
    for _ in range(_ATTEMPTS):
        twin = state.get_game().new_initial_state()
        is_legal = True
        for action in (_rummy_history if is_rummy else _other_history)(state, player, rng):
            is_legal = is_legal and action in twin.legal_actions()
            twin.apply_action(action)
        if is_legal:
            break
    return twin


def _other_history(state: Any, player: int, rng: Random) -> list[int]:
    game = state.get_game()
    history = state.full_history()
    name = game.get_type().short_name
    seats = game.num_players()
    chance = [each.action for each in history if each.player < 0]
    moves = [(each.player, each.action) for each in history if each.player >= 0]
    header = chance[: _BEFORE_THE_DEAL[name]]
    *dealt, turned_up = chance[len(header) :]
    deck = range(game.max_chance_outcomes())
    first = header[0] if name == "euchre" else 0  # Euchre's deal begins with the dealer.
    owners = [(first + n) % seats for n in range(len(dealt))]

    # A card that is put down before the bidding ends is the dealer's discard, which is face down.
    actions = [*(action for _, action in moves), *state.legal_actions()]
    last_bid = max(n for n, action in enumerate(actions) if action not in deck)
    hands: list[list[int]] = [[] for _ in range(seats)]
    for seat, action in moves[last_bid:]:
        hands[seat] += [action] if action in deck and action != turned_up else []
    hands[player] = sorted(card for card, owner in zip(dealt, owners) if owner == player)

    unseen = sorted(set(deck).difference([turned_up], *hands))
    rng.shuffle(unseen)
    for hand in hands:
        hand += [unseen.pop() for _ in range(len(dealt) // seats - len(hand))]
    played = {action for _, action in moves[last_bid:]}
    for n, (seat, action) in enumerate(moves[:last_bid]):
        if action in deck and seat != player:
            moves[n] = seat, rng.choice([c for c in (*hands[seat], turned_up) if c not in played])
    cards = [hands[owner].pop() for owner in owners]
    return [*header, *cards, turned_up, *(action for _, action in moves)]


def _rummy_history(state: Any, player: int, rng: Random) -> list[int]:
    """The opponent is dealt first the cards that it has shown since, and then unseen ones."""
    settings = state.get_game().get_parameters()
    history = state.full_history()
    ranks = settings.get("num_ranks", 13)
    hand = settings.get("hand_size", 10)
    deck = range(ranks * settings.get("num_suits", 4))
    names = {state.action_to_string(0, card).split()[-1]: card for card in deck}
    hidden: list[int] = []  # The places in the history where the opponent got a card face down.
    shown: list[int] = []
    seen: set[int] = set()
    has_knocked = False
    for place, each in enumerate(history):
        if each.player < 0:
            owner = place // hand if place <= 2 * hand else history[place - 1].player
            if owner == 1 - player:
                hidden.append(place)
            else:
                seen.add(each.action)
        elif each.player != player:
            words = state.action_to_string(each.player, each.action).rpartition(": ")[2]
            has_knocked |= words == "Knock"
            cards = [names.get(name, -1) for name in re.findall("..", words)]
            shown += (card for card in cards if -1 not in cards and card not in seen)
            seen.update(shown)
    unseen = sorted(set(deck) - seen)
    rng.shuffle(unseen)
    if has_knocked:  # What it has not laid down must count for little.
        unseen.sort(key=lambda card: card % ranks)
    actions = [each.action for each in history]
    for place, card in zip(hidden, [*shown, *unseen]):
        actions[place] = card
    return actions
