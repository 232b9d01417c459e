"""The shipped advisors: searches, exact solvers and learners."""

from typing import Annotated

from msgspec import Meta

# The types of their options.
Count = Annotated[int, Meta(ge=1)]
Seconds = Annotated[float, Meta(gt=0, le=10**6)]
Probability = Annotated[float, Meta(ge=0, le=1)]
