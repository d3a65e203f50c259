"""The library's call for Flux."""

import os
import sys
from collections.abc import Mapping
from typing import TextIO

from memex.facade.base import Base


class Flowing(Base):
    def flux(
        self,
        file: str | os.PathLike[str],
        variables: Mapping[str, str] | None = None,
        *,
        out: TextIO | None = None,
    ) -> None:
        """Run a Flux script on this memex. What it prints goes to `out`, or standard output."""
        from memex.flow.context import Context
        from memex.flow.flux import run_file

        context = Context(variables=variables or {}, out=out or sys.stdout, open_memex=lambda: self)
        run_file(os.fspath(file), context)
