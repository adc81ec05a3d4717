"""The parts of a name, and which names belong to one person."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping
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
_NEVER_MISTER = frozenset("sir lord colonel captain major admiral general".split())
_RIVAL_SHARE = 5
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
    last: str
    gender: Gender
    firsts: set[str] = field(default_factory=set)
    husband: str = ""  # The John of "Mrs. John Dashwood".
    count: int = 0
    titles: set[str] = field(default_factory=set)

    def answers_to(self, word: str) -> bool:
        return word in self.firsts or _NICKNAMES.get(word) in self.firsts


def group_aliases(counts: Mapping[Name, int], genders: Mapping[Name, Gender]) -> dict[Name, list[int]]:
    """Numbers each name's bearers, likeliest first. Only a bare name can have several: Joe Harper and Injun Joe.

    Full names are placed first, and shorter ones join the likeliest of them.
    """
    people: list[_Person] = []
    by_word: dict[str, set[int]] = defaultdict(set)
    bearers: dict[Name, list[int]] = {}
    alone = Counter({name.words[0]: count for name, count in counts.items() if not name.title and len(name.words) == 1})

    def order(name: Name) -> tuple[bool, bool, int]:
        return len(name.words) == 1, not name.title, -counts[name]

    for name in sorted(counts, key=order):
        first, last, count = name.words[0], name.surname, counts[name]
        sharing = {n: people[n] for n in sorted(by_word[last] | by_word[_NICKNAMES.get(last, "")])}
        found = sorted(set(_bearers(name, genders[name], count, sharing, alone)), key=lambda n: (-people[n].count, n))
        if not found:
            found = [len(people)]
            people.append(_Person(last, genders[name], husband=_husband_in(name)))
        person = people[found[0]]
        # A name that is used far more than its full forms is the hero's, whoever else bears it.
        rivals = [n for n in found[1:] if people[n].count * _RIVAL_SHARE >= max(person.count, count)]
        bearers[name] = found[:1] + rivals * (first == last and not name.title)
        if len(name.words) > 1 and not person.husband:
            person.firsts.add(first)
        for word in (first, last):
            by_word[word].add(found[0])
        person.count += count
        person.gender = person.gender or genders[name]
        person.titles |= {name.title} - {""}
    return bearers


def _husband_in(name: Name) -> str:
    first = name.words[0]
    is_his = lexicon().first_names.get(_NICKNAMES.get(first, first)) == Gender.MALE
    return first if name.title in ("mrs", "madame") and len(name.words) > 1 and is_his else ""


def _bearers(
    name: Name, gender: Gender, count: int, people: Mapping[int, _Person], alone: Mapping[str, int]
) -> list[int]:
    first, last = name.words[0], name.surname
    fitting = {number: person for number, person in people.items() if not gender.clashes(person.gender)}
    if len(name.words) > 1:
        return [
            number
            for number, person in fitting.items()
            if person.last == last
            # Sir Thomas Bertram is never Tom Bertram.
            if name.title or first in person.firsts or not person.titles & {"sir", "lord"}
            if any(
                first == own or is_short_for(first, own) or is_short_for(own, first)
                for own in (*person.firsts, person.husband)
            )
        ]
    if name.title:
        return _bearers_of_title(name, count, fitting, alone)
    if last in ORDINALS:
        return []
    by_first = [number for number, person in people.items() if last in person.firsts]
    # A bare surname is a man's, where there is one: "Macbeth" is never Lady Macbeth.
    by_last = [
        number
        for number, person in people.items()
        if person.last == last and (number in fitting or person.gender == Gender.MALE)
        if not person.titles & _MARRIED or lexicon().first_names.get(last) == Gender.FEMALE
    ]
    men = [number for number in by_last if people[number].gender != Gender.FEMALE]
    by_nickname = [n for n, person in people.items() if person.answers_to(last) and "lady" not in person.titles]
    return [*by_first, *(men or by_last)] or by_nickname


def _bearers_of_title(name: Name, count: int, people: Mapping[int, _Person], alone: Mapping[str, int]) -> list[int]:
    (word,) = name.words
    is_married = name.title in _MARRIED
    excluded = _NEVER_MISTER if name.title == "mr" else {"mr"} if name.title in _NEVER_MISTER else set()
    # A woman takes her husband's first name so as not to be confused with plain "Mrs. Dashwood".
    people = {
        number: person
        for number, person in people.items()
        if not person.titles & excluded and (person.husband in ("", word) or person.count > count)
    }
    if same_title := [
        number
        for number, person in people.items()
        if name.title in person.titles and word in (*person.firsts, person.husband, person.last)
    ]:
        return same_title
    by_first = [number for number, person in people.items() if person.answers_to(word)]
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
    formal = [n for n, person in family.items() if sum(alone.get(first, 0) for first in person.firsts) < count / 3]
    return formal if formal or is_married or len(family) > 1 else list(family)
