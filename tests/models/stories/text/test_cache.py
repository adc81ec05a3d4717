from importlib import metadata

import pytest

from handraise_models.errors import HandraiseError
from handraise_models.stories.text.cache import CACHE_SETTING, parse_texts
from handraise_models.stories.text.parser import LONGEST_PASSAGE
from tests.support.stories import needs_parser

pytestmark = needs_parser

TEXTS = ["Tom ran--fast.\n\n“Stop,” said _Mary_.", "", "It rained."]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv(CACHE_SETTING, str(tmp_path / "cache"))
    return tmp_path / "cache"


def parsed(texts, **options):
    """The parses, and the progress that was shown."""
    shown = []
    parses = parse_texts(texts, lambda *step: shown.append(step), **options)
    return [(p.words, p.tags, p.heads, p.offsets.tolist(), p.paragraph_starts) for p in parses], shown


def test_it_parses_a_text_only_once():
    first, shown = parsed([*TEXTS, TEXTS[0]])
    assert first[0][0] == ["Tom", "ran", "--", "fast", ".", '"', "Stop", ",", '"', "said", "Mary", "."]
    assert first[0][4] == [0, 5]
    assert shown[-1] == ("Parsing", sum(map(len, TEXTS)), sum(map(len, TEXTS)))
    assert parsed([*TEXTS, TEXTS[0]]) == (first, [])


def test_it_parses_again_when_the_cache_is_damaged(cache):
    first, _ = parsed(TEXTS)
    for file in cache.glob("*/*"):
        file.write_bytes(file.read_bytes()[:5])
    assert parsed(TEXTS)[0] == first


def test_it_works_when_the_cache_cannot_be_written(cache):
    unkept, _ = parsed(TEXTS, keep=False)
    cache.write_text("a file, where the folder should be")
    assert parsed(TEXTS)[0] == unkept


def test_it_cuts_an_endless_paragraph_between_sentences():
    count = LONGEST_PASSAGE // 40
    (parse,) = parse_texts(["Grandmother remembered everything perfectly. " * count])
    assert [len(sentence) for sentence in parse.sentences] == [5] * count
    assert parse.paragraph_starts == [0]


@pytest.mark.parametrize(("absent", "cure"), [("spacy", r"handraise\[story\]"), ("en_core_web_sm", "spacy download")])
def test_it_says_how_to_install_the_parser(absent, cure, monkeypatch):
    version = metadata.version
    monkeypatch.setattr(metadata, "version", lambda name: version(f"{name}-absent" if name == absent else name))
    with pytest.raises(HandraiseError, match=cure):
        parsed(TEXTS)
