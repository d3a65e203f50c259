"""What all sections of the settings share."""

from typing import Annotated

from msgspec import Meta, Struct

Seconds = Annotated[float, Meta(ge=0)]
Positive = Annotated[int, Meta(gt=0)]


class Section(Struct, frozen=True, kw_only=True):
    pass
