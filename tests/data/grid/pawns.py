"""Hexapawn on four columns. A pawn that reaches the far row promotes, in one of two ways."""

import expert

PIECES = {".": None, "w": (0, "pawn"), "b": (1, "pawn"), "Q": (0, "queen"), "K": (0, "knight")}


def name(square):
    return "abcd"[square % 4] + str(3 - square // 4)


class Pawns(expert.GridGame):
    players = ("white", "black")

    def start(self):
        return "bbbb....wwww", 0

    def to_move(self, state):
        return state[1]

    def _options(self, state):
        board, seat = state
        found, own, other = {}, "wb"[seat], "bw"[seat]
        if set(board) & set("QK") or "b" in board[8:]:
            return found
        for square in (n for n in range(12) if board[n] == own):
            for side in (-1, 0, 1):
                target = square + (4 if seat else -4) + side
                if 0 <= square % 4 + side < 4 and board[target] == (other if side else "."):
                    for piece in "QK" if target < 4 else own:
                        found[name(square) + name(target) + piece.strip("wb")] = (
                            square,
                            target,
                            piece,
                        )
        return found

    def moves(self, state):
        return list(self._options(state))

    def play(self, state, move):
        board, (square, target, piece) = list(state[0]), self._options(state)[move]
        board[square], board[target] = ".", piece
        return "".join(board), 1 - state[1]

    def winner(self, state):
        return None if self.moves(state) else 1 - state[1]

    def format(self, state):
        return f"{state[0]}:{state[1]}"

    def parse(self, text):
        board, seat = text.split(":")
        if len(board) != 12 or not set(board) <= set(PIECES) or seat not in ("0", "1"):
            raise ValueError("write twelve squares and the seat")
        return board, int(seat)

    def grid(self, state):
        return [[PIECES[c] for c in state[0][n : n + 4]] for n in (0, 4, 8)]
