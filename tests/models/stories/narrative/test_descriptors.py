import numpy as np
import pytest

from handraise_models.errors import HandraiseError
from handraise_models.stories.narrative.descriptors import RelationshipDescriptors
from handraise_models.stories.narrative.drawings import trajectories_page
from handraise_models.stories.narrative.spans import FEWEST_SPANS, Relationship, find_relationships
from tests.support.narratives import drawn, plot, read
from tests.support.stories import needs_parser

pytestmark = needs_parser

THEMES = [
    ["love", "kiss", "embrace", "romance", "darling", "passion", "tender", "adore", "wedding", "sweetheart"],
    ["sword", "battle", "army", "soldier", "enemy", "attack", "fight", "wound", "weapon", "war"],
    ["bread", "dinner", "soup", "cook", "meat", "kitchen", "supper", "butter", "cheese", "meal"],
    ["ship", "sail", "harbor", "ocean", "boat", "wave", "anchor", "voyage", "shore", "captain"],
]
EVERY_WORD = [word for theme in THEMES for word in theme]


def planted(seed, count):
    """Pairs that pass through two themes, six noisy spans of each, and each span's theme."""
    rng = np.random.default_rng(seed)
    courses = [rng.permutation(len(THEMES))[:2].repeat(6) for _ in range(count)]
    spans = [[drawn(rng, THEMES[theme], 5) + drawn(rng, EVERY_WORD, 2) for theme in course] for course in courses]
    return [Relationship(f"book {seed} {n % 5}", f"a{n}", f"b{n}", each) for n, each in enumerate(spans)], courses


@pytest.fixture(scope="module")
def model():
    return RelationshipDescriptors(len(THEMES)).fit(planted(0, 60)[0])


def themes_of(model):
    return np.array([EVERY_WORD.index(words[0]) // 10 for words in model.descriptor_words()])


def test_it_learns_a_descriptor_for_each_planted_theme(model):
    assert sorted(themes_of(model)) == [0, 1, 2, 3]
    for theme, words in zip(themes_of(model), model.descriptor_words(3), strict=True):
        assert set(words) <= set(THEMES[theme])


def test_it_follows_the_planted_course_of_unseen_pairs(model):
    pairs, courses = planted(1, 20)
    assert (themes_of(model)[np.array(model.predict(pairs))] == courses).mean() > 0.85


def test_it_finds_the_themes_by_gradient_alone_from_a_random_dictionary(monkeypatch):
    def noise(self, rng):
        return rng.normal(size=(self.n_descriptors, 256)).astype(np.float32) / 16

    monkeypatch.setattr(RelationshipDescriptors, "_first_dictionary", noise)
    model = RelationshipDescriptors(len(THEMES), n_epochs=40).fit(planted(0, 60)[0])
    assert model.history_[-1] < model.history_[0] - 0.2
    assert sorted(themes_of(model)) == [0, 1, 2, 3]


def test_the_penalty_keeps_spare_descriptors_apart():
    def overlap(separation):
        model = RelationshipDescriptors(8, n_epochs=20, separation=separation).fit(planted(0, 30)[0])
        return np.abs(np.triu(model.dictionary_ @ model.dictionary_.T, 1)).max()

    assert overlap(1.0) < overlap(0.0) / 2


def test_a_saved_model_gives_the_same_trajectories(model, tmp_path):
    model.save(tmp_path / "model")
    pairs, _ = planted(1, 3)
    assert np.array_equal(RelationshipDescriptors.load(tmp_path / "model").transform(pairs), model.transform(pairs))


def test_a_span_of_unknown_words_still_gets_shares(model):
    (trajectory,) = model.transform([Relationship("new", "a", "b", [[], ["zyzzyva"]])])
    assert trajectory.sum(axis=1) == pytest.approx(1)


def test_it_refuses_too_little_text():
    with pytest.raises(HandraiseError, match="Too little text for 20 descriptors"):
        RelationshipDescriptors().fit(planted(0, 1)[0])


def test_it_gathers_a_pairs_passages_in_order_without_their_names():
    long, short = read(" ".join([plot("wedding", 0)] * 2 + [plot("trial", 0)] * 2), plot("wedding", 0))
    (pair,) = find_relationships(long)
    assert {pair.a, pair.b} == {"Tom", "Mary"}
    assert len(pair.spans) >= FEWEST_SPANS
    assert "dance" in pair.spans[0] and "cell" in pair.spans[-1]
    assert not {"tom", "mary"} & {word for span in pair.spans for word in span}
    assert find_relationships(short) == []


def test_names_stay_text_in_the_plot(model):
    pairs = [Relationship("<i>book", "<script>", "b", [["love"], ["sword"]])]
    page = trajectories_page(model.descriptor_words(), pairs, model.transform(pairs), 1)
    assert "&lt;script&gt; and b" in page
    assert "<script>" not in page and "<i>" not in page
