import re
import shlex

import click
import pytest

from memex import Memex
from memex.cli import cli
from memex.config import Home
from tests.support.shared import CHECKOUT

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
MANUAL = "".join(page.read_text() for page in PAGES)


def commands(group, path=()):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        yield " ".join((*path, name))
        if isinstance(command, click.Group):
            yield from commands(command, (*path, name))


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)


def command_lines():
    return re.findall(r"(?:^|\| |\$\()memex ([^|)\n]+)", "".join(blocks("sh")), re.MULTILINE)


def example(page):
    return re.search(r"```python\n(.*?)```", (CHECKOUT / "docs" / page).read_text(), re.DOTALL)[1]


@pytest.mark.parametrize("command", list(commands(cli)))
def test_every_command_is_documented(command):
    assert re.search(rf"(`|memex ){command}\b", MANUAL)


@pytest.mark.parametrize("line", command_lines())
def test_every_example_of_a_command_fits_its_options(line):
    command, words = cli, shlex.split(line, comments=True)
    while isinstance(command, click.Group):
        command = command.get_command(click.Context(command), words.pop(0))
    context = click.Context(command, **command.context_settings | {"ignore_unknown_options": False})
    _, left_over, _ = command.make_parser(context).parse_args(words)
    assert left_over == []


@pytest.mark.parametrize("block", [each for each in blocks("toml") if "[project" not in each])
def test_every_example_of_settings_is_accepted(block, tmp_path):
    defaults = Home(tmp_path).settings
    (tmp_path / "memex.toml").write_text(block)
    assert Home(tmp_path).settings != defaults


def test_the_library_page_names_all_calls_and_its_example_runs(tmp_path, monkeypatch):
    page = (CHECKOUT / "docs/library.md").read_text()
    names = re.findall(r"`(\w+)`", "".join(re.findall(r"^\|.*", page, re.MULTILINE)))
    assert set(names) == {name for name in dir(Memex) if not name.startswith("_")}
    monkeypatch.chdir(tmp_path)
    exec(example("library.md"), {})


def test_the_example_on_records_runs(capsys):
    exec(example("records.md"), {})
    assert capsys.readouterr().out == "2 0 0 0 0\n{'title': 'Walden'}\n"


def test_the_examples_on_fix_and_flux_run():
    names = {}
    exec(example("fix.md") + example("flux.md"), names)
    assert names["script"]({"title": "a"}) == {"title": "A"}
    assert list(names["shout"](["a"], None, how_often=2)) == ["a!!"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
