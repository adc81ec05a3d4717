"""Reads who does what to whom, and what each character has and is, off the dependency tree."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from handraise_models.stories.text.parse import Parse
from handraise_models.stories.text.story import Attribute, Event

_NEGATIVE_WORDS = frozenset("no never neither nor hardly scarcely".split())
_NEGATING_VERBS = frozenset("refuse fail decline forget cease".split())
_SHARES_A_SUBJECT = ("conj", "xcomp", "advcl")
_ROLE_OF = {"nsubj": "agent", "nsubjpass": "patient", "dobj": "patient", "dative": "patient"}


def is_negated(parse: Parse, token: int) -> bool:
    """True for "help" in "did not help", "did not want to help" and "refused to help"."""
    negated = False
    while True:
        negated ^= any(
            parse.deps[child] == "neg" or (child < token and parse.lowered[child] in _NEGATIVE_WORDS)
            for child in parse.children(token)
            if parse.deps[child] != "intj"
        )
        if parse.deps[token] not in ("xcomp", "acomp", "attr"):
            return negated
        token = parse.heads[token]
        negated ^= parse.lemmas[token] in _NEGATING_VERBS


def find_events(parse: Parse, character_at: Mapping[int, int]) -> list[Event]:
    roles: dict[str, dict[int, list[int]]] = {role: defaultdict(list) for role in ("agent", "patient", "oblique")}
    for head, character in character_at.items():
        for role, verb in _roles(parse, head):
            if parse.pos[verb] == "VERB" and character not in roles[role][verb]:
                roles[role][verb].append(character)
    agents, patients, obliques = roles.values()
    return [
        Event(verb, tuple(agents[verb]), tuple(patients[verb]), tuple(obliques[verb]), is_negated(parse, verb))
        for verb in sorted({*agents, *patients})
    ]


def find_attributes(parse: Parse, character_at: Mapping[int, int]) -> tuple[list[Attribute], list[Attribute]]:
    """The possessives and the predicatives."""
    possessives, predicatives = [], []
    for head, character in character_at.items():
        governor = parse.heads[head]
        if parse.deps[head] == "poss":
            possessives.append(Attribute(governor, character))
        said = [child for child in parse.children(head) if parse.deps[child] in ("amod", "appos")]
        if parse.deps[head] == "nsubj":
            said += [child for child in parse.children(governor) if parse.deps[child] in ("acomp", "attr", "oprd")]
        for token in said:
            said += [child for child in parse.children(token) if parse.deps[child] == "conj"]
            if parse.pos[token] in ("ADJ", "NOUN"):
                predicatives.append(Attribute(token, character))
    return sorted(possessives), sorted(predicatives)


def _roles(parse: Parse, token: int) -> Iterator[tuple[str, int]]:
    deps, heads = parse.deps, parse.heads
    while deps[token] in ("conj", "appos") and parse.pos[heads[token]] != "VERB":
        token = heads[token]
    dep, verb = deps[token], heads[token]
    if dep == "pobj":
        yield "agent" if deps[verb] == "agent" else "oblique", heads[verb]
    elif dep in _ROLE_OF:
        yield _ROLE_OF[dep], verb
        if dep.startswith("nsubj"):
            yield from _shared_subject(parse, verb)
        else:  # In "Tom asked Becky to stay", Becky stays.
            yield from (("agent", child) for child in parse.children(verb) if deps[child] == "xcomp")
    for clause in parse.children(token):
        if deps[clause] == "relcl":  # "Tom, who struck Sid"
            for child in parse.children(clause):
                if parse.tags[child] in ("WP", "WDT") and deps[child] in _ROLE_OF:
                    yield _ROLE_OF[deps[child]], clause


def _shared_subject(parse: Parse, verb: int) -> Iterator[tuple[str, int]]:
    """The verbs that borrow this one's subject: "Tom turned and ran", "Tom tried to run"."""
    pending = [verb]
    while pending:
        verb = pending.pop()
        for child in parse.children(verb):
            if parse.deps[child] in _SHARES_A_SUBJECT and parse.child(child, "nsubj", "nsubjpass") is None:
                if parse.deps[child] == "xcomp" and parse.child(verb, "dobj") is not None:
                    continue
                yield "agent" if parse.child(child, "auxpass", "agent") is None else "patient", child
                pending.append(child)
