"""The settings of the web app."""

from typing import Annotated

from msgspec import Meta

from memex.config.section import Section


class Web(Section, frozen=True):
    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = 8765
