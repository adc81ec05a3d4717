"""Signs and changes against people's labels. A work is held out with its retelling, film and model-made labels."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from benchmarks.stories.rows import DATA, Row, folds, macro_f, pick, with_interval
from handraise_models.stories.rebuild.relationships import fit_arcs, fit_changes, fit_signs
from handraise_models.stories.rebuild.works import Work, read_works
from handraise_models.stories.relationships.arcs import ArcModel, arc_steps
from handraise_models.stories.relationships.changes import ChangeModel, arcs_of, can_change
from handraise_models.stories.relationships.pairs import Pair
from handraise_models.stories.relationships.signs import FRIENDLY, HOSTILE, SignedNetworkModel, signs_of

# The lexicon figures are those of a sum over the sentences that name both, which came with the data.
SIGN_TASKS = {
    "books": ("Sign, whole books", "0.52", "0.62"),
    "lamb-tales": ("Sign, Lamb's tales", "0.63", "0.66"),
    "aesop": ("Sign, Aesop's fables", "0.53", ""),
}

FILMS = {
    "howards-end": "Howards_End",
    "little-women": "Little_Women_1994",
    "the-count-of-monte-cristo": "The_Count_of_Monte_Cristo_2002",
    "treasure-island": "Treasure_Planet",
}


@cache
def works() -> list[Work]:
    return read_works(DATA)


def signs() -> Iterator[Row]:
    found = defaultdict(list)
    for training, held_out in _splits():
        models = [
            fit_signs(SignedNetworkModel(), training),
            fit_signs(SignedNetworkModel(n_epochs=0), training),
            fit_signs(SignedNetworkModel(), [work for work in training if work.by_people]),
        ]
        for work in held_out:
            answers = zip(work.labels, *(signs_of(work.pairs, model) for model in models), strict=True)
            found[work.collection] += [(work.id, label.sign, *guesses) for label, *guesses in answers if label.sign]
    for collection, (task, lexicon, target) in SIGN_TASKS.items():
        ids, truth, ours, flat, by_people = zip(*found[collection], strict=True)
        baseline = (
            f"{macro_f(truth, flat):.3f} flat, same features; {macro_f(truth, by_people):.3f} without model-labelled "
            f"pairs; {lexicon} lexicon; {macro_f(truth, [FRIENDLY] * len(truth)):.2f} majority"
        )
        published = "0.79, flat 0.70 (film plots)"
        yield Row(f"{task}, {len(ids)} pairs", "macro-F", with_interval(truth, ours, ids), baseline, published, target)


def changes() -> Iterator[Row]:
    found = defaultdict(list)
    for training, held_out in _splits():
        models = [fit_arcs(model, training) for model in (ArcModel(), ArcModel(order=1), ArcModel(n_rounds=0))]
        gate = fit_changes(ChangeModel(), models[0], training)
        for work in held_out:
            arcs = arcs_of(work.pairs, [FRIENDLY] * len(work.pairs), models[0], gate)
            found[work.collection] += [
                (work.id, label.changes, len(arc) > 1, *(_turns(model, pair) for model in models))
                for label, pair, arc in zip(work.labels, work.pairs, arcs, strict=True)
                if label.changes is not None
            ]
    for collection, task, target in (("books", "whole books", "0.56"), ("lamb-tales", "Lamb's tales", "")):
        ids, truth, ours, second, first, flat = zip(*found[collection], strict=True)
        baseline = (
            f"segmentation alone: {macro_f(truth, second):.3f} second order, {macro_f(truth, first):.3f} first order, "
            f"{macro_f(truth, flat):.3f} flat; {macro_f(truth, [False] * len(truth)):.2f} majority"
        )
        score = with_interval(truth, ours, ids)
        yield Row(f"Change, {task}, {len(ids)} pairs", "macro-F", score, baseline, "0.61 (summaries)", target)


def _splits() -> Iterator[tuple[list[Work], list[Work]]]:
    for training, held_out in folds([work.id for work in works()]):
        tested = [work for work in pick(works(), held_out) if work.by_people]
        unseen = {FILMS.get(work.id) for work in tested}
        yield [work for work in pick(works(), training) if work.id not in unseen], tested


def _turns(model: ArcModel, pair: Pair) -> bool:
    return can_change(pair) and set(model.predict([arc_steps(pair)])[0]) == {FRIENDLY, HOSTILE}
