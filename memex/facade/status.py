"""The state of a memex at a glance."""

from msgspec import Struct

from memex.catalog.store import Store
from memex.facade.followers import Followers
from memex.ingest.activity import Activity, read_activity
from memex.ingest.rules_health import rules_error
from memex.workflows.feeds import all_jobs
from memex.workflows.schedules import ScheduleStatus, schedule_status


class FollowerStatus(Struct):
    # How many changed documents it has yet to see.
    lag: int
    error: str | None
    # The reason for each document that its target would not take, by id.
    refused: dict[str, str]


class Status(Struct, kw_only=True):
    documents: int
    pending: int
    locked: int
    failed: int
    trashed: int
    superseded: int
    bytes: int
    daemon: bool
    backlog: Activity
    followers: dict[str, FollowerStatus]
    # The schedules of the settings, then the feeds.
    schedules: list[ScheduleStatus]
    # Why the list of feeds cannot be read.
    feeds_error: str | None
    # Why rules.fix is not in force.
    rules_error: str | None
    home: str
    inbox: str


def status_of(store: Store, followers: Followers) -> Status:
    counts = store.catalog.counts()

    def count(state: str, status: str | None = None) -> int:
        return sum(
            n for key, (n, _) in counts.items() if key[1] == state and status in (None, key[0])
        )

    daemon = followers.has_daemon
    notes = {each.follower.name: each.note() for each in followers.all}
    jobs, feeds_error = all_jobs(store.home)
    return Status(
        documents=count("visible"),
        pending=count("visible", "pending"),
        locked=count("visible", "locked"),
        failed=count("visible", "failed"),
        trashed=count("trashed"),
        superseded=count("superseded"),
        bytes=sum(size for _, size in counts.values()),
        daemon=daemon,
        backlog=read_activity(store.home) if daemon else Activity(),
        followers={
            name: FollowerStatus(store.catalog.lag(note.position), note.error, note.refused)
            for name, note in notes.items()
        },
        schedules=[schedule_status(store.home, job, has_daemon=daemon) for job in jobs],
        feeds_error=feeds_error or None,
        rules_error=rules_error(store),
        home=str(store.home.path),
        inbox=str(store.home.inbox),
    )
