"""Complete a host's turn for one program."""

from msgspec import structs

from expert.bridge.turn import Turn
from expert.facts.moves import MoveNames, label_of
from expert.language.program import Program
from expert.language.syntax.constructs import constraints
from expert.language.syntax.values import Fact, Key, Value, word


class MoveEncoding:
    """What a program needs to know of the offered moves: their names and their facts."""

    def __init__(self, program: Program) -> None:
        self._program = program
        is_read = "candidate" in program.read or not program.shortcuts
        self._wants_candidates = is_read and program.takes("candidate")
        ahead = program.look_ahead.relations if program.look_ahead else {}
        patterns = (
            use.node
            for each in program.constructs
            for use in each.patterns
            if use.relation == "candidate" or use.relation in ahead
        )
        shapes = [constraints(slot) for pattern in patterns for slot in pattern.forms("move")]
        single = [len(each) == 1 and not each[0][0].text.startswith("$") for each in shapes]
        single += (True for name in ahead if name not in program.templates)
        # `(candidate (move ?m))` matches one field, so then a longer move is given as its label.
        self._as_one_field = any(single) and all(single)
        self.is_mixed = any(single) and not all(single)

    def complete(self, turn: Turn) -> tuple[Turn, list[str]]:
        """Also return the label of each offered move."""
        labels: list[str] = []
        move_facts: list[Fact] = []
        moves, names, units, later = None, turn.names, turn.units, turn.later
        if turn.offered is not None:
            known = MoveNames(turn.offered)
            labels, moves, names = known.labels, list(known.wholes), known.names
            read = self._program.read if self._program.shortcuts else self._program.templates
            move_facts = [m for m in turn.offered if type(m) is Fact and m.relation in read]
            if self._wants_candidates:
                move_facts += map(self._candidate, known.wholes.items())
            later = later and [
                structs.replace(each, value=self._candidate((each.move, whole)).values[0])
                for each in later
                if (whole := known.wholes.get(each.move)) is not None
            ]
            if units is not None:
                units = dict(zip(labels, map(_unit, turn.offered)))
        given = {f.relation: f.slots for f in (*turn.memory, *turn.facts, *move_facts)}
        key_slots = dict(turn.key_slots)
        for relation, slots in given.items():
            if slots:
                key_slots[relation] = tuple([slot for slot in slots if slot != "chosen"])
        changes = {"moves": moves, "names": names, "units": units, "move_facts": move_facts}
        return structs.replace(turn, key_slots=key_slots, later=later, **changes), labels

    def _candidate(self, move: tuple[str, Key]) -> Fact:
        label, whole = move
        as_label = self._as_one_field and len(whole) != 1
        return Fact("candidate", ("move",), ((word(label),) if as_label else whole,))


def _unit(move: Value) -> str:
    if isinstance(move, Fact):
        return label_of(move.values[:1])
    return label_of(move[0] if isinstance(move, tuple) and move else move)
