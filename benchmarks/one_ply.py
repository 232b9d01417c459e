"""Connect Four as `qlearning` would see it if it did not try the opponent's replies."""

from expert.games.kinarow import KInARow


class ConnectFour(KInARow):
    def __init__(self):
        super().__init__(6, 7, 4, gravity=True)

    def afterstate_features(self, after, mover):
        if not self.moves(after):
            return [f"ends {self.value(after, mover)}"]
        return self.line_features(after, mover)
