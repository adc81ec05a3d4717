"""`rebuild`: trains the shipped weights again."""

from pathlib import Path

import click

from handraise.cli.output import show_progress

PARTS = ("lexicon", "coreference", "relationships", "states", "desires", "narrative")


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--only", type=click.Choice(PARTS), multiple=True, help="Rebuild just this part. It may be repeated.")
def rebuild(data: Path, only: tuple[str, ...]) -> None:
    """Train the shipped weights from the public data sets in the folder DATA, and replace them in the package."""
    from handraise_models.stories.rebuild.shipped import REBUILDERS

    with show_progress() as progress:
        for part in PARTS:
            if part in only or not only:
                progress(f"Rebuilding the {part} weights", 0, None)
                REBUILDERS[part](data, progress)
