"""How well the rankers rank the shared forums, each with a starter that was built without that forum."""

import runpy
import shlex
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.measure import HANDRAISE, SHARED, print_table
from handraise_models.intervention.chain_ranker import CHAIN_MODELS
from handraise_models.intervention.evaluation import compare
from handraise_models.intervention.fitting import fit_ranker, too_little
from handraise_models.intervention.labels import Decisions, label_history
from handraise_models.intervention.paper_ranker import PAPER_MODELS
from handraise_models.intervention.ranker import MODEL_NAMES, Ranker
from handraise_models.intervention.starter import URGENT, RatedPost, build_starter, read_rated_posts
from handraise_models.thread_file import read_threads
from handraise_models.threads import Thread

DATA = SHARED / "data/forums"
FORUMS = {path.name.split(".")[0]: path for path in sorted(DATA.glob("*.jsonl.gz"))}
SHORT_HISTORY, THREADS_AFTER_IT, MOST_SHORT_HISTORIES = 30, 150, 25


@cache
def threads_of(forum: str) -> list[Thread]:
    return sorted(read_threads(FORUMS[forum]), key=lambda thread: thread.posts[0].created_at)


@cache
def decisions_of(forum: str) -> Decisions:
    return label_history(threads_of(forum))


@cache
def rated_posts() -> list[RatedPost]:
    return read_rated_posts(DATA / "penn-urgency.csv")


@cache
def starter_without(forum: str) -> Ranker:
    return build_starter([decisions_of(other) for other in FORUMS if other != forum], rated_posts())


def auc(ranker: Ranker, decisions: Decisions) -> float:
    return roc_auc_score(decisions.answered, ranker.score(decisions.cuts))


def with_mean(name: str, figures: list[float]) -> list[str]:
    return [name, *(f"{figure:.3f}" for figure in [*figures, np.mean(figures)])]


def by_yardstick(title: str, models: Sequence[str], fit_options: str = "") -> None:
    """The yardstick's own folds and labels, through the command line. Its references never change, so are skipped."""
    tool = runpy.run_path(str(SHARED / "tools/yardstick.py"))
    tool["measure"].__globals__["reference_scores"] = lambda past, test: {}
    add_options = f'[ "$1" = fit ] && set -- "$@" {fit_options}; exec "$0" "$@"'

    def measure(model: str, forum: str) -> float:
        starter = Path(folder, forum)
        starter.write_bytes(starter_without(forum).to_bytes())
        command = shlex.join(["env", f"HANDRAISE_STARTER={starter}", "sh", "-c", add_options, HANDRAISE])
        options = Namespace(command=command, model=model, cold=model == "starter", references_only=False)
        return tool["measure"](options, tool["read"](FORUMS[forum]))["handraise"]["auc"]

    with tempfile.TemporaryDirectory() as folder:
        rows = (with_mean(model, [measure(model, forum) for forum in FORUMS]) for model in models)
        print_table(title, ["Model", *FORUMS, "Mean"], rows)


def chains() -> None:
    by_yardstick("AUC", ["starter", *CHAIN_MODELS])


def one_category() -> None:
    by_yardstick("AUC with one category", ["lcmm", "gcm"], "--categories 1")


def published() -> None:
    by_yardstick("AUC of the published models", PAPER_MODELS)


def short_histories() -> None:
    def changes(forum: str) -> Iterator[float]:
        threads, starter = threads_of(forum), starter_without(forum)
        step = max(SHORT_HISTORY, len(threads) // MOST_SHORT_HISTORIES)
        for end in range(SHORT_HISTORY, len(threads) - THREADS_AFTER_IT, step):
            decisions = decisions_of(forum)
            known, later = (
                decisions.take(np.isin([cut.thread.id for cut in decisions.cuts], [thread.id for thread in part]))
                for part in (threads[end - SHORT_HISTORY : end], threads[end : end + THREADS_AFTER_IT])
            )
            known = known.take(known.seconds < later.seconds[0])
            if later.rarer_class and not too_little(known):
                yield auc(fit_ranker(known, base=starter), later) - auc(starter, later)

    def row(forum: str) -> list[object]:
        found = np.array(list(changes(forum)))
        return [forum, len(found), *(f"{figure:+.3f}" for figure in (found.mean(), found.min(), found.max()))]

    title = f"AUC on the next {THREADS_AFTER_IT} threads after learning from {SHORT_HISTORY}, less the starter's"
    print_table(title, ["Forum", "Histories", "Mean", "Worst", "Best"], map(row, FORUMS))


def urgency() -> None:
    forums, rated, figures = [decisions_of(forum) for forum in FORUMS], rated_posts(), []
    for course in sorted({post.course for post in rated}):
        starter = build_starter(forums, [post for post in rated if post.course != course])
        posts = [post for post in rated if post.course == course]
        figures.append(roc_auc_score([p.rating >= URGENT for p in posts], starter.score([p.cut for p in posts])))
    row = [len(figures), *(f"{figure:.4f}" for figure in (np.mean(figures), min(figures), max(figures)))]
    print_table("Urgent Penn posts, leaving out each course", ["Courses", "Mean AUC", "Lowest", "Highest"], [row])


def replay() -> None:
    for forum in FORUMS:
        replayed = compare(threads_of(forum), MODEL_NAMES[:1], starter=starter_without(forum), daily_number=10).replayed
        for rows in replayed:
            cells = ([f"{cell:.0%}" if isinstance(cell, float) else cell for cell in row] for row in rows)
            print_table(f"Replay of {forum}", rows[0]._fields, cells)


def main() -> None:
    parts = {part.__name__: part for part in (chains, urgency, published, one_category, short_histories, replay)}
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    for name in parser.parse_args().only:
        parts[name]()


if __name__ == "__main__":
    main()
