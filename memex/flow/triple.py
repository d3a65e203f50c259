"""A statement about a record, which Flux counts, sorts and prints."""

import re
from typing import NamedTuple

_SLOT = re.compile(r"\$\{(\w*)\}")


class Triple(NamedTuple):
    subject: str
    predicate: str
    object: str
    is_entity: bool = False
    """Then the object is Formeta."""

    def __str__(self) -> str:
        kind = "ENTITY" if self.is_entity else "STRING"
        return f"{self.subject}:{self.predicate}={self.object} ({kind})"


def filled(template: str, triple: Triple) -> str:
    values = {"s": triple.subject, "p": triple.predicate, "o": triple.object}
    return _SLOT.sub(lambda slot: values.get(slot[1], slot[0]), template)
