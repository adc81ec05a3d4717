"""Self-contained pages that show relationships' trajectories and event chains."""

from collections.abc import Sequence

import numpy as np
from markupsafe import Markup

from handraise_models.plots import heat_map, percent, templates
from handraise_models.stories.narrative.descriptor_network import Floats
from handraise_models.stories.narrative.event_chains import NarrativeChain
from handraise_models.stories.narrative.spans import Relationship

_STRETCHES = 10
_ROWS = 6
_LABEL_WORDS = 3


def trajectories_page(
    descriptors: Sequence[Sequence[str]],
    relationships: Sequence[Relationship],
    trajectories: Sequence[Floats],
    count: int,
) -> str:
    """Plots the `count` pairs that share the most passages."""
    labels = [f"{', '.join(words[:_LABEL_WORDS])} ({number})" for number, words in enumerate(descriptors)]
    labels = [label.rjust(max(map(len, labels))) for label in labels]  # So that all the plots have one scale.
    usual = np.vstack(trajectories).mean(axis=0)
    figures = []
    for relationship, trajectory in sorted(
        zip(relationships, trajectories, strict=True), key=lambda pair: -len(pair[1])
    )[:count]:
        title = f"{relationship.a} and {relationship.b}"
        note = f"{relationship.book}, {len(trajectory)} passages"
        figures.append((title, note, _trajectory(title, trajectory, usual, labels)))
    return templates.get_template("narrative.html").render(
        title="How relationships change",
        explanation="Each column is a stretch of the passages that a pair shares, from first to last. "
        "Each row is one of the descriptors that stand out for the pair, with its share of that stretch.",
        figures=figures,
        descriptors=descriptors,
        wide=True,
    )


def chains_page(chains: Sequence[NarrativeChain]) -> str:
    return templates.get_template("narrative.html").render(
        title="Event chains",
        explanation="Each graph holds events that tend to share a protagonist, X. "
        "An arrow leads from an event to one that usually comes later.",
        figures=[(f"Chain {n}", f"mean PMI {chain.strength:.2f}", _graph(chain)) for n, chain in enumerate(chains)],
        descriptors=[],
        wide=False,
    )


def _trajectory(title: str, trajectory: Floats, usual: Floats, labels: Sequence[str]) -> Markup:
    parts = np.array_split(np.arange(len(trajectory)), min(_STRETCHES, len(trajectory)))
    shares = np.array([trajectory[part].mean(axis=0) for part in parts]).T
    shown = np.argsort(usual - shares.max(axis=1), kind="stable")[:_ROWS]
    rows = {labels[row]: shares[row].tolist() for row in sorted(shown, key=lambda row: shares[row].argmax())}
    return heat_map(title, rows, [str(part[0] + 1) for part in parts], value_format=percent)


def _graph(chain: NarrativeChain) -> Markup:
    return Markup(templates.get_template("event_graph.html").render(events=chain.events, arrows=chain.arrows))
