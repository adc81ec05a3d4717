"""The peers that `benchmarks.ranking` times, each as a process of its own: `fit|score|references FILE [MODEL]`."""

import json
import pickle
import runpy
import sys
from pathlib import Path

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from benchmarks.measure import SHARED


def read_posts(path: str) -> list[dict]:
    with Path(path).open(encoding="utf-8") as lines:
        return [post for line in lines for post in json.loads(line)["posts"]]


def fit(history: str, model: str) -> None:
    """Only the vocabulary matters to the timing, so the label is simply who wrote the post."""
    posts = read_posts(history)
    pipeline = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), min_df=2), LogisticRegression(max_iter=10))
    pipeline.fit([post["text"] for post in posts], [post["role"] for post in posts])
    Path(model).write_bytes(pickle.dumps(pipeline))


def score(threads: str, model: str) -> None:
    pickle.loads(Path(model).read_bytes()).predict_proba([post["text"] for post in read_posts(threads)])


def references(history: str) -> None:
    """The yardstick's `words` and `trees`. Its small `paper-lr` comes with them."""
    yardstick = runpy.run_path(str(SHARED / "tools/yardstick.py"))
    decisions = yardstick["decisions"](yardstick["read"](Path(history)))
    yardstick["reference_scores"](decisions, decisions[-1:])


if __name__ == "__main__":
    {"fit": fit, "score": score, "references": references}[sys.argv[1]](*sys.argv[2:])
