import subprocess

import pytest

from tests.support.running import MEMEX


@pytest.mark.parametrize(
    ("typed", "status", "answer"),
    [
        ("-h", 0, "Commands:"),
        ("help trail add", 0, "Usage: memex trail add"),
        ("search -h", 0, "Usage: memex search"),
        ("delete x", 2, "Did you mean `rm`?"),
        ("export tag:tax", 2, "The folder comes before the query."),
        ("xyzzy", 2, "No such command 'xyzzy'.\n"),
    ],
)
def test_a_habit_from_other_programs_is_answered(typed, status, answer):
    done = subprocess.run([MEMEX, *typed.split()], capture_output=True, text=True, check=False)
    assert done.returncode == status and answer in done.stdout + done.stderr
