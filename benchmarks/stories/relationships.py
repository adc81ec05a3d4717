"""Signs and changes against people's labels. A work is held out with its retelling, film and model-made labels."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from pathlib import Path

import msgspec
import numpy as np

from benchmarks.stories.rows import DATA, Row, folds, macro_f, pick, with_interval
from handraise_models.stories.reading import read_records
from handraise_models.stories.rebuild.relationships import fit_arcs, fit_changes, fit_signs
from handraise_models.stories.rebuild.works import Work, read_works
from handraise_models.stories.relationships.arcs import ArcModel, arc_steps
from handraise_models.stories.relationships.changes import ChangeModel, arcs_of, can_change, turning_path
from handraise_models.stories.relationships.pairs import Pair
from handraise_models.stories.relationships.signs import (
    FRIENDLY,
    HOSTILE,
    SignedNetworkModel,
    is_clear,
    margins_of,
    sign_of,
)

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
# Labelled by a language model from its knowledge of these works, with no human check. Nothing trains on them.
COURSES = Path(__file__).with_name("model_labelled_courses.jsonl")


class _Courses(msgspec.Struct):
    collection: str
    id: str
    pairs: list[tuple[str, str, list[int]]]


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
            answers = zip(work.labels, work.pairs, *(margins_of(work.pairs, model) for model in models), strict=True)
            found[work.collection] += [
                (work.id, label.sign, pair.is_in_text, *margins) for label, pair, *margins in answers if label.sign
            ]
    for collection, (task, lexicon, target) in SIGN_TASKS.items():
        ids, truth, in_text, *margins = zip(*found[collection], strict=True)
        ours, flat, by_people = (list(map(sign_of, own)) for own in margins)
        baseline = (
            f"{macro_f(truth, flat):.3f} flat, same features; {macro_f(truth, by_people):.3f} without model-labelled "
            f"pairs; {lexicon} lexicon; {macro_f(truth, [FRIENDLY] * len(truth)):.2f} majority"
        )
        published = "0.79, flat 0.70 (film plots)"
        yield Row(f"{task}, {len(ids)} pairs", "macro-F", with_interval(truth, ours, ids), baseline, published, target)
        right, clear = np.equal(truth, ours), np.array(list(map(is_clear, margins[0])))
        unclear = ~clear & in_text
        baseline = f"{right[unclear].mean():.3f} on the {unclear.sum()} unclear pairs that the text has"
        yield Row(f"{task}, the {clear.sum()} clear pairs", "accuracy", f"{right[clear].mean():.3f}", baseline)


def changes() -> Iterator[Row]:
    found = defaultdict(list)
    for training, held_out in _splits():
        models = [fit_arcs(model, training) for model in (ArcModel(), ArcModel(order=1), ArcModel(n_rounds=0))]
        gate = fit_changes(ChangeModel(), models[0], training)
        for work in held_out:
            arcs = arcs_of(work.pairs, [0] * len(work.pairs), models[0], gate)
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
        said = np.compress(ours, truth)
        yield Row(f"The {len(said)} said to change", "precision", f"{said.mean():.3f}", f"{np.mean(truth):.3f} of all")


def courses() -> Iterator[Row]:
    """Told that a pair changes, does the arc run the right way?"""
    known = {
        (row.collection, row.id, a, b): signs for row in read_records(COURSES, _Courses) for a, b, signs in row.pairs
    }
    truth, ours = [], []
    for training, held_out in _splits(by_people=False):
        network, arcs = fit_signs(SignedNetworkModel(), training), fit_arcs(ArcModel(), training)
        for work in held_out:
            for label, pair, margin in zip(work.labels, work.pairs, margins_of(work.pairs, network), strict=True):
                if course := known.get((work.collection, work.id, label.a, label.b)):
                    truth.append(tuple(course))
                    ours.append(tuple(sign for sign, _ in groupby(turning_path(pair, margin, arcs).tolist())))
    for task, part in (("Start", slice(1)), ("Ending", slice(-1, None)), ("Whole course", slice(None))):
        right = np.mean([course[part] == guess[part] for course, guess in zip(truth, ours, strict=True)])
        commonest = max(Counter(course[part] for course in truth).values()) / len(truth)
        task = f"{task} of {len(truth)} pairs that change, model-labelled"
        yield Row(task, "accuracy", f"{right:.3f}", f"{commonest:.3f} majority")


def _splits(by_people: bool = True) -> Iterator[tuple[list[Work], list[Work]]]:
    for training, held_out in folds([work.id for work in works()]):
        tested = [work for work in pick(works(), held_out) if work.by_people == by_people]
        unseen = {FILMS.get(work.id) for work in tested}
        yield [work for work in pick(works(), training) if work.id not in unseen], tested


def _turns(model: ArcModel, pair: Pair) -> bool:
    return can_change(pair) and set(model.predict([arc_steps(pair)])[0]) == {FRIENDLY, HOSTILE}
