"""The docs fail the build when they fall behind. To rewrite docs/commands.md, run this file with Python."""

import re
from pathlib import Path

import click
import pytest

from handraise.cli import main
from handraise_worker.settings import PREFIX, Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
COMMANDS = ROOT / "docs" / "commands.md"
INTRODUCTION = """# Commands

This page is each command's `--help`. Results go to standard output, and progress and logs to standard error. `--json`
prints one JSON object a line. Bad input exits non-zero with one message, and changes nothing.
"""


def help_pages(command=main, name="handraise", parent=None):
    context = click.Context(command, parent, name, terminal_width=110, max_content_width=110)
    yield f"\n## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    if isinstance(command, click.Group):
        for child in command.list_commands(context):
            yield from help_pages(command.get_command(context, child), child, context)


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def test_it_documents_every_command_and_option():
    assert COMMANDS.read_text() == INTRODUCTION + "".join(help_pages()), "run `python tests/test_docs.py`"


def test_it_documents_every_setting_and_no_other():
    sources = [path for root in ("service", "worker", "store", "models") for path in (ROOT / root).rglob("*.py")]
    named = {name for path in sources for name in re.findall(rf"\b{PREFIX}[A-Z_]+", path.read_text())}
    documented = set(re.findall(rf"^\| `({PREFIX}\w+)`", (ROOT / "docs/settings.md").read_text(), re.M))
    assert documented == named | {PREFIX + field.upper() for field in Settings.__struct_fields__}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_it_links_only_to_files_and_headings_that_exist(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / (target or page.name)
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_it_lists_every_page_in_the_readme():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in readme] == []


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.stem)
def test_it_runs_the_examples(page, tmp_path, monkeypatch):
    if "handraise_models.stories" in "".join(examples(page)):
        pytest.importorskip("en_core_web_sm", reason="spaCy's English model is not installed")
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(examples(page)), str(page), "exec"), {"__name__": "example"})


if __name__ == "__main__":
    COMMANDS.write_text(INTRODUCTION + "".join(help_pages()))
