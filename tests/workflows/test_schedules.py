import signal
import time
from datetime import datetime

import psutil
import pytest

from memex import Memex
from memex.config import Home, without_secrets
from memex.config.schedule import Schedule, seconds_in
from memex.errors import SettingsError
from memex.workflows.schedules import Job, LastRun, Note, due
from tests.support.feed_server import feed_server, item, rss
from tests.support.running import daemon, eventually

GRAPH = """<Graph><Element>
<Node id="in" type="FEED_READER" url="${url}"/><Node id="out" type="CSV_WRITER" url="out.csv"/>
<Edge from="in" to="out"/></Element></Graph>"""


def moment(text):
    return datetime.fromisoformat(text).timestamp()


def ran(started, failures=0):
    last = LastRun(datetime.fromtimestamp(started).astimezone(), 1, not failures, "")
    return Note(last=last, failures_in_a_row=failures)


@pytest.mark.parametrize(
    ("span", "seconds"),
    [("90", 90), (90, 90), ("15 Minutes", 900), ("1h30m", 5400), ("day", 86_400), ("hourly", 3600)],
)
def test_spans_of_time(span, seconds):
    assert seconds_in(span) == seconds


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ('evry = "1h"', "Did you mean `schedules.s.every`"),
        ("", "schedule `s` is wrong.*either `every`"),
        ('every = "500ms"', "not a span of time"),
        ('every = "1h30"', "not a span of time"),
        ('every = "0s"', "between a second and a year"),
        ('at = "25:00"', "not a time of day"),
        ('at = "3:00"\ndays = ["t"]', "not a day of the week"),
    ],
)
def test_a_wrong_schedule_is_named(tmp_path, lines, message):
    (tmp_path / "memex.toml").write_text(f'[schedules.s]\nrun = "a.flux"\n{lines}')
    with pytest.raises(SettingsError, match=message):
        Home(tmp_path)


def test_variables_come_from_the_environment_too_and_stay_out_of_the_archive(tmp_path, monkeypatch):
    text = '[schedules.s]\nrun = "a.flux"\nevery = "1h"\nvariables = {a = "hush"}'
    (tmp_path / "memex.toml").write_text(text)
    monkeypatch.setenv("MEMEX_SCHEDULES__S__VARIABLES__B", "2")
    assert Home(tmp_path).settings.schedules["s"].variables == {"a": "hush", "b": "2"}
    assert "hush" not in str(without_secrets(tmp_path / "memex.toml"))


def test_when_a_job_is_due():
    monday = moment("2024-03-04 12:00")
    weekly = Job("flux", "w", Schedule(run="a", at="3:30", days=("Mon", "thursday")))
    assert due(weekly, Note(since=monday), monday + 9e6) == moment("2024-03-07 03:30")
    assert due(weekly, ran(moment("2024-03-07 03:30")), monday + 9e6) == moment("2024-03-11 03:30")
    feed = Job("feed", "f", Schedule(run="a", every="1h"))
    assert due(feed, Note(), monday) == monday == due(feed, ran(monday + 9e6), monday)
    waits = [due(feed, ran(monday, failures), monday) - monday for failures in range(5)]
    assert waits == [3600, 60, 240, 960, 3600]


def test_the_daemon_runs_schedules_and_feeds_and_none_holds_it_up(tmp_path):
    (tmp_path / "jobs").mkdir()
    (tmp_path / "jobs/g.xml").write_text(GRAPH)
    (tmp_path / "jobs/f.flux").write_text('word | write("said.txt");')
    with feed_server() as server, Memex(tmp_path) as memex:
        server.pages = {"/rss": rss(item(1)), "/hang": "hang"}
        schedules = {
            "graph": f'run = "jobs/g.xml"\nvariables.url = "{server.url}/rss"',
            "flux": 'run = "jobs/f.flux"\nvariables.word = "hello"',
            "gone": f'run = "jobs/g.xml"\nvariables.url = "{server.url}/hush?hush"',
            "slow": f'run = "jobs/g.xml"\nvariables.url = "{server.url}/hang"\ntimeout = 1',
        }
        text = "".join(f'[schedules.{k}]\nevery = "1h"\n{v}\n' for k, v in schedules.items())
        (tmp_path / "memex.toml").write_text(text)
        memex.add_feed(f"{server.url}/hang", name="stuck", fetch=False)

        def states():
            with Memex(tmp_path) as fresh:
                return {each.name: each for each in fresh.status().schedules}

        with daemon(tmp_path) as process:
            memex.add_feed(f"{server.url}/rss", name="news", every="1s", fetch=False)
            (tmp_path / "inbox/note.txt").write_text("a zeppelin")
            eventually(lambda: memex.select("zeppelin") and memex.select("collection:news"))
            eventually(lambda: 304 in server.answers and all(states()[s].last for s in schedules))
            assert states()["stuck"].running
            workers = psutil.Process(process.pid).children()
            began = time.monotonic()
            process.send_signal(signal.SIGTERM)
            assert process.wait(30) == 0
            assert time.monotonic() - began < 5
        after = states()
    assert workers and not psutil.wait_procs(workers, 5)[1]
    assert (after["stuck"].last, after["stuck"].running) == (None, False)
    assert after["graph"].last.message == "out: wrote 1 record to out.csv"
    assert "Story 1" in (tmp_path / "jobs/out.csv").read_text()
    assert (tmp_path / "jobs/said.txt").read_text() == "hello\n"
    assert not after["gone"].last.ok and "404" in after["gone"].last.message
    assert "ended after 1 s" in after["slow"].last.message
    log = (tmp_path / "memex.log").read_text()
    assert "The graph gone failed" in log and "hush" not in log + str(after)
