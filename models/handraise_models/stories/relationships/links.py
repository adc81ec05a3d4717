"""The words that grammar puts between two mentions: "afraid" in "she was afraid of him"."""

from collections.abc import Container

from handraise_models.stories.text.parse import Parse

LONGEST_LINK = 3  # Words on the path through the tree. "She was in love with him" is about the longest that tells.
_COMPLETING = frozenset("acomp attr dobj oprd amod advmod".split())
_ASIDES = frozenset("ccomp parataxis npadvmod appos intj dep".split())  # "She thought he was kind", "Help, Tom!"


def linking_words(parse: Parse, one: int, other: int, people: Container[int]) -> list[int]:
    """The path between two heads, and what completes its words: "dislike" in "she felt a dislike for him".

    There are none if the path is long, leaves its clause, brings in another of `people` or tells what is only supposed.
    """
    ours, theirs = _ancestors(parse, one), _ancestors(parse, other)
    top = next((token for token in ours if token in theirs), None)
    if top is None:
        return []
    below = [*ours[: ours.index(top)], *theirs[: theirs.index(top)]]
    path = [token for token in (top, *below) if token not in (one, other)]
    beside = [child for token in path for child in parse.children(token) if child not in below]
    completing = [token for token in beside if parse.deps[token] in _COMPLETING]
    if (
        len(path) > LONGEST_LINK
        or any(parse.deps[token] in _ASIDES for token in below)
        or any(token in people for token in path)
        or any(token in people and parse.deps[token] == "dobj" for token in beside)
        or any(parse.deps[token].startswith("nsubj") or _supposes(parse, token) for token in beside)
    ):
        return []
    return [*path, *completing]


def _ancestors(parse: Parse, token: int) -> list[int]:
    chain = [token]
    while len(chain) <= LONGEST_LINK + 1 and parse.heads[chain[-1]] != chain[-1]:
        chain.append(parse.heads[chain[-1]])
    return chain


def _supposes(parse: Parse, token: int) -> bool:
    return parse.tags[token] in ("MD", "TO") or parse.lowered[token] in ("if", "whether")
