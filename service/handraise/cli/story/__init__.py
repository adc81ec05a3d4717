"""`handraise story`: relationship and narrative models for plain text."""

import click

from handraise.cli.lazy import LazyGroup

COMMANDS = {
    "relations": ("handraise.cli.story.relationships:relations", "Say who is friend or foe."),
    "arcs": ("handraise.cli.story.relationships:arcs", "Say how each relationship changes."),
    "report": ("handraise.cli.story.relationships:report", "Write an HTML page of a story's relationships."),
    "states": ("handraise.cli.story.states:states", "Follow each pair through kinds of relationship."),
    "analogies": (
        "handraise.cli.story.states:analogies",
        "Find the pairs whose relationship runs most like one pair's.",
    ),
    "desires": ("handraise.cli.story.desires:desires", "Say whether wishes come true."),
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
    "rebuild": ("handraise.cli.story.rebuild:rebuild", "Train the shipped weights again from public data."),
}


@click.group(cls=LazyGroup, lazy_commands=COMMANDS)
def story() -> None:
    """Relationship and narrative models for plain text."""
