"""`handraise story chains`."""

from pathlib import Path

import click

from handraise.cli.output import json_option, print_json, print_table, show_progress
from handraise.cli.story.learning import check_outputs, plot_option, save_option, stories_argument
from handraise_models.errors import HandraiseError
from handraise_models.stories.narrative.drawings import chains_page
from handraise_models.stories.narrative.event_chains import EventChains
from handraise_models.stories.narrative.event_order import EventOrder
from handraise_models.stories.narrative.protagonists import find_chains
from handraise_models.stories.narrative.weights import EVENT_ORDER
from handraise_models.stories.reading import read_documents
from handraise_models.stories.text.pipeline import analyse_all


@click.command()
@stories_argument
@click.option("--count", type=click.IntRange(min=1), default=24, show_default=True, help="How many chains to show.")
@plot_option
@save_option
@json_option
def chains(stories: Path, count: int, plot: Path | None, save: Path | None, as_json: bool) -> None:
    """Learn from STORIES, a file or a folder, which events share a protagonist, and in what order they come."""
    check_outputs(stories, plot, save)
    order = EventOrder.load(EVENT_ORDER)
    with show_progress() as progress:
        told = [
            chain for story in analyse_all(read_documents(stories), progress) for chain in find_chains(story, order)
        ]
        model = EventChains().fit(told, progress)
    found = model.narrative_chains()[:count]
    if not found:
        raise HandraiseError(f"No events in {stories} go together often enough to make a chain. Add stories.")
    if save:
        model.save(save)
    if plot:
        plot.write_text(chains_page(found), encoding="utf-8")
    if as_json:
        print_json({"events": chain.events, "arrows": chain.arrows, "pmi": round(chain.strength, 3)} for chain in found)
    else:
        rows = ((number, f"{chain.strength:.2f}", ", ".join(chain.events)) for number, chain in enumerate(found))
        print_table(["Chain", "PMI", "Events, earliest first"], rows)
