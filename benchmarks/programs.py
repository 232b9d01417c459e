"""Time `expert run` beside plain CLIPS, as whole processes, on Manners 128 and Waltz 50.

Set CLIPS_EXAMPLES to the `examples` folder of a checkout of noxdafox/clips.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter

from measure import show

ROUNDS = 5
EXPERT = [sys.executable, "-m", "expert", "run"]
PLAIN = [sys.executable, "-c", "import clips, sys; clips.Environment().batch_star(sys.argv[1])"]
PROGRAMS = {"Manners 128": "manners/manners128.bat", "Waltz 50": "waltz/waltz50.bat"}


def timed(command, batch):
    started = perf_counter()
    done = subprocess.run(
        [*command, batch.name], cwd=batch.parent, capture_output=True, text=True, check=True
    )
    # The statistics at the end have the time in them.
    return perf_counter() - started, done.stdout.partition("Run time is")[0]


def side_by_side(batch):
    pairs = [(timed(EXPERT, batch), timed(PLAIN, batch)) for _ in range(ROUNDS)]
    assert all(ours[1] == theirs[1] for ours, theirs in pairs), "the outputs differ"
    return [median(seconds for seconds, _ in side) for side in zip(*pairs)]


def main(examples, folder):
    for name in ("manners", "waltz"):
        shutil.copytree(examples / name, folder / name)
    waltz = folder / "waltz" / "waltz.clp"
    # CLIPS 6.4.2 has an atan2 of its own, and refuses a second.
    waltz.write_text(re.sub(r"(?s)\(deffunction atan2.*?undefined\)\)", "", waltz.read_text()))
    (folder / "empty.bat").write_text("(run)\n")
    ours, theirs = side_by_side(folder / "empty.bat")
    start_up = ours - theirs
    show("start-up, beyond that of plain CLIPS", f"{start_up:.2f} s", "at most 0.4 s")
    for name, batch in PROGRAMS.items():
        ours, theirs = side_by_side(folder / batch)
        show(f"{name} / plain CLIPS", f"{ours:.2f} / {theirs:.2f} s = {ours / theirs:.2f}")
        show("  without the start-up", f"{(ours - start_up) / theirs:.2f}", "at most 1.5")


if place := os.environ.get("CLIPS_EXAMPLES"):
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(place), Path(scratch))
else:
    print("Manners and Waltz were not run, because CLIPS_EXAMPLES is not set.")
