"""Let CLIPS itself say which constructs it refuses. Nothing here can reach outside the process."""

from collections.abc import Sequence

from expert.engine.clips.binding import Clips
from expert.language.builtins import REFUSED, builtins
from expert.process import workers


def refusals(
    constructs: Sequence[tuple[str, str]], functions: Sequence[str], seconds: float
) -> dict[int, str]:
    """Build each pair of module and text, and return what CLIPS printed for those that failed.

    The texts call `expert-NAME` in place of each unsafe function. Those and `functions` do nothing.
    An empty text stands for `(clear)`.
    """
    found = {}
    stand_ins_called = list[bool]()
    clips = _environment(functions, stand_ins_called)
    for index, (module, text) in enumerate(constructs):
        if workers.status:
            workers.status.begin(str(index), seconds)
        if not text:
            clips = _environment(functions, stand_ins_called)
            continue
        clips.discard_messages()
        stand_ins_called.clear()
        clips.enter(module)
        if not clips.build(text):
            # A stand-in's result may be the cause, and then the failure proves nothing.
            found[index] = "" if stand_ins_called else clips.output.decode(errors="replace")
    clips.close()
    return found


def _environment(functions: Sequence[str], called: list[bool]) -> Clips:
    clips = Clips()
    for name in functions:
        clips.define(name, lambda: called.append(True), raw=True)
    for name in REFUSED.keys() & builtins().keys():
        least, most, _ = builtins()[name]
        clips.define(f"expert-{name}", lambda: called.append(True), True, least, most)
    return clips
