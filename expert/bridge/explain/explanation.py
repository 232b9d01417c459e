"""`expert.Explanation`: the data of an explanation, which also prints itself."""

from expert.bridge.decision import Decision
from expert.bridge.explain.data import ExplanationData


class Explanation(ExplanationData, frozen=True, dict=True):
    def __str__(self) -> str:
        from expert.bridge.explain.plain_text import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        """Jupyter shows this. A copy has no game, so it shows the position as text."""
        import htpy as h

        from expert.bridge.explain.notebook import as_html

        if position := vars(self).get("_position"):
            return as_html(self, position.as_html(self))
        return as_html(self, h.pre[self.position] if self.position else "")

    @property
    def decision(self) -> Decision:
        return Decision(*(getattr(self, name) for name in Decision.__struct_fields__))
