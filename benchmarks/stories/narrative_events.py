"""The narrative cloze on film plots, and the order of events on MATRES."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from sklearn.metrics import accuracy_score

from benchmarks.stories.rows import DATA, Row, records, stories
from handraise_models.stories.narrative.event_chains import Cloze, EventChains
from handraise_models.stories.narrative.event_order import EventOrder
from handraise_models.stories.narrative.protagonists import event_name, find_chains, verb_of
from handraise_models.stories.narrative.words import known_numbers, numbered
from handraise_models.stories.rebuild.narrative import ordered_verbs
from handraise_models.stories.text.story import Story
from handraise_models.stories.vectors import bags

TOP = 50
SHORTEST_CHAIN = 5
REPEAT_BONUS = 2.0  # The best of 1, 2 and 3 on training plots.


def cloze() -> Iterator[Row]:
    """Tests on the last 400 plots. Each event of each chain is hidden in turn; one unseen in training is a miss."""
    plots = list(stories(records("film-plots")))
    yield _cloze_row("chains by name, 400 plots to train", _chains_by_name, plots[:400], plots[-400:])
    yield _cloze_row("chains by name, 1,600 plots", _chains_by_name, plots[:-400], plots[-400:])
    yield _cloze_row("chains by coreference, 1,600 plots", find_chains, plots[:-400], plots[-400:])


def order() -> Iterator[Row]:
    """Pairs labelled equal or vague always count as wrong."""
    model = EventOrder().fit(*ordered_verbs(DATA, ("timebank", "aquaint")))
    pairs, labels = ordered_verbs(DATA, ("platinum",))
    baseline = f'{labels.count("before") / len(labels):.1%} always "before"; 60.5% the verbs alone'
    yield Row(
        "Event order, MATRES", "accuracy", f"{accuracy_score(labels, model.predict(pairs)):.1%}", baseline, "", "65%"
    )


def _cloze_row(
    name: str, chains_of: Callable[[Story], list[list[str]]], training: Sequence[Story], held_out: Sequence[Story]
) -> Row:
    by_story = [chains_of(story) for story in training]
    model = EventChains().fit([chain for chains in by_story for chain in chains])
    chains = [chain for story in held_out for chain in chains_of(story) if len(chain) >= SHORTEST_CHAIN]
    clozes = [Cloze(chain[:gap], chain[gap + 1 :]) for chain in chains for gap in range(len(chain))]
    numbers = numbered(model.events_)
    hidden = np.array([numbers.get(event, -1) for chain in chains for event in chain])

    def in_top(scores: np.ndarray) -> str:
        # Ties go to the commoner event, which comes first.
        own = scores[np.arange(len(hidden)), hidden][:, None]
        ahead = (scores > own) | ((scores == own) & (np.arange(len(numbers)) < hidden[:, None]))
        return f"{((ahead.sum(axis=1) < TOP) & (hidden >= 0)).mean():.1%}"

    given = bags([known_numbers([*each.before, *each.after], numbers) for each in clozes], len(numbers)).sign()
    frequency = np.broadcast_to(np.log(model.uses_, dtype=np.float32), given.shape)
    together = given @ _verb_pmi(model, by_story) / np.sqrt(np.maximum(1, given.sum(axis=1)))[:, None]
    baseline = (
        f"{in_top(frequency)} frequency; {in_top(frequency + REPEAT_BONUS * given.toarray())} with repeats favoured; "
        f"{in_top(frequency + together)} verb co-occurrence"
    )
    return Row(
        f"Missing event, {name}", f"in the top {TOP}", in_top(model.decision_function(clozes)), baseline, "", "41%"
    )


def _verb_pmi(model: EventChains, by_story: Sequence[Sequence[Sequence[str]]]) -> np.ndarray:
    """For each two events, the smoothed PMI of their verbs occurring in one story, whoever takes part."""
    verbs = numbered(sorted(set(map(verb_of, model.events_))))
    rows = [known_numbers((verb_of(event) for chain in chains for event in chain), verbs) for chains in by_story]
    counts = bags(rows, len(verbs))
    seen = (counts.T @ counts).toarray() - np.diag(counts.sum(axis=0))
    expected = np.outer(seen.sum(axis=0), seen.sum(axis=0)) / seen.sum()
    columns = known_numbers(map(verb_of, model.events_), verbs)
    return np.log((seen + model.smoothing) / (expected + model.smoothing))[np.ix_(columns, columns)]


def _chains_by_name(story: Story) -> list[list[str]]:
    """With no coreference: the verbs whose subject or object is the same proper noun."""
    parse, chains = story.parse, defaultdict(list)
    for token, (dep, verb) in enumerate(zip(parse.deps, parse.heads, strict=True)):
        if parse.pos[token] == "PROPN" and dep in ("nsubj", "nsubjpass", "dobj") and parse.pos[verb] == "VERB":
            chains[parse.words[token]].append(event_name(parse.lemmas[verb], dep == "nsubj"))
    return list(chains.values())
