"""Invented stories for the relationship models."""

from functools import cache
from importlib.util import find_spec

import pytest

from handraise_models.stories.text.parser import MODEL
from handraise_models.stories.text.pipeline import analyse_all
from handraise_models.stories.text.story import Document

needs_parser = pytest.mark.skipif(not find_spec(MODEL), reason="spaCy's English model is not installed")

FEUD = """\
Alice Marsh lived by the river with her friend Peter Holt. Alice loved Peter, and Peter adored Alice. \
Peter helped Alice with the boats. Alice thanked Peter warmly and kissed him.

Captain Roger Crane hated Peter. Crane was a cruel and wicked man. Crane attacked Peter on the bridge. \
Peter fought Crane, and Crane stabbed him.

"I despise you, Crane," said Alice angrily.

"I will destroy you," said Crane.

Crane threatened Alice and kidnapped her. Peter rescued Alice from the tower. Alice cursed Crane. \
Peter killed Crane in a furious quarrel. Alice and Peter embraced, and Peter married Alice in the spring.
"""

TRUCE = (
    2 * "Tom hated Mary. Mary attacked Tom. Tom insulted Mary angrily. Mary despised Tom. Tom betrayed Mary. "
    + 2 * "Tom helped Mary. Mary forgave Tom. Tom loved Mary dearly. Mary kissed Tom. Tom married Mary. "
)

PLAY = """\
NORA. Where have you been, Hugo? I waited for you.

HUGO. I was at the mill.

NORA. You are a liar.

HUGO. I never lie.

NORA. Then look at me.

HUGO. I cannot.
"""


@cache
def story_of(text):
    return next(analyse_all([Document("tale", text, "The Tale")], keep=False))


def meant(story, word):
    """Whom each use of a word is taken to mean."""
    return [story.characters[m.character].name for m in story.mentions if story.parse.words[m.head] == word]
