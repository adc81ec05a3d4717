"""The `handraise` command. Each group of commands is imported only when one of them runs."""

import click

from handraise.cli.lazy import LazyGroup

COMMANDS = {
    "fit": ("handraise.cli.models:fit", "Train a model on a thread file, with no database."),
    "score": ("handraise.cli.models:score", "Score each thread of a file at its last post."),
    "evaluate": ("handraise.cli.models:evaluate", "Compare the models on a thread file."),
    "story": ("handraise.cli.story:story", "Relationship and narrative models for plain text."),
}


@click.group(cls=LazyGroup, lazy_commands=COMMANDS)
@click.version_option(package_name="handraise")
def main() -> None:
    """Find the course forum threads that need an instructor."""
