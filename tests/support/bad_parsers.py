"""Readers that go wrong on files with telling names. Workers import them from here."""

import os
import time
from pathlib import Path

from memex.extract import read


def misbehave(job):
    if job.name.startswith("crash"):
        with open(Path(job.settings.inbox).parent / "crashes", "a") as log:
            log.write("x")
        os.abort()
    if job.name.startswith("hang"):
        time.sleep(3600)
    if job.name.startswith("glutton"):
        bytearray(2 * job.settings.limits.memory_mb << 20)
    return next(read.read_each([job]))


def read_each(jobs):
    return map(misbehave, jobs)


def read_fully(job, pool):
    return pool.run(misbehave, job)
