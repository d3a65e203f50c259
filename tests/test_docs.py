import re

import click
import pytest

from memex import Memex
from memex.cli import cli
from tests.support.shared import CHECKOUT

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
MANUAL = "".join(page.read_text() for page in PAGES)


def commands(group, path=()):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        yield " ".join((*path, name))
        if isinstance(command, click.Group):
            yield from commands(command, (*path, name))


@pytest.mark.parametrize("command", list(commands(cli)))
def test_every_command_is_documented(command):
    assert re.search(rf"(`|memex ){command}\b", MANUAL)


def test_the_library_page_names_only_real_calls_and_its_example_runs(tmp_path, monkeypatch):
    page = (CHECKOUT / "docs/library.md").read_text()
    names = re.findall(r"`(\w+)`", "".join(re.findall(r"^\|.*", page, re.MULTILINE)))
    assert names and [name for name in names if not hasattr(Memex, name)] == []
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
