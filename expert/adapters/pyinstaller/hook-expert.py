"""What PyInstaller cannot see: the public names are imported lazily, and some files are data."""

import re
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, copy_metadata

import expert
from expert.support.files import KNOWLEDGE

_stub = Path(expert.__file__).with_suffix(".pyi")
_public = re.findall(r"^from \.([\w.]+) import", _stub.read_text("utf-8"), re.MULTILINE)

hiddenimports = [
    # `tune` would bring numpy and all the commands, which a shipped game does not need.
    *(f"expert.{name}" for name in _public if not name.startswith("cli.")),
    "_cffi_backend",  # clipspy imports it from C.
    "expert.errors",
    "expert.knowledge",
    *(f"expert.agents.{name}" for name in ("random_move", "shortest_win", "alphabeta", "mcts")),
]
datas = [
    (str(_stub), "expert"),
    (str(KNOWLEDGE), "expert/knowledge"),
    *collect_data_files("expert.language"),
    *copy_metadata("expert-games"),
]
# Only the solver and the learners need these. A game that imports one itself still gets it.
excludedimports = ["numba", "numpy", "llvmlite", "sklearn", "matplotlib", "pyspiel", "IPython"]
