"""Tell quickly whether `rules.fix` is broken."""

from msgspec import Struct

from memex.archive.layout import RULES
from memex.catalog.store import Store
from memex.errors import UsageError, WorkerError
from memex.files.notes import read_note, write_note
from memex.ingest import rules_copy
from memex.ingest.arrival import file_state
from memex.ingest.rules import Rules, what_runs_instead


class _Checked(Struct):
    # Of the file and of its copy, when it was checked.
    states: tuple[str | None, str | None] = (None, None)
    error: str | None = None


def rules_error(store: Store) -> str | None:
    """Why the file is not in force. Only the first call after an edit starts a worker."""
    home, note = store.home, store.home.cache / "rules.json"
    states = file_state(home.rules), file_state(home.processed / RULES)
    if states[0] is None:
        return None
    if (checked := read_note(note, _Checked)).states == states:
        return checked.error
    checked = _Checked(states)
    try:
        with store.pool() as pool:
            Rules(store, pool).checked()
    except UsageError as error:
        checked.error = f"{error} {what_runs_instead(rules_copy.read(home) is not None)}"
    except (WorkerError, OSError):
        return f"{home.rules} could not be checked. Run `memex doctor`."
    write_note(note, checked)
    return checked.error
