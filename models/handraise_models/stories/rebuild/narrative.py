"""Trains the narrative models' shipped weights on public data."""

from pathlib import Path

import msgspec

from handraise_models.progress import Progress, no_progress
from handraise_models.stories.narrative.continuation.examples import Puzzle, next_sentence_examples, puzzle_choices
from handraise_models.stories.narrative.continuation.reranker import Reranker
from handraise_models.stories.narrative.continuation.sentences import Choice
from handraise_models.stories.narrative.continuation.story_filter import StoryFilter
from handraise_models.stories.narrative.event_order import EventOrder, VerbPair
from handraise_models.stories.narrative.weights import ENDINGS, EVENT_ORDER, NEXT_SENTENCE, STORY_FILTER
from handraise_models.stories.reading import read_documents, read_records
from handraise_models.stories.text.cache import parse_texts
from handraise_models.stories.text.parse import Parse
from handraise_models.thread_file import read_threads

_TEXTS_OF_A_KIND = 300
SHORTEST_POST, _LONGEST_POST = 200, 5000  # Characters.


class _OrderedVerbs(msgspec.Struct):
    a: tuple[int, int]
    b: tuple[int, int]
    relation: str


class _Article(msgspec.Struct):
    part: str
    text: str
    pairs: list[_OrderedVerbs]


class _SolvedPuzzle(Puzzle):
    answer: int


class _Desire(msgspec.Struct):
    before: str
    desire: str
    after: str


class _Excerpt(msgspec.Struct):
    tokens: list[str]


def rebuild_narrative(data: Path, progress: Progress = no_progress) -> None:
    """`data` holds the narrative data sets, and the folder `forums` beside it the thread files."""
    EventOrder().fit(*ordered_verbs(data, ("timebank", "aquaint", "platinum"), progress)).save(EVENT_ORDER)
    StoryFilter().fit(*stories_and_others(data, progress)).save(STORY_FILTER)
    Reranker().fit(*solved_puzzles(data, progress), progress).save(ENDINGS)
    plots = list(parse_texts(_texts(data / "film-plots.jsonl.gz"), progress))
    Reranker().fit(*next_sentence_examples(plots), progress).save(NEXT_SENTENCE)


def ordered_verbs(
    data: Path, parts: tuple[str, ...], progress: Progress = no_progress
) -> tuple[list[VerbPair], list[str]]:
    """The pairs of verbs in these parts of MATRES, and their labels."""
    articles = [article for article in read_records(data / "matres.jsonl.gz", _Article) if article.part in parts]
    parses = parse_texts([article.text for article in articles], progress)
    pairs = [
        VerbPair(parse, parse.token_at(pair.a[0]), parse.token_at(pair.b[0]))
        for article, parse in zip(articles, parses, strict=True)
        for pair in article.pairs
    ]
    return pairs, [pair.relation for article in articles for pair in article.pairs]


def solved_puzzles(data: Path, progress: Progress = no_progress) -> tuple[list[Choice], list[int]]:
    puzzles = read_records(data / "story-cloze.jsonl.gz", _SolvedPuzzle)
    return puzzle_choices(puzzles, progress), [puzzle.answer for puzzle in puzzles]


def stories_and_others(data: Path, progress: Progress = no_progress) -> tuple[list[Parse], list[bool]]:
    """Nobody labelled these one by one: each text is a story or not by the set that it came from."""
    stories = [
        _texts(data / "film-plots.jsonl.gz"),
        ["\n\n".join([row.before, row.desire, row.after]) for row in read_records(data / "desires.jsonl.gz", _Desire)],
        [" ".join(row.tokens) for row in read_records(data / "litbank.jsonl.gz", _Excerpt)],
        [" ".join(row.sentences) for row in read_records(data / "story-cloze.jsonl.gz", Puzzle)],
    ]
    forums = [data.resolve().parent / "forums" / f"{name}.jsonl.gz" for name in ("discourse-help", "mooc-ed")]
    others = [_texts(data / "matres.jsonl.gz"), *map(_opening_posts, forums)]
    yes, no = ([text for texts in kinds for text in texts[:_TEXTS_OF_A_KIND]] for kinds in (stories, others))
    return list(parse_texts(yes + no, progress)), [True] * len(yes) + [False] * len(no)


def _texts(path: Path) -> list[str]:
    return [document.text for document in read_documents(path)]


def _opening_posts(path: Path) -> list[str]:
    texts = (post.text for thread in read_threads(path) for post in thread.posts[:1])
    return [text for text in texts if SHORTEST_POST <= len(text) <= _LONGEST_POST]
