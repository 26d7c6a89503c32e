"""The manual as a whole: its links lead somewhere, it leaves nothing out, and the README runs."""

import re
import shlex
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from pincom.cli import main
from pincom.model.scores import Guard
from pincom.schemas.members import MEMBERS
from tests.harness import tables

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.is_file(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_links_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in README.read_text()] == []


def commands(group, prefix):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        if isinstance(command, click.Group):
            yield from commands(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}"


def test_every_command_member_and_reason_is_in_the_manual():
    manual = "".join(page.read_text() for page in PAGES)
    named = [*MEMBERS, *(guard.name.lower() for guard in Guard if guard)]
    wanted = [*commands(main, "pincom"), *(f"`{name}`" for name in named)]
    assert [words for words in wanted if words not in manual] == []


def test_the_readme_s_commands_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("cells.csv").write_bytes(tables.table(90, labelled=True))
    Path("new.csv").write_bytes(tables.table(10, seed=1))
    runner = CliRunner(env={"PINCOM_HOME": str(tmp_path / "home")}, catch_exceptions=False)
    for line in re.findall(
        r"^pincom ((?:train|predict|report) .*)", README.read_text(), re.MULTILINE
    ):
        result = runner.invoke(main, shlex.split(line, comments=True))
        assert result.exit_code == 0, result.output
    assert len(Path("calls.csv").read_text().splitlines()) == 11
    assert "<html" in Path("report.html").read_text()


def test_every_install_names_the_python_that_the_project_pins():
    pinned = (ROOT / ".python-version").read_text().strip()
    tools = [
        command
        for page in PAGES
        for command in re.findall(r"\b(?:uvx|uv tool install) [^`\n]*", page.read_text())
    ]
    assert len(tools) >= 3
    assert [one for one in tools if not re.search(rf" (-p|--python) {pinned} ", one)] == []
    assert set(re.findall(r"FROM python:([\d.]+)", (ROOT / "Dockerfile").read_text())) == {pinned}
    assert f"--python-version {pinned} " in (ROOT / ".ci" / "pin").read_text()
