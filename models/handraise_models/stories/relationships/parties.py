"""Matches a name as a cast list would give it to the characters that the text has."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from handraise_models.stories.text.lexicon import lexicon
from handraise_models.stories.text.names import OFFICES, TITLES, Name, folded, is_short_for, read_name
from handraise_models.stories.text.story import NOBODY, Gender, Kind, Story

SPELLING_LIKENESS = 0.75  # Brabanzio for Brabantio, Egeon for Aegeon.
LISTED_NAME_CAUTION = 0.1  # Common first names that look alike are often two people.
OVERSHADOWED = 3
HIDDEN_NARRATOR = 10  # Times as many mentions as the name that the pairs dwell on.
LEADING_PARTS = 3  # A narrator who is mentioned less than these is only an author's voice.
STRAY_NAMES = 0.04  # The share of a character's names that may be someone else's, by mistake.
_OWNED = re.compile(r"(.+)['’]s\s+(.+)")
_SOUNDS = str.maketrans("kz", "cs", "aeiouywh")
_ASIDE = re.compile(r"\(([^()]*)\)")


class Party(NamedTuple):
    """One side of a relationship. It may be several characters ("the Gardiners"), or none that the text has."""

    name: str
    characters: frozenset[int]


def party_of(story: Story, character: int) -> Party:
    return Party(story.characters[character].name, frozenset([character]))


class Directory:
    """Build one to look up many names in a story."""

    def __init__(self, story: Story) -> None:
        self._characters = story.characters
        self._called: dict[str, list[tuple[int, Sequence[str], int]]] = defaultdict(list)
        self._descriptions: Counter[int] = Counter()
        wordings: Counter[tuple[int, str]] = Counter()
        lowered, lemmas = story.parse.lowered, story.parse.lemmas
        for start, end, head, kind, character in story.mentions:
            if kind != Kind.PRONOUN:
                self._descriptions[character] += 1
                owner = (
                    NOBODY if (own := story.parse.child(head, "poss")) is None else story.character_at.get(own, NOBODY)
                )
                for noun in {lowered[head], lemmas[head]}:
                    self._called[noun].append((character, lowered[start:end], owner))
            if kind == Kind.NAME:
                wordings[character, " ".join(lowered[start:end]).replace(" - ", "-")] += 1
        self._names: dict[int, Counter[Name]] = defaultdict(Counter)
        for (character, wording), count in sorted(wordings.items()):
            if (name := read_name(wording)).words:
                self._names[character][name] += count
        self._words = sorted({word for names in self._names.values() for name in names for word in name.words})

    def find(self, written: str) -> Party:
        found: set[int] = set()
        for part in _alternatives(written):
            found |= self._by_owner(part) or self._narrator(part) or self._by_name(part) or self._by_description(part)
        return Party(written, frozenset(found))

    def find_pairs(self, names: Sequence[tuple[str, str]]) -> list[tuple[Party, Party]]:
        """A name that most pairs have and the text hardly uses is the narrator's, if "I" has a leading part."""
        uses = Counter(name for pair in names for name in pair)
        parties = {name: self.find(name) for name in uses}
        narrator = {n for n, character in enumerate(self._characters[:LEADING_PARTS]) if character.is_narrator}
        if len(names) > 2 and not any(narrator & party.characters for party in parties.values()):
            ((hero, count),) = uses.most_common(1)
            if count > 2 and HIDDEN_NARRATOR * self._mentions(parties[hero].characters) < self._mentions(narrator):
                parties[hero] = Party(hero, parties[hero].characters | narrator)
        return [(parties[a], parties[b]) for a, b in names]

    def _mentions(self, characters: Iterable[int]) -> int:
        return sum(self._characters[number].mentions for number in characters)

    def _by_owner(self, written: str) -> set[int]:
        """Whoever is most often "her father", where "her" is the Anna of "Anna's father"."""
        if not (match := _OWNED.fullmatch(written)):
            return set()
        owners = self._narrator(match[1]) or self._by_name(match[1])
        uses = self._called.get(folded(match[2].split()[-1]), [])
        return {who for who, _ in Counter(who for who, _, owner in uses if owner in owners).most_common(1)}

    def _narrator(self, written: str) -> set[int]:
        is_asked = "narrator" in written.lower()
        return {number for number, character in enumerate(self._characters) if is_asked and character.is_narrator}

    def _by_name(self, written: str) -> set[int]:
        asked = read_name(written)
        if not asked.words or _OWNED.fullmatch(written):
            return set()
        asked = asked._replace(words=tuple(map(self._as_spelt, asked.words)))
        fits = {number: self._fit(number, asked) for number in self._names}
        found = [number for number, fit in fits.items() if fit >= _BY_ONE_NAME]
        if len(asked.words) == 1:
            # "Isabella" may be the text's Isabel, but "the nurse" is no Nur.
            least = _BY_ONE_NAME if asked.words[0] in self._called else _BY_SURNAME
            return {max(fits, key=fits.__getitem__)} if max(fits.values(), default=0) >= least else set()
        gender = self._characters[found[0]].gender if found else asked.gender
        agreeing = [number for number in fits if not gender.clashes(self._characters[number].gender)]
        found = [number for number in found if number in agreeing]
        if _EXACTLY in (fits[number] for number in found):
            # "Tom Bertram" is not also Sir Thomas Bertram, where the text has both.
            found = [n for n in found if fits[n] != _IN_FULL or self._has_first_name(n, asked.words[0])]
        # "Harriet Bulstrode" is mostly "Mrs. Bulstrode", though "Lydia Bennet" is never "Mrs. Bennet".
        formal = [n for n in agreeing if fits[n] == _BY_SURNAME and self._goes_by(n, asked.words[-1])]
        # And in a play, the duke of Milan speaks as DUKE.
        formal += [n for n in agreeing if asked.title in OFFICES and self._goes_by(n, asked.title)]
        return {*found, *[n for n in formal if self._mentions([n]) > OVERSHADOWED * self._mentions(found)][:1]}

    def _goes_by(self, character: int, word: str) -> bool:
        return self._names[character].most_common(1)[0][0].words == (word,)

    def _has_first_name(self, character: int, word: str) -> bool:
        return any(name.words[0] == word for name in self._names[character])

    def _fit(self, character: int, asked: Name) -> int:
        """How well the best of a character's names fits, unless its title or its usual full name rules it out."""
        names = self._names[character]
        if TITLES.get(asked.title, Gender.UNKNOWN).clashes(self._characters[character].gender):
            return 0
        fits = {name: _fit(asked, name) for name in names}
        if len(asked.words) > 1:
            agreeing = sum(count for name, count in names.items() if fits[name] >= _IN_FULL)
            other = sum(count for name, count in names.items() if fits[name] < _IN_FULL and len(name.words) > 1)
            is_wife = asked.gender == Gender.MALE and names.most_common(1)[0][0].title in ("mrs", "madame")
            if is_wife or other > max(2 * agreeing, STRAY_NAMES * names.total()):
                return 0
        return max(fits.values())

    def _as_spelt(self, word: str) -> str:
        if word in self._words or word in self._called or len(word) < 4:
            return word
        if any(is_short_for(known, word) for known in self._words):
            return word
        is_listed = word in lexicon().first_names
        cutoff = SPELLING_LIKENESS + is_listed * LISTED_NAME_CAUTION
        sounding = [known for known in self._words if _sound(known) == _sound(word)]
        alike = get_close_matches(word, self._words, n=1, cutoff=cutoff) or get_close_matches(word, sounding, n=1)
        return next(iter(alike), word)

    def _by_description(self, written: str) -> set[int]:
        """Everyone who is mostly called "the old woman", or else whoever is most often called that."""
        words = [word for word in re.findall(r"\w+", folded(written).split(" of ")[0]) if word not in ("the", "a", "s")]
        if not words:
            return set()
        uses = self._called.get(words[-1]) or self._called.get(words[-1].removesuffix("s"), [])
        counts = Counter(who for who, wording, _ in uses if set(wording).issuperset(words[:-1]))
        counts = counts or Counter(who for who, _, _ in uses if not self._characters[who].aliases)
        holders = [number for number, names in self._names.items() if any(name.title == words[-1] for name in names)]
        mostly = {who for who, count in counts.items() if count * 3 >= min(self._descriptions[who], counts.total())}
        return {*mostly, *holders[:1]} or {who for who, _ in counts.most_common(1)}


