"""What the pipeline knows about words, compiled ahead of time so that no corpus is needed to run it."""

import gzip
from functools import cache
from pathlib import Path

import msgspec

from handraise_models.stories.text.story import Gender

WEIGHTS = Path(__file__).parents[1] / "weights"
LEXICON_FILE = "lexicon.json.gz"


class Lexicon(msgspec.Struct, frozen=True, gc=False):
    """Keys are lower-case lemmas. Where the part of speech matters they read `lemma.v`, `lemma.n` or `lemma.a`."""

    polarity: dict[str, tuple[float, float, float]]  # Connotation, sentiment and prior polarity, each from -1 to 1.
    stance: dict[str, float]  # From ill will, -1, to goodwill, 1.
    frames: dict[str, list[str]]  # `lemma.v` to the frames of the dissertation's Appendix A that it evokes.
    frame_kinds: dict[str, list[str]]  # Frame to "positive", "negative", "ambiguous" or "relationship".
    synonyms: dict[str, list[str]]
    antonyms: dict[str, list[str]]
    first_names: dict[str, Gender]
    person_nouns: dict[str, Gender]
    kin_nouns: frozenset[str]
    animal_nouns: frozenset[str]
    not_people: frozenset[str]  # Places, dates, languages and other capitalised words that are seldom anyone's name.


_SUFFIXES = {"VERB": "v", "NOUN": "n", "ADJ": "a"}


def sense_key(lemma: str, pos: str) -> str:
    return f"{lemma}.{_SUFFIXES.get(pos, '')}"


@cache
def lexicon() -> Lexicon:
    return msgspec.json.decode(gzip.decompress((WEIGHTS / LEXICON_FILE).read_bytes()), type=Lexicon)
