"""Resample Euchre and Oh Hell by dealing again the cards that a player has not seen.

OpenSpiel's own resampling keeps the undealt cards out of play, and so gives away which they are.
"""

from random import Random
from typing import Any

_BEFORE_THE_DEAL = {"euchre": 1, "oh_hell": 2}  # The number of chance moves before the cards.
REDEALT = frozenset(_BEFORE_THE_DEAL)
_ATTEMPTS = 10


def redeal(state: Any, player: int, rng: Random) -> Any:
    """Prefer a deal in which everybody followed suit. If none turns up, the last one serves."""
    for _ in range(_ATTEMPTS):
        twin, is_legal = state.get_game().new_initial_state(), True
        for action in _other_history(state, player, rng):
            is_legal = is_legal and action in twin.legal_actions()
            twin.apply_action(action)
        if is_legal:
            break
    return twin


def _other_history(state: Any, player: int, rng: Random) -> list[int]:
    game, history = state.get_game(), state.full_history()
    name, seats = game.get_type().short_name, game.num_players()
    chance = [each.action for each in history if each.player < 0]
    moves = [(each.player, each.action) for each in history if each.player >= 0]
    header, (*dealt, turned_up) = chance[: _BEFORE_THE_DEAL[name]], chance[_BEFORE_THE_DEAL[name] :]
    deck = range(game.max_chance_outcomes())
    first = header[0] if name == "euchre" else 0  # Euchre's deal begins with the dealer.
    owners = [(first + n) % seats for n in range(len(dealt))]

    # A card that is put down before the bidding ends is the dealer's discard, which is face down.
    actions = [*(action for _, action in moves), *state.legal_actions()]
    last_bid = max(n for n, action in enumerate(actions) if action not in deck)
    hands: list[list[int]] = [[] for _ in range(seats)]
    for seat, action in moves[last_bid:]:
        hands[seat] += [action] * (action in deck and action != turned_up)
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
