"""Builds the starter model: `python -m handraise_models.intervention.starter --help`."""

import csv
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from scipy.sparse import hstack, vstack
from sklearn.linear_model import LogisticRegression

from handraise_models.chains.batch import Floats
from handraise_models.chains.models import Weights
from handraise_models.errors import HandraiseError
from handraise_models.intervention.chain_ranker import STORED, ChainRanker
from handraise_models.intervention.cuts import Cut, lone_post
from handraise_models.intervention.features import Features, Texts
from handraise_models.intervention.fitting import too_little
from handraise_models.intervention.labels import Decisions, label_history
from handraise_models.intervention.training import Recipe, Trainer
from handraise_models.intervention.trees import Trees, probability
from handraise_models.intervention.windows import Windows
from handraise_models.model_file import write_model_bytes
from handraise_models.thread_file import read_threads

URGENT = 4
ANSWERED_SHARE = 0.3
"""Every forum is weighted as if its staff answered this share of posts, so that none is told apart by its rate."""
FORUM_WEIGHT, RATED_WEIGHT = 3000, 3.0
"""How many decisions a whole forum counts as, and how many one rated post does."""
RATED_SLOPE, RATED_COMMON_SENSE, RATED_MEAN = 0.5, 0.35, -0.7
"""A rated post's target log-odds: the factors of its urgency and of its cues' set weights, and the mean of them all."""

# No forum's own words or names are learned: they did not carry over to other forums.
RECIPE = Recipe(
    words=0, opening_words=0, previous_words=0, title_words=0, forum=0, last_staff=0, emission_words=0,
    named=0.06, n_iterations=40, n_trees=60,
)  # fmt: skip

COMMON_SENSE = {
    "asks": 0.1, "help": 0.2, "staff": 0.3, "broken": 0.3, "confused": 0.2, "graded": 0.2, "same": 1.0, "still": 1.0,
    "solved": -1.2, "thanks": -0.2, "introduction": -0.6, "advice": -0.3, "deadline": 0.3,
    "unease": 0.1,
    "blocks_graded_work": 1.0, "signs_off": -0.6, "chats_near_staff": -0.2,
}  # fmt: skip
"""Log-odds that the weights start from. The shared forums have no deadlines and few posts with some of the cues."""


class RatedPost(NamedTuple):
    course: str
    cut: Cut
    rating: float
    """From 1 to 7."""


def read_rated_posts(path: Path) -> list[RatedPost]:
    """The Penn urgency table. Each post becomes a thread of its own."""
    with path.open(encoding="utf-8-sig", newline="") as lines:
        rows = csv.DictReader(lines, restval="")
        try:
            return [RatedPost(row["course"], lone_post(row["text"]), float(row["urgency"])) for row in rows]
        except (KeyError, ValueError, csv.Error) as error:
            raise HandraiseError(
                f"{path}, line {rows.line_num}: expected UTF-8 CSV with a course, a text and a number for urgency."
            ) from error


def build_starter(forums: Sequence[Decisions], rated: Sequence[RatedPost]) -> ChainRanker:
    """First learn urgency from the rated posts' words, then learn from the forums how much it and the rest matter."""
    cuts, ratings = [post.cut for post in rated], np.array([post.rating for post in rated])
    texts = Texts(Windows(cuts).texts())
    blank = _common_sense(_fit_urgency(texts, ratings), cuts)
    parts = [*forums, Decisions(cuts, ratings >= URGENT, np.zeros(len(cuts)))]
    joined = Decisions(
        [cut for part in parts for cut in part.cuts],
        np.concatenate([part.answered for part in parts]),
        np.concatenate([part.seconds for part in parts]),
    )
    trainer = Trainer(joined, blank, RECIPE)
    # The rated posts only keep lone posts in the order of their urgency, at the gentler odds that forums show.
    # Urgency alone rates any question above a broken exam, and would wash out common sense.
    common_sense = trainer.features.named[-len(cuts) :] @ blank.weights.whole[: len(blank.typical)]
    log_odds = RATED_SLOPE * (texts.matrix @ blank.urgency) + RATED_COMMON_SENSE * common_sense
    trainer.targets[-len(cuts) :] = probability(log_odds - log_odds.mean() + RATED_MEAN)
    importance = np.concatenate([*map(_importance, forums), np.full(len(cuts), RATED_WEIGHT)])
    return replace(trainer.learn(importance), seen=blank.seen)


def _fit_urgency(texts: Texts, ratings: Floats) -> Floats:
    """Logistic regression toward a soft label, since raters often differ by a point."""
    described, bags = (block.matrix for block in texts.matrix.blocks)
    scales = np.concatenate([[3.0], np.full(described.shape[1] - 1, 0.5), np.full(bags.shape[1], 2.3)])
    inputs = hstack([described, bags], format="csr").multiply(scales).tocsr()
    urgent = probability(4 * (ratings - (URGENT - 0.5)))
    regression = LogisticRegression(fit_intercept=False, solver="liblinear", random_state=0)
    regression.fit(vstack([inputs, inputs]), np.repeat([1, 0], len(ratings)), np.append(urgent, 1 - urgent))
    weights = regression.coef_[0] * scales
    weights[0] -= np.mean(texts.matrix @ weights)  # Zero then stands for an ordinary post.
    return weights.astype(STORED).astype(float)  # type: ignore[no-any-return]


def _common_sense(urgency: Floats, cuts: Sequence[Cut]) -> ChainRanker:
    features = Features(Windows(cuts[:1]), urgency)
    typical = np.zeros(len(features.names))
    weights = Weights.full(features.chains(typical), RECIPE.n_states)
    for name, weight in COMMON_SENSE.items():
        weights.whole[features.names.index(name)] = weight
    seen, common_words = np.zeros(0, np.uint64), np.zeros(0, np.intp)
    return ChainRanker("lcmm", seen, urgency, typical, weights, Trees.none(), np.array([1.0, 0, 0]), common_words)


def _importance(forum: Decisions) -> Floats:
    """Every forum counts the same, and so does every thread in it: long debates would teach one team's habits."""
    _, thread, sizes = np.unique([cut.thread.id for cut in forum.cuts], return_inverse=True, return_counts=True)
    weights = FORUM_WEIGHT / len(sizes) / sizes[thread]
    share = np.average(forum.answered, weights=weights)
    return weights * np.where(forum.answered, ANSWERED_SHARE / share, (1 - ANSWERED_SHARE) / (1 - share))


@click.command()
@click.argument("forums", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--urgency", required=True, type=click.Path(exists=True, path_type=Path), help="The Penn urgency table.")
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The file to write.")
def main(forums: tuple[Path, ...], urgency: Path, out: Path) -> None:
    """Build a starter model from the thread files FORUMS."""
    try:
        histories = [label_history(list(read_threads(path))) for path in forums]
        for path, history in zip(forums, histories, strict=True):
            if reason := too_little(history):
                raise HandraiseError(f"{path}: {reason}")
        write_model_bytes(out, build_starter(histories, read_rated_posts(urgency)).to_bytes())
    except HandraiseError as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
