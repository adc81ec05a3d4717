"""Every story model beside its baseline and the published figure: `python -m benchmarks.stories [NAME...]`."""

import click

from benchmarks.measure import print_table
from benchmarks.stories import coreference, desires, narrative, narrative_speed, relationships, speed, states, triads
from benchmarks.stories.rows import DATA, Row

ACCURACY = {
    "coreference": coreference.litbank,
    "signs": relationships.signs,
    "triads": triads.hidden_edges,
    "changes": relationships.changes,
    "courses": relationships.courses,
    "states": states.categories,
    "desires": desires.fulfilment,
    **narrative.BENCHMARKS,
}
SPEED = {
    "hmm-speed": speed.hmm,
    "novel-speed": speed.novel,
    "growth": speed.longest_novel,
    "books-training": narrative_speed.training_on_books,
    "plots-training": narrative_speed.training_on_plots,
    "writing-turn": narrative_speed.writing_turn,
}
BENCHMARKS = ACCURACY | SPEED


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(BENCHMARKS)))
@click.option("--speed", "timed", is_flag=True, help="Time the models, in place of measuring their accuracy.")
def main(names: tuple[str, ...], timed: bool) -> None:
    """Run the named benchmarks, or all of one kind. The first run parses the books, which takes up to 25 minutes."""
    if not DATA.is_dir():
        raise click.ClickException(f"The story benchmarks read the data sets in {DATA}, which is absent.")
    rows = (row for name in names or (SPEED if timed else ACCURACY) for row in BENCHMARKS[name]())
    print_table("Story models", [field.capitalize() for field in Row._fields], rows)


if __name__ == "__main__":
    main()
