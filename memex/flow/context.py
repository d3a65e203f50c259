"""What a run may reach: files, the network, the output stream and a memex."""

import io
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, Self, TextIO

from memex.flow.drafts import Drafts
from memex.flow.errors import FlowError, Place, suggestion


@dataclass
class Demand:
    """What a module tells the one before it, which may use that to save work."""

    is_wanted: Callable[[str], bool] | None = None
    """If set, tells whether a top-level field of that name can matter."""


@dataclass
class Context:
    """Use it in a `with`: output files take their places only if the block succeeds."""

    folder: Path = field(default_factory=Path.cwd)
    """Where relative paths start."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """For a Flux command: all variables if it was given `*`, else none."""
    out: TextIO = field(default_factory=lambda: sys.stdout)
    log: TextIO = field(default_factory=lambda: sys.stderr)
    stdin: IO[bytes] | None = None
    """None is the process's own."""
    sandbox: dict[str, bytes] | None = None
    """If set, the only files there are, by name. Then there is no network and no memex."""
    open_memex: Callable[[], Any] | None = None
    """Returns the same `Memex` at each call."""
    may_fork: bool = False
    """Whether Flux may use a second process. Only for a program that has no threads."""
    ahead: Callable[[Iterator[Any]], Iterator[Any]] = iter
    """For a module that `reads_ahead`: runs an iterator, perhaps in that second process."""
    place: Place | None = None
    """Where the command stands in its script."""
    keep_order: bool = False
    """Whether all that follow take records made by `record.in_order`."""
    asks: Demand = field(default_factory=Demand)
    """A module fills this in when it is called."""
    asked: Demand = field(default_factory=Demand)
    """The next module's `asks`, complete once items flow."""
    drafts: Drafts = field(default_factory=Drafts)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None:
                self.drafts.commit()
        finally:
            self.drafts.discard()

    def path(self, name: str | Path) -> Path:
        """Where a file really lies. A sandbox refuses."""
        self.leave_sandbox(str(name))
        return self.folder / name

    def open(self, name: str | Path) -> IO[bytes]:
        """Read a file, as this run has left it so far."""
        if self.sandbox is None:
            return self.drafts.current(self.path(name)).open("rb")
        key = _sandbox_name(name)
        if key not in self.sandbox:
            cause = f"The playground has no file {name}; it reaches only its panes."
            raise FlowError(cause, suggestion(key, self.sandbox))
        return io.BytesIO(self.sandbox[key])

    def create(self, name: str | Path, append: bool = False) -> IO[bytes]:
        """Write a file. The caller closes it."""
        if self.sandbox is None:
            return self.drafts.create(self.path(name), append)
        return _SandboxFile(self.sandbox, _sandbox_name(name), append)

    def memex(self) -> Any:
        self.leave_sandbox("the memex")
        if self.open_memex is None:
            raise FlowError("This run has no memex.", "Start it through `Memex` or `memex`.")
        return self.open_memex()

    def leave_sandbox(self, target: str) -> None:
        """Call before reaching for anything but `open` and `create`."""
        if self.sandbox is not None:
            raise FlowError(f"The playground cannot reach {target}; it reaches only its panes.")


def _sandbox_name(name: str | Path) -> str:
    return str(Path(name))


class _SandboxFile(io.BytesIO):
    def __init__(self, files: dict[str, bytes], name: str, append: bool) -> None:
        super().__init__()
        self._files, self._name = files, name
        self.write(files.get(name, b"") if append else b"")

    def close(self) -> None:
        if not self.closed:
            self._files[self._name] = self.getvalue()
        super().close()
