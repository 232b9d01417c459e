"""Complete a host's turn for one program."""

from collections.abc import Sequence

from msgspec import structs

from expert.engine.turn import Turn
from expert.facts.moves import NamedMove, names_of
from expert.language.program import Program
from expert.language.syntax.constructs import constraints
from expert.language.syntax.values import Fact, word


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
        self.as_one_field = any(single) and all(single)
        self.is_mixed = any(single) and not all(single)

    def complete(self, turn: Turn, named: Sequence[NamedMove] | None = None) -> Turn:
        """`named` has the turn's offered moves, if the caller has named them already."""
        move_facts: list[Fact] = []
        moves = None
        names = turn.names
        units = turn.units
        later = turn.later
        if turn.offered is not None:
            named = list(map(NamedMove.of, turn.offered)) if named is None else named
            known = {each.label: each for each in named}
            moves = list(known)
            names = names_of(known.values())
            read = self._program.read if self._program.shortcuts else self._program.templates
            if Fact in map(type, turn.offered):
                move_facts = [m for m in turn.offered if type(m) is Fact and m.relation in read]
            if self._wants_candidates:
                move_facts += map(self._candidate, known.values())
            later = later and [
                structs.replace(each, value=self._candidate(known[each.move]).values[0])
                for each in later
                if each.move in known
            ]
            if units is not None:
                units = {each.label: each.unit for each in named}
        given = {f.relation: f.slots for f in (*turn.memory, *turn.facts, *move_facts)}
        key_slots = dict(turn.key_slots)
        for relation, slots in given.items():
            if slots:
                key_slots[relation] = tuple([slot for slot in slots if slot != "chosen"])
        changes = {"moves": moves, "names": names, "units": units, "move_facts": move_facts}
        return structs.replace(turn, key_slots=key_slots, later=later, **changes)

    def _candidate(self, move: NamedMove) -> Fact:
        as_label = self.as_one_field and len(move.whole) != 1
        return Fact("candidate", ("move",), ((word(move.label),) if as_label else move.whole,))
