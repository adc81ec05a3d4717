import subprocess
import sys
from datetime import timedelta
from functools import cache

import numpy as np
import pytest
from msgspec.structs import replace
from sklearn.metrics import roc_auc_score

from handraise_models.errors import HandraiseError
from handraise_models.intervention.base import KIND, VERSION
from handraise_models.intervention.cuts import last_cut, lone_post, student_cuts
from handraise_models.intervention.fitting import fit_ranker
from handraise_models.intervention.labels import label_history, label_posts
from handraise_models.intervention.ranker import MODEL_NAMES, load_ranker, starter_ranker
from handraise_models.intervention.trees import Trees, boost
from handraise_models.model_file import pack_model, unpack_model
from tests.support.histories import habitual_history
from tests.support.threads import NOON, staff, student, thread

LATER = label_history(habitual_history(400, seed=1, start=300))


@cache
def trained(name):
    return fit_ranker(label_history(habitual_history(favourite="error")), name)


def test_it_labels_a_post_once_it_is_a_week_old_or_has_feedback():
    threads = [
        thread(student(1, hours=0), staff(2, hours=7 * 24), id="answered"),
        thread(student(1, hours=1), staff(2, hours=7 * 24 + 2), id="late"),
        thread(student(1, hours=2), staff(2, hours=3), id="overruled"),
        thread(student(1, hours=3, unreadable=True), id="unreadable"),
        thread(student(1, hours=48), staff(2, hours=49), id="young"),
        thread(student(1, hours=50), id="young with feedback"),
    ]
    feedback = {("overruled", "1"): False, ("young with feedback", "1"): True}
    decisions = label_posts(threads, NOON + timedelta(days=8), feedback)
    labels = {cut.thread.id: answered for cut, answered in zip(decisions.cuts, decisions.answered, strict=True)}
    assert labels == {"answered": True, "late": False, "overruled": False, "young with feedback": True}


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_it_learns_a_habit_and_scores_the_same_after_saving(name):
    later = label_history(habitual_history(200, seed=1, favourite="error", start=300))
    scores = trained(name).score(later.cuts)
    assert roc_auc_score(later.answered, scores) > 0.75
    loaded = load_ranker(trained(name).to_bytes())
    assert loaded.name == name
    assert loaded.score(later.cuts) == pytest.approx(scores, abs=1e-12)
    assert all(1 <= len(each.reasons) <= 3 for each in loaded.explain(later.cuts))
    assert (len(loaded.score([])), loaded.explain([])) == (0, [])


@pytest.mark.parametrize("name", ["blend", "gcm", "paper-lcmm", "paper-tree"])
def test_it_gives_the_same_bytes_for_the_same_history_in_any_order(name):
    decisions = label_history(habitual_history(favourite="error")[::-1])
    assert fit_ranker(decisions, name).to_bytes() == trained(name).to_bytes()


def test_it_learns_a_word_that_the_starter_never_saw_and_says_so():
    ranker = fit_ranker(label_history(habitual_history()))
    scores = ranker.score(LATER.cuts)
    assert roc_auc_score(LATER.answered, scores) > 0.85
    assert scores.mean() == pytest.approx(LATER.answered.mean(), abs=0.05)
    (explanation,) = ranker.explain([lone_post("the zebra notes, week two")])
    assert "Worded like posts that staff answer" in explanation.reasons
    assert explanation.words[0] == "zebra"


def test_it_barely_moves_for_many_posts_that_a_few_replies_answered():
    def megathread(number, word, *reply):
        return thread(*(student(n, f"s{n}", hours=n / 10, text=f"{word} notes") for n in range(60)), *reply, id=number)

    threads = [megathread(n, "zebra", staff(99, hours=7)) if n % 2 else megathread(n, "otter") for n in range(4)]
    ranker = fit_ranker(label_posts(threads, NOON + timedelta(days=9)))
    cuts = [lone_post("zebra notes"), lone_post("otter notes")]
    assert np.diff(ranker.score(cuts)) == pytest.approx(np.diff(starter_ranker().score(cuts)), abs=0.01)


