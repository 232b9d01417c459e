"""`expert lsp`."""

from typing import Annotated

import typer


def lsp(
    # Many editors add this option to any server's command.
    stdio: Annotated[bool, typer.Option("--stdio", hidden=True)] = False,
) -> None:
    """Run the language server, for an editor to start.

    It speaks the Language Server Protocol on standard input and output, and needs the lsp extra.

    Examples:
      expert lsp
    """
    from expert.support.extras import require

    require("pygls", "lsp")
    from expert.lsp.server import serve

    raise typer.Exit(0 if serve() else 1)
