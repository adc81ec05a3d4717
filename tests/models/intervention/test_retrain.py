import re
from xml.etree import ElementTree

import msgspec
import pytest

from handraise_models.intervention import fitting
from handraise_models.intervention.card import ModelCard
from handraise_models.intervention.card_html import render_card
from handraise_models.intervention.cuts import lone_post
from handraise_models.intervention.labels import label_history, newest_post_time
from handraise_models.intervention.ranker import load_ranker, starter_ranker
from handraise_models.intervention.retrain import retrain
from tests.support.histories import habitual_history
from tests.support.threads import NOON, student, thread

HISTORY = habitual_history(400)


def train(threads, current=None, **more):
    now, starter = newest_post_time(threads) or NOON, starter_ranker()
    return retrain(threads, now=now, current=current or starter, base=starter, **more)


@pytest.fixture(scope="module")
def first():
    return train(HISTORY[:300])


def test_it_promotes_a_model_that_beats_the_starter(first):
    assert first.promoted
    assert first.verdict.startswith("The new model is now in use")
    new, old, *_ = first.card.figures
    assert new.auc.low < new.auc.value < new.auc.high
    assert new.auc.value > old.auc.value + 0.1
    assert first.card.tested_on.last == first.card.learned_from.last
    assert len(first.ranker.seen) == first.card.learned_from.n_posts


def test_it_keeps_a_current_model_that_does_better():
    wiser = fitting.fit_ranker(label_history(habitual_history(600, seed=5, favourite="heron", start=1000)))
    # The team's habit changes just as the posts held out for the comparison begin.
    outcome = train([*HISTORY[:200], *habitual_history(110, seed=6, favourite="heron", start=200)][:290], wiser)
    assert not outcome.promoted
    assert outcome.verdict.startswith("The current model stays")
    assert outcome.card.figures[0].auc.value < outcome.card.figures[1].auc.value


@pytest.mark.parametrize("threads", [[], HISTORY[:40], [thread(student(1, hours=9 * n), id=n) for n in range(200)]])
def test_it_keeps_the_starter_for_a_tiny_or_one_class_history(threads):
    outcome = train(threads)
    assert (outcome.ranker, outcome.promoted, outcome.card) == (None, False, None)
    assert "learn from" in outcome.verdict


def test_it_compares_only_on_posts_that_the_current_model_has_not_seen(first):
    card = train(HISTORY, load_ranker(first.ranker.to_bytes())).card
    assert card.tested_on.first > first.card.learned_from.last
    new_posts = card.learned_from.n_posts - first.card.learned_from.n_posts
    assert card.tested_on.n_posts == pytest.approx(new_posts / 2, abs=1)


def test_it_does_not_train_again_without_new_posts(first):
    outcome = train(HISTORY[:300], first.ranker)
    assert (outcome.ranker, outcome.promoted) == (None, False)
    assert "Too few new posts" in outcome.verdict


def test_it_learns_from_feedback_even_without_new_posts(first):
    feedback = {(each.id, "1"): "otter" in each.posts[0].text for each in HISTORY[:270]}
    outcome = train(HISTORY[:300], first.ranker, feedback=feedback)
    assert outcome.promoted
    assert "the model it started from" in outcome.verdict
    assert outcome.card.n_feedback == 270
    otter, zebra = outcome.ranker.score([lone_post("otter notes"), lone_post("zebra notes")])
    assert otter > zebra


def test_it_learns_a_long_history_from_its_latest_part(monkeypatch):
    monkeypatch.setattr(fitting, "MOST_DECISIONS", 150)
    learned_from = train(HISTORY).card.learned_from
    assert learned_from.n_posts == 150
    assert learned_from.first > HISTORY[200].posts[0].created_at


def test_it_stores_a_card_without_post_text_and_renders_it_safely(first):
    stored = msgspec.json.encode(first.card)
    assert b"zebra" not in stored
    card = msgspec.json.decode(stored, type=ModelCard)
    shown, *_ = card.typical_posts()
    html = render_card(card, {shown: "<script>alert(1)</script>"})
    page = ElementTree.fromstring(f"<div>{html}</div>")
    assert "<script>alert(1)</script>" in "".join(page.itertext())
    assert not re.search(r"<script|<style|style=", html)
    assert len(page.findall(".//svg[@aria-label]")) == 3
    assert f"{card.figures[0].auc.value:.3f}" in html
