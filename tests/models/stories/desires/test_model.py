import numpy as np

from handraise_models.stories.desires.features import N_PAPER_STEP, Described
from handraise_models.stories.desires.model import DesireModel


def last_word_wins(rng, count):
    """Some sentences tell of success and some of failure. The last to tell of either is right."""
    wishes, fulfilled = [], []
    for _ in range(count):
        steps = np.zeros((6, N_PAPER_STEP))
        places, news = np.sort(rng.choice(np.arange(2, 6), 2, replace=False)), rng.permutation(2)
        steps[places, news] = 1
        wishes.append(Described(np.zeros(3), steps, ["verb wanted"], np.zeros(2, np.float32)))
        fulfilled.append(news[-1] == 0)
    return wishes, np.array(fulfilled)


def test_it_learns_from_the_order_of_sentences_where_a_flat_model_cannot(tmp_path):
    rng = np.random.default_rng(0)
    training, (wishes, fulfilled) = last_word_wins(rng, 400), last_word_wins(rng, 200)
    DesireModel().fit(*training).save(tmp_path / "desires")
    assert np.mean(DesireModel.load(tmp_path / "desires").predict(wishes) == fulfilled) > 0.85
    assert np.mean(DesireModel(n_states=1).fit(*training).predict(wishes) == fulfilled) < 0.6
