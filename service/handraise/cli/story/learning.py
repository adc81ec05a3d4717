"""The arguments that the commands which learn from a folder of stories share."""

from pathlib import Path

import click

from handraise_models.errors import HandraiseError
from handraise_models.stories.reading import COLLECTION_ENDINGS, STORY_ENDINGS

existing_file = click.Path(exists=True, dir_okay=False, path_type=Path)
new_file = click.Path(dir_okay=False, writable=True, path_type=Path)

stories_argument = click.argument("stories", type=click.Path(exists=True, path_type=Path))
save_option = click.option("--save", type=new_file, help="Write the trained model to this file.")
model_option = click.option("--model-file", type=existing_file, help="Use a saved model, in place of training one.")
plot_option = click.option("--plot", type=new_file, help="Draw the results in this HTML file.")
seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**31), default=0, show_default=True, help="The random seed."
)


def check_outputs(stories: Path, *outputs: Path | None) -> None:
    """Refuses before the work starts, and not after it."""
    given = [output for output in outputs if output]
    if len({output.resolve() for output in given}) < len(given):
        raise HandraiseError("Two options name the same file to write. Give each its own.")
    for output in given:
        if not output.parent.is_dir():
            raise HandraiseError(f"Cannot write {output}: there is no folder {output.parent}.")
        would_be_read = stories.is_file() or output.name.lower().endswith(STORY_ENDINGS + COLLECTION_ENDINGS)
        if would_be_read and output.exists() and output.resolve().is_relative_to(stories.resolve()):
            raise HandraiseError(f"{output} is one of the stories. Choose another file to write.")
