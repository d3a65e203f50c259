"""Run a stranger's Flux: in its own process, for a limited time, on two panes of text."""

import io
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

from memex.config.settings import Limits
from memex.errors import MemexError, WorkerError
from memex.flow.context import Context
from memex.workers.pool import Pool

MAX_CHARACTERS = 1_000_000
MEMORY_MB = 512
_FOLDER = Path("/playground")
_PANES = {"inputFile": "inputFile", "transformationFile": "transformationFile.fix"}


@dataclass
class Played:
    output: str = ""
    log: str = ""
    error: str = ""
    files: dict[str, str] = field(default_factory=dict)
    """What the script wrote, by name."""
    truncated: bool = False


def play(
    flux: str, input_file: str = "", transformation_file: str = "", seconds: float = 5
) -> Played:
    limits = Limits(parse_seconds=seconds, memory_mb=MEMORY_MB)
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch, Pool(limits, Path(scratch), size=1) as pool:
        try:
            return pool.run(_play, flux, input_file, transformation_file)
        except WorkerError as error:
            if time.monotonic() - start >= seconds:
                return Played(error=f"Stopped: the playground allows {seconds:g} s.")
            return Played(error=f"Stopped. {error}")


class _Full(MemexError):
    """More was printed than a page can show."""


class _Pane(io.StringIO):
    def write(self, text: str) -> int:
        room = MAX_CHARACTERS - self.tell()
        super().write(text[:room])
        if len(text) > room:
            raise _Full(f"Stopped: the playground shows {MAX_CHARACTERS:,} characters.")
        return len(text)


def _play(flux: str, *panes: str) -> Played:
    from memex.flow.flux import run_text

    variables = {name: str(_FOLDER / file) for name, file in _PANES.items()}
    given = {
        path: text.encode(errors="replace")
        for path, text in zip(variables.values(), panes, strict=True)
    }
    files, out, log, error = dict(given), _Pane(), _Pane(), ""
    try:
        run_text(flux, Context(_FOLDER, variables, out, log, io.BytesIO(), sandbox=files))
    except MemexError as failure:
        error, files = str(failure), {}
    played = Played(_valid(out.getvalue()), _valid(log.getvalue()), _valid(error))
    played.truncated = MAX_CHARACTERS in (out.tell(), log.tell())
    room = MAX_CHARACTERS
    for name, content in files.items():
        if content is not given.get(name):
            played.files[name] = content[:room].decode(errors="replace")
            played.truncated |= len(content) > room
            room -= min(len(content), room)
    return played


def _valid(text: str) -> str:
    return text.encode(errors="replace").decode()
