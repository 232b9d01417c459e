"""The types of advisors' options."""

from typing import Annotated

from msgspec import Meta

Count = Annotated[int, Meta(ge=1)]
Seconds = Annotated[float, Meta(gt=0, le=10**6)]
Probability = Annotated[float, Meta(ge=0, le=1)]
