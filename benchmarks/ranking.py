"""How fast the rankers fit and score, as whole processes beside their peers. Large inputs repeat a real forum."""

import sys
import tempfile
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from benchmarks.measure import HANDRAISE, SHARED, Run, best_of, print_table, run_process
from handraise_models.intervention.cuts import last_cut
from handraise_models.intervention.ranker import load_ranker
from handraise_models.thread_file import read_threads, thread_line
from handraise_models.threads import Thread

FORUMS = SHARED / "data/forums"
PEER = [sys.executable, "-W", "ignore", "-m", "benchmarks.ranking_peers"]


def write_copies(path: Path, threads: Sequence[Thread], n_posts: int) -> Path:
    with path.open("wb") as file:
        for number in count():
            thread = threads[number % len(threads)]
            file.write(thread_line(replace(thread, id=str(number))))
            n_posts -= len(thread.posts)
            if n_posts <= 0:
                break
    return path


def row(work: str, mine: Run, peer_name: str, peer: Run, target: str) -> list[str]:
    return [work, str(mine), peer_name, str(peer), f"{peer.seconds / mine.seconds:.1f}x", target]


def main() -> None:
    threads = list(read_threads(FORUMS / "discourse-help.jsonl.gz"))
    with tempfile.TemporaryDirectory() as name:
        model, peer_model, rows = Path(name, "model"), Path(name, "peer"), []

        def fit(history: Path) -> Run:
            return run_process([HANDRAISE, "fit", history, "--out", model])

        for forum in sorted(FORUMS.glob("*.jsonl.gz")):
            peer = run_process([*PEER, "references", forum])
            rows.append(row(f"`fit` on {forum.name.split('.')[0]}", fit(forum), "`words` and `trees`", peer, "1x"))
        small, large, scored = (write_copies(Path(name, str(n)), threads, n) for n in (10_000, 100_000, 300_000))
        at_10x, at_1x = fit(large), fit(small)
        growth = f"{at_10x.seconds / at_1x.seconds:.1f}x the time"
        rows.append([*row("`fit` on 100,000 posts", at_10x, "itself on 10,000", at_1x, "")[:-2], growth, "within 12x"])
        run_process([*PEER, "fit", small, peer_model])
        mine = run_process([HANDRAISE, "score", scored, "--model-file", model, "--json"])
        peer = run_process([*PEER, "score", scored, peer_model])
        rows.append(row("`score` on 300,000 posts", mine, "TF-IDF", peer, "3x"))
        print_table("Rankers, whole process", ["Work", "handraise", "Peer", "The peer", "Speed", "Target"], rows)
        data = model.read_bytes()

    ranker, cut = load_ranker(data), last_cut(max(threads, key=lambda thread: len(thread.posts)))
    calls = {
        "Load a model": lambda: load_ranker(data),
        "Score one post": lambda: ranker.score([cut]),
        "Explain one post": lambda: ranker.explain([cut]),
    }
    timed = [(work, f"{1000 * best_of(call, 20):.1f}") for work, call in calls.items()]
    print_table("Rankers, in a running process", ["Work", "ms"], timed)


if __name__ == "__main__":
    main()
