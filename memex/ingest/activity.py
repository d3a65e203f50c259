"""What the daemon has before it and how long that may take, noted for `status`."""

import time

from msgspec import Struct

from memex.config import Home
from memex.files.notes import read_note, write_note


class Activity(Struct):
    files: int = 0
    pages: int = 0
    seconds_left: int | None = None


class Pace:
    """Tells the time left from the pace since the queue was last empty."""

    def __init__(self, guess_seconds_each: float) -> None:
        self._guess = guess_seconds_each
        self._start = self._latest = (time.monotonic(), 0)

    def seconds_left(self, done: int, left: int) -> float:
        now = time.monotonic()
        if not left:
            self._start = self._latest = (now, done)
            return 0
        if done != self._latest[1]:
            self._latest = (now, done)
        seconds, count = self._latest[0] - self._start[0], done - self._start[1]
        each = seconds / count if count else self._guess
        return max(1, left * each - (now - self._latest[0]))


def read_activity(home: Home) -> Activity:
    return read_note(home.index / "activity.json", Activity)


def write_activity(home: Home, activity: Activity) -> None:
    write_note(home.index / "activity.json", activity)
