"""`handraise story write` and `handraise story choose`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

import click

from handraise.cli.output import json_option, print_json, print_table, show_progress
from handraise.cli.story.learning import check_outputs, existing_file, new_file, stories_argument
from handraise_models.errors import HandraiseError
from handraise_models.plain import printable
from handraise_models.progress import Progress
from handraise_models.stories.narrative.continuation.examples import Puzzle, next_sentence_examples, puzzle_choices
from handraise_models.stories.narrative.continuation.reranker import Reranker
from handraise_models.stories.narrative.continuation.story_filter import StoryFilter
from handraise_models.stories.narrative.continuation.writer import StoryWriter, Suggestion
from handraise_models.stories.narrative.weights import ENDINGS, NEXT_SENTENCE, STORY_FILTER
from handraise_models.stories.reading import read_documents, read_records
from handraise_models.stories.text.language import check_english
from handraise_models.stories.text.pipeline import analyse_all
from handraise_models.stories.text.story import Story

_PUZZLES_AT_ONCE = 2000

reranker_option = click.option(
    "--model-file", type=existing_file, help="A saved reranker, in place of the shipped one."
)


@click.command()
@click.argument("file", type=existing_file)
@reranker_option
@json_option
def choose(file: Path, model_file: Path | None, as_json: bool) -> None:
    """Choose each story's ending. FILE has JSON lines with `id`, `sentences` and `endings`."""
    puzzles = read_records(file, Puzzle)
    check_english("\n".join(text for puzzle in puzzles for text in puzzle.sentences + puzzle.endings), str(file))
    reranker = Reranker.load(model_file or ENDINGS)
    answers: list[int] = []
    with show_progress() as progress:
        for start in range(0, len(puzzles), _PUZZLES_AT_ONCE):
            progress("Choosing endings", start, len(puzzles))
            answers += reranker.predict(puzzle_choices(puzzles[start : start + _PUZZLES_AT_ONCE]))
        progress("Choosing endings", len(puzzles), len(puzzles))
    solved = list(zip(puzzles, answers, strict=True))
    if as_json:
        print_json({"id": puzzle.id, "answer": answer} for puzzle, answer in solved)
    else:
        print_table(
            ["Id", "Answer", "Ending"], ((puzzle.id, answer, puzzle.endings[answer]) for puzzle, answer in solved)
        )


@click.command()
@stories_argument
@click.option("--out", type=new_file, help="Add each sentence to this file as it is written.")
@click.option("--keep-all", is_flag=True, help="Draw on every text, even one that does not read like a story.")
@click.option("--train", type=new_file, help="Train a reranker on STORIES, use it, and save it in this file.")
@reranker_option
def write(stories: Path, out: Path | None, keep_all: bool, train: Path | None, model_file: Path | None) -> None:
    """Write a story in turns with the computer, which draws its sentences from STORIES, a file or a folder."""
    if train and model_file:
        raise click.UsageError("Give --train or --model-file, not both.")
    check_outputs(stories, out, train)
    reranker = Reranker.load(model_file or NEXT_SENTENCE)
    with show_progress() as progress:
        corpus = _corpus(stories, keep_all, progress)
        if train:
            reranker = Reranker().fit(*next_sentence_examples([story.parse for story in corpus]), progress)
            reranker.save(train)
        writer = StoryWriter(corpus, reranker, progress)
    click.echo(
        "Write a sentence, then pick the next by its number or write your own. An empty line ends the story.", err=True
    )
    turns = []
    for turn in _take_turns(writer):
        turns.append(turn)
        if out:
            with out.open("a", encoding="utf-8") as file:
                file.write(f"{turn}\n")
    if turns:
        click.echo(" ".join(turns))


def _corpus(stories: Path, keep_all: bool, progress: Progress) -> list[Story]:
    texts = list(analyse_all(read_documents(stories), progress))
    if keep_all:
        return texts
    verdicts = StoryFilter.load(STORY_FILTER).predict([text.parse for text in texts])
    corpus = [text for text, is_story in zip(texts, verdicts, strict=True) if is_story]
    if not corpus:
        raise HandraiseError(f"Nothing in {stories} reads like a story. To draw on it anyway, add --keep-all.")
    if len(corpus) < len(texts):
        click.echo(
            f"Left out {len(texts) - len(corpus)} of {len(texts)} texts that do not read like stories.", err=True
        )
    return corpus


def _take_turns(writer: StoryWriter) -> Iterator[str]:
    turns: list[str] = []
    used: set[str] = set()
    offers: list[Suggestion] = []
    keyboard = click.open_file("-", errors="replace")
    while line := _ask(keyboard):
        if line.isdecimal():
            picked = {str(number): offer for number, offer in enumerate(offers, start=1)}.get(line)
            if picked is None:
                click.echo("No sentence has that number.", err=True)
                continue
            line = printable(picked.text)
            used.add(picked.original)
        turns.append(line)
        yield line
        offers = writer.suggest(turns, used=used)
        _show(offers)


def _ask(keyboard: IO[str]) -> str:
    """Empty at the end of the input too, and on Ctrl-C, so that the story is still printed."""
    click.echo("> ", nl=False, err=True)
    try:
        return printable(keyboard.readline()).strip()
    except KeyboardInterrupt:
        return ""


def _show(offers: Sequence[Suggestion]) -> None:
    for number, offer in enumerate(offers, start=1):
        source = click.style(f"({printable(offer.source)})", dim=True)
        click.echo(f"  {number}. {printable(offer.text)} {source}", err=True)
    if not offers:
        click.echo("  Nothing in the stories is like that. Write on.", err=True)
