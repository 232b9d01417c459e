"""Find a log's rule files on disk, or give their logged text a place in the project."""

import os
from pathlib import Path

from expert.bridge.log_format import LoggedFile
from expert.language.options import LoadOptions
from expert.play.decision_log import DecisionLog
from expert.studio.model.project import Project
from expert.support.files import is_rule_file


def open_log_project(
    log: DecisionLog, place: Path, options: LoadOptions
) -> tuple[Project, list[Path]]:
    """Return the project, and the path of each of the last version's own files."""
    beside, sources = place.parent.resolve(), log.sources()
    found = [_on_disk(file, beside) for file in log.files() if file.own]
    project = Project(_folder(beside, [path for path in found if path]), options)
    paths: list[Path] = []
    for source, path in zip(sources, found):
        if not path:
            path = beside / Path(source.name).name
            if not _may_hold(project, path):
                path = project.unused_name(beside / f"{place.stem}.clp")
            project.logged[path] = source.text
            for included in source.includes or ():
                relative = os.path.relpath(included.name, Path(source.name).parent)
                wanted = Path(os.path.normpath(beside / relative))
                if not included.shipped and _may_hold(project, wanted):
                    project.logged[wanted] = included.text
        else:
            options.read(path)  # An unreadable file is reported now, and not in the page.
            project.logged[path] = source.text  # It may be deleted while the studio runs.
        paths.append(path)
    return project, paths


def _on_disk(file: LoggedFile, beside: Path) -> Path | None:
    """A log is untrusted, so it can open nothing but rule files."""
    for path in Path(file.path), beside / Path(file.name).name:
        if os.path.isfile(path) and is_rule_file(path.resolve()):
            return path.resolve()
    return None


def _may_hold(project: Project, path: Path) -> bool:
    is_free = path not in project.logged and not os.path.lexists(path)
    return is_free and str(path).isprintable() and is_rule_file(path) and project.owns(path)


def _folder(beside: Path, files: list[Path]) -> Path:
    """Logs and rules often lie in two subfolders of the place where the command is run."""
    here = Path.cwd().resolve()
    near = [path.parent for path in files if path.is_relative_to(here)]
    return Path(os.path.commonpath([beside, *near])) if beside.is_relative_to(here) else beside
