"""Every story model beside its baseline and the published figure: `python -m benchmarks.stories [NAME...]`."""

import click

from benchmarks.measure import print_table
from benchmarks.stories import coreference, desires, narrative, relationships, speed, states, triads
from benchmarks.stories.rows import DATA, Row

BENCHMARKS = {
    "coreference": coreference.litbank,
    "signs": relationships.signs,
    "triads": triads.hidden_edges,
    "changes": relationships.changes,
    "states": states.categories,
    "desires": desires.fulfilment,
    "hmm-speed": speed.hmm,
    "novel-speed": speed.novel,
    "growth": speed.longest_novel,
    **narrative.BENCHMARKS,
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(BENCHMARKS)))
def main(names: tuple[str, ...]) -> None:
    """Run the named benchmarks, or all of them. The first run parses the books, which takes about 25 minutes."""
    if not DATA.is_dir():
        raise click.ClickException(f"The story benchmarks read the data sets in {DATA}, which is absent.")
    rows = (row for name in names or BENCHMARKS for row in BENCHMARKS[name]())
    print_table("Story models", [field.capitalize() for field in Row._fields], rows)


if __name__ == "__main__":
    main()
