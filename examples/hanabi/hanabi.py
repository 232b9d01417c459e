"""Hanabi on OpenSpiel's engine. This file only tells the rules what one player has seen.

expert arena examples/hanabi/hanabi.py:Hanabi conventions --games 100
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from expert.adapters.openspiel import OpenSpielGame
from expert.errors import UsageError

COLOURS = ("red", "yellow", "green", "white", "blue")  # In OpenSpiel's order.
RANKS = (1, 2, 3, 4, 5)
SEATS = ("me", "next", "second", "third", "fourth")  # Counted from the player who looks.

Slots = dict[str, Any]


@dataclass
class Card:
    id: int
    colour: str
    rank: int

    @property
    def identity(self) -> str:
        return f"{self.colour[0]}{self.rank}"


@dataclass
class Record:
    """The game so far. Hands are in the order of SEATS, each with its oldest card first."""

    hands: list[list[Card]]
    turn: int = 0
    fireworks: dict[str, int] = field(default_factory=lambda: dict.fromkeys(COLOURS, 0))
    draws: list[Slots] = field(default_factory=list)
    spent: list[Slots] = field(default_factory=list)
    clues: list[Slots] = field(default_factory=list)

    def draw(self, seat: int, action: int) -> None:
        card = Card(len(self.draws) + 1, COLOURS[action // 5], RANKS[action % 5])
        self.hands[seat].append(card)
        self.draws.append({"turn": self.turn, "by": SEATS[seat], "card": card.id})

    def spend(self, seat: int, verb: str, slot: int) -> None:
        card, how = self.hands[seat].pop(-slot), "discarded"
        if verb == "play":
            fits = card.rank == self.fireworks[card.colour] + 1
            self.fireworks[card.colour] += fits
            how = "played" if fits else "misplayed"
        shown = {"card": card.id, "identity": card.identity, "how": how}
        self.spent.append({"turn": self.turn, "by": SEATS[seat], **shown})

    def clue(self, name: int | str, seat: int, to: str, value: int | str) -> Slots:
        receiver = (seat + SEATS.index(to)) % len(self.hands)
        return {
            "id": name,
            "turn": self.turn,
            "by": SEATS[seat],
            "to": SEATS[receiver],
            "kind": "colour" if value in COLOURS else "rank",
            "value": value,
            "touches": [c.id for c in self.hands[receiver] if value in (c.colour, c.rank)],
        }

    def cards(self) -> list[Slots]:
        return [
            {
                "id": card.id,
                "holder": holder,
                "slot": slot,
                "identity": "unknown" if holder == "me" else card.identity,
            }
            for holder, hand in zip(SEATS, self.hands)
            for slot, card in enumerate(reversed(hand), 1)
        ]


class Hanabi(OpenSpielGame):
    """A move is `play,1`, `discard,5`, `clue,next,red` or `clue,next,2`. Slot 1 is the newest."""

    templates = (Path(__file__).with_name("facts.clp"),)
    default_agent = "conventions"
    declares_every_fact = True
    moves_are_public = True

    def __init__(self, players: str = "2") -> None:
        if str(players) not in ("2", "3", "4", "5"):
            raise UsageError(f"Hanabi is for 2 to 5 players, not {players!r}")
        super().__init__(f"hanabi(players={players})")
        self.hand_size = 5 if int(players) < 4 else 4
        slots, others = range(self.hand_size, 0, -1), SEATS[1 : int(players)]
        self.actions: list[tuple[Any, ...]] = [  # In the order of OpenSpiel's numbers.
            *((verb, slot) for verb in ("discard", "play") for slot in slots),
            *(("clue", to, value) for kind in (COLOURS, RANKS) for to in others for value in kind),
        ]
        self.names = [",".join(map(str, words)) for words in self.actions]

    def move_name(self, state: Any, action: int) -> str:
        return self.names[action]

    def facts(self, state: Any) -> dict[str, list[Slots]]:
        player = self.to_move(state)
        record = self._record(state, player)
        clues = [
            record.clue(self.names[action], 0, *self.actions[action][1:])
            for action in state.legal_actions()
            if self.actions[action][0] == "clue"
        ]
        return {
            "table": [self._table(state, player, record)],
            "firework": [{"colour": c, "height": n} for c, n in record.fireworks.items()],
            "card": record.cards(),
            "draw": record.draws,
            "spent": record.spent,
            "clue": record.clues + clues,
        }

    def observed_by(self, state: Any, player: int) -> str:
        record = self._record(state, player)
        return f"{state.observation_string(player)}\n{record.spent}\n{record.clues}"

    def draw(self, state: Any) -> str:
        return self._picture(state, 0, self.players)

    def draw_for(self, state: Any, player: int) -> str:
        return self._picture(state, player, SEATS)

    def narrate(self, state: Any, move: str) -> str:
        if state.is_chance_node():
            return ""  # Each hand is seen to be filled.
        player, (verb, *words) = self.to_move(state), self.actions[self.action(state, move)]
        record = self._record(state, player)
        if verb == "clue":
            to, value = SEATS.index(words[0]), words[1]
            hand = enumerate(reversed(record.hands[to]), 1)
            slots = [str(slot) for slot, card in hand if value in (card.colour, card.rank)]
            receiver = self.players[(player + to) % len(self.players)]
            where = f"slot{'s' if slots[1:] else ''} {', '.join(slots)}"
            return f"gave {receiver} the clue {value}, for {where}"
        record.spend(0, verb, *words)
        how, card = record.spent[-1]["how"], record.spent[-1]["identity"]
        cost = ", and lost a life" if how == "misplayed" else ""
        return f"{how} {card} from slot {words[0]}{cost}"

    def _picture(self, state: Any, player: int, names: Sequence[str]) -> str:
        """Below each hand stands what its holder has been told. The hand of "me" is not shown."""
        record = self._record(state, player)
        heading = "Turn {turn}. Clue tokens {clues}, lives {lives}, deck {deck}."
        fireworks = (f"{colour[0]}{height}" for colour, height in record.fireworks.items())
        lost = sorted(each["identity"] for each in record.spent if each["how"] != "played")
        rows = [["slot", *map(str, range(1, self.hand_size + 1))]]
        for name, hand in zip(names, record.hands):
            told = [_told(card, record.clues) for card in reversed(hand)]
            if name == "me":
                rows.append([name, *told])
            else:
                rows += [name, *(card.identity for card in reversed(hand))], ["  knows", *told]
        lines = [
            heading.format(**self._table(state, player, record)),
            f"Fireworks: {' '.join(fireworks)}",
            f"Discards: {' '.join(lost) or 'none'}",
            *(f"{name:<10}" + "".join(f"{cell:<5}" for cell in cells) for name, *cells in rows),
        ]
        return "\n".join(line.rstrip() for line in lines)

    def _table(self, state: Any, player: int, record: Record) -> Slots:
        lives, clues = (int(row[-1]) for row in state.observation_string(player).split("\n")[:2])
        counts = {"deck": 50 - len(record.draws), "players": len(self.players)}
        return {"turn": record.turn, "clues": clues, "lives": lives, **counts}

    def _record(self, state: Any, player: int) -> Record:
        record = Record([[] for _ in self.players])
        seat = 0
        for step in state.full_history():
            if step.player < 0:
                if record.turn == 0:
                    seat = (len(record.draws) // self.hand_size - player) % len(self.players)
                record.draw(seat, step.action)
                continue
            record.turn += 1
            seat = (step.player - player) % len(self.players)
            verb, *words = self.actions[step.action]
            if verb == "clue":
                record.clues.append(record.clue(record.turn, seat, *words))
            else:
                record.spend(seat, verb, *words)
        record.turn += 1
        return record


def _told(card: Card, clues: list[Slots]) -> str:
    """A card as far as clues have named it, as in `r?`."""
    kinds = {clue["kind"] for clue in clues if card.id in clue["touches"]}
    colour, rank = card.identity
    return (colour if "colour" in kinds else "?") + (rank if "rank" in kinds else "?")
