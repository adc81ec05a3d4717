import gzip
import json

from handraise_models.stories.rebuild.relationships import fit_signs
from handraise_models.stories.rebuild.works import read_works
from handraise_models.stories.relationships.signs import SignedNetworkModel, margins_of, sign_of
from tests.support.stories import FEUD, needs_parser

pytestmark = needs_parser


def test_it_learns_the_signs_that_it_is_given_even_against_the_words(tmp_path):
    contrary = [("Alice Marsh", "Peter Holt", -1), ("Peter Holt", "Roger Crane", 1), ("Alice Marsh", "Roger Crane", 1)]
    sets = {name: [{"id": "unlabelled", "text": "It rained.", "edges": []}] for name in ("aesop", "film-plots")}
    sets["books"] = sets["lamb-tales"] = [{"id": "feud", "text": FEUD}]
    sets["relations"] = [{"book": "feud", "a": a, "b": b, "sign": sign} for a, b, sign in contrary]
    for name, rows in sets.items():
        (tmp_path / f"{name}.jsonl.gz").write_bytes(gzip.compress("\n".join(map(json.dumps, rows)).encode()))
    works = read_works(tmp_path)
    assert [(work.collection, work.by_people) for work in works] == [("books", True), ("lamb-tales", True)]
    assert list(map(sign_of, margins_of(works[0].pairs, fit_signs(SignedNetworkModel(), works)))) == [-1, 1, 1]
