"""Fitting the Gaussian HMM beside hmmlearn, and a novel's report beside spaCy's parse of it."""

import logging
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from hmmlearn import hmm as peer

from benchmarks.measure import HANDRAISE, Run, best_of, run_process
from benchmarks.stories.rows import Row, records
from handraise_models.stories.relationships.hmm import GaussianHMM
from handraise_models.stories.relationships.report import render_report
from handraise_models.stories.text.cache import CACHE_SETTING
from handraise_models.stories.text.parser import MODEL
from handraise_models.stories.text.pipeline import analyse

ITERATIONS = 10
# Sequences, mean length, dimensions and states. The first is the size of the dissertation's data.
HMM_SHAPES = [(634, 8, 200, 5), (10_000, 10, 128, 8), (300, 300, 20, 5), (1, 50_000, 20, 5)]
NOVEL = "pride-and-prejudice"
# The parse that the story models need, as spaCy's own guide would run it.
SPACY_ALONE = f"""
import sys, spacy
nlp = spacy.load("{MODEL}", exclude=["ner"])
paragraphs = [" ".join(paragraph.split()) for paragraph in open(sys.argv[1], encoding="utf-8").read().split("\\n\\n")]
for doc in nlp.pipe(paragraphs): pass
"""


def hmm() -> Iterator[Row]:
    """Both start from the same parameters, and hmmlearn is given the faster of its two implementations."""
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    random = np.random.default_rng(0)
    for n_sequences, length, dimensions, n_states in HMM_SHAPES:
        lengths = 1 + random.poisson(length - 1, n_sequences)
        means = random.normal(size=(n_states, dimensions)) / np.sqrt(dimensions)
        steps = means[random.integers(n_states, size=lengths.sum())] + random.normal(size=(lengths.sum(), dimensions))
        sequences = np.split(steps, np.cumsum(lengths)[:-1])
        ours = best_of(partial(GaussianHMM(n_states, ITERATIONS).fit, sequences, means))
        theirs = min(best_of(partial(_fit_peer, steps, lengths, means, way)) for way in ("log", "scaling"))
        task = f"Fitting the HMM, {n_sequences:,} x {length:,} steps, {dimensions} dimensions, {n_states} states"
        yield Row(task, "time", f"{ours:.2f} s, {theirs / ours:.1f}x as fast", f"{theirs:.2f} s hmmlearn", target="2x")


def _fit_peer(steps: np.ndarray, lengths: np.ndarray, means: np.ndarray, implementation: str) -> None:
    n_states = len(means)
    model = peer.GaussianHMM(n_states, n_iter=ITERATIONS, tol=-np.inf, init_params="", implementation=implementation)
    model.startprob_, model.transmat_ = np.full(n_states, 1 / n_states), np.full((n_states, n_states), 1 / n_states)
    model.means_, model.covars_ = means, np.tile(steps.var(axis=0), (n_states, 1))
    model.fit(steps, lengths)


def novel() -> Iterator[Row]:
    """Whole processes, with an empty cache."""
    text = next(book["text"] for book in records("books") if book["id"] == NOVEL)
    with tempfile.TemporaryDirectory() as folder:
        whole, tenth, page = (Path(folder) / name for name in ("whole.txt", "tenth.txt", "report.html"))
        whole.write_text(text, encoding="utf-8")
        tenth.write_text(text[: len(text) // 10], encoding="utf-8")

        def report(path: Path) -> Run:
            return run_process([HANDRAISE, "story", "report", path, "--out", page], {CACHE_SETTING: folder})

        alone = run_process([sys.executable, "-c", SPACY_ALONE, whole])
        first, small = report(whole), report(tenth)
    task = f"`story report`, {len(text.split()):,} words"
    ours = f"{first.seconds:.1f} s, {first.seconds / alone.seconds:.2f}x spaCy, {first.peak_megabytes:,.0f} MB"
    baseline = f"{alone.seconds:.1f} s, {alone.peak_megabytes:,.0f} MB spaCy alone"
    yield Row(task, "time and memory", ours, baseline, target="1.3x, 2 GB")
    yield _growth(task, first.seconds, small.seconds)


def longest_novel() -> Iterator[Row]:
    """Everything after the parse, in the library, where no start-up time hides how it grows."""
    text = max((book["text"] for book in records("books")), key=len)

    def report(part: str) -> float:
        return best_of(lambda: render_report(analyse(part)), 2)  # The first fills the cache.

    yield _growth(
        f"A report from a cached parse, {len(text.split()):,} words", *map(report, [text, text[: len(text) // 10]])
    )


def _growth(task: str, whole: float, tenth: float) -> Row:
    return Row(task, "time", f"{whole:.1f} s, {whole / tenth:.1f}x a tenth", f"{tenth:.2f} s for a tenth", target="12x")
