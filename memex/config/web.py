"""The settings of the web app."""

from typing import Annotated

from msgspec import Meta

from memex.config.section import Positive, Section


class Web(Section, frozen=True):
    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = 8765
    # Other host names that browsers may use for it, such as that of a proxy.
    names: tuple[str, ...] = ()
    upload_mb: Positive = 8192
