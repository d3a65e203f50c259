"""SQL_READER: a query on a SQLite file, which it cannot change."""

import base64
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from memex.errors import MemexError, NotFoundError, UsageError
from memex.flow.graph.nodes.base import Context, Given, Reader
from memex.flow.record import Fields, gathered

_STEPS_BETWEEN_LOOKS = 100_000


class SqlReader(Reader, kw_only=True):
    text_attribute = "query"

    dsn: Given
    query: str = ""
    table: str = ""

    def prepare(self, context: Context) -> None:
        if bool(self.query) == bool(self.table):
            raise UsageError("It needs either `query` or `table`.")
        scheme = re.match(r"([A-Za-z][\w+]+):", self.dsn)
        if scheme and scheme[1].lower() not in ("sqlite", "sqlite3"):
            cause = f"It reads SQLite, not {scheme[1]}."
            raise UsageError(cause, 'Give dsn="sqlite:FILE", or only the file.')
        self._file = self.dsn[scheme.end() :] if scheme else self.dsn

    def rest(self, context: Context) -> Iterator[Fields]:
        query = self.query or 'SELECT * FROM "{}"'.format(self.table.replace('"', '""'))
        path = self._path(context)
        try:
            with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
                database.execute("PRAGMA query_only = ON")
                database.set_authorizer(_authorize)
                database.set_progress_handler(context.aborted.is_set, _STEPS_BETWEEN_LOOKS)
                rows = database.execute(query, dict(context.variables))
                if not rows.description:
                    raise MemexError("The query selects nothing.")
                names = [column[0] for column in rows.description]
                build = dict if len(set(names)) == len(names) else gathered
                for row in rows:
                    if bytes in map(type, row):
                        row = [base64.b64encode(v).decode() if type(v) is bytes else v for v in row]
                    yield build(zip(names, row))  # noqa: B905
        except sqlite3.Error as error:
            context.stop_if_aborted()
            raise MemexError(f"{path}: {str(error).rstrip('.')}.") from None

    def _path(self, context: Context) -> Path:
        spellings = [self._file.removeprefix("//")]
        # PHP takes sqlite:///a/b as an absolute path, SQLAlchemy as a relative one.
        if self._file.startswith("///"):
            spellings.append(self._file[3:])
        for spelling in spellings:
            if (path := context.path(Path(spelling).expanduser())).is_file():
                return path.resolve()
        raise NotFoundError(f"There is no database {spellings[0]}.")


def _authorize(action: int, *_: object) -> int:
    # A read-only connection could still ATTACH a new file, or VACUUM INTO one.
    return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK
