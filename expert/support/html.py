"""Build HTML in which users' text stays text."""

from html import escape

from expert.support.text import printable


class Markup(str):
    """Text that is HTML already. Any other text is escaped."""


def tag(name: str, *content: object, **attributes: object) -> Markup:
    written = "".join(
        f' {key.rstrip("_")}="{escape(str(value))}"' for key, value in attributes.items()
    )
    inner = "".join(
        each if isinstance(each, Markup) else escape(printable(str(each))) for each in content
    )
    return Markup(f"<{name}{written}>{inner}</{name}>")
