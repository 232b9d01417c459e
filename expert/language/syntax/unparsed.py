"""What the parts of a program that failed to parse may hold."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from expert.language.syntax.constructs import bare
from expert.language.syntax.scanner import tokens
from expert.language.syntax.tree import Node, Source


class Unparsed:
    """A name that is missing from the program may be here, and then it is not a second fault."""

    def __init__(
        self, sources: Iterable[Source] = (), forms: Sequence[Node] = (), has_includes: bool = True
    ) -> None:
        self.has_includes = has_includes  # If one is missing, it may define any name.
        self.mentioned: set[str] = set()
        self.defined: set[str] = set()
        for source in sources:
            own = sorted((f for f in forms if f.source is source), key=lambda form: form.start)
            starts, ends = [0, *(f.end for f in own)], [*(f.start for f in own), len(source.text)]
            for start, end in zip(starts, ends):
                words = [bare(token[0]) for token in tokens(source.text, start, end)]
                self.mentioned.update(words)
                for word, following in pairwise(words):
                    if word.lower().startswith("def") and word not in ("defrule", "deffacts"):
                        self.defined.add(following)
                    if following == "=":
                        self.defined.add(word)

    def may_define(self, name: str) -> bool:
        return not self.has_includes or bare(name) in self.defined

    def may_use(self, name: str) -> bool:
        return not self.has_includes or bare(name) in self.mentioned