_BY_SURNAME, _BY_ONE_NAME, _IN_FULL, _EXACTLY = range(1, 5)


def _sound(word: str) -> str:
    """The same for Eleanor and Elinor, and for Pandolf and Pandulph."""
    return word[0].replace("k", "c") + word[1:].replace("ph", "f").translate(_SOUNDS)


def _fit(asked: Name, name: Name) -> int:
    if asked == name:
        return _EXACTLY
    if len(asked.words) == 1:
        if asked.title and asked.title == name.title and asked.words[0] in name.words:
            return _IN_FULL
        is_same = asked.words[0] in (name.words[0], name.words[-1])
        return _BY_ONE_NAME if is_same else _BY_SURNAME * is_short_for(name.words[0], asked.words[0])
    if "of" in asked.words and "of" in name.words:
        return _IN_FULL if asked.words == name.words else 0
    first, last = name.words[0], name.words[-1]
    has_first = any(first == word or is_short_for(first, word) for word in asked.words[:-1])
    if len(name.words) > 1:
        has_first = has_first or is_short_for(asked.words[0], first)
        # A woman may be listed under her married name and appear under her own.
        return _IN_FULL if has_first and last in asked.words[1:] else _BY_ONE_NAME if first == asked.words[0] else 0
    if has_first:
        return _BY_ONE_NAME
    return _BY_SURNAME if last == asked.words[-1] else 0


def _alternatives(written: str) -> Iterator[str]:
    """The separate names in "Dante (Mrs. Riordan)", "Mr. and Mrs. Gardiner" and "the Commander or the baron"."""
    for piece in (_ASIDE.sub(" ", written), *_ASIDE.findall(written)):
        parts = [part.strip() for part in re.split(r"\b(?:and|or|aka)\b|[,/&]", piece) if part.strip()]
        for part in parts:
            surname = parts[-1].split()[-1]
            yield f"{part} {surname}" if folded(part) in ("mr", "mrs") else part
