"""Run the installed command and the daemon, as users do."""

import json
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

MEMEX = str(Path(sys.executable).with_name("memex"))


def run(home, *arguments, status=0, **options):
    """Run a command, and check its exit status and that it shows no traceback."""
    command = [MEMEX, "--home", home, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=240, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


def run_json(home, command, *arguments, **options):
    return json.loads(run(home, command, "--json", *arguments, **options).stdout)


def eventually(condition, seconds=60):
    """Wait until the condition gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.03)
    return result


@contextmanager
def daemon(home, *arguments, **options):
    """`memex watch` (or the given command) as a process, from when it watches."""
    command = [MEMEX, "--home", home, *(arguments or ["watch"])]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            process.greeting = ""
            while "Ctrl-C" not in process.greeting:
                line = process.stdout.readline()
                assert line, f"the daemon ended with status {process.wait()}"
                process.greeting += line
            yield process
        finally:
            process.send_signal(signal.SIGTERM)
            try:
                process.wait(30)
            finally:
                process.kill()
