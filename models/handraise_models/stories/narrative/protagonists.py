"""Reads off a story the chain of events that each character takes part in."""

from collections import defaultdict
from itertools import pairwise

from handraise_models.stories.narrative.event_order import EventOrder, VerbPair
from handraise_models.stories.narrative.words import is_content
from handraise_models.stories.text.story import Story

# The classifier learned from news, so in a story it overrules the order of telling only when it is sure.
_SURELY_AFTER = 0.2


def event_name(verb: str, is_agent: bool) -> str:
    """X stands for the protagonist: "X arrest" is done by them, and "arrest X" to them."""
    return f"X {verb}" if is_agent else f"{verb} X"


def verb_of(event: str) -> str:
    return event.removeprefix("X ").removesuffix(" X")


def find_chains(story: Story, order: EventOrder | None = None) -> list[list[str]]:
    """Each character's events as they are told or, given `order`, with those told out of turn moved back."""
    told = defaultdict(list)
    for event in story.events:
        if is_content(story.parse, event.verb):
            for character in dict.fromkeys(event.agents + event.patients):
                name = event_name(story.parse.lemmas[event.verb], character in event.agents)
                told[character].append((event.verb, name))
    chains = [chain for chain in told.values() if len(chain) > 1]
    reversed_pairs = _told_out_of_turn(story, chains, order) if order else set()
    return [_in_time_order(chain, reversed_pairs) for chain in chains]


def _told_out_of_turn(story: Story, chains: list[list[tuple[int, str]]], order: EventOrder) -> set[tuple[int, int]]:
    sentence_of = story.parse.sentence_of
    neighbours = {(first, second) for chain in chains for (first, _), (second, _) in pairwise(chain)}
    pairs = [(first, second) for first, second in neighbours if sentence_of(second) - sentence_of(first) <= 1]
    chances = order.predict_proba([VerbPair(story.parse, *pair) for pair in pairs])
    return {pair for pair, chance in zip(pairs, chances, strict=True) if chance < _SURELY_AFTER}


def _in_time_order(chain: list[tuple[int, str]], reversed_pairs: set[tuple[int, int]]) -> list[str]:
    names, place = [chain[0][1]], 0
    for (previous, _), (verb, name) in pairwise(chain):
        if (previous, verb) not in reversed_pairs:
            place = len(names)
        names.insert(place, name)
    return names
