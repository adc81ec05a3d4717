"""English personal pronouns, and the verb forms that agree with them."""

import re
from typing import NamedTuple

from handraise_models.stories.text.story import Gender


class Pronouns(NamedTuple):
    subject: str
    object: str
    determiner: str
    possessive: str
    reflexive: str


PRONOUNS = {
    "i": Pronouns("I", "me", "my", "mine", "myself"),
    "we": Pronouns("we", "us", "our", "ours", "ourselves"),
    "you": Pronouns("you", "you", "your", "yours", "yourself"),
    "he": Pronouns("he", "him", "his", "his", "himself"),
    "she": Pronouns("she", "her", "her", "hers", "herself"),
    "it": Pronouns("it", "it", "its", "its", "itself"),
    "they": Pronouns("they", "them", "their", "theirs", "themselves"),
}
PERSON_OF_GENDER = {Gender.MALE: "he", Gender.FEMALE: "she"}
_PERSONS = {form.lower(): person for person, forms in PRONOUNS.items() for form in forms}


def person_of(word: str) -> str | None:
    """The key in PRONOUNS of a lower-case word that is a pronoun."""
    return _PERSONS.get(word)


def agreeing_form(word: str, lemma: str, tag: str, person: str) -> str:
    """A finite verb, in lower case, as it stands after a subject of this person."""
    third = person in ("he", "she", "it")
    if lemma == "be" and word in ("was", "were"):
        return "was" if third or person == "i" else "were"
    if tag not in ("VBZ", "VBP"):
        return word
    if lemma == "be":
        return "is" if third else "am" if person == "i" else "are"
    if not third:
        return lemma
    if lemma == "have":
        return "has"
    if re.search("[^aeiou]y$", lemma):
        return f"{lemma[:-1]}ies"
    return f"{lemma}es" if re.search("(s|x|z|ch|sh|[^o]o)$", lemma) else f"{lemma}s"
