import gzip
import json

from handraise_models.stories.rebuild.coreference import fit_antecedents, read_litbank
from tests.support.stories import needs_parser

pytestmark = needs_parser


def excerpt(first, second, meant):
    """Two people meet, and "He" is the one that `meant` says."""
    tokens = [first, "met", second, ".", "He", "smiled", "."]
    entities = {0: first, 2: second, 4: (first, second)[meant]}
    mentions = [{"start": n, "end": n + 1, "type": "PER", "entity": entity} for n, entity in entities.items()]
    return {"tokens": tokens, "sentence_starts": [0, 4], "mentions": mentions}


def test_it_learns_whichever_antecedent_the_labels_prefer(tmp_path):
    men = ["Tom", "Peter", "James", "Henry", "David"]
    for meant in (0, 1):
        lines = [json.dumps(excerpt(a, b, meant)) for a in men for b in men if a != b]
        (tmp_path / "litbank.jsonl.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
        held_out, *training = read_litbank(tmp_path)
        *named, he = held_out.coreference.resolve(fit_antecedents(training)).characters
        assert named.index(he) == meant
