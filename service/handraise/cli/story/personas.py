"""`handraise story personas`."""

from pathlib import Path

import click

from handraise.cli.output import json_option, print_json, print_table, show_progress
from handraise.cli.story.learning import check_outputs, model_option, save_option, seed_option, stories_argument
from handraise_models.errors import HandraiseError
from handraise_models.stories.narrative.personas import Personas
from handraise_models.stories.narrative.portraits import ROLES, find_portraits
from handraise_models.stories.reading import read_documents
from handraise_models.stories.text.pipeline import analyse_all

_WORDS_SHOWN = 5


@click.command()
@stories_argument
@click.option("--count", type=click.IntRange(2, 200), default=20, show_default=True, help="How many personas to learn.")
@click.option("--ignore-authors", is_flag=True, help="Let an author's own habits of wording shape the personas.")
@save_option
@model_option
@seed_option
@json_option
def personas(
    stories: Path,
    count: int,
    ignore_authors: bool,
    save: Path | None,
    model_file: Path | None,
    seed: int,
    as_json: bool,
) -> None:
    """Learn types of character from STORIES, a file or a folder, and say which one each character is."""
    check_outputs(stories, save)
    model = (
        Personas.load(model_file)
        if model_file
        else Personas(count, author_effects=not ignore_authors, random_state=seed)
    )
    with show_progress() as progress:
        analysed = analyse_all(read_documents(stories), progress)
        portraits = [portrait for story in analysed for portrait in find_portraits(story).values()]
        if not portraits:
            raise HandraiseError(f"{stories} says too little about any character to give them a persona.")
        if not model_file:
            model.fit(portraits, progress)
    if save:
        model.save(save)
    cast = [
        {
            "story": each.story,
            "character": each.name,
            "persona": int(shares.argmax()),
            "probability": round(shares.max(), 2),
        }
        for each, shares in zip(portraits, model.predict_proba(portraits), strict=True)
    ]
    if as_json:
        print_json({"persona": number, "words": words} for number, words in enumerate(model.persona_words_))
        print_json(cast)
        return
    roles = [role for role in ROLES if any(words[role] for words in model.persona_words_)]
    shown = ([", ".join(words[role][:_WORDS_SHOWN]) for role in roles] for words in model.persona_words_)
    print_table(["Persona", *map(str.capitalize, roles)], ((number, *words) for number, words in enumerate(shown)))
    click.echo()
    print_table(["Story", "Character", "Persona", "Probability"], (list(row.values()) for row in cast))
