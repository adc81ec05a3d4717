from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from sklearn.metrics import adjusted_rand_score

from handraise_models.errors import HandraiseError
from handraise_models.stories.narrative.personas import Personas, _shrunk_log_ratio
from handraise_models.stories.narrative.portraits import Portrait, find_portraits
from handraise_models.stories.text.story import Gender
from tests.support.narratives import drawn, read
from tests.support.stories import needs_parser

pytestmark = needs_parser

TYPES = [
    {"agent": ["kill", "stab", "rob"], "patient": ["arrest", "hang"], "possessive": ["dagger", "poison"]},
    {"agent": ["heal", "cure", "nurse"], "patient": ["thank", "consult"], "possessive": ["medicine", "clinic"]},
    {"agent": ["rule", "command", "decree"], "patient": ["crown", "obey"], "possessive": ["throne", "palace"]},
]
HABITS = {
    "Ames": ["exclaim", "remark", "observe", "reply"],
    "Bell": ["shrug", "nod", "grin", "glance"],
    "Cole": ["ponder", "muse", "reflect", "recall"],
}


def planted(seed, habit_words):
    """Characters whose words come from their type and from their author's habits, and each one's type."""
    rng = np.random.default_rng(seed)
    portraits, types = [], []
    for author, habits in HABITS.items():
        for number, kind in enumerate(rng.integers(len(TYPES), size=30)):
            words = [(role, word) for role, words in TYPES[kind].items() for word in drawn(rng, words, 2)]
            words += [(role, word) for role in ("agent", "patient") for word in drawn(rng, habits, habit_words)]
            portraits.append(Portrait(f"{author} {seed} {number // 5}", author, f"Character {number}", words))
            types.append(kind)
    return portraits, types


@pytest.fixture(scope="module")
def model():
    return Personas(len(TYPES), n_iterations=15).fit(planted(0, habit_words=10)[0])


def test_it_recovers_planted_personas_in_unseen_stories(model):
    portraits, types = planted(1, habit_words=10)
    assert adjusted_rand_score(types, model.predict(portraits)) > 0.95


def test_without_author_effects_it_finds_the_authors_instead():
    portraits, _ = planted(0, habit_words=10)
    personas = Personas(len(TYPES), author_effects=False, n_iterations=15).fit(portraits).predict(portraits)
    assert adjusted_rand_score([each.author for each in portraits], personas) > 0.9


def test_sampling_alone_recovers_them_from_a_random_start(monkeypatch):
    monkeypatch.setattr(Personas, "_first_personas", lambda self, portraits, rng: rng.integers(3, size=len(portraits)))
    portraits, types = planted(0, habit_words=2)
    assert adjusted_rand_score(types, Personas(len(TYPES), n_iterations=30).fit(portraits).predict(portraits)) > 0.9


def test_it_names_each_persona_by_its_own_words_in_their_roles(model):
    found = [{role: set(words) for role, words in persona.items() if words} for persona in model.persona_words_]
    for kind in TYPES:
        assert {role: set(words) for role, words in kind.items()} in found


def test_a_persona_learns_its_gender_and_draws_a_wordless_character_of_that_gender():
    portraits, types = planted(0, habit_words=2)
    genders = [Gender.FEMALE if kind == 1 else Gender.MALE for kind in types]
    portraits = [replace(each, gender=gender) for each, gender in zip(portraits, genders, strict=True)]
    model = Personas(len(TYPES), n_iterations=10).fit(portraits)
    woman, unknown = model.predict_proba([Portrait(f"{g}", "", "", [], g) for g in (Gender.FEMALE, Gender.UNKNOWN)])
    assert woman[model.predict(portraits)[types.index(1)]] > 0.9
    assert unknown == pytest.approx(1 / len(TYPES))


def test_in_a_few_stories_personas_are_types_and_not_the_stories_settings():
    rng = np.random.default_rng(0)
    scenes = [["ship", "sail", "wave", "deck"], ["forest", "oak", "moss", "deer"], ["desert", "sand", "camel", "dune"]]
    portraits, types = planted(0, habit_words=0)
    portraits = [
        Portrait(str(n % 3), "", each.name, [*each.words, *(("setting", w) for w in drawn(rng, scenes[n % 3], 60))])
        for n, each in enumerate(portraits)
    ]
    assert adjusted_rand_score(types, Personas(len(TYPES), n_iterations=15).fit(portraits).predict(portraits)) > 0.9


def test_the_penalty_zeroes_effects():
    portraits, _ = planted(0, habit_words=2)
    weak, strong = (Personas(3, sparsity=each, n_iterations=5).fit(portraits).persona_effects_ for each in (0.01, 1000))
    assert weak.any() and not strong.any()


@pytest.mark.parametrize(("observed", "expected"), [(9, 2), (2, 9), (3, 3.5), (0, 4), (0, 0.5)])
def test_an_effect_is_the_penalised_optimum(observed, expected):
    best = minimize_scalar(lambda x: expected * np.exp(x) - observed * x + abs(x), bounds=(-9, 9), method="bounded")
    assert _shrunk_log_ratio(np.array([observed]), np.array([float(expected)]), 1) == pytest.approx(best.x, abs=1e-4)


def test_a_saved_model_gives_the_same_shares_even_for_strangers(model, tmp_path):
    model.save(tmp_path / "model")
    portraits = [*planted(1, 2)[0][:5], Portrait("new", "Unseen", "Nobody", [("agent", "zyzzyva")])]
    shares = Personas.load(tmp_path / "model").predict_proba(portraits)
    assert np.array_equal(shares, model.predict_proba(portraits))
    assert shares.sum(axis=1) == pytest.approx(1)


def test_it_refuses_fewer_characters_than_personas():
    with pytest.raises(HandraiseError, match="Too little text for 20 personas: 5 characters"):
        Personas().fit(planted(0, 2)[0][:5])


def test_it_reads_words_in_their_roles():
    (story,) = read("Mary was brave. She drew her sword. Then Tom thanked her.")
    (portrait,) = find_portraits(story).values()
    assert (portrait.name, portrait.gender) == ("Mary", Gender.FEMALE)
    assert set(portrait.words) == {
        ("predicative", "brave"),
        ("agent", "draw"),
        ("possessive", "sword"),
        ("patient", "thank"),
    }
