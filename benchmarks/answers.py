"""How well earlier answers are found, beside TF-IDF cosine.

The truth is the Discourse archive's own: a reply that links to an earlier topic. A topic's title and opening post are
the query, and every topic opened before it is a candidate.

Run: python -m benchmarks.answers
"""

import json
import re
import tarfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.measure import SHARED, print_table
from handraise_models.similarity import (
    ENOUGH_EVIDENCE,
    Library,
    differ_in_number,
    pack,
    question_bags,
    question_of,
    reply_bags,
    unpack,
)
from handraise_models.thread_file import read_threads
from handraise_models.threads import Thread

FORUMS = SHARED / "data/forums"
TOP = 5
_LINK = re.compile(r'href="(?:https?://discourse\.urho3d\.io)?/t/(?:[^/"]*[^/"\d][^/"]*/)?(\d+)')

Finder = Callable[[int], list[int]]
"""From a topic's place in time to the places of the best earlier ones."""


def linked_topics(threads: Sequence[Thread]) -> dict[int, set[int]]:
    place_of = {thread.id: place for place, thread in enumerate(threads)}
    links = defaultdict(set)
    with tarfile.open(FORUMS / "raw/discourse-help.tar.xz") as archive:
        for member in filter(lambda member: member.name.endswith(".json"), archive):
            topic = json.load(archive.extractfile(member))
            place = place_of.get(str(topic["id"]), 0)
            for reply in topic["post_stream"]["posts"][1:]:
                for target in _LINK.findall(reply["cooked"]):
                    if place_of.get(target, place) < place:
                        links[place].add(place_of[target])
    return links


def ours(threads: Sequence[Thread], least: float) -> Finder:
    asked = question_bags([question_of(thread) for thread in threads])
    library = Library()
    library.add(range(len(threads)), unpack(pack(asked + reply_bags(threads))), [True] * len(threads))

    def find(place: int) -> list[int]:
        earlier = (key for key in library.search(asked[[place]], least) if key < place)
        return list(
            islice((key for key in earlier if not differ_in_number(threads[place].title, threads[key].title)), TOP)
        )

    return find


def tf_idf(threads: Sequence[Thread], posts: int | None, **options: object) -> Finder:
    def text(thread: Thread, posts: int | None) -> str:
        return "\n".join([thread.title, *(post.text for post in thread.posts[:posts])])

    words = TfidfVectorizer(**options)
    topics = words.fit_transform(text(thread, posts) for thread in threads)

    def find(place: int) -> list[int]:
        cosines = topics @ words.transform([text(threads[place], 1)]).toarray()[0]
        return np.argsort(-cosines[:place])[:TOP].tolist()

    return find


def main() -> None:
    threads = sorted(read_threads(FORUMS / "discourse-help.jsonl.gz"), key=lambda thread: thread.posts[0].created_at)
    links = linked_topics(threads)
    tuned = {"sublinear_tf": True, "stop_words": "english"}
    finders = {
        "handraise, its best five": ours(threads, 0.0),
        "handraise, as shown": ours(threads, ENOUGH_EVIDENCE),
        "TF-IDF, opening posts": tf_idf(threads, 1),
        "TF-IDF, whole topics": tf_idf(threads, None),
        "TF-IDF, whole topics, log counts, stop words": tf_idf(threads, None, **tuned),
    }
    # The weights and the threshold were chosen on the topics with even ids.
    held_out = np.array([int(threads[place].id) % 2 == 1 for place in links])
    rows = []
    for name, find in finders.items():
        found = [find(place) for place in links]
        recall = np.array(
            [len(wanted.intersection(got)) / len(wanted) for wanted, got in zip(links.values(), found, strict=True)]
        )
        shown = np.mean([len(got) for got in found])
        rows.append([name, f"{recall.mean():.3f}", f"{recall[held_out].mean():.3f}", f"{shown:.1f}"])
    headers = ["Method", f"All {len(links)} topics", f"The {held_out.sum()} held out", "Topics shown"]
    print_table(f"Recall at {TOP} of the linked topics", headers, rows)


if __name__ == "__main__":
    main()
