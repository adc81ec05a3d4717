"""One self-contained HTML page about a story: its signed network, each main pair's arc, and the sentences behind it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from math import cos, pi, sin, sqrt
from typing import NamedTuple

from handraise_models.plots import templates
from handraise_models.stories.relationships.changes import Segment
from handraise_models.stories.relationships.evidence import sentence_warmth, telling_sentences
from handraise_models.stories.relationships.interactions import StoryIndex
from handraise_models.stories.relationships.overview import IN_WORDS, Relationship, relationships
from handraise_models.stories.relationships.pairs import Pair
from handraise_models.stories.text.story import NOBODY, Kind, Story

RADIUS = 190
SLICES = 60  # Of the story, in an arc's bar chart.
SENTENCES_PER_PAIR, FEWEST_PER_STRETCH = 4, 2
LONGEST_QUOTATION = 150  # Tokens.


class _Piece(NamedTuple):
    text: str
    means: str = ""  # The character, where the text mentions one of the pair.
    is_name: bool = False


class _Quotation(NamedTuple):
    sign: str
    position: float
    speaker: str
    pieces: list[_Piece]


class _Stretch(NamedTuple):
    verdict: str
    start: float
    end: float


def render_report(story: Story) -> str:
    index, guessed = StoryIndex(story), relationships(story)
    found = [_as_shown(index, relationship) for relationship in guessed]
    order = _seating(found)
    angles = {who: 2 * pi * seat / len(order) - pi / 2 for seat, who in enumerate(order)}
    places = {who: (round(RADIUS * cos(angle)), round(RADIUS * sin(angle))) for who, angle in angles.items()}
    most_mentions = max(story.characters[who].mentions for who in order)
    most_shared = max(len(relationship.pair.interactions) for relationship in found)
    nodes = [
        {"character": character, "at": places[who], "radius": round(4 + 12 * sqrt(character.mentions / most_mentions))}
        for who in sorted(order)
        for character in [story.characters[who]]
    ]
    pairs = [
        {
            "names": f"{r.pair.a.name} and {r.pair.b.name}",
            "ending": r.verdicts[-1],
            "summary": r.summary,
            "may_turn": guess.changes and not r.changes,
            "shared": len(r.pair.interactions),
            "ends": [places[who] for who in _ends(r)],
            "width": round(1 + 7 * len(r.pair.interactions) / most_shared, 1),
            "bars": _bars(story, r.pair),
            "stretches": _stretches(story, r),
            "quotations": _quotations(index, r),
        }
        for r, guess in zip(found, guessed, strict=True)
    ]
    return templates.get_template("story_report.html").render(story=story, nodes=nodes, pairs=pairs, slices=SLICES)


def _as_shown(index: StoryIndex, relationship: Relationship) -> Relationship:
    """A pair that cannot be quoted as both friends and foes seldom changes, so the page takes it as steady."""
    pair = relationship.pair
    shown = {segment.sign for segment in relationship.arc if telling_sentences(index, pair, segment, 1)}
    steady = [Segment(relationship.sign, range(len(pair.interactions)))]
    return relationship if len(shown) > 1 else replace(relationship, arc=steady)


def _ends(relationship: Relationship) -> tuple[int, int]:
    return min(relationship.pair.a.characters), min(relationship.pair.b.characters)


def _seating(found: Sequence[Relationship]) -> list[int]:
    """An order around the circle that keeps friends together and foes apart, improved by swaps."""
    signs = {words: sign for sign, words in IN_WORDS.items()}
    pulls = {_ends(r): signs.get(r.verdicts[-1], 0) * sqrt(len(r.pair.interactions)) for r in found}
    seats = {who: seat for seat, who in enumerate(sorted({who for ends in pulls for who in ends}))}

    def strain(seats: dict[int, int]) -> float:
        return sum(pull * sin(pi * abs(seats[a] - seats[b]) / len(seats)) for (a, b), pull in pulls.items())

    while True:
        best = min((seats | {a: seats[b], b: seats[a]} for a, b in combinations(seats, 2)), key=strain)
        if strain(best) > strain(seats) - 1e-9:
            return sorted(seats, key=seats.__getitem__)
        seats = best


def _position(story: Story, sentence: int) -> float:
    return story.parse.sentence_starts[sentence] / len(story.parse)


def _bars(story: Story, pair: Pair) -> list[tuple[int, float, float]]:
    """For each slice of the story that the two share, its goodwill and ill will, from 0 to 1."""
    sums = [[0.0, 0.0] for _ in range(SLICES)]
    for sentence, warmth in zip(pair.interactions.sentences, sentence_warmth(pair).tolist(), strict=True):
        sums[int(_position(story, sentence) * SLICES)][warmth < 0] += abs(warmth)
    top = max(map(max, sums)) or 1
    return [(n, good / top, ill / top) for n, (good, ill) in enumerate(sums) if good or ill]


def _stretches(story: Story, relationship: Relationship) -> list[_Stretch]:
    sentences = relationship.pair.interactions.sentences
    starts = [_position(story, sentences[segment.shared.start]) for segment in relationship.arc]
    ends = [*starts[1:], story.parse.sentences[sentences[-1]].stop / len(story.parse)]
    return list(map(_Stretch, relationship.verdicts, starts, ends))


def _quotations(index: StoryIndex, relationship: Relationship) -> list[_Quotation]:
    """Where the sign is unclear, both sides are quoted."""
    pair, segments = relationship.pair, relationship.arc
    if not (relationship.changes or relationship.is_clear):
        segments = [Segment(sign, segments[0].shared) for sign in IN_WORDS]
    count = max(FEWEST_PER_STRETCH, SENTENCES_PER_PAIR // len(segments))
    chosen = sorted((n, part.sign) for part in segments for n in telling_sentences(index, pair, part, count))
    return [_quotation(index, pair, sentence, sign) for sentence, sign in chosen]


def _quotation(index: StoryIndex, pair: Pair, sentence: int, sign: int) -> _Quotation:
    story, parse, whole = index.story, index.parse, index.parse.sentences[sentence]
    tokens = whole[:LONGEST_QUOTATION]
    names = {who: party.name for party in (pair.a, pair.b) for who in party.characters}
    pieces, written = [], int(parse.offsets[tokens.start])
    for mention in index.mentions_in(sentence):
        first = mention.start if mention.kind == Kind.NAME else mention.head
        start, end = int(parse.offsets[first]), parse.end_of(mention.end - 1)
        if mention.character in names and mention.head in tokens and start >= written:
            pieces.append(_Piece(parse.text[written:start]))
            pieces.append(_Piece(parse.text[start:end], names[mention.character], mention.kind == Kind.NAME))
            written = end
    pieces.append(_Piece(parse.text[written : parse.end_of(tokens[-1])] + ("" if tokens == whole else " …")))
    plain = [piece._replace(text=piece.text.replace("_", "")) for piece in pieces]  # Gutenberg's marks for italics.
    return _Quotation(IN_WORDS[sign], _position(story, sentence), _speaker(index, sentence), plain)


def _speaker(index: StoryIndex, sentence: int) -> str:
    """A few quoted words in the narration do not make a speech of it."""
    speech, tokens = index.speech_in.get(sentence), index.parse.sentences[sentence]
    if speech is None or speech.speaker == NOBODY:
        return ""
    spoken = min(speech.end, tokens.stop) - max(speech.start, tokens.start)
    return index.story.characters[speech.speaker].name if spoken > len(tokens) / 4 else ""
