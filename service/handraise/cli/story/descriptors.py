"""`handraise story descriptors`."""

from pathlib import Path

import click

from handraise.cli.output import json_option, print_json, print_table, show_progress
from handraise.cli.story.learning import (
    check_outputs,
    model_option,
    plot_option,
    save_option,
    seed_option,
    stories_argument,
)
from handraise_models.errors import HandraiseError
from handraise_models.stories.narrative.descriptors import RelationshipDescriptors
from handraise_models.stories.narrative.drawings import trajectories_page
from handraise_models.stories.narrative.spans import FEWEST_SPANS, find_relationships
from handraise_models.stories.reading import read_documents
from handraise_models.stories.text.pipeline import analyse_all


@click.command()
@stories_argument
@click.option(
    "--count", type=click.IntRange(2, 200), default=20, show_default=True, help="How many descriptors to learn."
)
@plot_option
@click.option(
    "--plot-pairs", type=click.IntRange(min=1), default=100, show_default=True, help="How many pairs to draw."
)
@save_option
@model_option
@seed_option
@json_option
def descriptors(
    stories: Path,
    count: int,
    plot: Path | None,
    plot_pairs: int,
    save: Path | None,
    model_file: Path | None,
    seed: int,
    as_json: bool,
) -> None:
    """Learn descriptors of relationships from STORIES, a file or a folder, and follow each pair through them."""
    check_outputs(stories, plot, save)
    model = (
        RelationshipDescriptors.load(model_file) if model_file else RelationshipDescriptors(count, random_state=seed)
    )
    with show_progress() as progress:
        pairs = [pair for story in analyse_all(read_documents(stories), progress) for pair in find_relationships(story)]
        if not pairs:
            raise HandraiseError(f"No two characters in {stories} share {FEWEST_SPANS} passages. Give longer stories.")
        if not model_file:
            model.fit(pairs, progress)
    words, trajectories = model.descriptor_words(), model.transform(pairs)
    if save:
        model.save(save)
    if plot:
        plot.write_text(trajectories_page(words, pairs, trajectories, plot_pairs), encoding="utf-8")
    if as_json:
        print_json({"descriptor": number, "words": each} for number, each in enumerate(words))
        print_json(
            {"story": pair.book, "a": pair.a, "b": pair.b, "descriptors": trajectory.argmax(axis=1).tolist()}
            for pair, trajectory in zip(pairs, trajectories, strict=True)
        )
    else:
        print_table(["Descriptor", "Nearest words"], ((number, ", ".join(each)) for number, each in enumerate(words)))
