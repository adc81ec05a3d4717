"""Compiles the lexicon from WordNet, FrameNet and NLTK's first names, and learns word polarity."""

import gzip
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from sklearn.linear_model import Ridge

from handraise_models.errors import HandraiseError
from handraise_models.stories.reading import read_records
from handraise_models.stories.rebuild.stance import STANCE
from handraise_models.stories.text.lexicon import LEXICON_FILE, Lexicon
from handraise_models.stories.text.story import Gender
from handraise_models.stories.vectors import embed

SENSES = 3  # WordNet lists a word's commonest senses first, and the later ones mislead.
VADER_RANGE = 3.0
FAINTEST_POLARITY = 0.15
FAINTEST_STANCE = 0.4
PLAIN_WORD_USES = 25  # A word this common in WordNet's tagged text has no stance unless it is a seed.
FRAME_SHARE = 0.3  # Of a word's annotated sentences. With no frame parser, rare senses would fire on every use.
PERSON_SHARE = 0.5
_FEMALE = re.compile(r"\b(woman|female|girl|wife|mother|daughter|sister|lady|noblewoman|queen)\b")
_MALE = re.compile(r"\b(man|male|boy|husband|father|son|brother|nobleman|priest|clergyman)\b")
_GLOSS_OPENING = 5  # Words. Later ones describe somebody else: "a man who courts a woman".
_NOT_PEOPLE = {"noun.location", "noun.object", "noun.time", "noun.communication", "noun.group"}
# WordNet's first queen is a bee.
_MISFILED_PEOPLE = {"queen": Gender.FEMALE, "count": Gender.MALE, "papa": Gender.MALE, "person": Gender.UNKNOWN}
_RENAMED_FRAMES = {"fall_for": "fall_for_deception", "experiencer_focus": "experiencer_focused_emotion"}


class _Score(msgspec.Struct):
    word: str
    score: float


class _Frame(msgspec.Struct):
    frame: str
    kind: str


def rebuild_lexicon(data: Path, out: Path) -> None:
    try:
        from nltk.corpus import framenet, names, wordnet

        for corpus in (framenet, names, wordnet):
            corpus.ensure_loaded()
    except (ImportError, LookupError) as error:
        raise HandraiseError(
            "Rebuilding the lexicon needs NLTK and four of its corpora. Run: "
            "pip install nltk && python -m nltk.downloader framenet_v17 names omw-1.4 wordnet"
        ) from error

    vader, hu_liu = (
        {row.word: row.score for row in read_records(data / f"lexicon-{name}.jsonl.gz", _Score)}
        for name in ("vader", "hu-liu")
    )
    kinds = defaultdict(list)
    for row in read_records(data / "lexicon-frames.jsonl.gz", _Frame):
        kinds[row.frame].append(row.kind)
    words = sorted(word for word in wordnet.all_lemma_names() if word.isalpha() and len(word) > 1)
    senses = {word: _senses(wordnet, word) for word in words}
    male, female = ({name.lower() for name in names.words(f"{sex}.txt")} for sex in ("male", "female"))
    nouns = {word: found for word in words if (found := [s for s in senses[word] if s.synset().pos() == "n"])}
    common = {word: kept for word, found in nouns.items() if (kept := [s for s in found if s.name().islower()])}
    people = {word: found for word, found in common.items() if _share_of(found, "noun.person") >= PERSON_SHARE}
    relatives = {wordnet.synset("relative.n.01"), wordnet.synset("parent.n.01")}
    tones = _tones(senses, {word: score / VADER_RANGE for word, score in vader.items()}, hu_liu)
    compiled = Lexicon(
        polarity={word: row[:3] for word, row in tones.items() if any(row[:3])},
        stance={
            word: score for word, score in ({word: row[3] for word, row in tones.items()} | STANCE).items() if score
        },
        frames=_frames(framenet, set(kinds)),
        frame_kinds=dict(kinds),
        synonyms=_related(senses, lambda sense: sense.synset().lemmas()),
        antonyms=_related(senses, lambda sense: sense.antonyms()),
        first_names={name: _gender(name in male, name in female) for name in male | female},
        person_nouns={word: _noun_gender(word, found) for word, found in people.items()} | _MISFILED_PEOPLE,
        kin_nouns=frozenset(
            word
            for word, found in people.items()
            if relatives & set(found[0].synset().closure(lambda s: s.hypernyms()))
        ),
        animal_nouns=frozenset(word for word, found in common.items() if found[0].synset().lexname() == "noun.animal"),
        not_people=frozenset(word for word, found in senses.items() if _is_no_name(found)),
    )
    (out / LEXICON_FILE).write_bytes(gzip.compress(msgspec.json.encode(compiled, order="deterministic"), mtime=0))


def _senses(wordnet: Any, word: str) -> list[Any]:
    return [sense for pos in "nvar" for sense in wordnet.lemmas(word, pos)[:SENSES]]


def _share_of(senses: Sequence[Any], category: str) -> float:
    weights = [sense.count() + 1 / rank**2 for rank, sense in enumerate(senses, start=1)]
    return float(np.average([sense.synset().lexname() == category for sense in senses], weights=weights))


