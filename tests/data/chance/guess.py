"""Three players each hold a hidden coin, and each guesses how many show heads."""

import expert


class Guess(expert.Game):
    """A state is the coins and then the guesses, as text. `fault` breaks one part of the game."""

    players = ("north", "east", "west")
    moves_are_public = True

    def __init__(self, fault=""):
        self.fault = fault

    def start(self):
        return ""

    def to_move(self, state):
        return len(state) % 3 + 3 * (self.fault == "seat")

    def moves(self, state):
        if len(state) < 3:
            return ["H", "T"]
        moves = list("0123") if len(state) < 6 else []
        return moves[state.count("H") :] if self.fault == "moves" else moves

    def chance_outcomes(self, state):
        tails = 0.5 if self.fault == "odds" else 0.25
        return {"H": 0.75, "T": tails} if len(state) < 3 else {}

    def play(self, state, move):
        return state + move

    def final_scores(self, state):
        scores = [10 * (int(guess) == state.count("H")) for guess in state[3:]]
        return scores[:2] if self.fault == "scores" else scores

    def observed_by(self, state, player):
        return f"coin {state[player]}, guesses {state[3:] or 'none'}"

    def resample(self, state, player, rng):
        coins = rng.choices("HT", [3, 1], k=3)
        if self.fault != "forgets":
            coins[player] = state[player]
        return state if self.fault == "resample" else "".join(coins) + state[3:]

    def format(self, state):
        return state or "start"

    def parse(self, text):
        if set(text) - set("HT0123"):
            raise ValueError("write the coins and then the guesses, as in HHT2")
        return text

    def facts(self, state):
        return [("coin", state[0 if self.fault == "facts" else self.to_move(state)])]
