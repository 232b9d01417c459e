"""Rule cases: positions with the moves and rules expected of an agent."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from expert.games.game import Game
from expert.games.loading import load_game, shipped_games
from expert.lab.cases.files import CASES_FILE_VERSION
from expert.language.options import LoadOptions
from expert.play.decision import Explanation
from expert.play.loading import plan_agent
from expert.support.errors import ExpertError, MoveError
from expert.support.files import exists
from expert.support.text import listed, unknown
from expert.support.yamlfile import YamlFile

_Words = str | list[str]  # In text, spaces part the words.


class Case(Struct, forbid_unknown_fields=True):
    position: str
    name: str = ""
    to_move: str | None = None
    play: _Words = ""  # Every move that the agent might play is one of these,
    never: _Words = ""  # and none of these.
    fires: _Words = ""
    silent: _Words = ""


class _CasesFile(Struct, forbid_unknown_fields=True):
    game: str
    cases: list[Case]
    agent: str = ""


class CaseResult(Struct, frozen=True):
    name: str
    file: str
    line: int
    position: str
    failures: list[str]
    explanation: Explanation | None


class Suite:
    """One cases file. Paths in it start from its own folder."""

    def __init__(
        self, path: Path, options: LoadOptions, agent: str | None = None, seed: int = 0
    ) -> None:
        self.file = YamlFile(path, _CasesFile, CASES_FILE_VERSION, options.limits)
        content = self.file.content
        self.cases = content.cases
        self.game = self._game(content.game, path.parent, options.trust)
        try:
            folder = Path() if agent else path.parent
            self.agent = plan_agent(
                self.game, agent or content.agent or None, options, seed, folder
            )
        except ExpertError as error:
            raise error if error.file or agent else self.file.error(".agent", str(error)) from None
        programs = [stage.program for stage in self.agent.rule_stages]
        self._rules = [rule.name for program in programs for rule in program.rules]
        self.never_fired = [r.name for p in programs for r in p.rules if not p.is_library(r)]
        self.states = [self._checked(index, case) for index, case in enumerate(self.cases)]

    def name_of(self, index: int) -> str:
        return self.cases[index].name or self.cases[index].position

    def run(self, index: int) -> CaseResult:
        case, state = self.cases[index], self.states[index]
        explanation = self.agent.explain_state(state)
        failures = list(self._failures(case, state, explanation))
        fired = {firing.rule for firing in explanation.fired}
        self.never_fired = [name for name in self.never_fired if name not in fired]
        line, position = self.file.line(f".cases[{index}]"), self.game.format(state)
        shown = explanation if failures else None
        return CaseResult(self.name_of(index), self.file.name, line, position, failures, shown)

    def _game(self, words: str, folder: Path, trust: bool) -> Game[Any]:
        file, is_python, _ = words.rpartition(".py:")
        if is_python and not trust:
            message = f"{folder / file}.py is Python, which can do anything; pass --trust to run it"
            raise self.file.error(".game", message)
        is_path = is_python or (words not in shipped_games() and exists(folder / words))
        try:
            return load_game(folder / words if is_path else words)
        except ExpertError as error:
            raise error if error.file else self.file.error(".game", str(error)) from None

    def _checked(self, index: int, case: Case) -> Any:
        """A misspelt move or rule would make a case pass for ever."""
        place = f".cases[{index}]"
        if not (case.play or case.never or case.fires or case.silent):
            raise self.file.error(
                place, "this case expects nothing: give play, never, fires or silent"
            )
        try:
            state = self.game.read(case.position, case.to_move)
            legal = self.game.open_moves(state)
        except ExpertError as error:
            raise self.file.error(f"{place}.position", str(error)) from None
        for key, words in (("play", case.play), ("never", case.never)):
            try:
                self._moves(state, words)
            except MoveError as error:
                is_cut = isinstance(words, list) and "," in legal[0]
                hint = "\n  in a YAML list, quote a move that has a comma" if is_cut else ""
                raise self.file.error(f"{place}.{key}", f"{error}{hint}") from None
        for rule in _split(case.silent):
            if rule not in self._rules:
                raise self.file.error(f"{place}.silent", unknown("rule", rule, self._rules))
        return state

    def _moves(self, state: Any, words: _Words) -> list[str]:
        whole = isinstance(words, str) and words in self.game.moves(state)
        return [
            self.game.read_move(state, move) for move in ([str(words)] if whole else _split(words))
        ]

    def _failures(self, case: Case, state: Any, explanation: Explanation) -> Iterator[str]:
        might = explanation.best[:1] if self.agent.ties == "first" else explanation.best
        wanted, barred = self._moves(state, case.play), self._moves(state, case.never)
        if wrong := [move for move in might if wanted and move not in wanted]:
            yield f"might play {listed(wrong, 'or')}, but must play {listed(wanted, 'or')}"
        if wrong := [move for move in might if move in barred]:
            yield f"might play {listed(wrong, 'or')}, but must not"
        fired = {firing.rule for firing in explanation.fired}
        reasons = {miss.rule: miss.reason_in_words for miss in explanation.not_fired}
        for rule in _split(case.fires):
            if rule not in fired:
                why = reasons.get(rule) or (
                    "its stage was not asked"
                    if rule in self._rules
                    else unknown("rule", rule, self._rules)
                )
                yield f"{rule} must fire, but did not: {why}"
        yield from (
            f"{rule} must not fire, but did" for rule in _split(case.silent) if rule in fired
        )


def _split(words: _Words) -> list[str]:
    return words.split() if isinstance(words, str) else words
