"""The Suggest tab: what `expert suggest` finds for the saved file, as an addition to that file."""

from collections.abc import Collection
from typing import NamedTuple

from expert.language.settings import setting_lines
from expert.play.agent import Agent
from expert.play.stage import Oracle
from expert.studio.model.game.tools import as_saved, file_names, naming_version, require_solver
from expert.studio.model.players import Player, Rules
from expert.support.errors import UsageError
from expert.support.long_work import Progress
from expert.support.text import count
from expert.tools import verify
from expert.tools.suggest import Suggestion, SuggestOptions, run

OPTIONS = SuggestOptions(seconds=150, games=60)


class Suggested(NamedTuple):
    player: Player
    suggestion: Suggestion
    addition: str
    text: str  # The rule file with the addition.
    before: int  # These are counts of optimal positions.
    after: int

    def is_about(self, rules: Rules) -> bool:
        return self.player.is_version(rules)

    @property
    def original(self) -> str:
        return self.player.programs[0].user_sources[-1].text

    def sentences(self) -> list[str]:
        """The verdict comes first."""
        found = self.suggestion
        rules = count(len(found.rules), "more rule")
        if found.too_short:
            return ["The time was too short to learn anything. Give it more seconds."]
        if found.method == "self-play":
            games = f"{count(found.played, 'game')} against itself"
            learned = f"{self.player.name} learned {rules} from {games}."
            sentences = [learned if found.rules else f"No rule helped in {games}."]
        else:
            score = f"is optimal in {self.after:,} of {found.after.positions:,} positions"
            opening = f"With {rules}," if found.rules else "No rule helps:"
            sentences = [f"{opening} {self.player.name} {score}."]
            if found.rules:
                sentences.append(f"Without them it is optimal in {self.before:,}.")
        if self.addition and found.match and found.match.after:
            sentences.append(found.match.sentence("the saved version"))
        return sentences + found.search_sentences()


def suggest(rules: Rules, progress: Progress, options: SuggestOptions = OPTIONS) -> Suggested:
    saved = as_saved(rules)
    oracle = require_solver(rules, "Suggest")
    if rules.unsaved():
        names = file_names(rules, rules.unsaved())
        raise UsageError(f"Save first: suggestions build on the saved {names}.")
    out = saved.path.resolve().with_name(".suggested.clp")
    with naming_version(rules):
        player = rules.load()
        # The search also reads the game's libraries, as they are saved.
        with player.agent as agent, player.inputs.recording(saved.options):
            found = run(saved.game, agent, out, saved.options, options, progress)
            included = {path.stem for path in rules.texts() if path != saved.path}
            addition, text = merged(saved.options.read(saved.path).text, found, included)
            before = (found.before or found.after).optimal
            after = found.after.optimal
            if found.exhaustive and agent.ties == "first":
                # The search counts every tied move. Verify counts only the one that is played.
                before = _optimal(agent, oracle, progress)
                edit = saved._replace(options=saved.options.with_buffers({saved.path: text}))
                with edit.load().agent as mended:
                    after = _optimal(mended, oracle, progress)
    return Suggested(player, found, addition, text, before, after)


def merged(original: str, found: Suggestion, included: Collection[str]) -> tuple[str, str]:
    """Return what is new, and the file with it. A new setting takes the place of the old line."""
    added = found.addition(included) if found.rules else ""
    for line in reversed(setting_lines(added)):
        added = added[: line.start] + added[line.end :].removeprefix("\n")
    kept = original
    changed = ""
    appended = ""
    for name, line in {each.name: each for each in setting_lines(found.text)}.items():
        old = next((each for each in reversed(setting_lines(kept)) if each.name == name), None)
        if not old:
            appended += f"{line.text}\n"
        elif old.value != line.value:
            changed += f"{line.text}\n"
            kept = kept[: old.start] + line.text + kept[old.end :]
    if appended or added:
        kept = f"{kept.rstrip()}\n\n{appended}{added}".lstrip("\n")
    return changed + appended + added, kept


def _optimal(agent: Agent, oracle: Oracle, progress: Progress) -> int:
    key = verify.AnswerKey(agent.game, oracle)
    return verify.run(agent, key, blame=False, progress=progress).optimal
