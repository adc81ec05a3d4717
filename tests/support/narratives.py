"""Invented stories with planted structure, for the narrative models."""

from handraise_models.stories.text.cache import parse_texts
from handraise_models.stories.text.pipeline import analyse_all
from handraise_models.stories.text.story import Document

MEN = ["Tom", "Peter", "James", "Henry", "David", "George"]
WOMEN = ["Mary", "Anna", "Alice", "Susan", "Laura", "Emma"]

# In each, {a} is a man and {b} a woman.
PLOTS = {
    "trial": [
        "{a} robbed the bank with a pistol.",
        "The detective {b} arrested {a} near the vault.",
        "{b} questioned {a} about the stolen money.",
        "{a} confessed the crime to {b}.",
        "{b} accused {a} before the jury.",
        "{b} imprisoned {a} in a dark cell.",
    ],
    "wedding": [
        "{a} met {b} at a dance.",
        "{a} courted {b} with sweet roses.",
        "{a} kissed {b} under the moon.",
        "{a} proposed to {b} with a golden ring.",
        "{a} married {b} in the old church.",
        "{a} hugged {b} at the wedding feast.",
    ],
}


def plot(kind, number):
    names = {"a": MEN[number % len(MEN)], "b": WOMEN[number // len(MEN) % len(WOMEN)]}
    return " ".join(PLOTS[kind]).format(**names)


def read(*texts):
    return list(analyse_all([Document(str(n), text, f"Story {n}") for n, text in enumerate(texts)], keep=False))


def parsed(*texts):
    return list(parse_texts(texts, keep=False))


def drawn(rng, words, count):
    return [str(word) for word in rng.choice(words, count)]
