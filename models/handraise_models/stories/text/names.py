"""The parts of a name, and which names belong to one person."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from handraise_models.stories.text.lexicon import lexicon
from handraise_models.stories.text.story import Gender

_MALE_TITLES = (
    "mr mister master sir lord king prince duke count earl baron marquis emperor sultan monsieur m signor signior "
    "senor herr don father friar brother uncle grandfather grandpa papa squire captain capt colonel col major sergeant "
    "reverend rev parson abbe bishop cardinal monsignor mas'r"
)
_FEMALE_TITLES = (
    "mrs miss ms mistress lady queen princess duchess countess baroness empress madame madam mme mademoiselle mlle "
    "signora senora frau dona donna dame mother sister aunt auntie grandmother granny grandma widow"
)
_OTHER_TITLES = (
    "dr doctor professor prof judge general lieutenant lt admiral commander corporal private inspector detective "
    "officer agent sheriff president senator governor mayor cousin nurse"
)
TITLES = {
    **dict.fromkeys(_MALE_TITLES.split(), Gender.MALE),
    **dict.fromkeys(_FEMALE_TITLES.split(), Gender.FEMALE),
    **dict.fromkeys(_OTHER_TITLES.split(), Gender.UNKNOWN),
}
LANDED_RANKS = frozenset("king queen prince princess duke duchess count countess earl marquis bishop".split())
# Titles that go on standing for their bearer, as "the doctor" does and "the lady" does not.
OFFICES = LANDED_RANKS | frozenset(
    "baron baroness emperor friar squire captain colonel major sergeant parson abbe cardinal doctor professor judge "
    "general lieutenant admiral inspector detective sheriff president senator governor mayor nurse widow".split()
)
PARTICLES = frozenset("de del della di da du la le van von der st".split())
ORDINALS = frozenset("first second third fourth fifth".split())
_EPITHETS = frozenset("the a an old long elder young younger little poor dear good".split())
_SAME_TITLE = {"mister": "mr", "dr": "doctor", "capt": "captain", "col": "colonel", "m": "monsieur", "mme": "madame"}
_MARRIED = frozenset("mrs lady madame madam mistress signora senora frau widow countess duchess queen".split())
_NICKNAMES = {
    short: full
    for full, shorts in {
        "anthony": "tony",
        "catherine": "kate kitty cathy",
        "charles": "charlie charley",
        "edward": "ned eddie",
        "elizabeth": "lizzy lizzie eliza liz betsy",
        "francis": "frank",
        "george": "georgie",
        "henry": "harry hal",
        "james": "jim jimmy",
        "john": "johnny",
        "joseph": "joe joey",
        "josephine": "jo",
        "margaret": "meg maggie peggy",
        "michael": "mike",
        "nicholas": "nick",
        "rebecca": "becky",
        "richard": "dick rick",
        "robert": "bob bobby",
        "theodore": "ted teddy",
        "thomas": "tom tommy",
        "william": "bill billy willie",
    }.items()
    for short in shorts.split()
}


class Name(NamedTuple):
    """In lower case, with no accents, initials or full stops."""

    title: str
    words: tuple[str, ...]

    @property
    def surname(self) -> str:
        """A byname keeps its "of", so that Antipholus of Ephesus is not the duke of Ephesus."""
        return " ".join(self.words[-2:]) if "of" in self.words[-2:-1] else self.words[-1]

    @property
    def gender(self) -> Gender:
        """What the name alone says. A title outranks a first name, as in "Mrs. John Dashwood"."""
        return TITLES.get(self.title) or _first_name_gender(self)


def folded(word: str) -> str:
    letters = unicodedata.normalize("NFKD", word.casefold().replace("’", "'"))
    return "".join(letter for letter in letters if not unicodedata.combining(letter)).strip(".")


def read_name(written: str) -> Name:
    words = re.findall(r"\w+(?:['-]\w+)*", re.sub(r"'(?:ll|d)\b", "", folded(written)))
    title = ""
    while len(words) > 1 and (words[0] in TITLES or words[0] in _EPITHETS or (title and words[0] == "of")):
        word = words.pop(0)
        if word in TITLES and not title:
            title = _SAME_TITLE.get(word, word)
    return Name(title, tuple([word for word in words if len(word) > 1] or words))


def is_short_for(short: str, full: str) -> bool:
    return _NICKNAMES.get(short) == full or (len(short) >= 3 and full.startswith(short))


def _first_name_gender(name: Name) -> Gender:
    if name.title and len(name.words) == 1:
        return Gender.UNKNOWN
    known, first, last = lexicon(), name.words[0], name.words[-1]
    guess = Gender.FEMALE if first.endswith("a") else Gender.MALE if first.endswith(("o", "us")) else Gender.UNKNOWN
    by_role = TITLES.get(last) or known.person_nouns.get(last, Gender.UNKNOWN)
    return known.first_names.get(first, Gender.UNKNOWN) or by_role or guess


@dataclass
class _Person:
    first: str
    last: str
    gender: Gender
    count: int = 0
    titles: set[str] = field(default_factory=set)


def group_aliases(counts: Mapping[Name, int], genders: Mapping[Name, Gender]) -> dict[Name, int]:
    """Numbers each name by its bearer. Full names are placed first, and shorter ones join the likeliest of them."""
    people: list[_Person] = []
    by_word: dict[str, list[int]] = {}
    bearer: dict[Name, int] = {}
    alone = Counter({name.words[0]: count for name, count in counts.items() if not name.title and len(name.words) == 1})

    def order(name: Name) -> tuple[bool, bool, int]:
        return len(name.words) == 1, not name.title, -counts[name]

    for name in sorted(counts, key=order):
        first, last = name.words[0], name.surname
        sharing = {
            number: people[number] for word in (last, _NICKNAMES.get(last, "")) for number in by_word.get(word, [])
        }
        number = _bearer(name, genders[name], counts[name], sharing, alone)
        if number is None:
            number = len(people)
            people.append(_Person(first if len(name.words) > 1 else "", last, genders[name]))
            for word in {first, last}:
                by_word.setdefault(word, []).append(number)
        person = people[number]
        person.count += counts[name]
        person.gender = person.gender or genders[name]
        person.titles |= {name.title} - {""}
        bearer[name] = number
    return bearer


def _bearer(
    name: Name, gender: Gender, count: int, people: Mapping[int, _Person], alone: Mapping[str, int]
) -> int | None:
    def commonest(numbers: Iterable[int]) -> int | None:
        return max(numbers, key=lambda number: people[number].count, default=None)

    first, last = name.words[0], name.surname
    fitting = {number: person for number, person in people.items() if not gender.clashes(person.gender)}
    if len(name.words) > 1:
        return commonest(
            number
            for number, person in fitting.items()
            if person.last == last
            and (is_short_for(first, person.first) or is_short_for(person.first, first) or first == person.first)
        )
    if name.title:
        return commonest(_bearers_of_title(name, count, fitting, alone))
    if last in ORDINALS:
        return None
    by_first = [number for number, person in people.items() if person.first == last]
    # A bare surname is a man's, where there is one: "Macbeth" is never Lady Macbeth.
    by_last = [
        number
        for number, person in people.items()
        if person.last == last and (number in fitting or person.gender == Gender.MALE)
        if not person.titles & _MARRIED or lexicon().first_names.get(last) == Gender.FEMALE
    ]
    men = [number for number in by_last if people[number].gender != Gender.FEMALE]
    by_nickname = [
        n for n, person in people.items() if person.first == _NICKNAMES.get(last) and "lady" not in person.titles
    ]
    if (found := commonest([*by_first, *(men or by_last)])) is not None:
        return found
    return commonest(by_nickname)


def _bearers_of_title(name: Name, count: int, people: Mapping[int, _Person], alone: Mapping[str, int]) -> list[int]:
    (word,) = name.words
    is_married = name.title in _MARRIED
    if same_title := [
        n for n, person in people.items() if name.title in person.titles and word in (person.first, person.last)
    ]:
        return same_title
    by_first = [number for number, person in people.items() if person.first in (word, _NICKNAMES.get(word))]
    if by_first and name.title not in ("mr", "mrs"):
        return by_first
    family = {
        number: person
        for number, person in people.items()
        if person.last == word and (not person.titles or is_married == bool(person.titles & _MARRIED))
        if person.count > 1 or not is_married
        if "miss" not in person.titles or TITLES[name.title] == Gender.FEMALE
        if person.gender == Gender.FEMALE or TITLES[name.title] != Gender.FEMALE
    }
    # Where the story is on first-name terms with someone, "Mrs. Bennet" is probably their mother.
    formal = [number for number, person in family.items() if alone.get(person.first, 0) < count / 3]
    return formal if formal or is_married or len(family) > 1 else list(family)
