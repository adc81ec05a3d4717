"""Learns types of character without labels, after Bamman, Underwood and Smith (2014).

    P(word class | role, author, persona) ∝ exp(background + author's effect + persona's effect)

The effects have an L1 penalty. Training alternates between sampling each character's persona and refitting them.
Unlike the paper's, a persona also has its own odds of each gender.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import product
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import softmax
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from handraise_models.errors import HandraiseError
from handraise_models.progress import Progress, no_progress
from handraise_models.stories.estimator import StoryEstimator
from handraise_models.stories.narrative.portraits import ROLES, Portrait
from handraise_models.stories.narrative.words import cluster, commonest, numbered
from handraise_models.stories.text.story import Gender
from handraise_models.stories.vectors import bags, embed, unit_rows

Floats = NDArray[np.floating]
Indexes = NDArray[np.intp]

_VOCABULARY = 10_000
_FEWEST_USES = 2
_MOST_WORDS = 100  # A leading character counts as this many words, or would take a persona for themselves.
_DIMENSIONS = 128
_TOPICS = 40
_GENDER_WORDS = 3  # A character's gender counts as this many words.
_GENDER_START = 1.2  # Its weight in the first clusters, where a character's own topics have 1.
# With fewer stories to a persona, the setting and a story's topics count for less, or each persona would be one story.
_ENOUGH_STORIES = 20
_REFITS = 3
_SWEEPS = 20
_WORDS_KEPT = 10


class Personas(StoryEstimator):
    """`sparsity` weighs the L1 penalty. A low `concentration` expects a story's characters to share few personas.

    `setting_weight` is the most that a word of the setting counts for. At 0 only the paper's four roles are read; at 1,
    personas are nearly genres, and most of a story's cast share one.
    """

    def __init__(
        self,
        n_personas: int = 20,
        n_word_classes: int = 1000,
        author_effects: bool = True,
        sparsity: float = 1.0,
        concentration: float = 10.0,
        setting_weight: float = 0.7,
        n_iterations: int = 50,
        random_state: int | None = 0,
    ) -> None:
        self.n_personas = n_personas
        self.n_word_classes = n_word_classes
        self.author_effects = author_effects
        self.sparsity = sparsity
        self.concentration = concentration
        self.setting_weight = setting_weight
        self.n_iterations = n_iterations
        self.random_state = random_state

    def fit(self, portraits: Sequence[Portrait], progress: Progress = no_progress) -> Self:
        rng = np.random.default_rng(self.random_state)
        self._learn_word_classes(portraits, rng)
        self.breadth_ = min(1.0, len({each.story for each in portraits}) / (_ENOUGH_STORIES * self.n_personas))
        self.authors_ = sorted({portrait.author for portrait in portraits} - {""}) if self.author_effects else []
        counts, authors, stories = self._counts(portraits), self._authors(portraits), _stories(portraits)
        genders = _genders(portraits)
        shape = (len(ROLES), counts.shape[1] // len(ROLES))
        self.background_ = np.log(counts.sum(axis=0).reshape(shape) + 1 / shape[1])
        self.author_effects_ = np.zeros((len(self.authors_) + 1, *shape))
        self.persona_effects_ = np.zeros((self.n_personas, *shape))
        personas = self._first_personas(portraits, rng)
        for done in range(1, self.n_iterations + 1):
            self._refit_effects(counts, authors, personas)
            self.gender_shares_ = normalize(_indicators(personas, self.n_personas).T @ genders + 1, norm="l1")
            shares = self._gibbs_sweep(self._log_likelihoods(counts, authors, genders), stories, personas, rng)
            progress("Learning personas", done, self.n_iterations)
        self._learn_typical_words(portraits, shares)
        return self

    def predict_proba(self, portraits: Sequence[Portrait]) -> Floats:
        """The chance of each persona, averaged over Gibbs sweeps. An unseen author has no effect."""
        rng = np.random.default_rng(self.random_state)
        scores = self._log_likelihoods(self._counts(portraits), self._authors(portraits), _genders(portraits))
        stories, personas = _stories(portraits), scores.argmax(axis=1)
        sweeps = [self._gibbs_sweep(scores, stories, personas, rng) for _ in range(_SWEEPS)]
        return np.asarray(np.mean(sweeps, axis=0))

    def predict(self, portraits: Sequence[Portrait]) -> Indexes:
        return np.asarray(self.predict_proba(portraits).argmax(axis=1))

    def _learn_word_classes(self, portraits: Sequence[Portrait], rng: np.random.Generator) -> None:
        uses = Counter(word for portrait in portraits for word in {word for _, word in portrait.words})
        self.words_ = commonest(uses, _FEWEST_USES, _VOCABULARY)
        if len(portraits) < self.n_personas or not self.words_:
            raise HandraiseError(
                f"Too little text for {self.n_personas} personas: {len(portraits)} characters are described, and they "
                f"share {len(self.words_)} words. Add stories, or ask for fewer personas."
            )
        weights = np.sqrt([uses[word] for word in self.words_])
        self.word_classes_ = cluster(embed(self.words_, _DIMENSIONS), weights, self.n_word_classes, rng)

    def _first_personas(self, portraits: Sequence[Portrait], rng: np.random.Generator) -> Indexes:
        """Clusters by gender and by topics less the author's. From a random start, sampling settles on accidents."""
        words = self._word_counts(portraits) @ sparse.vstack([sparse.eye_array(len(self.words_))] * len(ROLES))
        by_story = _indicators(stories := _stories(portraits), stories.max() + 1)
        topics = np.hstack([_topics(words), self.breadth_ * by_story @ _topics(by_story.T @ words)])
        by_author = _indicators(self._authors(portraits), len(self.authors_) + 1)
        topics -= by_author @ (normalize(by_author.T, norm="l1") @ topics)
        points = np.hstack([topics, _GENDER_START * _genders(portraits)[:, 1:]])
        return cluster(points, 1 + words.sum(axis=1), self.n_personas, rng)

    def _word_counts(self, portraits: Sequence[Portrait]) -> sparse.csr_array:
        """A column for each role and word. Repeats are damped, since a word that comes once tends to come again."""
        columns = {pair: number for number, pair in enumerate(product(ROLES, self.words_))}
        counts = bags([[columns[pair] for pair in each.words if pair in columns] for each in portraits], len(columns))
        weights = np.where(np.array(ROLES) == "setting", self.breadth_ * self.setting_weight, 1)
        counts.data = (1 + np.log(counts.data)) * weights[counts.indices // len(self.words_)]
        return sparse.csr_array(counts * (_MOST_WORDS / np.maximum(counts.sum(axis=1), _MOST_WORDS))[:, None])

    def _class_of_column(self) -> Indexes:
        n_classes = self.word_classes_.max() + 1
        return np.concatenate([role * n_classes + self.word_classes_ for role in range(len(ROLES))])

    def _counts(self, portraits: Sequence[Portrait]) -> sparse.csr_array:
        """A column for each role and word class."""
        classes = self._class_of_column()
        return self._word_counts(portraits) @ _indicators(classes, classes.max() + 1)

    def _authors(self, portraits: Sequence[Portrait]) -> Indexes:
        numbers = numbered(self.authors_, start=1)
        return np.array([numbers.get(portrait.author, 0) for portrait in portraits], dtype=np.intp)

    def _factors(self) -> tuple[Floats, Floats, Floats]:
        """By role: each author's and each persona's factor for each class, and each pairing's normaliser."""
        by_author = np.exp(self.background_ + self.author_effects_).swapaxes(0, 1)
        by_persona = np.exp(self.persona_effects_).swapaxes(0, 1)
        return by_author, by_persona, by_author @ by_persona.mT

    def _log_likelihoods(self, counts: sparse.csr_array, authors: Indexes, genders: Floats) -> Floats:
        """Of each character's words and gender under each persona, less the terms that no persona changes."""
        normalisers = np.log(self._factors()[2])[:, authors]
        effects: Floats = counts @ self.persona_effects_.reshape(self.n_personas, -1).T
        effects += _GENDER_WORDS * genders @ np.log(self.gender_shares_).T
        return np.asarray(effects - np.einsum("cr,rcp->cp", _role_totals(counts), normalisers))

    def _refit_effects(self, counts: sparse.csr_array, authors: Indexes, personas: Indexes) -> None:
        """Coordinate ascent. With the normalisers held still, each effect has a closed form."""
        n_authors = len(self.author_effects_)
        of_authors = (_indicators(authors, n_authors).T @ counts).toarray().reshape(self.author_effects_.shape)
        of_personas = (_indicators(personas, self.n_personas).T @ counts).toarray().reshape(self.persona_effects_.shape)
        totals = np.zeros((n_authors, self.n_personas, len(ROLES)))
        np.add.at(totals, (authors, personas), _role_totals(counts))
        totals = totals.transpose(2, 0, 1)
        for _ in range(_REFITS):
            _, by_persona, normalisers = self._factors()
            expected = ((totals / normalisers) @ by_persona).swapaxes(0, 1) * np.exp(self.background_)
            self.author_effects_[1:] = _shrunk_log_ratio(of_authors, expected, self.sparsity)[1:]
            by_author, _, normalisers = self._factors()
            expected = ((totals / normalisers).mT @ by_author).swapaxes(0, 1)
            self.persona_effects_ = _shrunk_log_ratio(of_personas, expected, self.sparsity)

    def _gibbs_sweep(self, scores: Floats, stories: Indexes, personas: Indexes, rng: np.random.Generator) -> Floats:
        """Resamples `personas` in place, and returns the distributions that they were drawn from."""
        taken = np.zeros((stories.max(initial=0) + 1, self.n_personas))
        np.add.at(taken, (stories, personas), 1)
        shares = np.empty_like(scores)
        for rows in _one_from_each(stories):
            taken[stories[rows], personas[rows]] -= 1
            logits = scores[rows] + np.log(taken[stories[rows]] + self.concentration)
            shares[rows] = softmax(logits, axis=1)
            personas[rows] = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
            taken[stories[rows], personas[rows]] += 1
        return shares

    def _learn_typical_words(self, portraits: Sequence[Portrait], shares: Floats) -> None:
        """Of the classes that a persona raises, the words its characters use most beyond their authors' habits."""
        counts = self._word_counts(portraits)
        observed = (counts.T @ shares).T
        by_author = _indicators(self._authors(portraits), len(self.authors_) + 1).T
        amounts = by_author @ (shares * counts.sum(axis=1)[:, None])
        expected = amounts.T @ normalize(by_author @ counts, norm="l1")
        raised = self.persona_effects_.reshape(self.n_personas, -1)[:, self._class_of_column()] > 0
        surprise = (raised * (observed - expected) / np.sqrt(expected + 1)).reshape(self.n_personas, len(ROLES), -1)
        self.persona_words_ = [
            {
                role: [self.words_[i] for i in np.argsort(-row)[:_WORDS_KEPT] if row[i] > 1]
                for role, row in zip(ROLES, rows, strict=True)
            }
            for rows in surprise
        ]


def _shrunk_log_ratio(observed: Floats, expected: Floats, penalty: float) -> Floats:
    """The x that maximises observed * x - expected * exp(x) - penalty * |x|."""
    fitted = np.clip(expected, observed - penalty, observed + penalty)
    return np.log(np.divide(fitted, expected, out=np.ones_like(expected), where=expected > 0))


def _topics(counts: sparse.csr_array) -> Floats:
    """Latent semantic analysis: each row on the main axes of the rows' TF-IDF."""
    rarity = np.log((1 + counts.shape[0]) / (1 + counts.sign().sum(axis=0)))
    axes, lengths, _ = randomized_svd(normalize(counts.log1p() * rarity), _TOPICS, random_state=0)
    return unit_rows(axes * lengths - (axes * lengths).mean(axis=0))


def _genders(portraits: Sequence[Portrait]) -> Floats:
    """A column for male and one for female. An unknown gender has neither, so it favours no persona."""
    return np.equal.outer([each.gender for each in portraits], [Gender.MALE, Gender.FEMALE]).astype(float)


def _indicators(columns: Indexes, width: int) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(columns)), (np.arange(len(columns)), columns)), shape=(len(columns), width))


def _role_totals(counts: sparse.csr_array) -> Floats:
    totals: Floats = counts @ np.eye(len(ROLES)).repeat(counts.shape[1] // len(ROLES), axis=0)
    return totals


def _stories(portraits: Sequence[Portrait]) -> Indexes:
    return np.unique([portrait.story for portrait in portraits], return_inverse=True)[1]


def _one_from_each(stories: Indexes) -> list[Indexes]:
    """Each story's first character, then each one's second... Stories are independent, so they are sampled together."""
    order = np.argsort(stories, kind="stable")
    places = np.arange(len(order)) - np.searchsorted(stories[order], stories[order])
    return [order[places == place] for place in range(places.max(initial=-1) + 1)]
