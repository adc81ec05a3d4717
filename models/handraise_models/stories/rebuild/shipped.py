"""How each shipped file is made. Later parts read stories with the earlier parts' results."""

from collections.abc import Callable
from pathlib import Path

import msgspec
import numpy as np

from handraise_models.progress import Progress, no_progress
from handraise_models.stories.desires import model as desires
from handraise_models.stories.desires.features import Described, describe_wishes
from handraise_models.stories.desires.wishes import Passage
from handraise_models.stories.estimator import WEIGHTS
from handraise_models.stories.reading import read_documents, read_records
from handraise_models.stories.rebuild.coreference import fit_antecedents, read_litbank
from handraise_models.stories.rebuild.lexicon import rebuild_lexicon
from handraise_models.stories.rebuild.narrative import rebuild_narrative
from handraise_models.stories.rebuild.relationships import fit_arcs, fit_changes, fit_signs
from handraise_models.stories.rebuild.works import read_works
from handraise_models.stories.relationships import arcs, changes, signs, states
from handraise_models.stories.relationships.interactions import StoryIndex
from handraise_models.stories.relationships.pairs import main_pairs
from handraise_models.stories.text import antecedents
from handraise_models.stories.text.pipeline import analyse_all


class JudgedWish(msgspec.Struct):
    story: str
    before: str
    desire: str
    after: str
    fulfilled: bool | None


def read_wishes(data: Path, progress: Progress = no_progress) -> tuple[list[JudgedWish], list[Described]]:
    judged = [row for row in read_records(data / "desires.jsonl.gz", JudgedWish) if row.fulfilled is not None]
    return judged, describe_wishes([Passage(row.desire, row.after, row.before) for row in judged], progress)


def read_film_steps(data: Path, progress: Progress = no_progress) -> list[states.Steps]:
    indexes = map(StoryIndex, analyse_all(read_documents(data / "film-plots.jsonl.gz"), progress))
    return [states.steps_of(index.interactions(a, b)) for index in indexes for a, b in main_pairs(index.story)]


def _coreference(data: Path, progress: Progress) -> None:
    np.save(WEIGHTS / antecedents.WEIGHTS_FILE, fit_antecedents(read_litbank(data, progress)))


def _relationships(data: Path, progress: Progress) -> None:
    works = read_works(data, progress)
    segmentation = fit_arcs(arcs.ArcModel(), works)
    segmentation.save(WEIGHTS / arcs.WEIGHTS_FILE)
    fit_changes(changes.ChangeModel(), segmentation, works).save(WEIGHTS / changes.WEIGHTS_FILE)
    fit_signs(signs.SignedNetworkModel(), works).save(WEIGHTS / signs.WEIGHTS_FILE)


def _states(data: Path, progress: Progress) -> None:
    states.RelationshipStates().fit_words(read_film_steps(data, progress), progress).save(WEIGHTS / states.WEIGHTS_FILE)


def _desires(data: Path, progress: Progress) -> None:
    judged, wishes = read_wishes(data, progress)
    desires.DesireModel().fit(wishes, [bool(row.fulfilled) for row in judged]).save(WEIGHTS / desires.WEIGHTS_FILE)


REBUILDERS: dict[str, Callable[[Path, Progress], None]] = {
    "lexicon": lambda data, progress: rebuild_lexicon(data, WEIGHTS),
    "coreference": _coreference,
    "relationships": _relationships,
    "states": _states,
    "desires": _desires,
    "narrative": rebuild_narrative,
}
