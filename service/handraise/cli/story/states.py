"""`states` and `analogies`: kinds of relationship, found without labels."""

from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import click

from handraise.cli.output import json_option, print_json, print_table, show_progress
from handraise.cli.story.learning import seed_option, stories_argument
from handraise_models.errors import HandraiseError

if TYPE_CHECKING:
    from handraise_models.stories.relationships.states import Steps

learn_option = click.option(
    "--learn",
    type=click.IntRange(2, 50),
    help="Learn this many states from these stories, in place of the shipped ones.",
)


class _Found(NamedTuple):
    story: str
    a: str
    b: str
    steps: "Steps"
    is_asked: bool = False


@click.command()
@stories_argument
@learn_option
@seed_option
@json_option
def states(stories: Path, learn: int | None, seed: int, as_json: bool) -> None:
    """Follow the main pairs of STORIES, a file or a folder, through kinds of relationship."""
    pairs = _read_pairs(stories)
    words, courses = _courses(pairs, learn, seed)
    followed = [(pair, [state for state, _ in groupby(course)]) for pair, course in zip(pairs, courses, strict=True)]
    if as_json:
        print_json(_names(pair) | {"states": run, "words": [words[state] for state in run]} for pair, run in followed)
        return
    print_table(("State", "Words"), ((state, " ".join(own)) for state, own in enumerate(words)))
    click.echo()
    print_table(("Story", "A", "B", "States"), ((*pair[:3], " ".join(map(str, run))) for pair, run in followed))


@click.command()
@stories_argument
@click.argument("a")
@click.argument("b")
@click.option("--count", type=click.IntRange(min=1), default=10, show_default=True, help="How many pairs to list.")
@learn_option
@seed_option
@json_option
def analogies(stories: Path, a: str, b: str, count: int, learn: int | None, seed: int, as_json: bool) -> None:
    """List the pairs in STORIES whose relationship runs most like that of A and B."""
    from handraise_models.stories.relationships.states import nearest_courses

    pairs = _read_pairs(stories, asked=(a, b))
    asked = [number for number, pair in enumerate(pairs) if pair.is_asked]
    if not asked:
        raise HandraiseError(f"No story in {stories} has a sentence that {a} and {b} share.")
    own = max(asked, key=lambda number: len(pairs[number].steps))
    _, courses = _courses(pairs, learn, seed)
    nearest = [(pairs[n], round(distance, 3)) for n, distance in nearest_courses(courses[own], courses) if n != own]
    if as_json:
        print_json(_names(pair) | {"distance": distance} for pair, distance in nearest[:count])
    else:
        print_table(("Story", "A", "B", "Distance"), ((*pair[:3], distance) for pair, distance in nearest[:count]))


def _read_pairs(path: Path, asked: tuple[str, str] | None = None) -> list[_Found]:
    from handraise_models.stories.reading import read_documents
    from handraise_models.stories.relationships.interactions import StoryIndex
    from handraise_models.stories.relationships.pairs import main_pairs
    from handraise_models.stories.relationships.parties import Directory
    from handraise_models.stories.relationships.states import steps_of
    from handraise_models.stories.text.pipeline import analyse_all

    documents = read_documents(path)
    found = []
    with show_progress() as progress:
        for story in analyse_all(documents, progress):
            index = StoryIndex(story)
            wanted = [(a, b, False) for a, b in main_pairs(story)]
            if asked:
                one, other = map(Directory(story).find, asked)
                both = one.characters | other.characters
                wanted = [(one, other, True), *(w for w in wanted if not w[0].characters | w[1].characters <= both)]
            for a, b, is_asked in wanted:
                if steps := steps_of(index.interactions(a, b)):
                    found.append(_Found(story.id, a.name, b.name, steps, is_asked))
    if not found:
        raise HandraiseError(f"Found no two characters who share a sentence in {path}.")
    # Of pairs that are equally alike, the better attested is listed first.
    return sorted(found, key=lambda pair: -len(pair.steps)) if asked else found


def _courses(pairs: list[_Found], learn: int | None, seed: int) -> tuple[list[list[str]], list[list[int]]]:
    from handraise_models.stories.relationships.states import RelationshipStates, course_of

    steps = [pair.steps for pair in pairs]
    if learn:
        with show_progress() as progress:
            model = RelationshipStates(learn, random_state=seed).fit_words(steps, progress)
    else:
        model = RelationshipStates.shipped()
    return model.words_, [course_of(path) for path in model.predict_words(steps)]


def _names(pair: _Found) -> dict[str, object]:
    return {"story": pair.story, "a": pair.a, "b": pair.b}