def _gender(male: bool, female: bool) -> Gender:
    return Gender.UNKNOWN if male == female else Gender.MALE if male else Gender.FEMALE


def _noun_gender(word: str, senses: Sequence[Any]) -> Gender:
    if word.endswith(("woman", "girl", "maid", "lady", "mother", "wife")):
        return Gender.FEMALE
    if word.endswith(("man", "boy", "father", "lord", "master")) and word != "human":
        return Gender.MALE
    gloss = next(s.synset().definition() for s in senses if s.synset().lexname() == "noun.person")
    opening = " ".join([word, *gloss.split()[:_GLOSS_OPENING]])
    male, female = _MALE.search(opening), _FEMALE.search(opening)
    if male and female and " or " not in opening:
        return _gender(male.start() < female.start(), female.start() < male.start())
    return _gender(bool(male), bool(female))


def _is_no_name(senses: Sequence[Any]) -> bool:
    capitalised = [sense.synset() for sense in senses if not sense.name().islower()]
    if not capitalised:
        return False
    is_nationality = any(synset.pos() in "as" for synset in capitalised)
    return is_nationality or capitalised[0].lexname() in _NOT_PEOPLE


def _related(senses: Mapping[str, Sequence[Any]], neighbours: Any) -> dict[str, list[str]]:
    """Only for senses seen in WordNet's tagged text, which keeps the file small."""
    related: dict[str, set[str]] = defaultdict(set)
    for word, found in senses.items():
        for sense in found:
            if sense.count() and (pos := sense.synset().pos().replace("s", "a")) != "r":
                related[f"{word}.{pos}"] |= {n.name().lower() for n in neighbours(sense) if n.name().isalpha()} - {word}
    return {key: sorted(words) for key, words in related.items() if words}


def _frames(framenet: Any, wanted: set[str]) -> dict[str, list[str]]:
    listed_as = {new: old for old, new in _RENAMED_FRAMES.items()}
    uses: dict[str, dict[str, int]] = defaultdict(dict)
    for frame in framenet.frames():
        name = listed_as.get(frame.name.lower(), frame.name.lower())
        for key, unit in frame.lexUnit.items():
            uses[key.lower()][name] = unit.sentenceCount.annotated + 1
    evoked = {
        key: sorted(name for name in wanted & set(counts) if counts[name] >= FRAME_SHARE * sum(counts.values()))
        for key, counts in uses.items()
    }
    return {key: frames for key, frames in evoked.items() if frames and " " not in key}


def _tones(
    senses: Mapping[str, Sequence[Any]], vader: Mapping[str, float], hu_liu: Mapping[str, float]
) -> dict[str, Any]:
    """Three regressions in place of the dissertation's three lexicons, and a fourth for stance.

    Connotation is predicted from meaning alone: the vectors of a word and its definitions. Sentiment (VADER's) and
    prior polarity (Hu and Liu's) also see how the word's WordNet neighbourhood is scored.
    """
    words = [word for word, found in senses.items() if any(sense.name().islower() for sense in found)]
    glosses = ["; ".join(sense.synset().definition() for sense in senses[word]) for word in words]
    meaning = np.hstack([embed(words), embed(glosses)])
    neighbours = [_neighbourhood(word, senses[word]) for word in words]
    sentiment, prior = (np.array([scores.get(word, 0.0) for word in words]) for scores in (vader, hu_liu))
    # A frequent word that neither list scores is neutral; a rare one may just have been left out.
    known = (sentiment != 0) | (prior != 0) | np.array([any(s.count() for s in senses[word]) for word in words])

    def predicted(features: np.ndarray, target: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return np.asarray(Ridge(fit_intercept=False).fit(features[rows], target[rows]).predict(features))

    columns = [predicted(meaning, sentiment + prior, known)]
    for scores, target in ((vader, sentiment), (hu_liu, prior)):
        nearby = np.array([[np.mean([scores.get(n, 0.0) for n in ring]) for ring in rings] for rings in neighbours])
        columns.append(predicted(np.hstack([meaning, nearby]), target, known))
    seeded = np.array([word in STANCE for word in words])
    is_plain = np.array([sum(sense.count() for sense in senses[word]) > PLAIN_WORD_USES for word in words])
    stance = np.array([STANCE.get(word, 0.0) for word in words])
    spread = predicted(np.column_stack([meaning, *columns]), stance, seeded | is_plain)
    columns.append(
        np.where(is_plain | (np.abs(spread) < FAINTEST_STANCE) | (spread * sum(columns[1:]) <= 0), 0, spread)
    )
    table = np.clip(np.column_stack(columns), -1, 1).astype(np.float64)
    table[np.abs(table) < FAINTEST_POLARITY] = 0
    return {word: tuple(row) for word, row in zip(words, table.round(1).tolist(), strict=True) if any(row)}


def _neighbourhood(word: str, senses: Sequence[Any]) -> tuple[set[str], set[str]]:
    """The word with its derived forms, and with its synonyms."""
    derived = {form.name() for sense in senses for form in (*sense.derivationally_related_forms(), *sense.pertainyms())}
    return {word, *derived}, {name for sense in senses for name in sense.synset().lemma_names()} | {word}
