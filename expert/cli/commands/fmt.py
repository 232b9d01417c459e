"""`expert fmt`."""

from pathlib import Path
from typing import Annotated

import typer

from expert.cli import options
from expert.cli.options import Limit
from expert.cli.printing.output import print_line, report
from expert.support.errors import ExpertError, FileError
from expert.support.text import count


def fmt(
    files: Annotated[list[Path], typer.Argument(help="Rule files, or folders of them.")],
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing, and exit with 1 if a file would change.")
    ] = False,
    limit: Limit = None,
) -> None:
    """Format CLIPS files in place.

    Only white space changes. A file with a syntax error is left as it is.

    Examples:
      expert fmt mine.clp
      expert fmt . --check
    """
    from expert.language.editor.formatting import formatted
    from expert.support.edited_text import save_edit

    load_options = options.loading(limit, trust=False)
    paths = dict.fromkeys(path for place in files for path in _rule_files(place))
    changed = failed = 0
    for path in paths:
        try:
            source = load_options.read(path)
            if (text := formatted(source, load_options.limits)) != source.text:
                if not check:
                    save_edit(path, text, base=source.text)
                print_line(f"{'Would format' if check else 'Formatted'} {source.name}")
                changed += 1
        except ExpertError as error:
            report(error)
            failed += 1
    summary = f"{changed:,} of {count(len(paths), 'file')} {'would change' if check else 'changed'}"
    print_line(f"{summary}, and {failed:,} could not be formatted." if failed else f"{summary}.")
    raise typer.Exit(2 if failed else 1 if check and changed else 0)


def _rule_files(place: Path) -> list[Path]:
    from expert.support.files import is_folder, is_rule_file, own_files

    found = sorted(filter(is_rule_file, own_files(place))) if is_folder(place) else [place]
    if not found:
        raise FileError("this folder holds no .clp file", file=str(place))
    return found
