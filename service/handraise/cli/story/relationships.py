"""`relations`, `arcs` and `report`: the relationships in one story."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from handraise.cli.output import json_option, print_json, print_table, show_progress
from handraise.cli.story.learning import check_outputs, existing_file, new_file
from handraise_models.errors import HandraiseError
from handraise_models.plain import printable

if TYPE_CHECKING:
    from handraise_models.stories.relationships.overview import Relationship
    from handraise_models.stories.text.story import Story

MOST_NAMED_PAIRS = 10_000

text_argument = click.argument("text", type=existing_file)
pairs_option = click.option(
    "--pairs", type=existing_file, help="JSON Lines with `a` and `b`: the pairs to judge. By default, the main ones."
)


@dataclass
class _NamedPair:
    a: str
    b: str


@click.command()
@text_argument
@pairs_option
@json_option
def relations(text: Path, pairs: Path | None, as_json: bool) -> None:
    """Say which characters of the story in TEXT are friendly (1) and which hostile (-1)."""
    _, found = _read_relationships(text, pairs)
    if as_json:
        print_json(map(_fields, found))
    else:
        rows = ((r.pair.a.name, r.pair.b.name, r.summary, len(r.pair.interactions)) for r in found)
        print_table(("A", "B", "Relationship", "Shared sentences"), rows)


@click.command()
@text_argument
@pairs_option
@json_option
def arcs(text: Path, pairs: Path | None, as_json: bool) -> None:
    """Say how each relationship in the story in TEXT changes."""
    story, found = _read_relationships(text, pairs)
    if as_json:
        print_json(_fields(r) | {"arc": _segments(story, r)} for r in found)
    else:
        rows = ((r.pair.a.name, r.pair.b.name, r.summary, _turns(story, r)) for r in found)
        print_table(("A", "B", "Arc", "Turns at"), rows)


@click.command()
@text_argument
@click.option("--out", type=new_file, help="The page to write. By default, NAME-report.html here.")
def report(text: Path, out: Path | None) -> None:
    """Write one HTML page about the story in TEXT: its network, its arcs and the sentences behind them."""
    from handraise_models.stories.relationships.report import render_report

    out = out or Path(f"{text.stem}-report.html")
    check_outputs(text, out)
    out.write_text(render_report(_read_story(text, cast=())), encoding="utf-8")
    click.echo(f"Wrote {printable(str(out))}.", err=True)


def _read_story(text: Path, cast: tuple[str, ...]) -> "Story":
    from handraise_models.stories.reading import read_document
    from handraise_models.stories.text.pipeline import analyse_all

    document = replace(read_document(text), cast=cast)
    with show_progress() as progress:
        return next(analyse_all([document], progress))


def _read_relationships(text: Path, pairs: Path | None) -> tuple["Story", list["Relationship"]]:
    from handraise_models.stories.reading import read_records
    from handraise_models.stories.relationships.overview import relationships

    names = [(pair.a, pair.b) for pair in read_records(pairs, _NamedPair)] if pairs else None
    if names and len(names) > MOST_NAMED_PAIRS:
        raise HandraiseError(f"{pairs} has {len(names):,} pairs, and the limit is {MOST_NAMED_PAIRS:,}.")
    story = _read_story(text, cast=tuple({name for pair in names or () for name in pair}))
    found = relationships(story, names)
    if absent := sorted({party.name for r in found for party in (r.pair.a, r.pair.b) if not party.characters}):
        click.echo(printable(f"Not found in the text, so taken as friendly: {'; '.join(absent)}"), err=True)
    return story, found


def _fields(relationship: "Relationship") -> dict[str, object]:
    pair = relationship.pair
    return {
        "a": pair.a.name,
        "b": pair.b.name,
        "sign": relationship.sign,
        "clear": relationship.is_clear,
        "changes": relationship.changes,
        "sentences": len(pair.interactions),
        "found": pair.is_in_text,
    }


def _turns(story: "Story", relationship: "Relationship") -> str:
    later = _segments(story, relationship)[1:]
    return ", ".join(f"{segment['start'] / len(story.parse.text):.0%}" for segment in later)


def _segments(story: "Story", relationship: "Relationship") -> list[dict[str, int]]:
    parse = story.parse
    shared = [parse.sentences[sentence] for sentence in relationship.pair.interactions.sentences]
    return [
        {"sign": sign, "start": int(parse.offsets[shared[run[0]][0]]), "end": parse.end_of(shared[run[-1]][-1])}
        for sign, run in relationship.arc
    ]
