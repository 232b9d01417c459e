"""Find the module of each construct, and what one module can see of another."""

from collections import defaultdict
from collections.abc import Iterable

from expert.language.syntax.tree import Node


class Modules:
    """The modules of some constructs, which must come in the order in which they are written."""

    def __init__(self, forms: Iterable[Node]) -> None:
        self.of: dict[Node, str] = {}
        self._imports: dict[str, list[tuple[str, tuple[Node, ...]]]] = defaultdict(list)
        self._exports: dict[str, list[tuple[Node, ...]]] = defaultdict(list)
        module = "MAIN"
        for form in forms:
            self.of[form] = module = _named_module(form) or module
            for port in form.forms() if form.kind == "defmodule" else ():
                if port.head == "export":
                    self._exports[module].append(port.arguments)
                elif port.head == "import" and port.arguments:
                    self._imports[module].append((port.items[1].text, port.items[2:]))

    def visible(self, module: str, kind: str, name: str) -> list[str]:
        """The modules in which `module` looks for a construct, starting with itself."""
        found = [module]
        for each in found:
            for origin, items in self._imports.get(each, ()):
                exported = any(_passes(port, kind, name) for port in self._exports.get(origin, ()))
                if origin not in found and exported and _passes(items, kind, name):
                    found.append(origin)
        return found

    def imported_by(self, module: str) -> set[str]:
        """The modules that `module` imports from, directly or through others."""
        found = [module]
        for each in found:
            found += {origin for origin, _ in self._imports.get(each, ())}.difference(found)
        return set(found[1:])


def _named_module(form: Node) -> str:
    """A construct that names a module makes it the current one."""
    if len(form.items) < 2 or form.items[1].kind != "symbol" or form.kind == "command":
        return ""
    name = form.items[1].text
    if form.kind in ("defmodule", "defglobal"):
        return name
    return name.partition("::")[0] if "::" in name else ""


def _passes(port: tuple[Node, ...], kind: str, name: str) -> bool:
    words = [item.text for item in port]
    named = words[:1] == [kind] and ("?ALL" in words or name in words[1:])
    return words == ["?ALL"] or named
