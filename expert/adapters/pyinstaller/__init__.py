"""Hooks that PyInstaller finds through an entry point, so that a build needs no flags."""

from importlib import import_module
from pathlib import Path
from typing import Any


def hook_folders() -> list[str]:
    return [str(Path(__file__).parent)]


def find_editable(api: Any) -> None:
    """PyInstaller looks only along `sys.path`, where an editable install is not."""
    api.search_dirs = [str(Path(import_module(api.module_name).__path__[0]).parent)]
