"""Keep facts in CLIPS between turns, where that gives the same answer as a fresh start."""

from collections.abc import Callable, Hashable
from functools import cache

from expert.engine.clips.binding import Pointer, retract
from expert.engine.clips.loader import LoadedProgram
from expert.engine.turn import Turn
from expert.facts.copies import are_identical
from expert.language.shortcuts import update_path
from expert.language.syntax.values import Fact


class FactsKeptInClips:
    """Matches among unchanged facts stay in the network, and only go on the agenda again."""

    def __init__(self, loaded: LoadedProgram) -> None:
        self._loaded = loaded
        self._program = program = loaded.program
        self._is_quick = cache(lambda *case: update_path(program, *case).is_quick)
        self._facts: dict[Hashable, Fact] = {}
        self._pointers: dict[Hashable, Pointer] = {}
        self._id: bytes | None = None  # Of the snapshot that CLIPS holds.
        self._initial = 0  # The number of facts that a reset asserts.
        self._relations: frozenset[str] | None = None
        self._refreshes: list[Callable[[], object]] = []

    def serves(self, turn: Turn) -> bool:
        assert turn.kept
        return self._is_quick(turn.kept.relations, turn.moves is not None)

    def forget(self) -> None:
        self._relations = None

    def update(self, turn: Turn, is_late: Callable[[], bool]) -> None:
        """Leave CLIPS as if it had been reset and given the turn's kept facts, if there is time."""
        assert turn.kept
        loaded = self._loaded
        facts = turn.kept.facts
        if self._relations != turn.kept.relations:
            self._start(turn.kept.relations)
        else:
            loaded.retract_after(self._initial + len(self._facts))
        held = self._facts
        pointers = self._pointers
        get = self._facts.get
        is_known = turn.kept.id and self._id in (turn.kept.id, turn.kept.previous)
        keys = turn.kept.changed if is_known else facts
        self._id = None
        for key in keys:
            if not are_identical(fact := facts[key], get(key)):
                if key in pointers:
                    retract(pointers[key])
                pointers[key] = loaded.add_one(fact)
                held[key] = fact
            if loaded.clips.errors or is_late():
                return
        if len(held) > len(facts):
            for key in held.keys() - facts.keys():
                retract(pointers.pop(key))
                del held[key]
        self._id = turn.kept.id
        for refresh in self._refreshes:
            refresh()

    def _start(self, relations: frozenset[str]) -> None:
        loaded = self._loaded
        program = self._program
        loaded.clear()
        loaded.begin()
        self._facts = {}
        self._pointers = {}
        self._relations = relations
        self._id = None
        self._initial = len(loaded.clips.evaluate(b"get-fact-list"))  # type: ignore[arg-type]
        lasting = relations | program.initial_relations
        # A rule that needs any other fact gets new matches on every turn anyway.
        refreshes = [
            loaded.clips.prepare_refresh(each.name)
            for each in program.rules
            if each.rule
            and all(
                c.node.kind != "pattern" or c.node.head in lasting for c in each.rule.conditions
            )
        ]
        self._refreshes = list(filter(None, refreshes))
