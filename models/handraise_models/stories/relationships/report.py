"""One self-contained HTML page about a story: its signed network, each main pair's arc, and the sentences behind it."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import combinations
from math import cos, pi, sin, sqrt
from typing import NamedTuple

from handraise_models.plots import templates
from handraise_models.stories.relationships.evidence import sentence_warmth, telling_sentences
from handraise_models.stories.relationships.overview import Relationship, relationships, sign_in_words
from handraise_models.stories.relationships.pairs import Pair
from handraise_models.stories.text.story import NOBODY, Kind, Story

RADIUS = 190
SLICES = 60  # Of the story, in an arc's bar chart.
SENTENCES_PER_PAIR = 4
LONGEST_QUOTATION = 150  # Tokens.


class _Piece(NamedTuple):
    text: str
    means: str = ""  # The character, where the text mentions one of the pair.
    is_name: bool = False


class _Quotation(NamedTuple):
    position: float
    speaker: str
    pieces: list[_Piece]


class _Stretch(NamedTuple):
    sign: str
    start: float
    end: float
    quotations: list[_Quotation]


def render_report(story: Story) -> str:
    found = relationships(story)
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
            "sign": sign_in_words(r.sign),
            "summary": r.summary,
            "shared": len(r.pair.interactions),
            "ends": [places[who] for who in _ends(r)],
            "width": round(1 + 7 * len(r.pair.interactions) / most_shared, 1),
            "bars": _bars(story, r.pair),
            "stretches": _stretches(story, r),
        }
        for r in found
    ]
    return templates.get_template("story_report.html").render(story=story, nodes=nodes, pairs=pairs, slices=SLICES)


def _ends(relationship: Relationship) -> tuple[int, int]:
    return min(relationship.pair.a.characters), min(relationship.pair.b.characters)


def _seating(found: Sequence[Relationship]) -> list[int]:
    """An order around the circle that keeps friends together and foes apart, improved by swaps."""
    pulls = {_ends(r): r.sign * sqrt(len(r.pair.interactions)) for r in found}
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
    pair, sentences = relationship.pair, relationship.pair.interactions.sentences
    count = max(1, SENTENCES_PER_PAIR // len(relationship.arc))
    starts = [_position(story, sentences[segment.shared.start]) for segment in relationship.arc]
    ends = [*starts[1:], story.parse.sentences[sentences[-1]].stop / len(story.parse)]
    return [
        _Stretch(
            sign_in_words(segment.sign),
            start,
            end,
            [_quotation(story, pair, sentence) for sentence in telling_sentences(story, pair, segment, count)],
        )
        for segment, start, end in zip(relationship.arc, starts, ends, strict=True)
    ]


def _quotation(story: Story, pair: Pair, sentence: int) -> _Quotation:
    parse, whole = story.parse, story.parse.sentences[sentence]
    tokens = whole[:LONGEST_QUOTATION]
    names = {who: party.name for party in (pair.a, pair.b) for who in party.characters}
    pieces, written = [], int(parse.offsets[tokens.start])
    for mention in story.mentions[bisect_left(story.mentions, tokens.start, key=lambda mention: mention.head) :]:
        if mention.head not in tokens:
            break
        first = mention.start if mention.kind == Kind.NAME else mention.head
        start, end = int(parse.offsets[first]), parse.end_of(mention.end - 1)
        if mention.character in names and start >= written:
            pieces.append(_Piece(parse.text[written:start]))
            pieces.append(_Piece(parse.text[start:end], names[mention.character], mention.kind == Kind.NAME))
            written = end
    pieces.append(_Piece(parse.text[written : parse.end_of(tokens[-1])] + ("" if tokens == whole else " …")))
    speakers = (
        s.speaker for s in story.speeches if s.start < whole.stop and whole.start < s.end and s.speaker != NOBODY
    )
    speaker = next((story.characters[who].name for who in speakers), "")
    plain = [piece._replace(text=piece.text.replace("_", "")) for piece in pieces]  # Gutenberg's marks for italics.
    return _Quotation(_position(story, sentence), speaker, plain)
