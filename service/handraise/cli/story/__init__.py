"""`handraise story`: relationship and narrative models for plain text."""

import click

from handraise.cli.lazy import LazyGroup

COMMANDS = {
    "descriptors": (
        "handraise.cli.story.descriptors:descriptors",
        "Learn descriptors of relationships, and plot each pair's course.",
    ),
    "personas": (
        "handraise.cli.story.personas:personas",
        "Learn character types, and say which one each character is.",
    ),
    "chains": ("handraise.cli.story.chains:chains", "Learn chains of events that share a protagonist."),
    "write": ("handraise.cli.story.continuation:write", "Write a story in turns with the computer."),
    "choose": ("handraise.cli.story.continuation:choose", "Choose the ending that fits each story."),
}


@click.group(cls=LazyGroup, lazy_commands=COMMANDS)
def story() -> None:
    """Relationship and narrative models for plain text."""
