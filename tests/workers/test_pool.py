import os
import signal
import subprocess
import sys
import threading
import time

import psutil
import pytest

from memex.config.settings import Limits
from memex.errors import Interrupted, WorkerCrash, WorkerError
from memex.workers import idle
from memex.workers import pool as pools
from tests.support.running import eventually


@pytest.fixture
def pool(tmp_path):
    with pools.Pool(Limits(workers=1, memory_mb=500), tmp_path) as pool:
        yield pool


def test_a_worker_is_reused_also_after_an_error(pool):
    pid = pool.run(os.getpid)
    with pytest.raises(WorkerError, match="ValueError: invalid literal"):
        pool.run(int, "x")
    assert list(pool.stream(iter, "abc")) == ["a", "b", "c"]
    assert pool.submit(os.getpid).result() == pid != os.getpid()


def test_limits_and_crashes_name_their_cause_and_spare_the_next_task(pool):
    with pytest.raises(WorkerError, match=r"more than 0\.3 s"):
        pool.run(time.sleep, 60, seconds=0.3)
    with pytest.raises(WorkerError, match="more than 500 MB"):
        pool.run(bytearray, 600 << 20)
    with pytest.raises(WorkerCrash, match="Aborted"):
        pool.run(os.abort)
    assert pool.run(abs, -1) == 1


def test_a_worker_killed_while_idle_is_no_tasks_fault(pool):
    pid = pool.run(os.getpid)
    os.kill(pid, signal.SIGKILL)
    eventually(lambda: psutil.Process(pid).status() == psutil.STATUS_ZOMBIE)
    assert pool.run(os.getpid) != pid


def test_a_task_outlasts_a_kill_from_outside_but_not_its_own(pool):
    worker = psutil.Process(pool.run(os.getpid))
    threading.Timer(0.1, worker.kill).start()
    assert pool.run(time.sleep, 0.5) is None and not worker.is_running()
    with pytest.raises(WorkerCrash, match="Killed"):
        pool.run(signal.raise_signal, signal.SIGKILL)


def test_an_idle_worker_exits_and_leaves_no_files(pool, tmp_path, monkeypatch):
    monkeypatch.setattr(idle, "IDLE_SECONDS", 0.2)
    pid = pool.run(os.getpid)
    eventually(lambda: not psutil.pid_exists(pid) and not os.listdir(tmp_path))


def test_closing_interrupts_a_running_task(pool):
    threading.Timer(0.3, pool.close).start()
    with pytest.raises(Interrupted):
        pool.run(time.sleep, 60)


def test_a_busy_worker_and_its_programs_die_with_a_killed_parent(tmp_path):
    script = (
        "import os, pathlib, sys; from memex.config.settings import Limits;"
        "from memex.workers.pool import Pool;"
        "Pool(Limits(), pathlib.Path(sys.argv[1])).run(os.system, 'exec sleep 60')"
    )
    with subprocess.Popen([sys.executable, "-c", script, tmp_path]) as parent:
        family = psutil.Process(parent.pid).children
        children = eventually(lambda: len(found := family(recursive=True)) == 2 and found)
        parent.kill()
    _, alive = psutil.wait_procs(children, timeout=5)
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in alive)


def test_a_shared_idle_worker_serves_the_next_pool_until_it_is_ended(tmp_path):
    shared, pids = idle.IdleWorkers(), set()
    for _ in range(2):
        with pools.Pool(Limits(), tmp_path, idle=shared) as pool:
            pids.add(pool.run(os.getpid))
    (pid,) = pids
    shared.end_all()
    assert not psutil.pid_exists(pid) and not os.listdir(tmp_path)