def test_it_learns_only_the_rate_from_30_threads():
    threads = habitual_history(30)
    decisions = label_posts(threads, NOON + timedelta(days=30))
    learned, first = (ranker.score(decisions.cuts) for ranker in (fit_ranker(decisions), starter_ranker()))
    assert np.corrcoef(learned, first)[0, 1] > 0.98
    assert abs(learned.mean() - decisions.answered.mean()) < abs(first.mean() - decisions.answered.mean())


def test_it_marks_whole_words_in_a_script_without_spaces():
    ranker = fit_ranker(label_history(habitual_history(150, favourite="斑马")))
    (explanation,) = ranker.explain([lone_post("这是斑马的笔记")])
    assert explanation.words[0] == "斑马"


def test_it_carries_an_earlier_runs_habits_into_the_next():
    earlier = fit_ranker(label_history(habitual_history()))
    next_run = label_history(habitual_history(70, seed=2, favourite="heron"))
    zebra, plain = fit_ranker(next_run, base=earlier).score([lone_post("zebra notes"), lone_post("yak notes")])
    assert zebra > plain + 0.05


def odd_histories():
    usual = habitual_history(100)

    def changed(**fields):
        return [replace(each, title="", forum=None, posts=[replace(p, **fields) for p in each.posts]) for each in usual]

    giant = [(staff if n % 9 == 0 and n % 2 else student)(n, f"s{n % 13}", hours=20 * n) for n in range(150)]
    return {"anonymous": changed(author=None), "wordless": changed(text=""), "one thread": [thread(*giant)]}


@pytest.mark.parametrize("name", ["blend", "gcm", "paper-lcmm", "paper-lr"])
@pytest.mark.parametrize("history", ["anonymous", "wordless", "one thread"])
def test_it_fits_odd_histories(name, history):
    threads = odd_histories()[history]
    scores = fit_ranker(label_history(threads), name).score([cut for each in threads for cut in student_cuts(each)])
    assert ((scores > 0) & (scores < 1)).all()


@pytest.mark.parametrize(("threads", "message"), [([], "No student post"), (habitual_history(35), "needs 10 of each")])
def test_it_says_why_it_cannot_learn(threads, message):
    with pytest.raises(HandraiseError, match=message):
        fit_ranker(label_history(threads))


@pytest.mark.parametrize("name", ["blend", "paper-gcm"])
def test_it_scores_threads_with_nothing_to_read(name):
    empty = [
        thread(),
        thread(student(1, deleted=True)),
        thread(student(1, text="\x00\ud800" + "?" * 100_000), title=""),
    ]
    cuts = [last_cut(each) for each in empty]
    assert np.isfinite(trained(name).score(cuts)).all()
    assert all(each.reasons for each in trained(name).explain(cuts))


@pytest.mark.parametrize("lost", ["typical", "chain.whole", "trees.values"])
def test_it_refuses_a_model_whose_arrays_do_not_fit(lost):
    details, arrays = unpack_model(starter_ranker().to_bytes(), KIND, VERSION)
    with pytest.raises(HandraiseError, match="damaged"):
        load_ranker(pack_model(KIND, VERSION, details, arrays | {lost: arrays[lost][:2]}))


def test_it_refuses_a_published_model_as_the_starter(tmp_path):
    (tmp_path / "model").write_bytes(trained("paper-lr").to_bytes())
    with pytest.raises(HandraiseError, match="is a paper-lr model"):
        starter_ranker(tmp_path / "model")


def test_it_boosts_trees_that_find_an_interaction_and_credit_its_features():
    inputs = np.random.default_rng(0).normal(size=(3000, 5))
    labels = (inputs[:, 1] > 0) & (inputs[:, 3] < 0.5)
    trees = boost(Trees.none(), inputs[:2000], labels[:2000].astype(float), np.ones(2000), n_more=40, seed=0)
    assert roc_auc_score(labels[2000:], trees.margins(inputs[2000:])) > 0.99
    moved = trees.contributions(inputs)
    assert moved.sum(axis=1) + trees.values[:, 1].sum() == pytest.approx(trees.margins(inputs))
    assert set(np.argsort(-np.abs(moved).mean(axis=0))[:2]) == {1, 3}


def test_it_scores_without_importing_scikit_learn():
    code = (
        "import sys, handraise_models.intervention.ranker as r; r.starter_ranker(); sys.exit('sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
